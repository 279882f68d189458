"""Tables of temperatures, as camera software and spreadsheets export them."""

import csv
import json
import re

import numpy as np

from gridpatrol.errors import UnreadableError
from gridpatrol.imaging.cameras import Unit
from gridpatrol.imaging.frame import MIN_SIDE, Array

NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
NO_READING = {"", "nan", "n/a", "na", "#n/a", "null", "-", "---"}
# U+FFFD is what a degree sign in a Windows code page decodes to.
DEGREES = r"(?:[°º˚\ufffd]|\bdeg(?:rees?)?\.?[ _]?)"
UNIT = re.compile(
    rf"{DEGREES}\s?([CFK])\b|[\[(]([CFK])[\])]|\bunits?\W+([CFK])\b|\b(C)elsius\b|\b(F)ahrenheit\b|\b(K)elvin\b",
    re.IGNORECASE,
)
CELL_UNIT = re.compile(rf"(?<=\d) ?(?:{DEGREES}([CF])|(K))\b")
UNIT_LETTERS: dict[str, Unit] = {"C": "C", "F": "F", "K": "K"}


def stated_unit(text: str) -> Unit | None:
    """The unit that a header names. A line about the unit outranks others, such as the air's temperature."""
    text = text.replace("℃", "°C").replace("℉", "°F")
    about_unit = "\n".join(line for line in text.splitlines() if re.search(r"\bunits?\b", line, re.IGNORECASE))
    letters = {"".join(groups).upper() for groups in UNIT.findall(about_unit) or UNIT.findall(text)}
    if len(letters) > 1:
        raise UnreadableError(f"the header names several units ({', '.join(sorted(letters))}): add a line 'Unit: °C'")
    return UNIT_LETTERS[letters.pop()] if letters else None


def read_table(data: bytes) -> tuple[Array, Unit | None]:
    """The grid of values, without titles and row or column numbers, and its unit where the file names one."""
    text = data.decode(json.detect_encoding(data), errors="replace").replace("\u2212", "-").replace("\xa0", " ")
    if "\x00" in text:
        raise UnreadableError("this is not text: save the table as 'CSV UTF-8'")
    cell_unit = CELL_UNIT.search(text, len(text) // 2, len(text) // 2 + 200)
    lines = (CELL_UNIT.sub("", text) if cell_unit else text).splitlines()
    delimiter = _delimiter(lines)
    try:
        rows = [_cells(line, delimiter) for line in lines]
    except csv.Error as error:
        raise UnreadableError(f"this is not a table ({error})") from error
    width = max(map(len, rows), default=0)
    numbered = {number: row for number, row in enumerate(rows, 1) if _is_data(row, width)}
    if len(numbered) < MIN_SIDE:
        raise UnreadableError(f"found no grid of at least {MIN_SIDE} x {MIN_SIDE} temperatures")
    for number in range(min(numbered), max(numbered)):
        if number not in numbered and rows[number - 1]:
            raise UnreadableError(f"line {number} breaks the grid of temperatures: keep one whole frame in a file")
    grid = _grid(numbered)
    if delimiter == "," and _split_at_decimals(grid):
        raise UnreadableError("commas seem to mark both decimals and columns: export with semicolons between columns")
    if cell_unit:
        return grid, UNIT_LETTERS[cell_unit[1] or cell_unit[2]]
    labels = (" ".join(row[:1] if number in numbered else row) for number, row in enumerate(rows, 1))
    return grid, stated_unit("\n".join(labels))


def _delimiter(lines: list[str]) -> str:
    line = max(lines, key=lambda line: sum(map(line.count, "0123456789")), default="").strip()
    for delimiter in "\t;|":
        if line.count(delimiter) >= MIN_SIDE - 1:
            return delimiter
    return " " if len(line.split()) >= MIN_SIDE and not re.search(r"\s,|,\s", line) else ","


def _cells(line: str, delimiter: str) -> list[str]:
    cells = line.split() if delimiter == " " else next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def _is_data(row: list[str], width: int) -> bool:
    if len(row) < max(MIN_SIDE, width // 2):
        return False
    probe = [cell.strip().lower() for cell in row[:: len(row) // MIN_SIDE]]
    return 2 * sum(bool(NUMBER.fullmatch(cell)) or cell in NO_READING for cell in probe) > len(probe)


def _grid(rows: dict[int, list[str]]) -> Array:
    first, second, *_ = rows
    if _counts_up(rows[first][1:]):
        del rows[first]
        first = second
    leading = [row[0].strip() for row in rows.values()]
    labelled = _counts_up(leading) or not any(NUMBER.fullmatch(cell) for cell in leading)
    width = max(map(len, rows.values()))
    grid = np.full((len(rows), width - labelled), np.nan, np.float32)
    for target, (number, row) in zip(grid, rows.items(), strict=True):
        if len(row) < width - 1:
            raise UnreadableError(f"line {number} has {len(row)} values where others have {width}")
        cells = [cell.replace(",", ".") for cell in row[labelled:]]
        try:
            target[: len(cells)] = cells
        except ValueError:
            target[: len(cells)] = [_value(cell.strip(), number) for cell in cells]
    return grid


def _value(cell: str, line: int) -> float:
    if cell.lower() in NO_READING:
        return np.nan
    if not NUMBER.fullmatch(cell):
        raise UnreadableError(f"line {line}: '{cell}' is not a temperature")
    return float(cell)


def _counts_up(cells: list[str]) -> bool:
    """Whether the cells are row or column numbers, which would read as a ramp of up to several hundred °C."""
    return any([cell.strip() for cell in cells] == [str(n + start) for n in range(len(cells))] for start in (0, 1, 2))


def _split_at_decimals(grid: Array) -> bool:
    """Whether the columns alternate between whole degrees, which vary smoothly, and their decimals."""
    if not (grid == grid.round()).all():
        return False
    return bool(np.median(np.abs(grid[:, 1:] - grid[:, :-1])) > 3 + 3 * np.median(np.abs(np.diff(grid[:, ::2]))))
