"""The site file's sections on robots and their patrols. `gridpatrol.patrol` makes a plan of them."""

import re
from datetime import date, datetime, time, timedelta
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NaiveDatetime, WithJsonSchema, model_validator

from gridpatrol.resources import Strict

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
DAY = timedelta(days=1)
UNITS = {"s": 1, "m": 60, "h": 3600}


def _duration(text: Any) -> timedelta:
    if isinstance(text, timedelta):
        return text
    pieces = r"(\d+(?:\.\d+)?)\s*(s|m|h)(?:in)?\s*"
    if not re.fullmatch(f"(?:{pieces})+", str(text).lower()):
        raise ValueError(f"'{text}' is not a duration: write a number with s, m or h, as in 90m")
    seconds = sum(float(number) * UNITS[unit] for number, unit in re.findall(pieces, text.lower()))
    if not 0 < seconds <= 1000 * UNITS["h"]:
        raise ValueError("a duration must be more than nothing, and at most 1000h")
    return timedelta(seconds=seconds)


def _time_of_day(text: Any) -> timedelta:
    found = re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?|24:00", str(text).strip())
    if not found:
        raise ValueError(f"'{text}' is not a time of day: write it on the 24-hour clock, as in 08:00")
    hours, minutes, seconds = (int(number or 0) for number in found.groups())
    return timedelta(hours=hours, minutes=minutes, seconds=seconds)


def _span(text: Any) -> tuple[timedelta, timedelta]:
    ends = re.split(r"[-–]", str(text))
    if len(ends) != 2:
        raise ValueError(f"'{text}' is not a window: write two times, as in 23:00-01:00")
    start, end = map(_time_of_day, ends)
    if start == end and "24:00" not in text:
        raise ValueError("a window must end at another time than it starts; a whole day is 00:00-24:00")
    return start, end if end > start else end + DAY


def _days(given: Any) -> frozenset[int]:
    named = {"weekdays": "mon-fri", "weekends": "sat-sun", "daily": "mon-sun"}
    chosen: set[int] = set()
    for entry in given if isinstance(given, list) else str(given).split(","):
        words = named.get(str(entry).strip().lower(), str(entry).lower()).split("-")
        ends = [n for word in map(str.strip, words) for n, day in enumerate(DAYS) if word[2:] and day.startswith(word)]
        if not len(ends) == len(words) <= 2:
            raise ValueError(f"'{entry}' is no day: write mon to sun, a range such as mon-fri, weekdays or weekends")
        chosen |= {(ends[0] + step) % 7 for step in range((ends[-1] - ends[0]) % 7 + 1)}
    if not chosen:
        raise ValueError("name at least one day, or leave 'days' out for every day")
    return frozenset(chosen)


def _text(example: str) -> WithJsonSchema:
    return WithJsonSchema({"type": "string", "examples": [example]})


Name = Annotated[str, Field(min_length=1, max_length=200)]
Duration = Annotated[timedelta, BeforeValidator(_duration), _text("90m")]
TimeOfDay = Annotated[timedelta, BeforeValidator(_time_of_day), _text("08:00")]
Span = Annotated[tuple[timedelta, timedelta], BeforeValidator(_span), _text("23:00-01:00")]
"""A window's start and end, both counted from the midnight before its start."""
Days = Annotated[
    frozenset[int],
    BeforeValidator(_days),
    WithJsonSchema({"type": ["array", "string"], "items": {"type": "string"}, "examples": ["mon-fri"]}),
    Field(default_factory=lambda: frozenset(range(7)), description="such as [mon, thu] or mon-fri; by default all"),
]


def clock(offset: timedelta) -> str:
    return f"{datetime.combine(date.min, time()) + offset % DAY:%H:%M}"


class Pose(Strict):
    x: float = Field(description="metres, in the map frame")
    y: float = Field(description="metres, in the map frame")
    yaw: float = Field(0, ge=-6.2832, le=6.2832, description="radians")


class Patrol(Strict):
    name: Name = Field(description="unique among the patrols")
    at: TimeOfDay = Field(description="its start, on the site's clock")
    duration: Duration = Field(description="the time that it may take, the way back included")
    days: Days
    points: tuple[Name, ...] | None = Field(None, description="in the order to visit; by default all")
    robot: Name | None = Field(None, description="by default the robots share the points")


class Window(Strict):
    window: Span = Field(description="it may cross midnight; a window alone may stand for the whole entry")
    days: Days
    robot: Name | None = Field(None, description="by default it holds for all robots")

    @model_validator(mode="before")
    @classmethod
    def _short(cls, given: Any) -> Any:
        return {"window": given} if isinstance(given, str) else given

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any) -> Any:
        return {"anyOf": [{"type": "string"}, handler(schema)]}


class Outage(Strict):
    start: NaiveDatetime = Field(description="such as 2030-05-01 07:00, on the site's clock")
    end: NaiveDatetime = Field(description="such as 2030-05-03 18:00")

    @model_validator(mode="after")
    def _ordered(self) -> "Outage":
        if self.end <= self.start:
            raise ValueError("the end must come after the start")
        return self


class NightPatrol(Strict):
    window: Span = Field(description="the hours of darkness")
    duration: Duration = Field(description="the time that it may take")
    days: Days
    points: tuple[Name, ...] | None = Field(None, description="those that it may visit; by default all")


class Schedule(Strict):
    patrols: tuple[Patrol, ...] = Field((), description="the routine patrols")
    charging: tuple[Window, ...] = Field((), description="times at the dock, and free of patrols")
    blackouts: tuple[Window, ...] = Field((), description="recurring times in which no patrol may run")
    outages: tuple[Outage, ...] = Field((), description="blackouts that happen once")
    night_patrol: NightPatrol | None = Field(None, description="at most one a night, in idle time")


class Dock(Strict):
    id: Name = Field(description="its name in Nav2's dock database, unless it has a pose here")
    pose: Pose | None = Field(None, description="for a dock that Nav2's database lacks")
    type: str = Field("", description="Nav2's dock plugin, where it has several")


class Battery(Strict):
    start: float = Field(60, gt=0, le=100, description="% needed to start or resume a patrol")
    stop: float = Field(25, ge=0, lt=100, description="% at which a patrol is broken off to charge")
    scale: Literal["fraction", "percent"] = Field("fraction", description="of BatteryState.percentage: 0-1 or 0-100")
    endurance: Duration | None = Field(None, description="patrolling time on a full charge, to check the plan with")
    charge_time: Duration | None = Field(None, description="from empty to full; it goes with endurance")

    @model_validator(mode="after")
    def _fits(self) -> "Battery":
        if self.start <= 1:
            raise ValueError("start and stop are in percent, as in 60 and 25")
        if self.start < self.stop + 5:
            raise ValueError("start must be at least 5 above stop")
        if (self.endurance is None) != (self.charge_time is None):
            raise ValueError("endurance and charge_time go together: give both")
        return self


class RobotEntry(Strict):
    name: Name = Field(description="as in robot:=NAME")
    dock: Name | None = Field(None, description="by default the docks are handed out in order")
    park: Pose | None = Field(None, description="where it waits while another robot has their dock")
