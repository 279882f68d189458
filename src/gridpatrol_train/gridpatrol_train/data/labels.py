"""A set of labelled pictures, whatever format it came in."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path

from gridpatrol.errors import UnreadableError, UsageError
from gridpatrol.geometry import Box
from gridpatrol.imaging.cameras import Camera
from gridpatrol.imaging.files import IMAGE_SUFFIXES, read_file
from gridpatrol.imaging.frame import CameraKind, Frame


@dataclass(frozen=True)
class Label:
    name: str
    box: Box
    ignore: bool = False
    """A region that counts neither for nor against a model: COCO's crowd, or VOC's difficult."""

    def __post_init__(self) -> None:
        if not all(map(math.isfinite, self.box)):
            raise ValueError(f"the {self.name} box holds something that is no number")


@dataclass(frozen=True)
class Sample:
    path: Path
    labels: tuple[Label, ...]
    size: tuple[int, int] | None = None
    """The width and height that the labels were drawn on, where the format says."""

    def frame(self, kind: CameraKind) -> Frame:
        """Read the picture. Raw thermal counts need no camera preset here, because a detector uses only contrast."""
        frame = next(read_file(self.path, Camera("visible" if kind == "visible" else None)))
        if frame.status == "unreadable":
            raise UnreadableError(f"{self.path}: {frame.reason}")
        return frame

    def boxes_on(self, width: float, height: float) -> list[Box]:
        """The boxes on a copy of the picture that has this size."""
        across, down = (width / self.size[0], height / self.size[1]) if self.size else (1, 1)
        boxes = (label.box for label in self.labels)
        return [(x0 * across, y0 * down, x1 * across, y1 * down) for x0, y0, x1, y1 in boxes]


@dataclass
class LabelledSet:
    classes: list[str]
    samples: list[Sample]
    problems: list[str] = field(default_factory=list)
    """A message for each label or file that could not be read."""

    def pictured_in(self, folder: Path) -> "LabelledSet":
        """The same labels on other pictures of the same views, matched by name."""
        others = {path.stem: path for path in pictures(folder)}
        for sample in self.samples:
            if sample.path.stem not in others:
                raise UsageError(f"{folder} has no picture named like {sample.path.name}")
        return LabelledSet(self.classes, [replace(sample, path=others[sample.path.stem]) for sample in self.samples])


def pictures(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise UsageError(f"no such folder: {folder}")
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in IMAGE_SUFFIXES and path.name[0] != ".")
