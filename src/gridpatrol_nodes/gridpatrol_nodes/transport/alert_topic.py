"""The ROS topic as one of the outbox's channels."""

from collections import OrderedDict

from rclpy.duration import Duration
from std_msgs.msg import Header

from gridpatrol.alerts.delivery import wording
from gridpatrol.alerts.listing import Notice
from gridpatrol_msgs import msg
from gridpatrol_nodes.stage import Stage
from gridpatrol_nodes.transport import qos
from gridpatrol_nodes.transport.convert import alert_message


class AlertTopic:
    def __init__(self, node: Stage) -> None:
        self._node = node
        self._publisher = node.create_publisher(msg.Alert, "alerts", qos.ALERTS)
        self._headers: OrderedDict[str, Header] = OrderedDict()

    def caused_by(self, event: str, header: Header) -> None:
        self._headers[event] = header
        if len(self._headers) > qos.ALERTS.depth:
            self._headers.popitem(last=False)

    def wants(self, notice: Notice) -> bool:
        return True

    def send(self, notice: Notice) -> None:
        self.publish(notice)
        alert, finding = notice.alert, notice.alert.finding
        if notice.event in wording.OPENINGS:
            why = f"in {alert.point or alert.source}: {finding.reason}. {finding.advice}"
            self._node.get_logger().warning(f"ALERT {wording.title(notice)} {why} {wording.due(alert)} [{alert.id}]")
        else:
            self._node.get_logger().info(f"alert {alert.id} was {notice.event} by {notice.by}")

    def publish(self, notice: Notice) -> None:
        header = self._headers.get(notice.id) or Header(stamp=self._node.get_clock().now().to_msg())
        self._publisher.publish(alert_message(notice, header))

    def flush(self) -> None:
        self._publisher.wait_for_all_acked(Duration(seconds=1))
