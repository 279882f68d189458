"""Parses cells as text, numbers and times.

A column is examined as a whole, because one cell often settles the decimal mark or date order of the others.
"""

import functools
import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, time, tzinfo
from typing import Any, Literal

from dateutil import parser

from gridpatrol.errors import UsageError
from gridpatrol.storage.schema import WHOLE_DAY

DateOrder = Literal["dmy", "mdy"]
BLANK = {"", "-", "n/a", "na", "#n/a", "nan", "null"}
NUMBER = re.compile(r"([-+]?[\d.,]*\d[.,]?(?:[eE][-+]?\d+)?)((?:[^\d-]\D*)?)")
GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+(\{other}\d*)?") for mark, other in (",.", ".,")}
SHORT_DATE = re.compile(r"(\d{1,2})([./-])(\d{1,2})\2\d{2,4}\b")
YEARS = range(1900, 2200)


def text(cell: Any) -> str | None:
    """A cell as text, or None if it is blank. A whole number loses its ".0", as a workbook stores 101 as 101.0."""
    if isinstance(cell, str):
        return (cell if cell.isascii() else unicodedata.normalize("NFC", cell)).replace("\0", "").strip() or None
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _digits(cell: str) -> str:
    plain = re.sub(r"[\s'’]", "", cell).replace("\u2212", "-")
    # SAP writes the sign last.
    return re.sub(r"^([\d.,]+)-(?![\d.,])", r"-\1", plain) if "-" in plain else plain


def numbers(column: Sequence[Any], decimal_comma: bool) -> Callable[[Any], tuple[float, str | None] | None]:
    """A parser for this column's cells. It returns the number and any unit written after it, or None for a blank."""
    marked = {cell for cell in column if isinstance(cell, str) and ("," in cell or "." in cell)}
    written = [found[1] for cell in marked if (found := NUMBER.fullmatch(_digits(cell)))]
    # A comma or point must be the decimal mark if some cell has it where a thousands separator cannot be.
    sure = {mark for mark in ",." for digits in written if mark in digits and not GROUPED[mark].fullmatch(digits)}
    decimal = sure.pop() if len(sure) == 1 else "," if decimal_comma else "."

    @functools.lru_cache(10_000)
    def read(cell: Any) -> tuple[float, str | None] | None:
        if isinstance(cell, int | float):
            return float(cell), None
        if str(cell).strip().lower() in BLANK:
            return None
        found = NUMBER.fullmatch(_digits(str(cell)))
        digits, group = found[1] if found else "", "." if decimal == "," else ","
        digits = digits.replace(group, "") if GROUPED[group].fullmatch(digits) else digits
        try:
            value = float(digits.replace(",", "."))
        except ValueError:
            value = math.nan
        if not (found and math.isfinite(value)):
            raise ValueError(f"'{cell}' is not a number")
        return value, found[2] or None

    return read


def times(
    column: Sequence[Any], order: DateOrder | None, zone: tzinfo | None, days: bool = False
) -> Callable[[Any], datetime | None]:
    """A parser for this column's dates and times.

    One that names no time zone is in `zone`, or else in this computer's. With `days`, a date without a time is the
    same calendar day in every zone.
    """
    short = [found for cell in column if isinstance(cell, str) and (found := SHORT_DATE.match(cell.strip()))]
    day_first = order == "dmy" if order else _is_day_first(short)

    def read(cell: Any) -> datetime | None:
        if isinstance(cell, str):
            moment = None if cell.strip().lower() in BLANK else _parse(cell.strip(), day_first)
        elif isinstance(cell, date):
            moment = cell if isinstance(cell, datetime) else datetime.combine(cell, time())
        else:
            moment = _parse(text(cell) or "", day_first)
        if moment is None:
            return None
        if moment.year not in YEARS:
            raise ValueError(f"'{cell}' is not a date")
        if days and moment.timetz() == time():
            return datetime.combine(moment, WHOLE_DAY)
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)

    return read


def _is_day_first(short: list[re.Match[str]]) -> bool:
    orders = {int(found[1]) > 12 for found in short if max(int(found[1]), int(found[3])) > 12}
    unclear = [found[0] for found in short if found[2] != "." and int(found[1]) != int(found[3])]
    if len(orders) != 1 and unclear:
        raise UsageError(f"does the day or the month come first in {unclear[0]}? Give --dates dmy or --dates mdy")
    return orders != {False}


def _parse(cell: str, day_first: bool) -> datetime:
    try:
        return datetime.fromisoformat(cell)
    except ValueError:
        pass
    try:
        if re.fullmatch(r"\d{10}(\.\d+)?", cell):
            return datetime.fromtimestamp(float(cell), UTC)
        # dateutil fills missing parts from the default. If two defaults give the same result, the date is complete.
        first, second = (
            parser.parse(cell, default=datetime(*default), dayfirst=day_first and not cell[:4].isdigit())
            for default in ((2000, 1, 1), (2004, 3, 2))
        )
        if first == second:
            return first
    except (ValueError, ArithmeticError):
        pass
    raise ValueError(f"'{cell}' is not a date")
