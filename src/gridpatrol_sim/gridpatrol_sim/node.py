"""The simulated robot as a node: Nav2's three actions, a battery, a clock, a pose and two cameras."""

import math
import time
from datetime import UTC, datetime
from functools import partial
from typing import Any, get_args

import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped, TransformStamped
from pydantic import Field
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import BatteryState, Image, JointState, Temperature
from std_msgs.msg import Header, String
from tf2_msgs.msg import TFMessage
from trajectory_msgs.msg import JointTrajectory

from gridpatrol.imaging.cameras import centikelvin
from gridpatrol.patrol.robot import MotionKind
from gridpatrol.resources import Strict, time_zone
from gridpatrol.site.schedule import Pose
from gridpatrol_msgs.msg import AtPoint, PatrolState
from gridpatrol_nodes.navigation.nav2 import ACTIONS, pose_message
from gridpatrol_nodes.stage import Stage
from gridpatrol_nodes.transport import qos
from gridpatrol_nodes.transport.convert import image_message, read_pose, time_message
from gridpatrol_sim import yard
from gridpatrol_sim.robot import Goal, ScriptedOutcome, SimulatedRobot

STEP_SECONDS = 0.05
DAYLIGHT = range(6, 21)


class SimulatorSettings(Strict):
    start: float | None = Field(None, description="seconds since 1970 at which its clock starts; by default now")
    hours: float | None = Field(None, gt=0, description="end after this much simulated time")
    speed: float = Field(20, gt=0, description="how much faster than real time it drives")
    idle_speed: float = Field(3600, gt=0, description="the same on the dock, until the scheduler's next slot")
    battery: float = Field(90, ge=0, le=100, description="its charge at the start, in %")
    timezone: str = Field("Europe/Berlin", description="for day and night")
    order: str = Field("", description="obeyed at the start, as if it had come on `simulate`")


def _camera_on(robot: PoseWithCovarianceStamped) -> TransformStamped:
    """The transform of the camera's optical frame, which looks ahead from a height of one metre on the robot."""
    link, place, half = (
        TransformStamped(header=robot.header, child_frame_id="camera"),
        robot.pose.pose.position,
        robot.pose.pose.orientation,
    )
    link.transform.translation.x, link.transform.translation.y, link.transform.translation.z = place.x, place.y, 1.0
    turn, more, less = link.transform.rotation, (half.w + half.z) / 2, (half.w - half.z) / 2
    turn.x, turn.y, turn.z, turn.w = -more, less, -less, more
    return link


