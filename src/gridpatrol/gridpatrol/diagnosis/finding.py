"""A finding: one defect, or one part that could not be judged."""

from dataclasses import dataclass
from typing import Literal

from gridpatrol.geometry import Box, Point

Grade = Literal["normal", "unknown", "general", "serious", "critical"]
Fault = Literal["general", "serious", "critical"]
Heating = Literal["current", "voltage", "comprehensive"]
SEVERITY: dict[Grade, int] = {"normal": 0, "unknown": 1, "general": 2, "serious": 3, "critical": 4}


@dataclass(frozen=True, kw_only=True)
class Finding:
    kind: str
    label: str
    asset: str | None = None
    grade: Grade
    provisional: bool = False
    box: Box
    peak: Point | None = None
    heating: Heating | None = None
    t1: float | None = None
    t2: float | None = None
    t0: float | None = None
    delta: float | None = None
    at_least: bool = False
    t0_estimated: bool = False
    t1_full_load: float | None = None
    rule: str
    reason: str
    notes: tuple[str, ...] = ()
    deadline_hours: float | None = None
    advice: str

    @property
    def subject(self) -> str:
        return f"oil on {self.label}" if self.kind == "oil" else self.label

    @property
    def t1_text(self) -> str:
        return "" if self.t1 is None else f"{'>=' * self.at_least}{self.t1:.1f}"

    @property
    def urgency(self) -> tuple[int, bool]:
        return SEVERITY[self.grade], not self.provisional
