"""A finding: one defect, or one part that could not be judged."""

from dataclasses import dataclass
from typing import Any, Literal

from gridpatrol.geometry import Box, Point

Grade = Literal["normal", "unknown", "general", "serious", "critical"]
Fault = Literal["general", "serious", "critical"]
Heating = Literal["current", "voltage", "comprehensive"]
SEVERITY: dict[Grade, int] = {"normal": 0, "unknown": 1, "general": 2, "serious": 3, "critical": 4}
NO_BOX: Box = 0, 0, 0, 0
"""Of a finding that comes from no picture."""


@dataclass(frozen=True, kw_only=True)
class Finding:
    kind: str
    label: str
    asset: str | None = None
    phase: str | None = None
    part: str | None = None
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
    conditions: str | None = None
    rule: str
    reason: str
    notes: tuple[str, ...] = ()
    deadline_hours: float | None = None
    advice: str

    def record(self) -> dict[str, Any]:
        """As JSON holds it."""
        return vars(self) | {"box": list(map(float, self.box))}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Finding":
        """A newer gridpatrol in the same fleet may have stored more keys."""
        known = {name: value for name, value in record.items() if name in cls.__dataclass_fields__}
        known |= {name: tuple(value) for name, value in known.items() if isinstance(value, list)}
        return cls(**known)

    @property
    def subject(self) -> str:
        opening = {"oil": "oil on ", "trend": "rising "}.get(self.kind, "")
        return opening * (self.grade != "unknown") + self.label.replace("_", " ")

    @property
    def title(self) -> str:
        """Such as 'CT-101 phase A, connector'."""
        phase = f" phase {self.phase}" if self.phase else ""
        return f"{self.asset}{phase}, {self.subject}" if self.asset else self.subject

    @property
    def t1_text(self) -> str:
        return "" if self.t1 is None else f"{'>=' * self.at_least}{self.t1:.1f}"

    @property
    def urgency(self) -> tuple[int, bool]:
        return SEVERITY[self.grade], not self.provisional


def precedence(finding: Finding) -> tuple[int, bool, float]:
    return *finding.urgency, finding.t1 or 0


@dataclass(frozen=True, kw_only=True)
class Measurement:
    """What a taught part read, healthy or not, for its trend."""

    kind: str
    asset: str
    phase: str | None = None
    part: str
    quantity: str
    value: float
    unit: str
    grade: Grade
    box: Box
    air: float | None = None
    peer: float | None = None
    limit: float | None = None
    clipped: bool = False

    @property
    def key(self) -> tuple[str, str, str | None, str]:
        return self.kind, self.asset, self.phase, self.part
