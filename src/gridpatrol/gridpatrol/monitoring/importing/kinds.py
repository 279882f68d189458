"""The kinds of sheet that can be imported: their columns, and how a line becomes a database row."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, get_args

from sqlalchemy import Table

from gridpatrol.findings import DefectGrade
from gridpatrol.monitoring.sensors import in_celsius, plain_name
from gridpatrol.storage import schema
from gridpatrol.storage.schema import identity

Line = dict[str, Any]
HEADINGS = {
    "asset": ["asset", "asset id", "tag", "equipment id", "asset no", "asset number", "asset tag", "equipment no"],
    "name": ["name", "description", "asset name", "designation"],
    "type": ["type", "equipment type", "asset type", "part", "class", "category"],
    "location": ["location", "bay", "functional location", "substation"],
    "maker": ["maker", "manufacturer", "make"],
    "model": ["model", "model no", "model number"],
    "rated_current": ["rated current", "nominal current", "current rating"],
    "date": ["date", "completed", "date completed", "work date", "time", "timestamp", "date time"],
    "work": ["work", "work done", "action", "description", "activity", "task"],
    "by": ["by", "done by", "technician", "crew", "performed by"],
    "time": ["time", "time of day"],
    "quantity": ["quantity", "parameter", "measurement", "sensor", "signal"],
    "value": ["value", "reading"],
    "unit": ["unit", "units"],
    "low": ["low", "min", "minimum", "lower limit"],
    "high": ["high", "max", "maximum", "upper limit"],
    "grade": ["grade", "severity"],
    "symptom": ["symptom", "symptoms", "fault", "defect", "problem"],
    "remedy": ["remedy", "repair", "solution", "action"],
    "opinion": ["opinion", "expert opinion", "cause", "diagnosis"],
    "notes": ["maker's notes", "notes", "manufacturer's notes", "maker notes", "manufacturer notes"],
}
HEADINGS["asset"] += ["equipment", "id"]
NUMBERS = ("rated_current", "value", "low", "high")
AMPERES = {"a": 1, "ka": 1000}


@dataclass(frozen=True)
class SheetKind:
    table: Table
    needed: tuple[str, ...]
    optional: tuple[str, ...]
    row: Callable[[Line], Line]
    """Converts a line, in which each number is a (value, unit) pair, to a database row.

    It raises ValueError, with the reason, for a line that must be left out.
    """


def _asset(line: Line) -> Line:
    amperes, unit = line["rated_current"] or (None, None)
    if amperes is not None and (unit or "a").lower() not in AMPERES:
        raise ValueError(f"the rated current is in {unit}, not in A or kA")
    line |= {"id": line.pop("asset"), "type": line["type"] and plain_name(line["type"])}
    return line | {"rated_current": amperes and amperes * AMPERES[(unit or "a").lower()]}


def _maintenance(line: Line) -> Line:
    return line | {"id": identity(line["asset"], line["date"], line["work"]), "at": line.pop("date")}


def _reading(line: Line) -> Line:
    value, unit = line["value"]
    return line | {"value": value, "unit": line["unit"] or unit}


def _limit(line: Line) -> Line:
    given = {side: line[side] for side in ("low", "high") if line[side]}
    bounds = {side: in_celsius(value, line["unit"] or unit) for side, (value, unit) in given.items()}
    grade, quantity = (line["grade"] or "serious").lower(), plain_name(line["quantity"])
    if not bounds or (len(bounds) == 2 and bounds["low"][0] >= bounds["high"][0]):
        raise ValueError("it needs a low or a high limit, and the low one below the high one")
    if grade not in get_args(DefectGrade):
        raise ValueError(f"the grade '{grade}' is not one of {', '.join(get_args(DefectGrade))}")
    line |= {"id": identity(line["asset"], quantity, grade), "quantity": quantity, "grade": grade}
    line["unit"] = next((unit for _, unit in bounds.values() if unit), None)
    return line | {side: value for side, (value, _) in bounds.items()}


def _case(line: Line) -> Line:
    line["type"] = line["type"] and plain_name(line["type"])
    return line | {"id": identity(line["type"], line["asset"], line["symptom"], line["remedy"])}


KINDS = {
    "assets": SheetKind(
        schema.assets, ("asset",), ("type", "name", "location", "maker", "model", "rated_current"), _asset
    ),
    "maintenance": SheetKind(schema.maintenance, ("asset", "date", "work"), ("by",), _maintenance),
    "limits": SheetKind(schema.limits, ("quantity",), ("asset", "low", "high", "unit", "grade"), _limit),
    "readings": SheetKind(schema.readings, ("asset", "date", "quantity", "value"), ("unit", "time"), _reading),
    "cases": SheetKind(schema.cases, ("symptom",), ("type", "asset", "remedy", "opinion", "notes"), _case),
}
