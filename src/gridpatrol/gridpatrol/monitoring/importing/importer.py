"""Imports one file into the records, and reports what became of every line."""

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
from gridpatrol.monitoring.importing.sheets import Sheet, read_sheets
from gridpatrol.monitoring.sensors import CheckedReadings, SensorReading, store_readings
from gridpatrol.storage import schema
from gridpatrol.storage.database import Records, put, rows
from gridpatrol.storage.robot_name import robot_name

DUPLICATE = "a duplicate of"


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

    The constructor only reads the file. `into` then stores its lines in one transaction, so an error stores none.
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
            return cells.times(column, self._order, self._zone)
        read, unit = cells.numbers(column, sheet.decimal_comma), sheet.unit(name)
        return lambda cell: (found[0], found[1] or unit) if (found := read(cell)) else None

    def into(self, records: Records, rules: RuleSet, now: datetime) -> ImportSummary:
        with records.writing() as connection:
            if self.kind.table is schema.readings:
                self._store_readings(connection, rules, robot_name(records.folder), now)
            else:
                self._store(connection, self._without_duplicates([line for _, line in self._lines]))
            if self.kind.table is not schema.assets:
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

    def _store_readings(self, connection: Connection, rules: RuleSet, robot: str, now: datetime) -> None:
        names = "asset", "quantity", "value", "unit", "date"
        checked = CheckedReadings(
            connection, [SensorReading(*map(line.__getitem__, names)) for _, line in self._lines], rules
        )
        made = self._without_duplicates(checked.rows)
        added, events = store_readings(connection, made, robot, now)
        events += [event for each in checked.sightings(robot) if (event := lifecycle.sight(connection, each, now))]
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


def _other_columns(sheet: Sheet) -> dict[str, int]:
    """The index of each column that gridpatrol does not use, under a unique name. Their cells are stored as details."""
    named: dict[str, int] = {}
    for place, heading in enumerate(sheet.header):
        if place not in sheet.columns.values():
            named[heading if heading and heading not in named else f"{heading} column {place + 1}".strip()] = place
    return named
