"""Readings of online monitors, checked against the imported limits."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, or_, select

from gridpatrol.alerts import lifecycle
from gridpatrol.alerts.lifecycle import Sighting
from gridpatrol.findings import NO_BOX, SEVERITY, Finding
from gridpatrol.imaging.cameras import UNITS
from gridpatrol.imaging.tables import UNIT_LETTERS
from gridpatrol.inspectors.thermal.rules import RuleSet
from gridpatrol.monitoring import trends
from gridpatrol.storage.database import Row, add, rows
from gridpatrol.storage.schema import identity, limits, new_version, readings

SOURCE = "sensor"
SUPERSEDED, CORRECTABLE = "superseded", ("screened", "grade", "air", "peer", "limit")
SERIES = "asset", "phase", "part", "quantity", "unit"
DEGREES = {f"{sign}{letter}".lower(): letter for letter in "CF" for sign in ("°", "º", "deg", "deg ", "")}
DEGREES |= {"℃": "C", "℉": "F", "celsius": "C", "fahrenheit": "F"}


@dataclass(frozen=True)
class SensorReading:
    asset: str
    quantity: str
    value: float
    unit: str | None
    at: datetime


def plain_name(text: str) -> str:
    """A name in lower case with underscores, so that 'Oil Temperature' and 'oil_temperature' are one quantity."""
    return "_".join(text.casefold().replace("-", " ").replace("_", " ").split())


def in_celsius(value: float, unit: str | None) -> tuple[float, str | None]:
    """Convert a temperature in °C or °F to °C. Other units are unchanged, even kelvin, which may be a difference."""
    if letter := DEGREES.get((unit or "").lower()):
        scale, offset = UNITS[UNIT_LETTERS[letter]]
        return round(value * scale + offset, 6), "°C"
    return value, unit


class CheckedReadings:
    """Sensor readings, graded against their limits.

    `rows` has a database row for each reading. `findings` has the worst finding of each asset and quantity.
    """

    def __init__(self, connection: Connection, given: Sequence[SensorReading], rules: RuleSet) -> None:
        self._rules = rules
        self._limits: dict[tuple[str | None, str], list[Row]] = {}
        quantities = {plain_name(name) for name in {reading.quantity for reading in given}}
        for limit in rows(connection, select(limits).where(limits.c.quantity.in_(quantities))):
            self._limits.setdefault((limit["asset"], limit["quantity"]), []).append(limit)
        self.findings: dict[tuple[str, str], tuple[Finding, datetime]] = {}
        self.rows = [self._check(reading) for reading in given]

    def _check(self, reading: SensorReading) -> dict[str, Any]:
        asset, quantity = reading.asset, plain_name(reading.quantity)
        value, unit = in_celsius(reading.value, reading.unit)
        # An asset's own limits replace those for all assets.
        own = self._limits.get((asset, quantity)) or self._limits.get((None, quantity), [])
        usable = [limit for limit in own if not (unit and limit["unit"]) or limit["unit"].lower() == unit.lower()]
        broken = [(limit, side) for limit in usable if (side := _side(value, limit))]
        grade: Any = "normal" if usable else "unknown"
        shown = f"{value:g} {unit or ''}".strip()
        if broken:
            limit, side = max(broken, key=lambda pair: SEVERITY[pair[0]["grade"]])
            grade, word = limit["grade"], "above" if side == "high" else "below"
            self._keep_worst(reading, quantity, grade, f"{shown} is {word} the limit of {limit[side]:g}")
        elif own and not usable:
            self._keep_worst(reading, quantity, grade, f"{shown} cannot be checked against a limit in {own[0]['unit']}")
        return {
            "id": identity(asset, quantity, reading.at, value),
            "at": reading.at,
            **{"asset": asset, "phase": None, "part": None, "quantity": quantity, "value": value, "unit": unit},
            "limit": min((limit["high"] for limit in usable if limit["high"] is not None), default=None),
            **{"grade": grade, "source": SOURCE, "screened": None},
        }

    def _keep_worst(self, reading: SensorReading, quantity: str, grade: Any, reason: str) -> None:
        old = self.findings.get((reading.asset, quantity))
        if old and (SEVERITY[old[0].grade], old[1]) > (SEVERITY[grade], reading.at):
            return
        finding = Finding(
            kind=SOURCE,
            label=quantity,
            asset=reading.asset,
            part=quantity,
            grade=grade,
            box=NO_BOX,
            rule="limits",
            reason=f"{reason} on {reading.at:%Y-%m-%d}",
            deadline_hours=self._rules.deadlines.get(grade),
            advice="Check the sensor, and then the equipment that it watches.",
        )
        self.findings[reading.asset, quantity] = finding, reading.at

    def sightings(self, robot: str, quiet: bool = False) -> list[Sighting]:
        return [Sighting(finding, at, SOURCE, robot, quiet=quiet) for finding, at in self.findings.values()]


def _side(value: float, limit: Row) -> str | None:
    if limit["high"] is not None and value > limit["high"]:
        return "high"
    return "low" if limit["low"] is not None and value < limit["low"] else None


@functools.lru_cache(10_000)
def series_of(*names: str | None) -> str:
    return identity(*names, length=12)


def supersede(connection: Connection, new: Sequence[Row]) -> None:
    """Take out of the trends what the same frame read when it was inspected with other settings."""
    for row in new:
        series = series_of(*(row[name] for name in SERIES))
        same = readings.c.asset == row["asset"], readings.c.series == series, readings.c.at == row["at"]
        query = (
            readings.update()
            .where(*same, readings.c.source == row["source"])
            .values(version=new_version(), unsent=True)
        )
        old = readings.c.id != row["id"], readings.c.screened.is_distinct_from(SUPERSEDED)
        connection.execute(query.where(*old).values(screened=SUPERSEDED))
        # The same value may come back, or come with another grade or T0.
        changed = or_(*(readings.c[name].is_distinct_from(row[name]) for name in CORRECTABLE))
        connection.execute(
            query.where(readings.c.id == row["id"], changed).values({name: row[name] for name in CORRECTABLE})
        )


def store_readings(
    connection: Connection, new: Sequence[Row], robot: str, now: datetime, quiet: bool = False, trend: bool = True
) -> tuple[set[str], list[Row]]:
    """Store readings and check their trends. Returns the ids of the new readings, and the events of trend warnings."""
    new = [{**row, "series": series_of(*(row[name] for name in SERIES))} for row in new]
    added = add(connection, readings, new)
    in_order = sorted((row for row in new if trend and row["id"] in added), key=lambda row: row["at"])
    latest = {row["series"]: row for row in in_order if not row["screened"]}
    warnings = [(finding, row) for row in latest.values() if (finding := trends.warning(connection, row))]
    seen = (Sighting(finding, row["at"], row["source"], robot, row.get("point"), quiet) for finding, row in warnings)
    return added, [event for sighting in seen if (event := lifecycle.sight(connection, sighting, now))]
