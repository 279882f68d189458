"""Rule sets: the validated form of the files in config/rules."""

import math
import re
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import Field, PositiveFloat, model_validator

from gridpatrol.findings import DefectGrade
from gridpatrol.inspectors.thermal.details import Heating
from gridpatrol.resources import CONFIG, Strict, read_extending, validate

UNIDENTIFIED = "unidentified"
Quantity = Literal["t1", "rise", "over_peer", "delta"]
NamedLimit = Literal["ts", "tc", "body_low", "body_high", "small_rise"]
SHOWN = {"t1": ("T1", "°C"), "rise": ("T1 - T0", "K"), "over_peer": ("T1 - T2", "K"), "delta": ("delta", "%")}


class Condition(Strict):
    """Such as 'delta >= 95'. There is no 'less than', so that more heat can never undo a rule."""

    quantity: Quantity
    inclusive: bool
    limit: float | NamedLimit

    @model_validator(mode="before")
    @classmethod
    def _parse(cls, text: Any) -> dict[str, Any]:
        match = re.fullmatch(r"\s*(\w+)\s*>(=?)\s*(\S+)\s*", str(text))
        if not match:
            raise ValueError(f"'{text}' is not a condition like 't1 > tc' or 'delta >= 35'")
        return {"quantity": match[1], "inclusive": bool(match[2]), "limit": match[3]}

    def bound(self, limits: dict[str, float]) -> float:
        return limits[self.limit] if isinstance(self.limit, str) else self.limit

    def holds(self, figures: dict[str, float], limits: dict[str, float]) -> bool:
        value, bound = figures.get(self.quantity, math.nan), self.bound(limits)
        return value > bound or (self.inclusive and value == bound)

    def describe(self, figures: dict[str, float], limits: dict[str, float]) -> str:
        name, unit = SHOWN[self.quantity]
        limit = f"{self.limit.capitalize()} " if self.limit in ("ts", "tc") else ""
        sign = ">=" if self.inclusive else ">"
        return f"{name} {round(figures[self.quantity], 2):g} {unit} {sign} {limit}{self.bound(limits):g} {unit}"


class Rule(Strict):
    grade: DefectGrade
    when: tuple[Condition, ...] = Field(min_length=1)
    provisional: bool = False

    @property
    def needs_peer(self) -> bool:
        return any(condition.quantity in ("over_peer", "delta") for condition in self.when)


class PartLimits(Strict):
    heating: Heating
    ts: float
    tc: float
    body_low: float = Field(math.inf, gt=0)
    body_high: float = Field(math.inf, gt=0)

    @model_validator(mode="after")
    def _ordered(self) -> "PartLimits":
        if self.ts > self.tc or self.body_low > self.body_high:
            raise ValueError("ts may not be above tc, nor body_low above body_high")
        if self.heating != "current" and math.isinf(self.body_high):
            raise ValueError(f"{self.heating} heating needs body_low and body_high")
        return self


class ValidConditions(Strict):
    min_load: float
    max_wind: float
    max_humidity: float
    load_exponent: float = Field(ge=1, le=3)


class RuleSet(Strict):
    format: Literal[1] = 1
    name: str
    parts: dict[str, PartLimits]
    small_rise: float = Field(ge=0)
    limits: tuple[Rule, ...] = Field(min_length=1)
    current: tuple[Rule, ...]
    voltage: tuple[Rule, ...]
    without_peer: tuple[Rule, ...]
    conditions: ValidConditions
    deadlines: dict[DefectGrade, PositiveFloat | None]
    advice: dict[Heating, dict[DefectGrade, str]]

    @model_validator(mode="after")
    def _complete(self) -> "RuleSet":
        if UNIDENTIFIED not in self.parts:
            raise ValueError(f"parts needs an entry '{UNIDENTIFIED}', for heat on no known part")
        tables: list[dict[DefectGrade, Any]] = [
            self.deadlines,
            *(self.advice.get(heating, {}) for heating in get_args(Heating)),
        ]
        if any(len(table) < len(get_args(DefectGrade)) for table in tables):
            raise ValueError("deadlines, and the advice for each kind of heating, need all three grades")
        return self

    def part(self, label: str) -> PartLimits:
        """A class of the user's own that the file does not list is held to the unidentified limits."""
        return self.parts.get(label) or self.parts[UNIDENTIFIED]


def load_rules(name: str) -> RuleSet:
    return validate(RuleSet, {"name": Path(name).stem} | read_extending("rule set", name, CONFIG / "rules"), name)
