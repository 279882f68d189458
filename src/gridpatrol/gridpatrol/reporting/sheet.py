"""The readings as CSV."""

import csv
import io
from collections.abc import Iterator
from datetime import tzinfo
from typing import Any

from sqlalchemy import select, tuple_

from gridpatrol.findings import Figure
from gridpatrol.reporting.scope import Entry, Scope, entries
from gridpatrol.storage.database import Records
from gridpatrol.storage.schema import readings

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
FORMULA_STARTS = ("=", "+", "-", "@")
BATCH = 5000


def _cell(value: Any) -> Any:
    """Put an apostrophe before text that looks like a formula, which a spreadsheet would otherwise run."""
    risky = isinstance(value, str) and (value.startswith(("\t", "\r")) or value.lstrip().startswith(FORMULA_STARTS))
    return f"'{value}" if risky else value


def _finding_row(entry: Entry, figure: Figure) -> list[Any]:
    where = {"at": entry.at, "point": entry.point, "source": entry.source}
    cells = where | {"part": entry.finding.label, "grade": entry.finding.grade} | figure._asdict()
    return [cells.get(name) for name in COLUMNS]


def readings_csv(records: Records, scope: Scope, zone: tzinfo) -> Iterator[str]:
    """The CSV file in pieces: first the readings, and then the findings that lie on no taught part.

    It starts with a byte-order mark, which Excel needs to recognise UTF-8.
    """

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
        without_asset = [entry for entry in entries(connection, scope) if not entry.finding.asset]
    yield lines(_finding_row(entry, figure) for entry in without_asset if (figure := entry.finding.details.figure))
