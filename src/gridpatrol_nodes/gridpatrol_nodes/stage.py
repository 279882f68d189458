"""The base class of the chain's nodes, which reads parameters, counts frames and reports health."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import PoseWithCovarianceStamped
from pydantic import BaseModel
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import QoSProfile

from gridpatrol.resources import validate
from gridpatrol_nodes.transport import qos
from gridpatrol_nodes.transport.frame_counter import passed_over

Health = tuple[bytes, str]
HEALTHY: Health = DiagnosticStatus.OK, "working"


class Stage(Node):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.finished = False
        self.frames = self.dropped = 0
        self.number = 0
        """The publisher's sequence number of the current frame, or 0 if the middleware gives none."""
        self.figures: Callable[[], dict[str, int]] = dict
        self.health: Callable[[], Health] = lambda: HEALTHY
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        # Health is reported even while simulated time stands still.
        self.steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(1.0, self.report_health, clock=self.steady)

    def close(self) -> None:
        """Finish pending work before shutdown.

        Unlike `destroy_node`, it is never called on a node that failed to start.
        """

    def read_settings[Model: BaseModel](self, settings: type[Model]) -> Model:
        """Declare a parameter for each field. One left empty takes its default."""
        given = {}
        for name, field in settings.model_fields.items():
            descriptor = ParameterDescriptor(description=field.description or "", dynamic_typing=True, read_only=True)
            default = "" if field.is_required() or field.default is None else field.default
            if (value := self.declare_parameter(name, default, descriptor).value) != "":
                given[name] = value
        return validate(settings, given, "parameters")

    @property
    def is_simulated(self) -> bool:
        return bool(self.get_parameter("use_sim_time").value)

    @property
    def is_live(self) -> bool:
        """Whether the node runs on live data, and so can resume after a restart. A replay or the simulator cannot."""
        return self.has_parameter("replay") and not self.get_parameter("replay").value

    def now(self) -> datetime:
        """The time on the node's clock, which may be simulated."""
        return datetime.fromtimestamp(self.get_clock().now().nanoseconds / 1e9, UTC)

    def receive(self, message_type: Any, topic: str, handle: Callable[[Any], None], profile: QoSProfile) -> Any:
        """Subscribe, and count the frames that arrive and those that were passed over for a newer one."""
        last = 0

        def counted(message: Any, info: dict[str, Any]) -> None:
            nonlocal last
            self.number = info.get("publication_sequence_number") or 0
            self.dropped += passed_over(last, self.number)
            last = self.number
            self.frames += 1
            handle(message)

        return self.create_subscription(message_type, topic, counted, profile)

    def report_health(self) -> None:
        level, text = self.health()
        figures = {"frames": self.frames, "dropped": self.dropped} | self.figures()
        counts = [KeyValue(key=key, value=str(value)) for key, value in figures.items()]
        name = self.get_fully_qualified_name()
        report = DiagnosticArray(status=[DiagnosticStatus(level=level, name=name, message=text, values=counts)])
        report.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(report)


def follow_pose(node: Node, handle: Callable[[PoseWithCovarianceStamped], None]) -> None:
    """Subscribe to the robot's pose, both with and without latching.

    AMCL latches its pose and sends no more while the robot stands still, but other localisers do not latch theirs.
    """
    for profile in (qos.LATCHED, qos.SENSOR_INPUT):
        node.create_subscription(PoseWithCovarianceStamped, "amcl_pose", handle, profile)
