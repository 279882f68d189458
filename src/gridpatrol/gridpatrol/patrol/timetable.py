"""A site's schedule as slots in time. The same day always gets the same slots, whatever range is asked for."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Literal

from gridpatrol.patrol.fleet import FleetMember, members, share
from gridpatrol.resources import time_zone
from gridpatrol.site.model import Site
from gridpatrol.site.schedule import DAY, Patrol, Window, clock

SlotKind = Literal["patrol", "night_patrol", "charging", "blackout"]
NO_TIME = timedelta()


@dataclass(frozen=True)
class Slot:
    kind: SlotKind
    name: str
    start: datetime
    end: datetime
    """`start` and `end` are in UTC, so comparing and subtracting them is right even when the clocks change."""
    day: date
    """The day of the schedule that it belongs to."""
    robot: str | None = None
    points: tuple[str, ...] = ()

    def meets(self, other: "Slot") -> bool:
        return self.start < other.end and other.start < self.end

    def __str__(self) -> str:
        what = {"patrol": f"the patrol '{self.name}'", "night_patrol": "the night patrol"}.get(self.kind)
        return what or f"the {self.kind.replace('charging', 'charging window')} {self.name}"


def moment(day: date, offset: timedelta, zone: tzinfo) -> datetime:
    """The UTC time at which the local clock shows `offset` after midnight on this day.

    A time that daylight saving skips gives the instant of the jump. A time that it repeats gives the first occurrence.
    """
    wall = datetime.combine(day, time()) + offset
    while (found := wall.replace(tzinfo=zone).astimezone(UTC)).astimezone(zone).replace(tzinfo=None) != wall:
        wall = wall.replace(second=0) + timedelta(minutes=1)
    return found


class Timetable:
    def __init__(self, site: Site) -> None:
        self.site, self.schedule, self.members = site, site.schedule, members(site)
        self.zone: tzinfo = time_zone(site.timezone) if site.timezone else UTC
        self._everywhere = tuple(site.by_id)
        self._routes = {patrol.name: self._shared_out(patrol) for patrol in self.schedule.patrols}
        self._blacked_out: set[tuple[str, str | None, int]] = set()
        self._cached = functools.lru_cache(64)(self._of_day)
        self._barriers = functools.lru_cache(64)(self._windows)

    def slots(self, first: date, days: int) -> list[Slot]:
        """The slots that start on these days of the site's calendar, in order, without the blackouts."""
        start, end = (moment(day, NO_TIME, self.zone) for day in (first, first + days * DAY))
        return [slot for slot in self.between(start, end) if slot.start >= start and slot.kind != "blackout"]

    def between(self, start: datetime, end: datetime) -> list[Slot]:
        """The slots that overlap this period, in order, including the blackouts."""
        first, last = (edge.astimezone(self.zone).date() for edge in (start - 2 * DAY, end))
        days = [first + number * DAY for number in range((last - first).days + 1)]
        found = [*self._outages, *(slot for day in days for slot in self._all(day, self.zone))]
        return sorted((s for s in found if s.end > start and s.start < end), key=lambda s: (s.start, s.robot or ""))

    def _all(self, day: date, zone: tzinfo) -> list[Slot]:
        return [*self._cached(day, zone), *self._night(day, zone)]

    @functools.cached_property
    def _outages(self) -> list[Slot]:
        slots = []
        for outage in self.schedule.outages:
            start, end = (
                moment(at.date(), at - datetime.combine(at, time()), self.zone) for at in (outage.start, outage.end)
            )
            slots += [Slot("blackout", "outage", start, end, outage.start.date(), each.name) for each in self.members]
        return slots

    def _shared_out(self, patrol: Patrol) -> dict[str | None, tuple[str, ...]]:
        robots = [each.name for each in self.members if patrol.robot in (None, each.name)]
        points = self._everywhere if patrol.points is None else tuple(dict.fromkeys(patrol.points))
        routes = dict(zip(robots, share(points, len(robots)), strict=True))
        return {robot: route for robot, route in routes.items() if route or not points}

    def _windows(self, day: date, zone: tzinfo) -> list[Slot]:
        """The day's charging windows and blackouts, as one slot for each robot. Shared docks are not yet split up."""
        slots = []
        kinds: dict[SlotKind, tuple[Window, ...]] = {
            "charging": self.schedule.charging,
            "blackout": self.schedule.blackouts,
        }
        for kind, entries in kinds.items():
            for entry in (entry for entry in entries if day.weekday() in entry.days):
                start, end = (moment(day, edge, zone) for edge in entry.window)
                robots = (each.name for each in self.members if entry.robot in (None, each.name))
                slots += [Slot(kind, "-".join(map(clock, entry.window)), start, end, day, robot) for robot in robots]
        return [slot for slot in slots if slot.start < slot.end]

    def _patrols(self, day: date, zone: tzinfo) -> Iterator[Slot]:
        for patrol in self.schedule.patrols:
            start = moment(day, patrol.at, zone)
            for robot, route in self._routes[patrol.name].items():
                if day.weekday() in patrol.days and (patrol.name, robot, day.weekday()) not in self._blacked_out:
                    yield Slot("patrol", patrol.name, start, start + patrol.duration, day, robot, route)

    def _of_day(self, day: date, zone: tzinfo) -> list[Slot]:
        """The day's slots, except for the night patrol."""
        windows = self._barriers(day, zone)
        slots = [self._turn(slot, windows) if slot.kind == "charging" else slot for slot in windows]
        barriers = [slot for step in (-1, 0, 1, 2) for slot in self._barriers(day + step * DAY, zone)]
        patrols = [slot for step in (0, 1) for slot in self._patrols(day + step * DAY, zone)]
        for slot in (slot for slot in patrols if slot.day == day):
            if zone is self.zone and any(map(slot.meets, self._outages)):
                continue
            # The planner has ruled out overlaps, except on the day that the clocks go forward. A patrol that then runs
            # into another slot ends early.
            later = [
                other
                for other in patrols
                if (other.start, other.day, self._at(other)) > (slot.start, day, self._at(slot))
            ]
            ends = [other.start for other in barriers + later if other.robot == slot.robot and other.meets(slot)]
            if (end := min([slot.end, *ends])) > slot.start:
                slots.append(replace(slot, end=end))
        return slots

    def _at(self, slot: Slot) -> timedelta:
        return next(patrol.at for patrol in self.schedule.patrols if patrol.name == slot.name)

    def _member(self, robot: str | None) -> FleetMember:
        return next(each for each in self.members if each.name == robot)

    def _turn(self, window: Slot, windows: list[Slot]) -> Slot:
        """This robot's part of a charging window. Robots that share a dock and a window divide it equally."""
        own = self._member(window.robot)
        same = [other.robot for other in windows if (other.kind, other.name) == (window.kind, window.name)]
        queue = [robot for robot in same if own.shares_dock and self._member(robot).dock == own.dock] or [own.name]
        turn, seconds = queue.index(own.name), (window.end - window.start).total_seconds()
        start, end = (window.start + timedelta(seconds=seconds * edge // len(queue)) for edge in (turn, turn + 1))
        return replace(window, start=start, end=end)

    def _night(self, day: date, zone: tzinfo) -> list[Slot]:
        """The day's night patrol, if one fits. The robots take turns from night to night.

        It gets the earliest idle time that still lets the robot charge for its next patrol.
        """
        night = self.schedule.night_patrol
        if night is None or day.weekday() not in night.days:
            return []
        dusk, dawn = (moment(day, edge, zone) for edge in night.window)
        days = [day + step * DAY for step in range(-2, 4)]
        fixed = [slot for each in days for slot in self._cached(each, zone)]
        busy = [*fixed, *(self._outages if zone is self.zone else ())]
        busy = [slot for slot in busy if slot.end > dusk and slot.start < dawn]
        turn = day.toordinal() % len(self.members)
        # The first pass accepts only a start that also leaves time to charge after the previous patrol.
        for rested, robot in itertools.product((True, False), self.members[turn:] + self.members[:turn]):
            own = [slot for slot in fixed if slot.robot == robot.name]
            patrols = [slot for slot in own if slot.kind == "patrol"]
            rests = (slot.end + self._recharge(slot.end - slot.start) for slot in patrols)
            for start in sorted({dusk, *(slot.end for slot in busy), *(at for at in rests if dusk < at < dawn)}):
                points = self._everywhere if night.points is None else night.points
                slot = Slot("night_patrol", "night", start, start + night.duration, day, robot.name, points)
                if slot.end > dawn or any(map(slot.meets, busy)):
                    continue
                before = max((each for each in patrols if each.end <= start), key=lambda each: each.end, default=None)
                after = min((each.start for each in patrols if each.start >= slot.end), default=None)
                if after and self._docked(robot, own, slot.end, after) < self._recharge(night.duration):
                    continue
                if not (rested and before) or self._docked(robot, own, before.end, start) >= self._recharge(
                    before.end - before.start
                ):
                    return [slot]
        return []

    def _recharge(self, driven: timedelta) -> timedelta:
        """The charging time that makes up for a drive. If the site gives no battery times, it equals the drive."""
        battery = self.site.battery
        return (
            driven * (battery.charge_time / battery.endurance) if battery.charge_time and battery.endurance else driven
        )

    @staticmethod
    def _docked(robot: FleetMember, own: list[Slot], start: datetime, end: datetime) -> timedelta:
        """How long the robot is docked between two times. With a dock of its own, that is the whole time."""
        if not robot.shares_dock:
            return end - start
        turns = (min(slot.end, end) - max(slot.start, start) for slot in own if slot.kind == "charging")
        return sum((turn for turn in turns if turn > NO_TIME), NO_TIME)
