"""Computes the coordinates of the charts, the map and the timeline. The templates turn them into SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from typing import Any

from gridpatrol.patrol.planner import Planner
from gridpatrol.patrol.timetable import moment
from gridpatrol.site.schedule import DAY
from gridpatrol_console.series import Series

LEFT, RIGHT, TOP, FOOT = 52, 700, 14, 216


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        return round(self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start), 1)


def ticks(low: float, high: float) -> list[float]:
    """About five round values that span the range."""
    rough = max(high - low, 0.02 * abs(high), 1e-6 if high else 1) / 4
    decade = 10 ** math.floor(math.log10(rough))
    step = next(multiple * decade for multiple in (1, 2, 5, 10) if multiple * decade >= rough)
    first = math.floor(low / step)
    return [number * step for number in range(first, max(math.ceil(high / step), first + 1) + 1)]


def trend_chart(group: list[Series], zone: tzinfo) -> dict[str, Any]:
    """The layout of a chart of an asset's series, which is the first of the group, and those of its peers.

    A reading that was screened out is drawn as a mark, and left off the line.
    """
    own = group[0]
    lines = [
        (
            " ".join(filter(None, (each.latest["asset"], each.latest["phase"]))),
            [(r["at"], r["value"]) for r in each.readings if not r["screened"]],
        )
        for each in group
    ]
    air = [(row["at"], row["air"]) for row in own.readings if row["air"] is not None]
    screened = [(row["at"], row["value"]) for row in own.readings if row["screened"]]
    everything = [*air, *screened, *(pair for _, pairs in lines for pair in pairs)] or [
        (own.latest["at"], own.latest["value"])
    ]
    heights, limit = [value for _, value in everything], own.latest["limit"]
    marks = ticks(min(heights), max(*heights, heights[0] if limit is None else limit))
    first, last = min(at for at, _ in everything), max(at for at, _ in everything)
    first, last = (
        (first, last) if last - first > timedelta(hours=1) else (first - timedelta(hours=1), last + timedelta(hours=1))
    )
    x, y = Axis(first.timestamp(), last.timestamp(), LEFT + 12, RIGHT - 12), Axis(marks[0], marks[-1], FOOT, TOP)

    def placed(pairs: Sequence[tuple[datetime, float]]) -> list[tuple[float, float]]:
        return [(x(at.timestamp()), y(value)) for at, value in pairs]

    form = "%d %b %H:%M" if last - first < 5 * DAY else "%d %b %Y"
    times = [first + (last - first) * share for share in (0, 0.25, 0.5, 0.75, 1)]
    drawn = [(f"line-{number}", name, placed(pairs)) for number, (name, pairs) in enumerate(lines)]
    if air:
        drawn.append(("air", "air", placed(air)))
    return {
        "latest": own.latest,
        "sampled": own.sampled,
        "lines": [
            {
                "kind": kind,
                "name": name,
                "path": " ".join(f"{a},{b}" for a, b in places),
                "dots": places if len(places) < 30 else [],
            }
            for kind, name, places in drawn
        ],
        "screened": placed(screened),
        "limit": None if limit is None else y(limit),
        "levels": [(y(mark), f"{mark:g}") for mark in marks],
        "times": [(x(at.timestamp()), f"{at.astimezone(zone):{form}}") for at in times],
    }


def map_places(
    places: Sequence[tuple[float, float]], width: int, height: int, margin: int
) -> list[tuple[float, float]]:
    """Fit map coordinates into a drawing of this size, with the same scale on both axes and y pointing up."""
    if not places:
        return []
    (left, right), (foot, top) = ((min(axis), max(axis)) for axis in zip(*places, strict=True))
    scale = min((width - 2 * margin) / max(right - left, 1), (height - margin) / max(top - foot, 1))
    return [
        (round(width / 2 + (x - (left + right) / 2) * scale, 1), round(height / 2 - (y - (foot + top) / 2) * scale, 1))
        for x, y in places
    ]


def timeline(planner: Planner, first: date, days: int) -> list[dict[str, Any]]:
    """A row for each day and robot, with each slot's start and length in hours on the wall clock."""
    made = []
    for day in (first + number * DAY for number in range(days)):
        start, end = (moment(day, offset, planner.zone) for offset in (timedelta(), DAY))

        def hour(at: datetime, start: datetime = start, end: datetime = end) -> float:
            wall = at.astimezone(planner.zone)
            return 0 if at <= start else 24 if at >= end else wall.hour + wall.minute / 60

        slots = sorted(planner.between(start, end), key=lambda slot: slot.kind != "blackout")
        for robot in planner.members:
            bars = [
                (slot, hour(slot.start), max(hour(slot.end) - hour(slot.start), 0.1))
                for slot in slots
                if slot.robot == robot.name
            ]
            made.append({"day": day, "robot": robot.name, "bars": bars})
    return made
