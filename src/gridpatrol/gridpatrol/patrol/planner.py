"""Checks that a site's schedule can be kept."""

import itertools
from datetime import UTC, date

from gridpatrol.errors import UsageError
from gridpatrol.patrol.fleet import FleetMember
from gridpatrol.patrol.timetable import Timetable
from gridpatrol.site.model import Site
from gridpatrol.site.schedule import DAY, DAYS

MONDAY = date(2001, 1, 1)
WEEK = [MONDAY + number * DAY for number in range(7)]


class Planner(Timetable):
    """A timetable that has been checked. The constructor raises UsageError if the schedule cannot be kept."""

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self._check()

    def _check(self) -> None:
        """Look for conflicts in a sample week. It is laid out in UTC, so that daylight saving time plays no part."""
        if any(patrol.duration > DAY for patrol in self.schedule.patrols):
            raise UsageError("a patrol can last at most 24h")
        days = [WEEK[0] - DAY, *WEEK, WEEK[-1] + DAY, WEEK[-1] + 2 * DAY]
        windows = [slot for day in days for slot in self._barriers(day, UTC)]
        blackouts = [slot for slot in windows if slot.kind == "blackout"]
        for slot in [slot for day in WEEK for slot in self._patrols(day, UTC)]:
            if any(other.robot == slot.robot and other.meets(slot) for other in blackouts):
                self._blacked_out.add((slot.name, slot.robot, slot.day.weekday()))
        patrols = [slot for day in days for slot in self._patrols(day, UTC)]
        for name, routes in self._routes.items():
            if routes.keys() - {slot.robot for slot in patrols if slot.name == name}:
                raise UsageError(f"the patrol '{name}' meets a blackout on every one of its days: move one of them")
        charging = [slot for slot in windows if slot.kind == "charging"]
        turns = [self._turn(slot, self._barriers(slot.day, UTC)) for slot in charging]
        for first, second in itertools.combinations(patrols + charging, 2):
            if first.robot == second.robot and first.meets(second):
                raise UsageError(
                    f"{first} overlaps {second} on {DAYS[first.day.weekday()].title()}s: move or shorten one"
                )
        for first, second in itertools.combinations(turns, 2):
            one, other = self._member(first.robot), self._member(second.robot)
            if one.shares_dock and one.dock == other.dock and first.meets(second):
                raise UsageError(f"{one.name} and {other.name} both need the dock '{one.dock.id}' in {first}")
        for robot in self.members:
            if robot.shares_dock and patrols and not any(slot.robot == robot.name for slot in turns):
                raise UsageError(f"{robot.name} shares the dock '{robot.dock.id}', so it needs a charging window")
        if self.schedule.night_patrol and not any(self._night(day, UTC) for day in WEEK):
            raise UsageError(
                "the night patrol fits on no night: it needs idle time in its window, clear of patrols, charging and "
                "blackouts, and time to charge before the next patrol"
            )
        for robot in self.members:
            self._check_charge(robot)

    def _check_charge(self, robot: FleetMember) -> None:
        battery = self.site.battery
        if not (battery.endurance and battery.charge_time):
            return
        own = [
            slot for number in range(28) for slot in self._all(MONDAY + number * DAY, UTC) if slot.robot == robot.name
        ]
        level, since = 100.0, None
        for slot in sorted((slot for slot in own if "patrol" in slot.kind), key=lambda slot: slot.start):
            charged = 100 * (self._docked(robot, own, since, slot.start) / battery.charge_time) if since else 0
            level, since = min(level + charged, 100), slot.end
            left = level - 100 * ((slot.end - slot.start) / battery.endurance)
            if level < battery.start or left < battery.stop:
                raise UsageError(
                    f"{robot.name or 'the robot'} would start {slot} with {level:.0f} % and end it with {left:.0f} %, "
                    f"but needs {battery.start:g} % and {battery.stop:g} %: shorten the patrols, or charge for longer"
                )
            level = left
