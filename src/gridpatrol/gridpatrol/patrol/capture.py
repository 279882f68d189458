"""Measuring one point, once the robot stands there."""

import uuid
from datetime import datetime
from typing import Literal

from gridpatrol.patrol.robot import Announcement, PatrolRun, RobotInterface, Visit
from gridpatrol.patrol.settings import MissionSettings
from gridpatrol.site.model import InspectionPoint


class CaptureStep:
    """One attempt at a point: aim, let the view settle, announce the point, and wait for the chain's result."""

    def __init__(
        self, robot: RobotInterface, point: InspectionPoint, run: PatrolRun, settings: MissionSettings, steady: float
    ) -> None:
        self._robot, self._settings = robot, settings
        self.announcement = Announcement(point.id, run.id, uuid.uuid4().hex, run.kind == "night_patrol")
        self._step: Literal["aiming", "settling", "waiting"] = "aiming"
        self._until = steady + settings.result_timeout
        self._result: tuple[bool, str, str | None] | None = None
        self._has_aim = point.pan is not None or point.tilt is not None
        if self._has_aim:
            robot.aim(point.pan, point.tilt)

    def take(self, visit: str, judged: bool, grade: str, reason: str | None, steady: float) -> None:
        if visit != self.announcement.visit or (self._result and self._result[0]):
            return
        # If this frame could not be judged, wait briefly for another: a shutter or a passer-by spoils only a few.
        self._until = steady if judged else min(self._until, steady + self._settings.settle)
        self._result = judged, grade, reason

    def outcome(self, now: datetime, steady: float) -> Visit | None:
        if self._step == "aiming" and (steady >= self._until or not self._has_aim or self._robot.is_aimed()):
            self._step, self._until = "settling", steady + self._settings.settle
        if self._step == "settling" and steady >= self._until:
            self._step, self._until = "waiting", steady + self._settings.result_timeout
            self._robot.announce(self.announcement)
        if self._step != "waiting" or steady < self._until:
            return None
        self.end()
        judged, grade, reason = self._result or (False, "unknown", "the chain gave no result")
        return Visit(status="ok" if judged else "unmeasured", at=now, grade=grade, reason=reason)

    def end(self) -> None:
        if self._step == "waiting":
            self._robot.announce(None)
