"""The readings as CSV."""

import csv
import io
from collections.abc import Iterator
from datetime import tzinfo
from typing import Any

from sqlalchemy import select, tuple_

from gridpatrol.records.database import Records
from gridpatrol.records.report.scope import Scope, entries
from gridpatrol.records.schema import readings

COLUMNS = (
    "at",
    "asset",
    "phase",
    "part",
    "quantity",
    "value",
    "unit",
    "air",
    "peer",
    "limit",
    "grade",
    "screened",
    "point",
    "source",
)
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
BATCH = 5000


def _cell(value: Any) -> Any:
    """A spreadsheet would run text that looks like a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS) else value


def readings_csv(records: Records, scope: Scope, zone: tzinfo) -> Iterator[str]:
    """With a byte-order mark, by which Excel knows UTF-8. Findings on no taught part follow the readings."""

    def lines(given: Any) -> str:
        text = io.StringIO()
        csv.writer(text).writerows(
            (at.astimezone(zone).isoformat(timespec="seconds"), *map(_cell, rest)) for at, *rest in given
        )
        return text.getvalue()

    yield "\ufeff" + ",".join(COLUMNS) + "\r\n"
    first = select(*(readings.c[name] for name in COLUMNS), readings.c.id).where(scope.holds(readings))
    query = first = first.order_by(readings.c.at, readings.c.id).limit(BATCH)
    while batch := records.rows(query):
        yield lines([row[name] for name in COLUMNS] for row in batch)
        query = first.where(
            readings.c.at >= batch[-1]["at"], tuple_(readings.c.at, readings.c.id) > (batch[-1]["at"], batch[-1]["id"])
        )
    with records.reading() as connection:
        loose = [(each, each.finding) for each in entries(connection, scope) if not each.finding.asset]
    yield lines(
        (
            each.at,
            None,
            None,
            f.label,
            "temperature",
            f.t1,
            "°C",
            f.t0,
            f.t2,
            None,
            f.grade,
            None,
            each.point,
            each.source,
        )
        for each, f in loose
        if f.t1 is not None
    )
