"""The interfaces through which a mission uses the robot and the records. No call waits for the robot."""

import uuid
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, Protocol

from pydantic import BaseModel

from gridpatrol.site.schedule import Dock, Pose

MotionKind = Literal["navigate", "dock", "undock"]
Outcome = Literal["running", "succeeded", "failed", "refused", "unavailable"]


@dataclass(frozen=True)
class Motion:
    kind: MotionKind
    pose: Pose | None = None
    dock: Dock | None = None
    id: str = field(default_factory=lambda: uuid.uuid4().hex)


@dataclass(frozen=True)
class Charge:
    percent: float
    on_charger: bool | None
    """None if the battery does not report whether it is charging."""


@dataclass(frozen=True)
class Announcement:
    point: str
    patrol: str
    visit: str
    dark: bool


class RobotInterface(Protocol):
    def charge(self) -> Charge | None:
        """The battery's state, or None if its messages have stopped or are invalid."""

    def can(self, kind: MotionKind) -> bool:
        """Whether the action server for this kind of motion is available."""

    def start(self, motion: Motion) -> None: ...

    def cancel(self, motion: Motion) -> None:
        """Cancel a motion, even one that was started before this process restarted."""

    def outcome(self, motion: Motion) -> Outcome: ...

    def aim(self, pan: float | None, tilt: float | None) -> None: ...

    def is_aimed(self) -> bool: ...

    def announce(self, at: Announcement | None) -> None: ...

    def ask_for_help(self, subject: str, reason: str, advice: str, urgent: bool = True) -> None: ...


class Visit(BaseModel):
    status: Literal["ok", "unmeasured", "missed"]
    at: datetime
    reason: str | None = None
    grade: str = "unknown"


class PatrolRun(BaseModel):
    """One patrol of one robot."""

    id: str
    kind: Literal["patrol", "night_patrol", "manual"]
    name: str
    due: datetime
    expires: datetime
    points: list[str]
    visits: dict[str, Visit] = {}
    state: Literal["running", "done", "incomplete", "missed", "cancelled"] = "running"
    reason: str | None = None
    started: datetime | None = None
    ended: datetime | None = None

    @property
    def next_point(self) -> str | None:
        """The first point that has no visit yet, or None if all have one. Points are visited in order."""
        return self.points[len(self.visits)] if len(self.visits) < len(self.points) else None


class SavedMission(BaseModel):
    """The part of a mission's state that is saved, so that it survives a restart."""

    paused: str | None = None
    """The reason for the pause, or None if the mission is not paused."""
    run: PatrolRun | None = None
    motion: tuple[MotionKind, str] | None = None
    asked: bool = False
    """A person has sent the robot out or home, and it is not back yet."""
    recharging: bool = False
    accounted: datetime | None = None
    """Every slot that ended before this has been run, or recorded as missed."""


class Journal(Protocol):
    def load(self) -> SavedMission: ...

    def save(self, memory: SavedMission, *changed: PatrolRun) -> None:
        """Save the mission's state and the changed patrols in one transaction, so that they agree after a crash."""

    def state_of(self, run: str) -> str | None:
        """The state of the patrol with this id: `missed` if it never started, and None if it is not recorded."""

    def defective(self) -> Collection[str]:
        """The points with open alerts."""

    def missed_since(self, since: datetime) -> Collection[str]:
        """The points that were due since then, and have not been judged."""
