"""Imports one file into the records, and reports what became of every line."""

import itertools
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, select

from gridpatrol.alerts import lifecycle
from gridpatrol.errors import UsageError
from gridpatrol.inspectors.thermal.rules import RuleSet
from gridpatrol.monitoring.importing import cells
from gridpatrol.monitoring.importing.kinds import HEADINGS, KINDS, NUMBERS, Line, SheetKind
from gridpatrol.monitoring.importing.sheets import Sheet, plain, read_sheets
from gridpatrol.monitoring.sensors import CheckedReadings, SensorReading, store_readings
from gridpatrol.storage import schema
from gridpatrol.storage.database import Records, Row, put, rows
from gridpatrol.storage.robot_name import robot_name

DUPLICATE = "a duplicate of"
TOTALS = {"total", "totals", "subtotal", "grandtotal", "sum", "summe", "gesamt", "合计", "总计"}
SECONDARY = re.compile(r"(?<=\d)(\s*[/:-]\s*[15])+(?=\s*A?\s*$)")
READINGS_AT_ONCE, PAUSE_SECONDS = 10_000, 0.12
"""Between two transactions, a robot that is waiting to write gets its turn."""


@dataclass
class ImportSummary:
    added: int = 0
    updated: int = 0
    known: int = 0
    """Lines that the records already held."""
    left_out: list[tuple[str, str]] = field(default_factory=list)
    """The location of each line that was left out, and the reason."""
    notes: list[str] = field(default_factory=list)
    alerts: list[str] = field(default_factory=list)

    @property
    def is_whole(self) -> bool:
        return all(why.startswith(DUPLICATE) for _, why in self.left_out)


class Import:
    """The import of one file.

    The constructor only reads the file, so an unclear one stores nothing. `into` then stores its lines.
    """

    def __init__(
        self,
        kind: str,
        path: Path,
        own_headings: Mapping[str, str] | None = None,
        order: cells.DateOrder | None = None,
        zone: tzinfo | None = None,
        encoding: str | None = None,
    ) -> None:
        self.kind: SheetKind = KINDS[kind]
        self._order, self._zone, own = order, zone, own_headings or {}
        columns = (*self.kind.needed, *self.kind.optional)
        for name in own.keys() - set(columns):
            raise UsageError(f"{kind} have no column '{name}': choose from {', '.join(columns)}")
        ordered = sorted(columns, key=lambda name: name not in own)
        headings = {name: [own[name]] if name in own else HEADINGS[name] for name in ordered}
        sheets, others = read_sheets(path, headings, [*self.kind.needed, *own.keys() - set(self.kind.needed)], encoding)
        self.account = ImportSummary(
            notes=[f"the sheet '{name}' was passed over: it lacks the headings" for name in others]
        )
        if kind == "assets":
            for sheet in filter(_is_history, sheets):
                self.account.left_out.append((sheet.name or path.name, "it is a history: import it as maintenance"))
            sheets = [sheet for sheet in sheets if not _is_history(sheet)]
        self._given = {name for sheet in sheets for name in sheet.columns}
        self._lines = [entry for sheet in sheets for entry in self._read(sheet)]

    def _read(self, sheet: Sheet) -> Iterator[tuple[str, Line]]:
        width, places = len(sheet.header), sheet.columns
        padded = [(number, [*row, *[""] * (width - len(row))]) for number, row in sheet.lines]
        if "time" in places:
            for _, row in padded:
                day = row[places["date"]]
                row[places["date"]] = f"{day.date() if isinstance(day, datetime) else day} {row[places['time']]}"
        readers = [(name, place, self._reader(sheet, name, padded)) for name, place in places.items() if name != "time"]
        empty = dict.fromkeys(name for name in self.kind.optional if name != "time")
        extra = _other_columns(sheet)
        for number, row in padded:
            where = f"{sheet.name} row {number}".strip()
            if "asset" in places and plain(row[places["asset"]]) in TOTALS:
                self.account.notes.append(f"{where} was passed over: it is a total")
                continue
            try:
                if any(cells.text(cell) for cell in row[width:]):
                    raise ValueError("it has more cells than there are headings: a separator may lack its quotes")
                line = empty | {name: read(row[place]) for name, place, read in readers}
                for name in self.kind.needed:
                    if line[name] is None:
                        raise ValueError(f"it has no {name}")
                details = {name: value for name, place in extra.items() if (value := cells.text(row[place]))}
                yield where, self.kind.row(line) | {"details": details or None}
            except ValueError as error:
                self.account.left_out.append((where, str(error)))

    def _reader(self, sheet: Sheet, name: str, lines: list[tuple[int, list[Any]]]) -> Callable[[Any], Any]:
        if name != "date" and name not in NUMBERS:
            return cells.text
        column = [row[sheet.columns[name]] for _, row in lines]
        if name == "date":
            return cells.times(column, self._order, self._zone, days=self.kind.table is schema.maintenance)
        if name == "rated_current":
            return _number_reader(sheet, name, column, _primary_current)
        return _number_reader(sheet, name, column, lambda cell: cell)

    def into(self, records: Records, rules: RuleSet, now: datetime) -> ImportSummary:
        if self.kind.table is schema.readings:
            self._store_readings(records, rules, robot_name(records.folder), now)
        else:
            with records.writing() as connection:
                self._store(connection, self._without_duplicates([line for _, line in self._lines]))
        if self.kind.table is not schema.assets:
            with records.reading() as connection:
                self._note_unregistered_assets(connection)
        return self.account

    def _without_duplicates(self, made: list[Line]) -> list[Line]:
        first: dict[str, tuple[str, Line]] = {}
        for (where, _), row in zip(self._lines, made, strict=True):
            earlier, kept = first.setdefault(row["id"], (where, row))
            if kept is not row:
                why = f"{DUPLICATE} {earlier}" if kept == row else f"it contradicts {earlier}, which was kept"
                self.account.left_out.append((where, why))
        return [row for _, row in first.values()]

    def _store(self, connection: Connection, made: list[Line]) -> None:
        table, changed, version = self.kind.table, [], schema.new_version()
        stored = {row["id"]: row for row in rows(connection, select(table))}
        if table is schema.maintenance:
            _adopt_ids(made, stored, self._zone)
        absent = [name for name in self.kind.optional if name not in self._given]
        for row in made:
            if (old := stored.get(row["id"])) is None:
                self.account.added += 1
                changed.append(row | {"version": version})
                continue
            # Columns that the file lacks keep their stored values.
            row |= {name: old[name] for name in absent if table is not schema.limits}
            row["details"] = ((old["details"] or {}) | (row["details"] or {})) or None
            if all(old[name] == value for name, value in row.items()):
                self.account.known += 1
            else:
                self.account.updated += 1
                changed.append(row | {"version": max(version, old["version"] + 1)})
        put(connection, table, changed)

    def _store_readings(self, records: Records, rules: RuleSet, robot: str, now: datetime) -> None:
        names = "asset", "quantity", "value", "unit", "date"
        given = [SensorReading(*map(line.__getitem__, names)) for _, line in self._lines]
        with records.reading() as connection:
            checked = CheckedReadings(connection, given, rules)
        made, added = self._without_duplicates(checked.rows), set[str]()
        with records.writing() as connection:
            events = [event for each in checked.sightings(robot) if (event := lifecycle.sight(connection, each, now))]
        # Each series' latest reading is stored last, as its trend is worked out then.
        latest = {(row["asset"], row["quantity"], row["unit"]): row for row in sorted(made, key=lambda row: row["at"])}
        last = {row["id"] for row in latest.values()}
        for number, batch in enumerate(itertools.batched((r for r in made if r["id"] not in last), READINGS_AT_ONCE)):
            time.sleep(PAUSE_SECONDS * bool(number))
            with records.writing() as connection:
                added |= store_readings(connection, batch, robot, now, trend=False)[0]
        with records.writing() as connection:
            new, warnings = store_readings(connection, list(latest.values()), robot, now)
        added, events = added | new, events + warnings
        self.account.added, self.account.known = len(added), len(made) - len(added)
        self.account.alerts = [event["alert"] for event in events]
        for quantity, count in Counter(row["quantity"] for row in made if row["grade"] == "unknown").items():
            self.account.notes.append(f"{count} readings of {quantity} are unchecked: import a limit in their unit")

    def _note_unregistered_assets(self, connection: Connection) -> None:
        register = set(connection.scalars(select(schema.assets.c.id)))
        unregistered = sorted({line["asset"] for _, line in self._lines if line["asset"]} - register)
        if register and unregistered:
            shown = ", ".join(unregistered[:5]) + (", ..." if len(unregistered) > 5 else "")
            self.account.notes.append(f"kept, though the register lacks {len(unregistered)} of the assets: {shown}")


