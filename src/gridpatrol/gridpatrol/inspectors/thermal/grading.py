"""One reading against a rule set."""

import math
from dataclasses import dataclass

from gridpatrol.findings import CHECK_ADVICE, SEVERITY, Grade
from gridpatrol.inspectors.settings import Conditions
from gridpatrol.inspectors.thermal.details import Heating
from gridpatrol.inspectors.thermal.rules import RuleSet

SKY_MARGIN = 2.0


@dataclass(frozen=True)
class Reading:
    label: str
    t1: float
    t2: float | None
    """None where there is no peer."""
    t0: float
    heating: Heating = "current"
    clipped: bool = False
    taught: bool = False
    """Its peers are known to be like units."""


@dataclass(frozen=True)
class Verdict:
    grade: Grade
    provisional: bool
    delta: float | None
    reason: str
    notes: tuple[str, ...] = ()
    t1_full_load: float | None = None
    deadline_hours: float | None = None
    advice: str = ""


def grade(reading: Reading, rules: RuleSet, conditions: Conditions | None = None) -> Verdict:
    conditions = conditions or Conditions()
    part = rules.part(reading.label)
    figures = _figures(reading)
    limits = {name: getattr(part, name) for name in ("ts", "tc", "body_low", "body_high")}
    limits["small_rise"] = rules.small_rise
    # Comparing says nothing of current heating in a part that is no warmer than its surroundings.
    warm = not figures["rise"] <= 0
    tables = [
        (rules.limits, None),
        (rules.current if warm and reading.heating != "voltage" else (), _doubt_of_current(reading, conditions)),
        (rules.voltage if reading.heating != "current" else (), _doubt_of_voltage(reading, conditions)),
        (rules.without_peer if reading.t2 is None else (), None),
    ]
    fired = [
        (rule, doubt)
        for table, doubt in tables
        for rule in table
        if all(condition.holds(figures, limits) for condition in rule.when)
    ]
    delta = round(figures["delta"], 1) if math.isfinite(figures["delta"]) else None
    notes = ["no peer in view: graded on T1 and T0 alone"] if reading.t2 is None else []
    if not fired:
        if not all(math.isfinite(value) for value in (reading.t1, reading.t0, reading.t2 or 0)):
            return Verdict("unknown", False, delta, "a temperature is missing", tuple(notes), advice=CHECK_ADVICE)
        if reading.clipped:
            reason = f"T1 is clipped at {reading.t1:g} °C, below the limits"
            return Verdict("unknown", False, delta, reason, tuple(notes), advice=CHECK_ADVICE)
        return Verdict("normal", False, delta, "no rule applies", (*notes, *_condition_notes(conditions, rules)))
    rule, doubt = max(fired, key=lambda pair: (SEVERITY[pair[0].grade], not (pair[0].provisional or pair[1])))
    provisional = (rule.provisional or doubt is not None) and not reading.t1 >= part.ts
    full_load = None
    if conditions.load and conditions.load < 100 and reading.heating != "voltage" and 0 < figures["rise"] < math.inf:
        full_load = round(reading.t0 + figures["rise"] * (100 / conditions.load) ** rules.conditions.load_exponent, 1)
    return Verdict(
        rule.grade,
        provisional,
        delta,
        " and ".join(condition.describe(figures, limits) for condition in rule.when),
        (*notes, *([doubt] if doubt else []), *_condition_notes(conditions, rules)),
        full_load,
        rules.deadlines[rule.grade],
        rules.advice[reading.heating][rule.grade],
    )


def _figures(reading: Reading) -> dict[str, float]:
    """Rounded, so that 35.3 - 20.3 is 15 and not a hair less."""
    rise = round(reading.t1 - reading.t0, 6)
    over_peer = math.nan if reading.t2 is None else round(reading.t1 - reading.t2, 6)
    delta = round(100 * over_peer / rise, 6) if rise > 0 else math.nan
    return {"t1": reading.t1, "rise": rise, "over_peer": over_peer, "delta": delta}


def _doubt_of_current(reading: Reading, conditions: Conditions) -> str | None:
    if reading.t2 is not None and round(reading.t0 - reading.t2, 6) > SKY_MARGIN:
        return "the peer reads colder than T0, and may mirror the sky"
    return "the sun may have warmed this part more than its peers" if conditions.sky == "sun" else None


def _doubt_of_voltage(reading: Reading, conditions: Conditions) -> str | None:
    if not reading.taught:
        return "the units are not known to read alike when sound"
    return None if conditions.sky in ("night", "cloud") else "the sun may have warmed one unit: look again at night"


def _condition_notes(conditions: Conditions, rules: RuleSet) -> list[str]:
    valid = rules.conditions
    causes = []
    if conditions.load is not None and conditions.load < valid.min_load:
        causes.append(f"a load of {conditions.load:g} % (under {valid.min_load:g} %)")
    if conditions.wind is not None and conditions.wind > valid.max_wind:
        causes.append(f"a wind of {conditions.wind:g} m/s (over {valid.max_wind:g} m/s)")
    if conditions.humidity is not None and conditions.humidity > valid.max_humidity:
        causes.append(f"a humidity of {conditions.humidity:g} % (over {valid.max_humidity:g} %)")
    if conditions.sky == "rain":
        causes.append("rain")
    return [f"{cause} makes faults read cooler than they are" for cause in causes]
