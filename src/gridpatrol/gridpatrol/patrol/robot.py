"""What a mission needs of the robot and of the records. Nothing here waits."""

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
    """None where the battery does not say."""


@dataclass(frozen=True)
class Announcement:
    point: str
    patrol: str
    visit: str
    dark: bool


class RobotInterface(Protocol):
    def charge(self) -> Charge | None:
        """None for a battery that is silent, or sends nonsense."""

    def can(self, kind: MotionKind) -> bool:
        """Whether the server for this motion is there."""

    def start(self, motion: Motion) -> None: ...

    def cancel(self, motion: Motion) -> None:
        """Also for a motion that an earlier process started."""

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
        """Points are dealt with in order."""
        return self.points[len(self.visits)] if len(self.visits) < len(self.points) else None


class SavedMission(BaseModel):
    """What outlasts a restart."""

    paused: str | None = None
    """Why."""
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
        """All at once, so that a crash cannot part them."""

    def state_of(self, run: str) -> str | None:
        """`missed` for one that never started; None for one that is not known."""

    def defective(self) -> Collection[str]:
        """The points with open alerts."""

    def missed_since(self, since: datetime) -> Collection[str]:
        """The points that were due since then, and have not been judged."""
