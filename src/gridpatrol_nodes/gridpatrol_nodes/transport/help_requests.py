"""Lets a node ask a person for help. The alert publisher turns the request into an alert about the robot."""

from std_msgs.msg import Header

from gridpatrol.findings import NO_BOX, Finding
from gridpatrol_msgs import msg
from gridpatrol_nodes.stage import Stage
from gridpatrol_nodes.transport import qos
from gridpatrol_nodes.transport.convert import finding_message

HELP_HOURS = 4


class HelpRequests:
    def __init__(self, node: Stage) -> None:
        self._node = node
        self._publisher = node.create_publisher(msg.Alert, "faults", qos.FAULTS)

    def report(self, subject: str, reason: str, advice: str, urgent: bool = True) -> None:
        finding = Finding(
            kind="robot",
            label=subject,
            part=subject,
            grade="serious" if urgent else "general",
            box=NO_BOX,
            rule="robot",
            reason=reason,
            deadline_hours=HELP_HOURS if urgent else None,
            advice=advice,
        )
        header = Header(stamp=self._node.get_clock().now().to_msg())
        self._publisher.publish(
            msg.Alert(header=header, source=self._node.get_name(), finding=finding_message(finding))
        )
