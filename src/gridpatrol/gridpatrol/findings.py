"""What an inspector returns: findings, and the measurements of sound parts too."""

from dataclasses import dataclass, fields
from typing import Any, ClassVar, Literal, NamedTuple

from gridpatrol.geometry import Box, Pixel

Grade = Literal["normal", "unknown", "general", "serious", "critical"]
DefectGrade = Literal["general", "serious", "critical"]
SEVERITY: dict[Grade, int] = {"normal": 0, "unknown": 1, "general": 2, "serious": 3, "critical": 4}
NO_BOX: Box = 0, 0, 0, 0
"""The box of a finding that comes from no picture."""
CHECK_ADVICE = "Measure this part again, as it could not be judged."
ALWAYS_IN_JSON: dict[str, Any] = dict.fromkeys(("heating", "t1", "t2", "t0", "delta", "t1_full_load", "conditions"))
ALWAYS_IN_JSON |= {"at_least": False, "t0_estimated": False}
"""The manual promises these keys in the JSON of every finding, whatever its kind."""


class Figure(NamedTuple):
    """The one number that stands for a finding in lists, captions and tables."""

    quantity: str
    value: float
    unit: str
    at_least: bool = False
    air: float | None = None
    peer: float | None = None
    step: float | None = None
    """The rise from this value that people must be told of. It is None where a higher value is not worse."""


@dataclass(frozen=True, kw_only=True)
class Details:
    """What one kind of finding adds to the common fields, and how it is put in words.

    A subclass's fields must be JSON values or tuples of them. They appear as keys of the finding's JSON.
    """

    KEYWORDS: ClassVar[str] = ""
    """Words that people write of this kind of defect, by which past cases are found."""
    NEEDS_PHOTO: ClassVar[bool] = False
    """Whether a crew needs a colour photo, beside the finding's own picture, to find the part."""

    def subject(self, finding: "Finding") -> str:
        """What is wrong, as a short phrase."""
        return finding.label.replace("_", " ")

    @property
    def figure(self) -> Figure | None:
        return None

    @property
    def cause(self) -> str | None:
        """The mechanism of the defect, such as 'current heating'."""
        return None

    def table(self) -> list[tuple[str, str]]:
        """Headings and values, for the console and the report."""
        return []

    def remarks(self) -> list[tuple[str, str]]:
        """Headings and sentences, shown after the rule that fired."""
        return []

    def marks(self) -> list[tuple[str, Pixel]]:
        """Other places that the finding rests on, each with a short name, to draw on its picture."""
        return []


@dataclass(frozen=True, kw_only=True)
class TrendDetails(Details):
    KEYWORDS = "hot heat heating overheating rising"

    def subject(self, finding: "Finding") -> str:
        return f"rising {super().subject(finding)}"


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One defect, or one part that could not be judged."""

    kind: str
    label: str
    asset: str | None = None
    phase: str | None = None
    part: str | None = None
    grade: Grade
    provisional: bool = False
    box: Box
    peak: Pixel | None = None
    rule: str
    reason: str
    notes: tuple[str, ...] = ()
    deadline_hours: float | None = None
    advice: str
    details: Details = Details()

    def record(self) -> dict[str, Any]:
        """The finding as one flat JSON object."""
        common = {name: value for name, value in vars(self).items() if name != "details"}
        return common | {"box": list(map(float, self.box))} | ALWAYS_IN_JSON | vars(self.details)

    @classmethod
    def from_record(cls, record: dict[str, Any], details: type[Details]) -> "Finding":
        """Unknown keys are left out, as a newer gridpatrol in the same fleet may have stored more."""

        def values(owner: type) -> dict[str, Any]:
            names = {field.name for field in fields(owner)} - {"details"}
            return {name: _frozen(record[name]) for name in names & record.keys()}

        return cls(**values(cls), details=details(**values(details)))

    @property
    def subject(self) -> str:
        return self.details.subject(self)

    @property
    def title(self) -> str:
        """Such as 'CT-101 phase A, connector'."""
        phase = f" phase {self.phase}" if self.phase else ""
        return f"{self.asset}{phase}, {self.subject}" if self.asset else self.subject

    @property
    def headline(self) -> str:
        """Such as '118.2 °C'. It is empty for a finding without a figure."""
        figure = self.details.figure
        return f"{'>=' if figure.at_least else ''}{figure.value:.1f} {figure.unit}".strip() if figure else ""

    @property
    def urgency(self) -> tuple[int, bool]:
        return SEVERITY[self.grade], not self.provisional

    def rise_over(self, other: "Finding") -> float:
        """By how much its figure tops the other's. It is 0 where they have none, or a higher one is not worse."""
        own, theirs = self.details.figure, other.details.figure
        return own.value - theirs.value if own and theirs and theirs.step else 0

    def is_far_above(self, other: "Finding") -> bool:
        """Whether the defect has grown so much that people must be told, even at the same grade."""
        theirs = other.details.figure
        return bool(theirs and theirs.step and self.rise_over(other) >= theirs.step)


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def precedence(finding: Finding) -> tuple[int, bool, float]:
    """A sort key: by grade, then firm above provisional, then by the size of the figure."""
    figure = finding.details.figure
    return *finding.urgency, figure.value if figure else 0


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
