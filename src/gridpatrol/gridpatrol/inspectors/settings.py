"""What the inspectors are told besides the frame: the user's settings, and what the robot knows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field, model_validator

from gridpatrol.resources import Strict

AMBIENT_RANGE = (-60.0, 70.0)


class Conditions(Strict):
    load: float | None = Field(None, gt=0, le=300, description="load, in % of the rated current")
    wind: float | None = Field(None, ge=0, description="wind speed in m/s")
    humidity: float | None = Field(None, ge=0, le=100, description="relative humidity in %")
    sky: Literal["night", "cloud", "sun", "rain"] | None = Field(None, description="night, cloud, sun or rain")

    def in_words(self) -> str | None:
        figures = (("load", self.load, "%"), ("wind", self.wind, "m/s"), ("humidity", self.humidity, "%"))
        known = [f"{name} {value:g} {unit}" for name, value, unit in figures if value is not None]
        return ", ".join([*known, self.sky] if self.sky else known) or None


class DiagnosisSettings(Conditions):
    rules: str = Field("dlt664", description="thermal rule set: dlt664, dlt664-2016, neta, or a file")
    defect_rules: str = Field("default", description="rules for oil levels and other defects in photos, or a file")
    ambient: float | None = Field(
        None, ge=AMBIENT_RANGE[0], le=AMBIENT_RANGE[1], description="T0 in °C; by default estimated from the scene"
    )
    site: str | None = Field(None, description="the site file")
    point: str | None = Field(None, description="the site's point that every frame shows")
    current: float | None = Field(None, ge=0, description="amperes, which give the load of parts with a rated current")

    @model_validator(mode="after")
    def _point_has_a_site(self) -> "DiagnosisSettings":
        if self.point and not self.site:
            raise ValueError("a point needs its site file")
        return self


@dataclass(frozen=True)
class RobotContext:
    """An air temperature or sky given in the settings is used in place of the robot's own."""

    air: float | None = None
    dark: bool = False
    currents: Mapping[str, float] = field(default_factory=dict)
    """Amperes, by asset."""
    teaching: bool = False
    """The frame is the point's own reference, so no difference counts as normal for having been there at teaching."""


NO_CONTEXT = RobotContext()
