"""The interface between the chain and an inspector, which finds one kind of defect."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from gridpatrol.alignment.points import AlignedPoint
from gridpatrol.detection.detector import Detection
from gridpatrol.findings import Details, Finding, Measurement
from gridpatrol.hot_spot import HotSpot
from gridpatrol.imaging.frame import CameraKind, Frame
from gridpatrol.inspectors.settings import DiagnosisSettings, RobotContext
from gridpatrol.resources import Strict
from gridpatrol.site.model import TaughtPart


@dataclass(frozen=True)
class View:
    """A frame, with all that is known about it."""

    frame: Frame
    hot_spots: list[HotSpot]
    detections: list[Detection]
    provisional_model: bool
    context: RobotContext
    point: AlignedPoint | None = None
    """The taught point in view. It is None where there is none, or the frame could not be aligned to it."""
    own_parts: Sequence[int] = ()
    """The numbers, in the point's list, of the parts that this inspector is to read."""


@dataclass(frozen=True)
class Outcome:
    findings: list[Finding] = field(default_factory=list)
    measurements: list[Measurement] = field(default_factory=list)
    dropped_spots: list[HotSpot] = field(default_factory=list)
    """Hot spots that turned out to be nothing."""
    oil_level: int | None = None


class Inspector(ABC):
    """Several threads may call one inspector at once."""

    KIND: ClassVar[str]
    """The `kind` of its findings."""
    CAMERA: ClassVar[CameraKind]
    DETAILS: ClassVar[type[Details]] = Details
    PART_KEYS: ClassVar[type[Strict] | None] = None
    """Keys that it adds to a part in the site file. Each needs a default. Every part is an instance of this class."""

    part_types: Sequence[str] = ()
    """The types of taught part that it reads. A part of an unlisted type goes to its camera's first inspector."""
    rule: str = ""
    """The name of its rule set."""

    def __init__(self, settings: DiagnosisSettings) -> None:
        self.settings = settings

    def problems(self, part: TaughtPart) -> Mapping[str | None, str]:
        """What is wrong with a part in the site file, by key. The key None stands for the whole part."""
        return {}

    @abstractmethod
    def inspect(self, view: View) -> Outcome:
        """It is also given unreadable and unmeasured frames, which the chain has already reported as such."""


def reader_of(part: TaughtPart, inspectors: Iterable[Inspector]) -> Inspector:
    """The one of these inspectors that reads this part."""
    first, *others = inspectors
    return next((each for each in (first, *others) if part.type in each.part_types), first)
