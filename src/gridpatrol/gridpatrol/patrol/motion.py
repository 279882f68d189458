"""Moves the robot to one place, with bounded retries. Only one motion is active at a time."""

from collections.abc import Callable
from typing import Literal

from gridpatrol.patrol.robot import Motion, MotionKind, RobotInterface, SavedMission
from gridpatrol.patrol.settings import MissionSettings
from gridpatrol.site.schedule import Dock, Pose

Progress = Literal["moving", "there", "failed"]
FAILURES = {"failed": "it failed", "refused": "the goal was refused", "unavailable": "Nav2 went away"}
VERBS: dict[MotionKind, str] = {"navigate": "driving there", "dock": "docking", "undock": "undocking"}


class MotionController:
    """Undocks, drives and docks the robot.

    `save` stores the mission's state. It is called before each goal is sent, so that the goal can be cancelled after a
    restart.
    """

    def __init__(
        self,
        robot: RobotInterface,
        dock: Dock,
        saved: SavedMission,
        save: Callable[[], None],
        settings: MissionSettings,
    ) -> None:
        self._robot, self._dock, self._saved, self._save, self._settings = robot, dock, saved, save, settings
        self.place: Pose | Dock | None = None
        """Where the robot is known to stand."""
        self.failure = ""
        self.failed_kind: MotionKind = "navigate"
        self.obstacle: str | None = None
        """Why no motion can be started."""
        self._goal: Pose | Dock | None = None
        self._off_dock = False
        self._tries, self._not_before, self._since = 0, 0.0, 0.0
        self._absent_since: float | None = None
        self._motion = saved.motion and Motion(saved.motion[0], id=saved.motion[1])
        self._cancelled: tuple[float, str | None] | None = None
        """When the motion was cancelled, and the failure to report if the cancellation counts as one."""

    @property
    def is_busy(self) -> bool:
        return self._motion is not None

    def forget_place(self) -> None:
        """Stop assuming where the robot stands, because somebody may have moved it."""
        self.place, self._off_dock = None, False

    def try_afresh(self) -> None:
        self._tries, self._not_before = 0, 0.0

    def give_up_motion(self) -> None:
        """Forget a cancelled goal that Nav2 never ended.

        Call this only on a person's word that the robot is not moving.
        """
        if self._cancelled and self.obstacle:
            self._drop_motion()

    def hold(self, steady: float) -> None:
        self.go(None, steady)

    def go(self, goal: Pose | Dock | None, steady: float) -> Progress:
        """Take one step towards the goal, or stop if it is None. Call this at every tick.

        Once it returns `failed`, it keeps doing so until the goal changes or `try_afresh` is called.
        """
        # A motion without a goal is left over from before a restart, and is cancelled too.
        if goal != self._goal or (self._motion and goal is None):
            self._goal = goal
            self.try_afresh()
            self._cancel(steady, None)
        if self._motion:
            self._follow(self._motion, steady)
        if self._motion:
            return "moving"
        if goal is None or goal == self.place:
            self.obstacle, self._absent_since, self._tries = None, None, 0
            return "there"
        if self._tries >= self._settings.attempts:
            return "failed"
        if steady >= self._not_before:
            self._start(goal, steady)
        return "moving"

    def _start(self, goal: Pose | Dock, steady: float) -> None:
        charge = self._robot.charge()
        # Nav2 aborts an undocking if the robot is not at a dock, so it is skipped if the robot is known to be off it.
        off_dock = self._off_dock or (self.place is None and charge is not None and charge.on_charger is False)
        if isinstance(goal, Dock):
            motion = Motion("dock", dock=goal)
        else:
            motion = Motion("navigate", goal) if off_dock else Motion("undock", dock=self._dock)
        if not self._robot.can(motion.kind):
            self._absent_since = steady if self._absent_since is None else self._absent_since
            if steady - self._absent_since >= self._settings.nav2_timeout:
                self.obstacle = f"Nav2 offers no server for {VERBS[motion.kind].split()[0]}"
            return
        self.obstacle = self._absent_since = None
        self._motion, self._since, self._saved.motion = motion, steady, (motion.kind, motion.id)
        self._off_dock = motion.kind == "navigate"
        self.place = self.place if motion.kind == "undock" else None
        self._save()
        self._robot.start(motion)

    def _cancel(self, steady: float, failure: str | None) -> None:
        if self._motion:
            if not self._cancelled:
                self._robot.cancel(self._motion)
            self._cancelled = self._cancelled[0] if self._cancelled else steady, failure

    def _drop_motion(self) -> None:
        self._motion = self._cancelled = self._saved.motion = self.obstacle = None
        self._save()

    def _follow(self, motion: Motion, steady: float) -> None:
        outcome, cancelled = self._robot.outcome(motion), self._cancelled
        if outcome == "running":
            if cancelled and steady - cancelled[0] >= self._settings.nav2_timeout:
                self.obstacle = "Nav2 has not ended a goal that was cancelled"
            elif not cancelled and steady - self._since >= self._settings.motion_timeout:
                self._cancel(steady, f"it took more than {self._settings.motion_timeout:g} s")
            return
        self._drop_motion()
        if cancelled:
            self.place = None
            if cancelled[1]:
                self._fail(motion, cancelled[1], steady)
        elif outcome == "succeeded":
            self.place, self._off_dock = None if motion.kind == "undock" else self._goal, motion.kind != "dock"
            if motion.kind == "undock":
                self._tries = 0
        else:
            self._fail(motion, FAILURES[outcome], steady, aborted=outcome == "failed")

    def _fail(self, motion: Motion, why: str, steady: float, aborted: bool = False) -> None:
        charge = self._robot.charge()
        on_charger = charge.on_charger if charge else None
        if motion.kind == "undock" and aborted and (on_charger is False or (on_charger is None and self.place is None)):
            self.place, self._off_dock = None, True
            return
        self._tries, self._not_before = self._tries + 1, steady + self._settings.retry_wait
        self.failed_kind, self.failure = motion.kind, f"{VERBS[motion.kind]} was tried {self._tries} times, and {why}"
