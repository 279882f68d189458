"""Findings as a table for people."""

import re
from collections import Counter
from typing import Any

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from gridpatrol.findings import SEVERITY, Finding
from gridpatrol.imaging.frame import printable
from gridpatrol.inspection import Inspection

STYLES = {"critical": "bold red", "serious": "yellow", "general": "cyan", "unreadable": "red"}
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class _Terminal(Console):
    def render_str(self, text: str, **options: Any) -> Text:
        """A control character in a name could otherwise move the cursor, or hide a line."""
        return super().render_str(CONTROL.sub("\N{REPLACEMENT CHARACTER}", text), **options)


def terminal() -> Console:
    """A console that prints text literally, so that brackets in users' text are never read as markup."""
    console = _Terminal(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200
    return console


def new_table(*headings: str, show_header: bool = True) -> Table:
    columns = (Column(name, overflow="fold") for name in headings)
    return Table(*columns, box=None, pad_edge=False, show_header=show_header)


def due(finding: Finding) -> str:
    if finding.provisional or finding.grade == "unknown":
        return "check first"
    return deadline_text(finding.deadline_hours)


def deadline_text(hours: float | None) -> str:
    if hours is None:
        return "next maintenance"
    return f"{hours / 24:g} days" if hours >= 48 else f"{hours:g} h"


class FindingsTable:
    """A row for each finding, and for each frame that could not be judged. It is printed when closed."""

    def __init__(self) -> None:
        self._rows: list[tuple[str, ...]] = []
        self._frames: Counter[str] = Counter()
        self._grades: Counter[str] = Counter()

    def add(self, inspection: Inspection) -> None:
        frame = inspection.frame
        source = printable(frame.source)
        self._frames[inspection.status] += 1
        if inspection.reason:
            self._rows.append((source, inspection.status, "", "", "", printable(inspection.reason)))
        for finding in inspection.to_announce:
            self._grades[finding.grade] += 1
            grade = f"{finding.grade} (provisional)" if finding.provisional else finding.grade
            why = "; ".join([finding.reason, *finding.notes])
            self._rows.append((source, grade, finding.title, finding.headline, due(finding), why))

    def close(self) -> None:
        console = terminal()
        if self._rows:
            folders = {row[0].rpartition("/")[0] for row in self._rows}
            shared = f"{folders.pop()}/" if len(folders) == 1 else ""
            table = new_table("frame", "grade", "part", "reading", "repair in", "why")
            for source, grade, *rest in self._rows:
                table.add_row(source.removeprefix(shared), grade, *rest, style=STYLES.get(grade.split()[0]))
            console.print(table)
        frames = ", ".join(f"{count} {status}" for status, count in sorted(self._frames.items()))
        grades = ", ".join(f"{self._grades[grade]} {grade}" for grade in reversed(SEVERITY) if self._grades[grade])
        console.print(f"Frames: {frames or 'none'}. Findings: {grades or 'none'}.")
