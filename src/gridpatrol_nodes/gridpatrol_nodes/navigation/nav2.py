"""Clients for Nav2's navigate, dock and undock actions. No call blocks."""

import math
import time
import uuid
from typing import Any

from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped
from nav2_msgs.action import DockRobot, NavigateToPose, UndockRobot
from rclpy.action import ActionClient
from rclpy.action.client import ClientGoalHandle
from unique_identifier_msgs.msg import UUID

from gridpatrol.patrol.robot import Motion, MotionKind, Outcome
from gridpatrol.site.schedule import Pose
from gridpatrol_nodes.stage import Stage

ACTIONS: dict[MotionKind, tuple[Any, str]] = {
    "navigate": (NavigateToPose, "navigate_to_pose"),
    "dock": (DockRobot, "dock_robot"),
    "undock": (UndockRobot, "undock_robot"),
}
ASK_AGAIN_SECONDS = 2.0
LOST_SECONDS = 10.0
"""After this long without an answer to a goal, the server is asked what has become of it."""


def pose_message(pose: Pose, frame: str) -> PoseStamped:
    """A pose as a message. Its stamp is zero, which makes Nav2 use the latest transform."""
    message = PoseStamped()
    message.header.frame_id = frame
    message.pose.position.x, message.pose.position.y = pose.x, pose.y
    message.pose.orientation.z, message.pose.orientation.w = math.sin(pose.yaw / 2), math.cos(pose.yaw / 2)
    return message


class Nav2:
    """Sends goals to Nav2 and tracks their outcome, one goal at a time."""

    def __init__(self, node: Stage, frame: str) -> None:
        self._frame = frame
        self._clients = {kind: ActionClient(node, *action) for kind, action in ACTIONS.items()}
        self._motion: Motion | None = None
        self._outcome: Outcome = "running"
        self._cancelling = self._was_there = self._accepted = self._awaited = False
        self._sent = 0.0
        node.create_timer(ASK_AGAIN_SECONDS, self._ask_again, clock=node.steady)

    def can(self, kind: MotionKind) -> bool:
        return bool(self._clients[kind].server_is_ready())

    def start(self, motion: Motion) -> None:
        self._track(motion)
        self._was_there, self._sent = True, time.monotonic()
        sent = self._clients[motion.kind].send_goal_async(self._goal(motion), goal_uuid=_goal_id(motion))
        sent.add_done_callback(lambda future: self._on_answer(motion, future.result()))

    def cancel(self, motion: Motion) -> None:
        if motion != self._motion:
            self._track(motion)
            self._accepted = True
        self._cancelling = True
        self._ask_again()

    def outcome(self, motion: Motion) -> Outcome:
        there = self.can(motion.kind)
        # The server counts as gone only once it has been seen. After a restart, it may just not be discovered yet.
        if self._outcome == "running" and self._was_there and not there:
            self._outcome = "unavailable"
        self._was_there |= there
        return self._outcome

    def _track(self, motion: Motion) -> None:
        self._motion, self._outcome = motion, "running"
        self._cancelling = self._was_there = self._accepted = self._awaited = False

    def _goal(self, motion: Motion) -> Any:
        if motion.pose:
            return NavigateToPose.Goal(pose=pose_message(motion.pose, self._frame))
        assert motion.dock
        dock = motion.dock
        if motion.kind == "undock":
            return UndockRobot.Goal(dock_type=dock.type)
        if dock.pose:
            return DockRobot.Goal(
                use_dock_id=False, dock_pose=pose_message(dock.pose, self._frame), dock_type=dock.type
            )
        return DockRobot.Goal(use_dock_id=True, dock_id=dock.id)

    def _on_answer(self, motion: Motion, handle: Any) -> None:
        if motion == self._motion:
            self._accepted = handle.accepted
            self._outcome = self._outcome if handle.accepted else "refused"
            self._ask_again()
        if handle.accepted and (motion != self._motion or self._outcome != "running"):
            # The goal was accepted after this node had stopped tracking it, so it must not go on moving the robot.
            handle.cancel_goal_async()

    def _ask_again(self) -> None:
        """Request the goal's result, and repeat any cancel request until the goal has ended.

        The repetition is needed because a request that is made just after discovery can be lost.
        """
        motion = self._motion
        known = self._accepted or time.monotonic() - self._sent > LOST_SECONDS
        if motion is None or self._outcome != "running" or not known or not self.can(motion.kind):
            return
        handle = ClientGoalHandle(self._clients[motion.kind], _goal_id(motion), None)
        if self._cancelling:
            handle.cancel_goal_async()
        if self._cancelling or not self._awaited:
            self._awaited = True
            handle.get_result_async().add_done_callback(lambda future: self._on_end(motion, future.result().status))

    def _on_end(self, motion: Motion, status: int) -> None:
        """Set the outcome from the goal's status.

        The result message is ignored: a docking result has `success` true by default, and older versions of Nav2 send
        that default even on a failure.
        """
        if motion == self._motion and self._outcome == "running":
            self._outcome = "succeeded" if status == GoalStatus.STATUS_SUCCEEDED else "failed"


def _goal_id(motion: Motion) -> UUID:
    return UUID(uuid=list(uuid.UUID(motion.id).bytes))
