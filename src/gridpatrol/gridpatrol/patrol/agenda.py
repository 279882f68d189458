"""Decides which patrol is running. Every patrol that falls due is recorded once, whether or not it was run."""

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
    """Starts and ends one robot's patrols according to the plan. `name` is the robot's name in the records."""

    def __init__(
        self,
        planner: Planner,
        name: str,
        own: FleetMember,
        robot: RobotInterface,
        journal: Journal,
        saved: SavedMission,
        rules: RuleSet,
    ) -> None:
        self._planner, self._name, self._member, self._rules = planner, name, own, rules
        self._robot, self._journal, self._saved = robot, journal, saved
        self._slot_cache: tuple[datetime, list[Slot]] | None = None
        self._unchanged_during: tuple[datetime, datetime] | None = None
        """The stretch of time in which the current slots stay the same."""
        self.current: list[Slot] = []
        self.dock_is_wanted = False
        """Whether it is another robot's turn to charge at this robot's dock."""
        self._dealt_with: set[Slot] = set()
        self._hindrance = ABSENT

    def upcoming(self, now: datetime) -> list[Slot]:
        return [slot for slot in self._of_all_robots(now) if slot.robot == self._member.name]

    def _of_all_robots(self, now: datetime) -> list[Slot]:
        if self._slot_cache is None or not self._slot_cache[0] <= now < self._slot_cache[0] + DAY:
            self._slot_cache = now, self._planner.between(now, now + LOOK_AHEAD)
        return [slot for slot in self._slot_cache[1] if slot.end > now]

    def _own(self, start: datetime, end: datetime) -> list[Slot]:
        return [slot for slot in self._planner.between(start, end) if slot.robot == self._member.name]

    def _id(self, slot: Slot) -> str:
        return hashlib.sha256(repr((self._name, slot.kind, slot.name, str(slot.day))).encode()).hexdigest()[:24]

    def keep(self, now: datetime, hindrance: str | None) -> bool:
        """Start the patrol that is due, and end one that has expired. Returns whether a slot of this robot has begun.

        `hindrance` is the reason why the robot cannot patrol just now, if there is one.
        """
        slots_changed = (
            self._unchanged_during is None or not self._unchanged_during[0] <= now < self._unchanged_during[1]
        )
        run = self._saved.run
        if run and not run.due - DAY <= now < run.expires:
            self.close(now, ABSENT if self._unchanged_during is None else hindrance or "its time ran out")
        before = set(self.current)
        if slots_changed:
            slots = self._of_all_robots(now)
            self.current, self._dealt_with = [slot for slot in self.upcoming(now) if slot.start <= now], set()
            rivals = {each.name for each in self._planner.members if each.dock == self._member.dock} - {
                self._member.name
            }
            self.dock_is_wanted = any(s.kind == "charging" and s.robot in rivals and s.start <= now for s in slots)
            self._unchanged_during = (
                now,
                min([now + DAY, *(slot.end if slot.start <= now else slot.start for slot in slots)]),
            )
            self._record_missed(now)
        for slot in self.current:
            if "patrol" in slot.kind and slot not in self._dealt_with:
                self._start_if_possible(slot, now, hindrance)
        return not before.issuperset(self.current)

    def _start_if_possible(self, slot: Slot, now: datetime, hindrance: str | None) -> None:
        run = self._saved.run
        if self._journal.state_of(self._id(slot)) not in (None, "missed"):
            self._dealt_with.add(slot)
        elif hindrance or (run and run.kind == "manual"):
            self._hindrance = hindrance or "a patrol that a person asked for was running"
        else:
            self.close(now, "the next patrol was due")
            self._begin(self._run_of(slot), now)

    def _run_of(self, slot: Slot) -> PatrolRun:
        """Make the patrol run for a slot.

        A routine patrol may overrun its slot until the next patrol is due. A night patrol expires with its slot, to
        leave time for charging.
        """
        points, expires = list(slot.points), slot.end
        if slot.kind == "night_patrol":
            missed = self._journal.missed_since(slot.start - DAY)
            points = night_route(self._planner, slot, self._rules, self._journal.defective(), missed)
        else:
            later = (other.start for other in self._own(slot.end, slot.start + DAY) if "patrol" in other.kind)
            expires = max(min([slot.start + DAY, *later]), slot.end)
        kind = "night_patrol" if slot.kind == "night_patrol" else "patrol"
        return PatrolRun(id=self._id(slot), kind=kind, name=slot.name, due=slot.start, expires=expires, points=points)

    def _record_missed(self, now: datetime) -> None:
        """Record the patrols whose slots passed without a start.

        They are never run later, so that patrols do not pile up after an outage.
        """
        since, self._saved.accounted = self._saved.accounted, now
        past = self._own(max(since, now - LOOK_BACK), now) if since and since < now else []
        missed = [
            self._ended(self._run_of(slot), slot.end, self._hindrance)
            for slot in past
            if "patrol" in slot.kind and slot.end <= now and self._journal.state_of(self._id(slot)) is None
        ]
        self._hindrance = ABSENT
        self._journal.save(self._saved, *missed)
        self._report(missed)

    def ask(self, points: Sequence[str], now: datetime) -> PatrolRun:
        run = PatrolRun(
            id=uuid.uuid4().hex[:24], kind="manual", name="asked for", due=now, expires=now + DAY, points=list(points)
        )
        self._begin(run, now)
        return run

    def _begin(self, run: PatrolRun, now: datetime) -> None:
        run.started, self._saved.run = now, run
        self._journal.save(self._saved, run)

    def note(self, visit: Visit) -> None:
        """Record the outcome at the next point of the running patrol."""
        run = self._saved.run
        assert run
        assert run.next_point
        run.visits[run.next_point] = visit
        self._journal.save(self._saved, run)

    def close(self, now: datetime, why: str, cancelled: bool = False) -> None:
        """End the running patrol, if any. `why` is recorded for the points that it has not reached."""
        run, self._saved.run = self._saved.run, None
        if run:
            self._ended(run, now, why)
            run.state = "cancelled" if cancelled else run.state
            self._journal.save(self._saved, run)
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