class SimulatorNode(Stage):
    """On `simulate` it takes 'KIND FATE...', such as 'dock abort succeed', 'battery PERCENT' and 'battery silent'."""

    def __init__(self) -> None:
        super().__init__("simulated_robot")
        self._settings = settings = self.read_settings(SimulatorSettings)
        self._time = time.time() if settings.start is None else settings.start
        self._end = self._time + 3600 * (settings.hours or math.inf)
        self._scripted_outcomes: dict[str, list[Any]] = {kind: ["succeed"] for kind in ACTIONS}
        self._robot = SimulatedRobot(percent=settings.battery, fate=self._next_outcome)
        self._goals: list[tuple[Any, Goal, Future]] = []
        self._plan: PatrolState | None = None
        self._at_point = self._silent = False
        self._joints, self._steps, self._rng = JointState(), 0, np.random.default_rng(0)
        self._servers = [
            ActionServer(
                self,
                *action,
                partial(self._execute, kind),
                goal_callback=partial(self._answer, kind),
                cancel_callback=lambda _: CancelResponse.ACCEPT,
                callback_group=ReentrantCallbackGroup(),
            )
            for kind, action in ACTIONS.items()
        ]
        self._clocks = self.create_publisher(Clock, "/clock", qos.NEWEST)
        self._battery = self.create_publisher(BatteryState, "battery_state", qos.NEWEST)
        self._air = self.create_publisher(Temperature, "air_temperature", qos.NEWEST)
        self._pose = self.create_publisher(PoseWithCovarianceStamped, "amcl_pose", qos.LATCHED)
        self._tf = self.create_publisher(TFMessage, "tf", qos.OUTPUT)
        self._angles = self.create_publisher(JointState, "joint_states", qos.NEWEST)
        self._cameras = [
            self.create_publisher(Image, f"{kind}/image_raw", qos.NEWEST) for kind in ("thermal", "visible")
        ]
        self.create_subscription(String, "simulate", self._on_order, qos.OUTPUT)
        self.create_subscription(JointTrajectory, "pan_tilt/joint_trajectory", self._on_aim, qos.OUTPUT)
        self.create_subscription(PatrolState, "patrol_state", lambda plan: setattr(self, "_plan", plan), qos.LATCHED)
        self.create_subscription(
            AtPoint, "at_point", lambda at: setattr(self, "_at_point", bool(at.point)), qos.LATCHED
        )
        self.create_timer(STEP_SECONDS, self._step, clock=self.steady)
        if settings.order:
            self._on_order(String(data=settings.order))

    def _on_order(self, message: String) -> None:
        what, _, how = message.data.partition(" ")
        if what in ACTIONS and how.split() and set(how.split()) <= set(get_args(ScriptedOutcome)):
            self._scripted_outcomes[what] = how.split()
        elif what == "battery" and (how == "silent" or how.isdecimal()):
            self._silent = how == "silent"
            self._robot.percent = self._robot.percent if self._silent else min(float(how), 100)
        else:
            self.get_logger().error(f"'{message.data}' is no order. {self.__doc__}")

    def _on_aim(self, message: JointTrajectory) -> None:
        self._joints = JointState(name=message.joint_names, position=message.points[-1].positions)

    def _next_outcome(self, kind: MotionKind) -> Any:
        """The scripted outcome for the next goal of this kind. The last one in the list is repeated for ever."""
        outcomes = self._scripted_outcomes[kind]
        return outcomes.pop(0) if len(outcomes) > 1 else outcomes[0]

    def _answer(self, kind: MotionKind, _: Any) -> GoalResponse:
        if self._scripted_outcomes[kind][0] != "refuse":
            return GoalResponse.ACCEPT
        self._next_outcome(kind)
        return GoalResponse.REJECT

    async def _execute(self, kind: MotionKind, handle: Any) -> Any:
        request = handle.request
        place = request.pose if kind == "navigate" else request.dock_pose if kind == "dock" else None
        goal = self._robot.start(kind, place and read_pose(place.pose))
        if goal:
            ended = Future(executor=self.executor)
            self._goals.append((handle, goal, ended))
            await ended
        {"succeeded": handle.succeed, "cancelled": handle.canceled}.get((goal and goal.ending) or "", handle.abort)()
        return ACTIONS[kind][0].Result()

    def _pace(self) -> float:
        """The simulated seconds that this step lasts.

        The chain works in real time, so the clock stands until the chain is up, and runs at real speed at a point.
        """
        chain = self._cameras[0].get_subscription_count() and self.count_subscribers("diagnosed")
        if self._plan is None or not chain:
            return 0
        if self._at_point:
            return STEP_SECONDS
        pace = STEP_SECONDS * self._settings.speed
        if self._plan.state != "docked" or self._robot.goal:
            return pace
        ahead = [
            slot.start.sec - self._time
            for slot in self._plan.next
            if "patrol" in slot.kind or slot.start.sec > self._time
        ]
        return max(
            min([STEP_SECONDS * self._settings.idle_speed, *(seconds for seconds in ahead if seconds > -60)]), pace
        )

    def _step(self) -> None:
        seconds, robot = self._pace(), self._robot
        self._time, self._steps = self._time + seconds, self._steps + 1
        robot.advance(seconds)
        now = datetime.fromtimestamp(self._time, UTC)
        header = Header(stamp=time_message(now), frame_id="camera")
        self._clocks.publish(Clock(clock=header.stamp))
        pose = PoseWithCovarianceStamped(header=Header(stamp=header.stamp, frame_id="map"))
        pose.pose.pose = pose_message(Pose(x=robot.pose[0], y=robot.pose[1], yaw=robot.pose[2]), "map").pose
        self._pose.publish(pose)
        self._tf.publish(TFMessage(transforms=[_camera_on(pose)]))
        self._angles.publish(self._joints)
        if not self._silent:
            status = (
                BatteryState.POWER_SUPPLY_STATUS_CHARGING
                if robot.docked
                else BatteryState.POWER_SUPPLY_STATUS_DISCHARGING
            )
            self._battery.publish(
                BatteryState(percentage=robot.percent / 100, power_supply_status=status, present=True)
            )
        for entry in list(self._goals):
            handle, goal, ended = entry
            if handle.is_cancel_requested:
                robot.cancel(goal)
            if goal.ending:
                self._goals.remove(entry)
                ended.set_result(None)
        if self._steps % (4 if self._at_point else 30) == 0:
            self._show(now.astimezone(time_zone(self._settings.timezone)).hour not in DAYLIGHT, header)
        self.finished = self._time >= self._end

    def _show(self, dark: bool, header: Header) -> None:
        self._air.publish(Temperature(header=header, temperature=float(yard.air(dark))))
        celsius, photo = yard.views(self._robot.pose, dark, self._rng)
        for camera, pixels in zip(self._cameras, (centikelvin(celsius), photo), strict=True):
            camera.publish(image_message(pixels, header))
