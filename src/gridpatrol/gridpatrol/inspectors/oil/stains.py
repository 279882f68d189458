"""Finds the patches that have darkened since a colour point was taught, and judges whether they look like oil."""

from dataclasses import dataclass

import cv2
import numpy as np

from gridpatrol.detection.detector import Detection
from gridpatrol.geometry import Box, area, shared_area, window
from gridpatrol.imaging.frame import Array, square

SIDE = 320
DARK, FAINT = 0.22, 0.13
"""Thresholds on the darkening, as a difference of log brightness.

A patch needs a core that is darker than DARK, and extends over the pixels around it that are darker than FAINT.
"""
MIN_SHARE = 0.0006
WIDESPREAD = 0.2
"""A patch larger than this share of the view is taken for rain or shade, unless the detector finds a stain there."""
AMBER, BLUE = 0.05, -0.04
"""Thresholds on how much more blue than red light a patch has lost.

Oil absorbs blue, so it lies above AMBER. A shadow is still lit by the blue sky, so it lies below BLUE.
"""
DEEP = 0.33
RAGGED = 0.93
CHANGED_SHARE = 0.04


@dataclass(frozen=True)
class Patch:
    box: Box
    """In the reference's pixels."""
    share: float
    """The patch's area, as a share of the reference's."""
    oily: bool


def _small(photo: Array, factor: float) -> Array:
    return cv2.resize(photo, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)


def _logarithm(photo: Array) -> Array:
    return cv2.GaussianBlur(cv2.LUT(photo, np.log(np.arange(256, dtype=np.float32) + 8)), (5, 5), 1)


class Change:
    """Compares a photo with its reference, after aligning them and matching exposure, contrast and colour balance."""

    def __init__(self, reference: Array, photo: Array, matrix: Array) -> None:
        self._factor = factor = min(SIDE / max(reference.shape[:2]), 1)
        old = _small(reference, factor)
        own = min(factor / float(np.hypot(*matrix[:, :2]).mean()), 1)
        first = 0.5 / factor - 0.5
        scaled = np.column_stack([matrix[:, :2] * own / factor, own * (matrix @ (first, first, 1)) + own / 2 - 0.5])
        how = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        photo, size = _small(photo, own), old.shape[1::-1]
        new = cv2.warpAffine(photo, scaled, size, flags=how, borderMode=cv2.BORDER_REPLICATE)
        seen = cv2.warpAffine(np.ones(photo.shape[:2], np.uint8), scaled, size, flags=cv2.WARP_INVERSE_MAP)
        self._seen = cv2.erode(seen, square(5), borderValue=(0,)).astype(bool)
        after = _logarithm(new)
        before = _relit(_logarithm(old), after, self._seen)
        self._loss = before - after
        grey_before, grey_after = (cv2.cvtColor(each, cv2.COLOR_BGR2GRAY) for each in (before, after))
        # Compare with the darkest neighbour in the reference, so that an edge one pixel off does not count as
        # darkening.
        self._darkening = np.where(self._seen, cv2.erode(grey_before, square(3)) - grey_after, 0).astype(np.float32)
        self.patches = self._find()

    def _find(self) -> list[Patch]:
        faint = cv2.morphologyEx((self._darkening > FAINT).astype(np.uint8), cv2.MORPH_CLOSE, square(5))
        count, labels, stats, _ = cv2.connectedComponentsWithStats(faint)
        cores = np.bincount(labels[self._darkening > DARK].astype(np.intp), minlength=count)
        patches = []
        for number in np.flatnonzero(cores[1:] >= MIN_SHARE * faint.size) + 1:
            x, y, width, height, pixels = stats[number].tolist()
            mask = labels == number
            box = x / self._factor, y / self._factor, (x + width) / self._factor, (y + height) / self._factor
            patches.append(Patch(box, pixels / faint.size, self._is_oily(mask)))
        return patches

    def _is_oily(self, mask: Array) -> bool:
        core = mask & (self._darkening > DARK)
        amber = float(np.median(self._loss[core, 0] - self._loss[core, 2]))
        border = cv2.dilate((~self._seen).view(np.uint8), square(5), borderValue=(1,)).astype(bool)
        reaches_out = (mask & border).sum() > 0.03 * mask.sum()
        if amber >= AMBER * (2 if reaches_out else 1) or amber <= BLUE:
            return amber >= AMBER and float(mask.mean()) < WIDESPREAD
        # The colour does not decide. The patch must then be very dark, and not a small piece of a larger shadow. It
        # must also have a ragged outline, because a shadow has straight or smooth sides or reaches in from outside the
        # view.
        alone = mask.sum() > 0.3 * (self._darkening > DARK).sum()
        if mask.mean() > WIDESPREAD or (mask & border).any() or not alone or np.median(self._loss[core, 1]) < DEEP:
            return False
        half = cv2.morphologyEx(
            (mask & (self._loss[..., 1] > np.median(self._loss[core, 1]) / 2)).view(np.uint8),
            cv2.MORPH_CLOSE,
            square(3),
        )
        outline = max(cv2.findContours(half, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len, default=None)
        if outline is None:
            return False
        return bool(cv2.contourArea(outline) < RAGGED * cv2.contourArea(cv2.convexHull(outline)))

    def _window(self, box: Box) -> tuple[slice, slice]:
        x0, y0, x1, y1 = (edge * self._factor for edge in box)
        return window((x0, y0, x1, y1))

    def in_view(self, box: Box) -> float:
        seen = self._seen[self._window(box)]
        return float(seen.sum() / max(area(box) * self._factor**2, seen.size, 1))

    def is_as_taught(self, box: Box) -> bool:
        """Whether this box of the reference was seen, and has not darkened."""
        return self.in_view(box) > 0.7 and float((self._darkening[self._window(box)] > DARK).mean()) < CHANGED_SHARE


def _relit(before: Array, after: Array, seen: Array) -> Array:
    """The reference, adjusted to the photo's lighting.

    A tone curve and a brightness gradient across the view are fitted to each channel. The fit is robust, so pixels that
    have changed hardly affect it.
    """
    height, width = seen.shape
    rows, columns = np.indices(seen.shape, np.float32)
    grid, result = np.s_[2::5, 2::5], []
    for old, new in zip(cv2.split(before), cv2.split(after), strict=True):
        level = old - 4.5
        terms = [np.ones_like(old), level, level * level, columns / width - 0.5, rows / height - 0.5]
        design, wanted = np.stack([term[grid][seen[grid]] for term in terms], axis=1), (new - old)[grid][seen[grid]]
        fit = np.array([np.median(wanted), 0, 0, 0, 0])
        for tolerance in (0.15, 0.08, 0.05, 0.04):
            weighted = design / (1 + ((wanted - design @ fit) / tolerance) ** 4)[:, None]
            fit = np.linalg.solve(weighted.T @ design + 0.1 * np.eye(5), weighted.T @ wanted)
        result.append(old + sum(term * np.float32(factor) for term, factor in zip(terms, fit, strict=True)))
    return cv2.merge(result)


def overlaps(patch: Patch, seen: Detection) -> bool:
    """Whether the patch and the detection cover much the same area. Both boxes are in the reference's pixels."""
    return shared_area(patch.box, seen.box) >= 0.25 * max(area(patch.box), area(seen.box))
