"""What a site file holds."""

import difflib
import functools
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, Field, PositiveFloat, create_model, field_validator, model_validator

from gridpatrol.errors import UsageError
from gridpatrol.geometry import Box
from gridpatrol.imaging.cameras import presets
from gridpatrol.imaging.frame import CameraKind
from gridpatrol.resources import Strict, time_zone
from gridpatrol.site.schedule import Battery, Dock, Name, Pose, RobotEntry, Schedule

FORMAT = 1
SiteProblem = tuple[tuple[str | int, ...], str]
"""The keys that lead to a wrong value, and what is wrong."""


def _ordered(box: Box) -> Box:
    if not (box[0] < box[2] and box[1] < box[3]):
        raise ValueError("a box is [x0, y0, x1, y1], with the right and lower edges last, and not a width and a height")
    return box


class Asset(Strict):
    id: Name = Field(description="as parts and the register name it")
    name: str | None = Field(None, description="for people")
    type: str | None = Field(None, description="for people")
    location: str | None = Field(None, description="for people")
    rated_current: PositiveFloat | None = Field(None, description="amperes")


class TaughtPart(Strict):
    """The keys that every part has. Each inspector may add its own: see `with_part_keys`."""

    asset: Name = Field(description="it need not be listed under assets")
    phase: Name | None = Field(None, description="such as A")
    type: Name = Field(description="a part of the rule set or, in a photo, a surface such as ground")
    box: Annotated[Box, AfterValidator(_ordered)] = Field(description="[x0, y0, x1, y1] on the reference")
    group: Name | None = Field(None, description="parts of one group are compared as peers")
    name: Name | None = Field(None, description="gives it one alert and one trend, at however many points it is seen")


class InspectionPoint(Strict):
    id: Name = Field(description="unique in the site")
    pose: Pose | None = Field(None, description="where the robot stands; needed for patrols")
    pan: float | None = Field(None, ge=-6.2832, le=6.2832, description="radians, for a pan-tilt unit")
    tilt: float | None = Field(None, ge=-3.1416, le=3.1416, description="radians")
    reference: Name | None = Field(None, description="the taught picture, relative to this file")
    camera: str | None = Field(None, description="the reference's preset; visible makes this a colour point")
    parts: tuple[TaughtPart, ...] = Field((), description="what is read here")

    @field_validator("camera")
    @classmethod
    def _is_a_preset(cls, name: str | None) -> str | None:
        if name is not None and name not in presets():
            raise ValueError(f"'{name}' is no camera preset{suggestion(name, presets())}")
        return name

    @model_validator(mode="after")
    def _complete(self) -> "InspectionPoint":
        if self.parts and not self.reference:
            raise ValueError("parts are boxes on a reference picture: add 'reference', or use 'gridpatrol teach'")
        return self

    @property
    def kind(self) -> CameraKind | None:
        return presets()[self.camera].kind if self.camera else None

    def part_names(self) -> list[str]:
        """The name under which each part's alerts and readings are recorded.

        The name of an unnamed part includes the point's id. Otherwise two different parts, seen from two points, could
        get the same name, and their faults would share an alert.
        """
        names, uses = [], Counter[Any]()
        for part in self.parts:
            uses[key := (part.asset, part.phase, part.name or part.group or part.type)] += 1
            number = f" {uses[key]}" if uses[key] > 1 else ""
            names.append(f"{key[2]}{number}" if part.name else f"{key[2]}{number} at {self.id}")
        return names


class Site(Strict):
    format: int = Field(FORMAT, ge=1, description="the version of this format")
    name: str | None = Field(None, description="for reports")
    timezone: str | None = Field(None, description="such as Europe/Berlin; needed for a schedule")
    camera_emissivity: float = Field(1, gt=0, le=1, description="what the thermal camera is set to")
    assets: tuple[Asset, ...] = ()
    points: tuple[InspectionPoint, ...] = ()
    schedule: Schedule = Field(default_factory=Schedule)
    robots: tuple[RobotEntry, ...] = ()
    docks: tuple[Dock, ...] = ()
    battery: Battery = Field(default_factory=Battery)

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str | None) -> str | None:
        try:
            return name and time_zone(name).key
        except UsageError as error:
            raise ValueError(error) from error

    @functools.cached_property
    def by_id(self) -> dict[str, InspectionPoint]:
        return {point.id: point for point in self.points}

    @functools.cached_property
    def rated_currents(self) -> dict[str, float | None]:
        return {asset.id: asset.rated_current for asset in self.assets}

    def point(self, name: str) -> InspectionPoint:
        if name not in self.by_id:
            raise UsageError(f"the site has no point '{name}'{suggestion(name, self.by_id)}")
        return self.by_id[name]

    def cross_problems(self) -> Iterator[SiteProblem]:
        """Problems that involve several entries, such as a name that is listed twice or refers to nothing."""
        schedule = self.schedule
        lists: dict[tuple[str, ...], list[str]] = {
            ("assets",): [asset.id for asset in self.assets],
            ("points",): [point.id for point in self.points],
            ("docks",): [dock.id for dock in self.docks],
            ("robots",): [robot.name for robot in self.robots],
            ("schedule", "patrols"): [patrol.name for patrol in schedule.patrols],
        }
        for keys, names in lists.items():
            first: dict[str, int] = {}
            for number, name in enumerate(names):
                if first.setdefault(name, number) != number:
                    yield (*keys, number), f"'{name}' is listed twice: rename one"
        for number, robot in enumerate(self.robots):
            yield from _unknown(("robots", number, "dock"), robot.dock, "docks", lists["docks",])
        for section in ("patrols", "charging", "blackouts"):
            for number, entry in enumerate(getattr(schedule, section)):
                yield from _unknown(("schedule", section, number, "robot"), entry.robot, "robots", lists["robots",])
        routes: list[tuple[tuple[str | int, ...], Any]] = [(("patrols", n), p) for n, p in enumerate(schedule.patrols)]
        for where, route in [*routes, (("night_patrol",), schedule.night_patrol)]:
            for number, name in enumerate((route and route.points) or ()):
                yield from _unknown(("schedule", *where, "points", number), name, "points", self.by_id)
        if schedule != Schedule() and not self.timezone:
            yield ("schedule",), "a schedule needs the site's time zone: add a line such as 'timezone: Europe/Berlin'"


def with_part_keys(keys: Iterable[type[Strict]]) -> type[Site]:
    """A site model whose parts also take these keys."""

    def listing(owner: Any, name: str, item: Any) -> Any:
        field: Any = {name: (tuple[item, ...], Field((), description=owner.model_fields[name].description))}
        return create_model(owner.__name__, __base__=owner, __doc__=owner.__doc__, **field)

    bases: Any = *keys, TaughtPart
    part: type[TaughtPart] = create_model("Part", __base__=bases)
    model: type[Site] = listing(Site, "points", listing(InspectionPoint, "parts", part))
    return model


def _unknown(keys: tuple[str | int, ...], name: str | None, what: str, known: Iterable[str]) -> Iterator[SiteProblem]:
    if name is not None and name not in known:
        yield keys, f"'{name}' is not among the {what}{suggestion(name, known)}"


def suggestion(name: str, known: Iterable[str]) -> str:
    listed = list(known)
    if near := difflib.get_close_matches(name, listed, 1):
        return f": did you mean '{near[0]}'?"
    return f": choose from {', '.join(listed)}" if 0 < len(listed) <= 20 else ""
