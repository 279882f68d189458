"""Which inspection point the camera showed when a frame was taken."""

from rclpy.time import Time
from std_msgs.msg import Header

from gridpatrol_msgs import msg
from gridpatrol_nodes.stage import Stage
from gridpatrol_nodes.transport import qos

MAX_AHEAD, MAX_BEHIND = 2.0, 30.0
MAX_ANNOUNCEMENTS = 8


def is_on_time(seconds_ahead: float) -> bool:
    return -MAX_BEHIND < seconds_ahead < MAX_AHEAD


class PointTracker:
    """Finds the point at which a frame was taken.

    It uses the frame's stamp and not the latest announcement, because frames are still passing through the chain when
    the robot arrives or leaves.
    """

    def __init__(self, node: Stage) -> None:
        self._node = node
        self._announcements: list[tuple[int, msg.AtPoint]] = []
        node.create_subscription(msg.AtPoint, "at_point", self._on_arrival, qos.LATCHED)

    def _on_arrival(self, message: msg.AtPoint) -> None:
        now = self._node.get_clock().now().nanoseconds
        since = Time.from_msg(message.header.stamp).nanoseconds or now
        # Announcements from several publishers can arrive out of order, so a message does not replace newer ones. Only
        # those stamped in the future are dropped, as they date from before the clock was set back.
        kept = [each for each in self._announcements if each[0] <= max(now, since)]
        self._announcements = sorted([*kept, (since, message)], key=lambda each: each[0])[-MAX_ANNOUNCEMENTS:]

    def at(self, header: Header) -> msg.AtPoint | None:
        if not self._announcements:
            return None
        taken = Time.from_msg(header.stamp).nanoseconds
        ahead = (taken - self._node.get_clock().now().nanoseconds) / 1e9
        if not self._node.is_simulated and not is_on_time(ahead):
            text = f"the camera's stamps are {ahead:.0f} s off this computer's clock, so no frame counts for a point"
            self._node.get_logger().warning(text, throttle_duration_sec=60)
            return None
        arrival = next((message for since, message in reversed(self._announcements) if since <= taken), None)
        return arrival if arrival and arrival.point else None
