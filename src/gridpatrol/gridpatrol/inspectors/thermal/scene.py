"""One thermogram, with what has been located in it."""

import functools
from dataclasses import dataclass

import cv2
import numpy as np

from gridpatrol.geometry import Box, Pixel, window
from gridpatrol.imaging.frame import Array, quantiles, sample, square
from gridpatrol.inspectors.thermal.ambient import Ambient
from gridpatrol.inspectors.thermal.grading import Reading
from gridpatrol.inspectors.thermal.locate import Layout, LocatedPart
from gridpatrol.inspectors.thermal.repetition import Repetition
from gridpatrol.inspectors.thermal.rules import RuleSet
from gridpatrol.inspectors.thermal.shapes import grown, size
from gridpatrol.inspectors.thermal.spots.dead_pixels import lone_pixels
from gridpatrol.inspectors.thermal.spots.peak_map import PeakMap


@dataclass(frozen=True)
class Comparison:
    """One way to read a place: its temperature against one choice of peers. The worst grade of them stands."""

    reading: Reading
    part: LocatedPart | None
    peak: Pixel | None
    peer: Pixel | None = None
    peer_celsius: float | None = None
    """What the peer read, where T2 allows for a difference that was there at teaching."""
    compared: bool = True
    """False where the evidence is too weak for anything but the limits Ts and Tc."""
    like_for_like: bool = True
    """False where T2 is that of the neighbouring equipment, for want of a peer."""


@dataclass(frozen=True)
class Scene:
    peak_map: PeakMap
    taught: Layout
    detected: Layout
    repetition: Repetition
    ambient: Ambient
    rules: RuleSet
    as_taught: bool
    """Whether slight differences that were there at teaching are taken as normal."""

    @functools.cached_property
    def lone_pixels(self) -> set[Pixel]:
        """Hot pixels that may be dead, but are not yet known to be."""
        values = self.peak_map.values
        return {(index % values.shape[1], index // values.shape[1]) for index in lone_pixels(values).tolist()}

    def hottest(self, box: Box) -> Pixel | None:
        rows, columns = window(box)
        patch = self.peak_map.values[rows, columns]
        if not patch.size:
            return None
        right, down = cv2.minMaxLoc(patch)[3]
        return columns.start + right, rows.start + down

    def ring(self, box: Box, reach: float) -> Array:
        """An even sample of the pixels that lie outside the box, and within `reach` of it."""
        rows, columns = window(grown(box, reach))
        patch = self.peak_map.values[rows, columns].copy()
        patch[window((box[0] - columns.start, box[1] - rows.start, box[2] - columns.start, box[3] - rows.start))] = (
            np.nan
        )
        values = sample(patch, 1500)
        ring: Array = values[np.isfinite(values)]
        return ring

    def around(self, box: Box, *shares: float) -> list[float]:
        """Quantiles of what lies round a box. They are NaN where it fills the frame."""
        return quantiles(self.ring(box, max(min(size(box)) / 2, 4 * self.taught.margin)), *shares)

    def own_peaks(self, part: LocatedPart, within: Box | None = None) -> list[Pixel]:
        """A part's hottest places, the hottest first. Glow that spills in from a neighbour has its peak elsewhere."""
        layout, box = self.taught if part.teaching else self.detected, within or part.box
        rows, columns = place = window(grown(box, layout.margin + 3))
        values, owned = self.peak_map.values[place], layout.owned(part, place)
        if not owned.any():
            return []
        shifted = box[0] - columns.start, box[1] - rows.start, box[2] - columns.start, box[3] - rows.start
        inside, near = np.zeros_like(owned), np.zeros_like(owned)
        inside[window(shifted)] = near[window(grown(shifted, int(layout.margin)))] = True
        tops = np.flatnonzero(owned & near & (values >= cv2.dilate(values, square(7))))
        # A part can be hot all over and hold no peak, when something beside it is hotter still.
        body = np.flatnonzero(owned & inside)
        middle = body[np.argsort(values.take(body))[len(body) // 2 :][:1]]
        found = np.union1d(tops, middle)
        down, across = np.unravel_index(found[np.argsort(-values.take(found), kind="stable")], values.shape)
        return list(zip((across + columns.start).tolist(), (down + rows.start).tolist(), strict=True))
