"""A robot without physics: it drives in straight lines, drains and charges, and fails when told to."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from gridpatrol.geometry import Pose
from gridpatrol.patrol.robot import MotionKind

ScriptedOutcome = Literal["succeed", "refuse", "abort", "hang"]
Ending = Literal["succeeded", "aborted", "cancelled"]
HOUR = 3600.0


@dataclass
class Goal:
    kind: MotionKind
    target: Pose
    fate: ScriptedOutcome
    ending: Ending | None = None
    seconds: float = 0


@dataclass
class SimulatedRobot:
    """A robot that ends its goals as Nav2 does. `fate` is called for the scripted outcome of each new goal."""

    pose: Pose = (0, 0, 0)
    docked: bool = True
    percent: float = 100
    fate: Callable[[MotionKind], ScriptedOutcome] = lambda _: "succeed"
    dock_is_free: Callable[[], bool] = lambda: True
    speed: float = 0.5
    driving_hours: float = 6
    waiting_hours: float = 48
    charging_hours: float = 3
    docking_seconds: float = 10
    goal: Goal | None = field(default=None, init=False)

    def start(self, kind: MotionKind, target: Pose | None = None) -> Goal | None:
        """Start a goal, and abort any that is active. Returns None if the new goal is refused."""
        if (fate := self.fate(kind)) == "refuse":
            return None
        self._end("aborted")
        self.goal = goal = Goal(kind, target or self.pose, fate)
        if kind == "dock" and self.docked:
            self._end("succeeded")
        elif kind == ("navigate" if self.docked else "undock"):
            self._end("aborted")
        return goal

    def cancel(self, goal: Goal) -> None:
        if goal is self.goal:
            self._end("cancelled")

    def _end(self, ending: Ending) -> None:
        if self.goal:
            self.goal.ending, self.goal = ending, None

    def advance(self, seconds: float) -> None:
        hours = -self.charging_hours if self.docked else self.driving_hours if self.goal else self.waiting_hours
        self.percent = min(max(self.percent - 100 * seconds / HOUR / hours, 0), 100)
        goal = self.goal
        if goal is None or goal.fate == "hang" or not self.percent:
            return
        (x, y, yaw), left = self.pose, math.dist(self.pose[:2], goal.target[:2])
        if left > self.speed * seconds:
            share = self.speed * seconds / left
            self.pose = x + share * (goal.target[0] - x), y + share * (goal.target[1] - y), yaw
        elif goal.fate == "abort":
            self._end("aborted")
        else:
            self.pose, goal.seconds = goal.target, goal.seconds + seconds
            if goal.kind == "dock" and not self.dock_is_free():
                self._end("aborted")
            elif goal.kind == "navigate" or goal.seconds >= self.docking_seconds:
                self.docked = goal.kind == "dock"
                self._end("succeeded")
