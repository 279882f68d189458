"""Which patrol is in hand. Every one that falls due ends up in the journal, once, run or not."""

import hashlib
import uuid
from collections.abc import Sequence
from datetime import datetime

from gridpatrol.inspectors.thermal.rules import RuleSet
from gridpatrol.patrol.fleet import FleetMember
from gridpatrol.patrol.night import night_route
from gridpatrol.patrol.planner import Planner
from gridpatrol.patrol.robot import Journal, PatrolRun, RobotInterface, SavedMission, Visit
from gridpatrol.patrol.timetable import Slot
from gridpatrol.site.schedule import DAY

ABSENT = "the robot was off, or its clock jumped"
LOOK_BACK = 31 * DAY
LOOK_AHEAD = 8 * DAY


class PatrolAgenda:
    """`name` is the robot's in the records."""

    def __init__(
        self,
        planner: Planner,
        name: str,
        own: FleetMember,
        robot: RobotInterface,
        journal: Journal,
        memory: SavedMission,
        rules: RuleSet,
    ) -> None:
        self._planner, self._name, self._member, self._rules = planner, name, own, rules
        self._robot, self._journal, self._memory = robot, journal, memory
        self._near: tuple[datetime, list[Slot]] | None = None
        self._turn: tuple[datetime, datetime] | None = None
        """The stretch of time in which the current slots stay the same."""
        self.current: list[Slot] = []
        self.dock_is_wanted = False
        """It is another robot's turn at this one's dock."""
        self._dealt_with: set[Slot] = set()
        self._hindrance = ABSENT

    def upcoming(self, now: datetime) -> list[Slot]:
        return [slot for slot in self._of_all_robots(now) if slot.robot == self._member.name]

    def _of_all_robots(self, now: datetime) -> list[Slot]:
        if self._near is None or not self._near[0] <= now < self._near[0] + DAY:
            self._near = now, self._planner.between(now, now + LOOK_AHEAD)
        return [slot for slot in self._near[1] if slot.end > now]

    def _own(self, start: datetime, end: datetime) -> list[Slot]:
        return [slot for slot in self._planner.between(start, end) if slot.robot == self._member.name]

    def _id(self, slot: Slot) -> str:
        return hashlib.sha256(repr((self._name, slot.kind, slot.name, str(slot.day))).encode()).hexdigest()[:24]

    def keep(self, now: datetime, hindrance: str | None) -> bool:
        """Take up what is due, and close what is past. Returns whether one of this robot's slots has begun.

        `hindrance` is why no patrol can be driven just now.
        """
        turned = self._turn is None or not self._turn[0] <= now < self._turn[1]
        run = self._memory.run
        if run and not run.due - DAY <= now < run.expires:
            self.close(now, ABSENT if self._turn is None else hindrance or "its time ran out")
        before = set(self.current)
        if turned:
            slots = self._of_all_robots(now)
            self.current, self._dealt_with = [slot for slot in self.upcoming(now) if slot.start <= now], set()
            rivals = {each.name for each in self._planner.members if each.dock == self._member.dock} - {
                self._member.name
            }
            self.dock_is_wanted = any(s.kind == "charging" and s.robot in rivals and s.start <= now for s in slots)
            self._turn = now, min([now + DAY, *(slot.end if slot.start <= now else slot.start for slot in slots)])
            self._account(now)
        for slot in self.current:
            if "patrol" in slot.kind and slot not in self._dealt_with:
                self._consider(slot, now, hindrance)
        return not before.issuperset(self.current)

    def _consider(self, slot: Slot, now: datetime, hindrance: str | None) -> None:
        run = self._memory.run
        if self._journal.state_of(self._id(slot)) not in (None, "missed"):
            self._dealt_with.add(slot)
        elif hindrance or (run and run.kind == "manual"):
            self._hindrance = hindrance or "a patrol that a person asked for was running"
        else:
            self.close(now, "the next patrol was due")
            self._begin(self._run_of(slot), now)

    def _run_of(self, slot: Slot) -> PatrolRun:
        """A routine patrol that has begun may go on until the next is due. The night's must leave time to charge."""
        points, expires = list(slot.points), slot.end
        if slot.kind == "night_patrol":
            missed = self._journal.missed_since(slot.start - DAY)
            points = night_route(self._planner, slot, self._rules, self._journal.defective(), missed)
        else:
            later = (other.start for other in self._own(slot.end, slot.start + DAY) if "patrol" in other.kind)
            expires = max(min([slot.start + DAY, *later]), slot.end)
        kind = "night_patrol" if slot.kind == "night_patrol" else "patrol"
        return PatrolRun(id=self._id(slot), kind=kind, name=slot.name, due=slot.start, expires=expires, points=points)

    def _account(self, now: datetime) -> None:
        """Missed patrols are recorded and never made up, so that none pile up behind an outage."""
        since, self._memory.accounted = self._memory.accounted, now
        past = self._own(max(since, now - LOOK_BACK), now) if since and since < now else []
        missed = [
            self._ended(self._run_of(slot), slot.end, self._hindrance)
            for slot in past
            if "patrol" in slot.kind and slot.end <= now and self._journal.state_of(self._id(slot)) is None
        ]
        self._hindrance = ABSENT
        self._journal.save(self._memory, *missed)
        self._report(missed)

    def ask(self, points: Sequence[str], now: datetime) -> PatrolRun:
        run = PatrolRun(
            id=uuid.uuid4().hex[:24], kind="manual", name="asked for", due=now, expires=now + DAY, points=list(points)
        )
        self._begin(run, now)
        return run

    def _begin(self, run: PatrolRun, now: datetime) -> None:
        run.started, self._memory.run = now, run
        self._journal.save(self._memory, run)

    def note(self, visit: Visit) -> None:
        """The outcome at the next point of the patrol in hand."""
        run = self._memory.run
        assert run
        assert run.next_point
        run.visits[run.next_point] = visit
        self._journal.save(self._memory, run)

    def close(self, now: datetime, why: str, cancelled: bool = False) -> None:
        """End the patrol in hand, if any. `why` is recorded for the points that it has not reached."""
        run, self._memory.run = self._memory.run, None
        if run:
            self._ended(run, now, why)
            run.state = "cancelled" if cancelled else run.state
            self._journal.save(self._memory, run)
            self._report([] if cancelled else [run])

    @staticmethod
    def _ended(run: PatrolRun, now: datetime, why: str) -> PatrolRun:
        run.ended, run.reason = now, why if run.next_point or not run.started else None
        while (point := run.next_point) is not None:
            run.visits[point] = Visit(status="missed", at=now, reason=why)
        whole = all(visit.status == "ok" for visit in run.visits.values())
        run.state = "missed" if not run.started else "done" if whole else "incomplete"
        return run

    def _report(self, runs: list[PatrolRun]) -> None:
        for run in runs[-1:]:
            unseen = {point: visit for point, visit in run.visits.items() if visit.status != "ok"}
            if unseen:
                point, visit = next(iter(unseen.items()))
                when = f"{run.due.astimezone(self._planner.zone):%Y-%m-%d %H:%M}"
                reason = f"'{run.name}' of {when} left {len(unseen)} of {len(run.points)} points uninspected"
                advice = "Clear the cause, and have the points inspected."
                self._robot.ask_for_help(
                    "points not inspected", f"{reason}, such as {point}: {visit.reason}", advice, False
                )