def _number_reader(sheet: Sheet, name: str, column: list[Any], prepare: Callable[[Any], Any]) -> Callable[[Any], Any]:
    read, unit = cells.numbers(list(map(prepare, column)), sheet.decimal_comma), sheet.unit(name)
    return lambda cell: (found[0], found[1] or unit) if (found := read(prepare(cell))) else None


def _primary_current(cell: Any) -> Any:
    """A current transformer is rated by its ratio, such as 1250/5 A or 600:1:1."""
    return SECONDARY.sub("", cell) if isinstance(cell, str) else cell


def _is_history(sheet: Sheet) -> bool:
    """Its rows are jobs, so read as a register it would overwrite each asset with the details of one job."""
    headings = set(map(plain, sheet.header))
    return all(headings & (set(map(plain, HEADINGS[name])) - {"description"}) for name in ("date", "work"))


def _adopt_ids(made: list[Line], stored: Mapping[str, Row], zone: tzinfo | None) -> None:
    """Release 0.1.0 stored a day's work at midnight in the importing computer's zone, and made its id from that."""
    names = {}
    for name, row in stored.items():
        at = row["at"] if row["at"].timetz() == schema.WHOLE_DAY else row["at"].astimezone(zone)
        if at.timetz() == schema.WHOLE_DAY or at.time() == datetime.min.time():
            names[row["asset"], row["work"], at.date()] = name
    for row in made:
        if row["at"].timetz() == schema.WHOLE_DAY:
            row["id"] = names.get((row["asset"], row["work"], row["at"].date()), row["id"])


def _other_columns(sheet: Sheet) -> dict[str, int]:
    """The index of each column that gridpatrol does not use, under a unique name. Their cells are stored as details."""
    named: dict[str, int] = {}
    for place, heading in enumerate(sheet.header):
        if place not in sheet.columns.values():
            named[heading if heading and heading not in named else f"{heading} column {place + 1}".strip()] = place
    return named
