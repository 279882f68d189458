"""Reads CSV files and workbooks, and finds the wanted columns by their headings."""

import csv
import io
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gridpatrol.errors import UsageError

MAX_BYTES = 200_000_000
WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"}
DELIMITERS = ",;\t|"
HEADER_LINES = 30
USUAL_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
UNIT_IN_HEADER = re.compile(r"[\[(]([^\])]*)[\])]")


@dataclass(frozen=True)
class Sheet:
    name: str
    header: list[str]
    columns: dict[str, int]
    """The index of each column whose heading was recognised."""
    lines: list[tuple[int, Sequence[Any]]]
    """The rows under the header that are not blank, each with its number."""
    decimal_comma: bool = False

    def unit(self, column: str) -> str | None:
        found = column in self.columns and UNIT_IN_HEADER.search(self.header[self.columns[column]])
        return found[1].strip() if found else None


def plain(heading: object) -> str:
    """A heading without its case, punctuation or unit, so that 'Rated current (A)' matches 'RATED_CURRENT'."""
    return re.sub(r"[\W_]+", "", UNIT_IN_HEADER.sub("", str(heading)).casefold())


def read_sheets(
    path: Path, headings: Mapping[str, Sequence[str]], needed: Sequence[str], encoding: str | None = None
) -> tuple[list[Sheet], list[str]]:
    """The sheets that have the needed columns, and the names of those that have not.

    `headings` lists what each column may be called, the likeliest first.
    """
    if path.stat().st_size > MAX_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB: split it")
    wanted = {column: [plain(name) for name in names] for column, names in headings.items()}
    if path.suffix.lower() in WORKBOOKS:
        found = {name: _sheet(name, rows, wanted, needed) for name, rows in _workbook(path)}
    else:
        found = {"": _text_sheet(path, _decode(path, encoding), wanted, needed)}
    if not any(found.values()):
        names = "; ".join(f"'{column}' ({', '.join(headings[column][:4])})" for column in needed)
        raise UsageError(f"{path} has no heading row with {names}: name your own, as in --column {needed[0]}=HEADING")
    return [sheet for sheet in found.values() if sheet], [name for name, sheet in found.items() if not sheet]


def _workbook(path: Path) -> Iterator[tuple[str, list[Any]]]:
    import python_calamine as calamine

    try:
        with calamine.CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes())) as book:
            for sheet in book.sheets_metadata:
                if sheet.typ == calamine.SheetTypeEnum.WorkSheet:
                    mergeable = path.suffix.lower() != ".ods"
                    cells = book.get_sheet_by_name(sheet.name, load_merged_cells=mergeable)
                    rows = cells.to_python(skip_empty_area=False)
                    _fill_down(rows, cells.merged_cell_ranges if mergeable else [])
                    yield sheet.name, rows
    except calamine.CalamineError as error:
        raise UsageError(f"{path} is damaged, has a password, or is no workbook ({error})") from error


def _fill_down(rows: list[Any], merged: Sequence[tuple[tuple[int, int], tuple[int, int]]]) -> None:
    """A cell that is merged over several rows applies to each of them that holds anything."""
    for (top, left), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row) and _filled(row):
                row[left] = rows[top][left]


def _decode(path: Path, encoding: str | None) -> str:
    import charset_normalizer

    allowed = [encoding] if encoding else USUAL_ENCODINGS
    best = charset_normalizer.from_path(path, cp_isolation=allowed, threshold=1 if encoding else 0.5).best()
    if best is None or "\x00" in str(best):
        raise UsageError(f"{path} is not text in {', '.join(allowed)}: save it as 'CSV UTF-8', or give --encoding")
    return str(best)


def _text_sheet(path: Path, text: str, wanted: Mapping[str, Sequence[str]], needed: Sequence[str]) -> Sheet | None:
    def table(delimiter: str, strict: bool = False) -> Any:
        return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict)

    try:
        tops = {
            mark: _sheet("", list(itertools.islice(table(mark), HEADER_LINES)), wanted, needed) for mark in DELIMITERS
        }
        widths = {mark: len(top.header) for mark, top in tops.items() if top}
        if not widths:
            return None
        delimiter = max(widths, key=widths.__getitem__)
        # Parse strictly, because one stray quote would otherwise turn the rest of the file into a single cell.
        reader = table(delimiter, strict=True)
        return _sheet("", list(reader), wanted, needed, decimal_comma=delimiter == ";")
    except csv.Error as error:
        raise UsageError(f"{path} is not a well-formed table: a quote may be unclosed ({error})") from error


def _sheet(
    name: str, rows: list[Any], wanted: Mapping[str, Sequence[str]], needed: Sequence[str], decimal_comma: bool = False
) -> Sheet | None:
    """Find the header and the lines under it, or return None if no row has the needed headings.

    Titles may stand above the header, so the row that names the most columns is taken.
    """
    best: tuple[int, dict[str, int]] | None = None
    for number, row in enumerate(rows[:HEADER_LINES]):
        cells, columns = [plain(cell) for cell in row], dict[str, int]()
        for column, names in wanted.items():
            places = (cells.index(name) for name in names if name in cells)
            if (place := next((place for place in places if place not in columns.values()), None)) is not None:
                columns[column] = place
        if columns.keys() >= set(needed) and (best is None or len(columns) > len(best[1])):
            best = number, columns
    if best is None:
        return None
    top, columns = best
    lines = [(number, row) for number, row in enumerate(rows[top + 1 :], top + 2) if row != rows[top] and _filled(row)]
    return Sheet(name, [str(cell).strip() for cell in rows[top]], columns, lines, decimal_comma)


def _filled(row: Sequence[Any]) -> bool:
    return any(not isinstance(cell, str) or cell.strip() for cell in row)
