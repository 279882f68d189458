"""The action by which a person starts a patrol now."""

from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future

from gridpatrol.errors import UsageError
from gridpatrol.patrol.mission import Mission
from gridpatrol.patrol.robot import PatrolRun
from gridpatrol_msgs.action import Patrol
from gridpatrol_nodes.stage import Stage


class PatrolAction:
    """The action server for patrols on request.

    It accepts every goal and aborts one that cannot be run, because a rejection cannot carry a reason.
    """

    def __init__(self, node: Stage, mission: Mission) -> None:
        self._node, self._mission = node, mission
        self._active: tuple[Any, PatrolRun, Future] | None = None
        self._last_feedback: Patrol.Feedback | None = None
        self._server = ActionServer(
            node,
            Patrol,
            "patrol",
            self._execute,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            callback_group=ReentrantCallbackGroup(),
        )

    async def _execute(self, goal: Any) -> Patrol.Result:
        try:
            run = self._mission.start(goal.request.points, self._node.now())
        except UsageError as error:
            goal.abort()
            return Patrol.Result(message=f"not started: {error}")
        ended = Future(executor=self._node.executor)
        self._active = goal, run, ended
        await ended
        if goal.is_cancel_requested:
            goal.canceled()
        else:
            goal.succeed() if run.state == "done" else goal.abort()
        return Patrol.Result(
            inspected=[point for point, visit in run.visits.items() if visit.status == "ok"],
            missed=[point for point, visit in run.visits.items() if visit.status != "ok"],
            message=run.reason or run.state,
        )

    def follow(self) -> None:
        if self._active is None:
            return
        goal, run, ended = self._active
        if goal.is_cancel_requested and not run.ended:
            self._mission.cancel(self._node.now())
        if run.ended:
            self._active = self._last_feedback = None
            ended.set_result(None)
            return
        feedback = Patrol.Feedback(
            state=self._mission.state, point=run.next_point or "", done=len(run.visits), total=len(run.points)
        )
        if feedback != self._last_feedback:
            goal.publish_feedback(feedback)
            self._last_feedback = feedback
