"""The robot as a mission sees it: Nav2, the battery, the pan-tilt unit and the chain."""

import time

from rclpy.duration import Duration
from sensor_msgs.msg import BatteryState, JointState
from std_msgs.msg import Header
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from gridpatrol.patrol.robot import Announcement, Charge
from gridpatrol.site.schedule import Battery
from gridpatrol_msgs import msg
from gridpatrol_nodes.navigation.nav2 import Nav2
from gridpatrol_nodes.settings import SchedulerSettings
from gridpatrol_nodes.stage import Stage
from gridpatrol_nodes.transport import qos
from gridpatrol_nodes.transport.help_requests import HelpRequests

AIM_TOLERANCE = 0.02
ON_CHARGER = {
    BatteryState.POWER_SUPPLY_STATUS_CHARGING: True,
    BatteryState.POWER_SUPPLY_STATUS_DISCHARGING: False,
}
"""`full` and `not charging` are left out, because batteries report them both on and off a dock."""


class RosRobot(Nav2):
    def __init__(self, node: Stage, battery: Battery, settings: SchedulerSettings) -> None:
        super().__init__(node, settings.map_frame)
        self._node, self._settings = node, settings
        self._full = 1 if battery.scale == "fraction" else 100
        self._charge: tuple[Charge, float, float] | None = None
        self._wanted: dict[str, float] = {}
        self._angles: dict[str, float] = {}
        self._at = node.create_publisher(msg.AtPoint, "at_point", qos.LATCHED)
        self._aim = node.create_publisher(JointTrajectory, "pan_tilt/joint_trajectory", qos.OUTPUT)
        self._help_requests = HelpRequests(node)
        node.create_subscription(BatteryState, "battery_state", self._on_battery, qos.SENSOR_INPUT)
        node.create_subscription(JointState, "joint_states", self._on_joints, qos.READINGS)
        # Clear the announced point, in case the previous process died while the robot stood at one.
        self.announce(None)

    def _on_battery(self, message: BatteryState) -> None:
        if 0 <= message.percentage <= self._full * 1.02:
            charge = Charge(100 * message.percentage / self._full, ON_CHARGER.get(message.power_supply_status))
            self._charge = charge, self._node.now().timestamp(), time.monotonic()
        else:
            self._charge = None
            text = (
                f"a battery percentage of {message.percentage:g} is not within 0 to {self._full}: check battery.scale"
            )
            self._node.get_logger().warning(text, throttle_duration_sec=60)

    def charge(self) -> Charge | None:
        if self._charge is None:
            return None
        charge, stamp, heard = self._charge
        age = time.monotonic() - heard
        if self._node.is_simulated:
            # Simulated time may stop or leap between two messages, so a message must be old by both clocks to expire.
            age = min(10 * age, abs(self._node.now().timestamp() - stamp))
        return charge if age <= self._settings.battery_timeout else None

    def _on_joints(self, message: JointState) -> None:
        self._angles.update(zip(message.name, message.position, strict=False))

    def aim(self, pan: float | None, tilt: float | None) -> None:
        angles = {self._settings.pan_joint: pan, self._settings.tilt_joint: tilt}
        self._wanted = {joint: angle for joint, angle in angles.items() if angle is not None}
        arrival = Duration(seconds=self._settings.aim_time).to_msg()
        target = JointTrajectoryPoint(positions=list(self._wanted.values()), time_from_start=arrival)
        self._aim.publish(JointTrajectory(joint_names=list(self._wanted), points=[target]))

    def is_aimed(self) -> bool:
        return all(abs(self._angles.get(joint, 1e9) - angle) < AIM_TOLERANCE for joint, angle in self._wanted.items())

    def announce(self, at: Announcement | None) -> None:
        self._at.publish(
            msg.AtPoint(header=Header(stamp=self._node.get_clock().now().to_msg()), **(vars(at) if at else {}))
        )

    def ask_for_help(self, subject: str, reason: str, advice: str, urgent: bool = True) -> None:
        self._help_requests.report(subject, reason, advice, urgent)
