"""Locate: the parts in one frame and their peers, from teaching and from the detector."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from gridpatrol.alignment.points import AlignedPoint, TaughtPoint
from gridpatrol.detection.detector import Detection
from gridpatrol.geometry import Box, Pixel, area, centre, cover, gap, iou, shared_area, window
from gridpatrol.imaging.frame import Array, Frame, square
from gridpatrol.inspectors.thermal.emissivity import corrected
from gridpatrol.inspectors.thermal.part_keys import limits_of, thermal_keys
from gridpatrol.inspectors.thermal.rules import PartLimits, RuleSet
from gridpatrol.inspectors.thermal.shapes import grown, place_in, unlike

MOST_SPECIFIC = "connector"
MARGIN = 0.01
"""How far outside its box a part still reaches, as a share of the frame's width."""
PEERS = 2
PEER_SIZE_RATIO = 2.0
MAX_OVERLAP = 0.4
MIN_IN_VIEW = 0.85


@dataclass(frozen=True)
class Teaching:
    """What is known of a part because somebody has taught it."""

    point: TaughtPoint
    number: int
    matrix: Array
    """2 x 3, from the reference's pixels to the frame's."""
    doubt: str | None
    """Why the part cannot be called normal in this frame."""
    recognised: bool
    emissivity: float | None
    camera_emissivity: float
    load: float | None
    """In % of its rated current."""


@dataclass(eq=False)
class LocatedPart:
    label: str
    box: Box
    limits: PartLimits
    teaching: Teaching | None = None
    score: float = 1.0
    peers: list["LocatedPart"] = field(default_factory=list, repr=False)

    def true_celsius(self, reading: float, t0: float) -> float:
        """The reading, corrected for the part's emissivity where the site gives one."""
        if self.teaching and self.teaching.emissivity:
            return corrected(reading, self.teaching.emissivity, self.teaching.camera_emissivity, t0)
        return round(reading, 2)

    @property
    def generality(self) -> tuple[bool, float]:
        """A sort key. A connector is more specific than any other part, and then a smaller part than a larger."""
        return self.label != MOST_SPECIFIC, area(self.box)

    def is_same_as(self, other: "LocatedPart") -> bool:
        return iou(self.box, other.box) > 0.4 or (self.label == other.label and cover(self.box, other.box) > 0.5)


class Layout:
    """The parts from one source, and which of them each pixel belongs to."""

    def __init__(self, parts: list[LocatedPart], shape: tuple[int, ...]) -> None:
        self.parts, self._shape = parts, shape
        self.margin = MARGIN * shape[1]

    @functools.cached_property
    def _owners(self) -> Array:
        owners = np.full(self._shape, -1, np.int16)
        order = sorted(range(len(self.parts)), key=lambda number: self.parts[number].generality, reverse=True)
        order = [number for number in order if area(self.parts[number].box)]
        clamps = [number for number in order if self.parts[number].label == MOST_SPECIFIC]
        units = [number for number in order if number not in clamps]
        # Boxes are loosely placed, so each also claims a near miss. Later strokes paint over earlier ones.
        for numbers, reach in ((units, self.margin), (units, 0), (clamps, self.margin), (clamps, 0)):
            for number in numbers:
                owners[window(grown(self.parts[number].box, reach))] = number
        return owners

    def owner(self, pixel: Pixel) -> LocatedPart | None:
        number = self._owners[pixel[1], pixel[0]] if self.parts else -1
        return self.parts[number] if number >= 0 else None

    def owned(self, part: LocatedPart, place: tuple[slice, slice]) -> Array:
        """Which pixels of these rows and columns belong to the part."""
        mask: Array = self._owners[place] == self.parts.index(part)
        return mask


def detected_parts(detections: list[Detection], rules: RuleSet, shape: tuple[int, ...]) -> Layout:
    """A part's peers are the other phases: the two most alike of those with its class and about its size."""
    parts = [LocatedPart(seen.label, seen.box, rules.part(seen.label), score=seen.score) for seen in detections]
    layout = Layout(sorted(parts, key=lambda part: part.generality), shape)

    @functools.cache
    def mount(part: LocatedPart) -> tuple[str, float, float]:
        """The class of the unit that a part sits on, and how far across and down it."""
        for unit in layout.parts:
            if (
                unit.label != part.label
                and area(unit.box) > area(part.box)
                and gap(unit.box, part.box) <= layout.margin
            ):
                return unit.label, *place_in(unit.box, centre(part.box))
        return "", 0, 0

    def distance(part: LocatedPart, other: LocatedPart) -> float:
        (unit, across, down), (other_unit, other_across, other_down) = mount(part), mount(other)
        moved = abs(down - other_down) + abs(across - other_across) / 2 if unit == other_unit else 1
        return math.log(unlike(part.box, other.box)) + moved + abs(part.box[1] - other.box[1]) / shape[0]

    for part in parts:
        alike = [other for other in parts if other.label == part.label and other is not part]
        alike = [
            o for o in alike if unlike(part.box, o.box) <= PEER_SIZE_RATIO and cover(part.box, o.box) < MAX_OVERLAP
        ]
        part.peers = sorted(alike, key=functools.partial(distance, part))[:PEERS] if len(alike) > PEERS else alike
    return layout


def taught_parts(
    frame: Frame,
    at: AlignedPoint | None,
    numbers: Sequence[int],
    rules: RuleSet,
    current: Callable[[str], float | None],
) -> Layout:
    """A part's peers are those of its group that are in plain view. `current` gives an asset's amperes, if known."""
    if at is None:
        return Layout([], frame.pixels.shape)
    height, width = frame.pixels.shape
    located: dict[int, LocatedPart] = {}
    for number in numbers:
        part = at.taught.point.parts[number]
        keys, placed = thermal_keys(part), at.alignment.place(part.box)
        box: Box = tuple(np.clip(placed.box, 0, (width, height) * 2).tolist())
        in_view = shared_area(placed.box, box) / area(placed.box)
        rated, amperes = keys.rated_current or at.site.rated_currents.get(part.asset), current(part.asset)
        teaching = Teaching(
            at.taught,
            number,
            placed.matrix,
            _doubt(frame.pixels[window(box)], in_view, placed.recognised),
            placed.recognised,
            keys.emissivity,
            at.site.camera_emissivity,
            max(round(100 * amperes / rated, 1), 0.1) if rated and amperes is not None else None,
        )
        located[number] = LocatedPart(part.type, box, limits_of(part, rules), teaching)
    for number, each in located.items():
        group = (located[other] for other in at.taught.peers(number) if other in located)
        each.peers = [peer for peer in group if peer.teaching and not peer.teaching.doubt]
    return Layout(list(located.values()), frame.pixels.shape)


def _doubt(celsius: Array, in_view: float, recognised: bool) -> str | None:
    if in_view < MIN_IN_VIEW:
        return "it is partly out of view" if in_view else "it is out of view"
    missing = np.isnan(celsius)
    if missing.any() and cv2.erode(missing.astype(np.uint8), square(3)).any():
        return "some of its pixels hold no temperature"
    return None if recognised else "it is hidden, or no longer looks as it was taught"
