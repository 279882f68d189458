"""Finds where a reference view lies in a new frame.

A coarse search tries every zoom, roll and shift. Its best few candidates are then refined and compared with each other,
because a match that is one phase off looks nearly as good as the right one.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from gridpatrol.alignment.edges import Edges, dot, sampled
from gridpatrol.geometry import Box
from gridpatrol.imaging.frame import Array, Frame

NEAR_ZOOMS, FAR_ZOOMS = (tuple(1.055**n for n in range(-9, 10) if (abs(n) > 1) == far) for far in (False, True))
CLEAR_PEAK = 0.65
"""If a near zoom reaches this correlation, the far zooms are not tried."""
ROLLS = (-4, 0, 4)
CANDIDATES = 4
SAMPLES = (900, 1800, 3500)
APART = 2.5
"""Two candidates that differ by more than this many coarse pixels are different matches, and compete."""
MIN_LIKENESS = 0.17
WEAK = 0.35
MIN_OVERLAP = 0.3
RIVAL_SHARE = 0.8
IDENTICAL = 0.7
MIN_PATCH, REACH = 22, 8
"""The smallest side of the patch that is compared around a part, and the search radius, in working pixels."""
PLAIN, RECOGNISED = 0.03, 0.35


@dataclass(frozen=True)
class PlacedBox:
    """Where one box of the reference lies in the frame."""

    box: Box
    matrix: Array
    """The 2 x 3 affine matrix from the reference's pixels to the frame's, corrected for this box."""
    recognised: bool
    """False where the frame shows something else there."""


@dataclass(frozen=True)
class Alignment:
    matrix: Array
    """The 2 x 3 affine matrix from the reference's pixels to the frame's."""
    confidence: float
    """How alike the edges are, from 0 to 1. It is less where the views overlap only in part."""
    refusal: str | None
    _own: Array
    _seen: Array
    """`_own` is the reference's edge field, and `_seen` is the frame's, warped onto the reference."""
    _step: Array
    """The size of one pixel of those fields, in pixels of the reference."""

    def place(self, box: Box) -> PlacedBox:
        """Locate one box of the reference in the frame.

        The robot never stops at exactly the taught pose, so parallax shifts near and far parts differently. Each box
        therefore gets a local search of its own.
        """
        middle, sides = (np.add(box[:2], box[2:]) / 2), np.subtract(box[2:], box[:2])
        shift = self._local_shift(middle / self._step, np.maximum(sides / self._step + 8, MIN_PATCH))
        matrix = self.matrix.copy()
        matrix[:, 2] += matrix[:, :2] @ (shift * self._step)
        # The box is moved and scaled but not rotated: a box around the rotated one would only add background.
        centre, half = matrix @ (*(middle - 0.5), 1) + 0.5, np.hypot(*matrix[:, :2]) * sides / 2
        x0, y0, x1, y1 = np.round([*(centre - half), *(centre + half)], 1).tolist()
        size = np.maximum(sides / self._step, 8)
        own, seen = _patch(self._own, middle / self._step, size), _patch(self._seen, middle / self._step + shift, size)
        likeness = float(np.vdot(own, seen)) / max(cv2.norm(own) * cv2.norm(seen), 1e-6)
        plain = cv2.norm(own) < PLAIN * math.sqrt(own.size)
        return PlacedBox((x0, y0, x1, y1), matrix, plain or likeness >= RECOGNISED * max(self.confidence, WEAK))

    def _local_shift(self, middle: Array, size: Array) -> Array:
        own = _patch(self._own, middle, size)
        scores = cv2.matchTemplate(_patch(self._seen, middle, size + 2 * REACH), own, cv2.TM_CCORR_NORMED)
        # Larger shifts are penalised, because along a featureless column every shift fits equally well.
        away = np.hypot(*np.mgrid[-REACH : REACH + 1, -REACH : REACH + 1]).astype(np.float32)
        _, best, _, place = cv2.minMaxLoc(scores * (1 - 0.025 * away))
        clear = best > max(0.2, 1.1 * scores[REACH, REACH])
        return np.subtract(place, REACH) if clear else np.zeros(2)


def _patch(field: Array, middle: Array, size: Array) -> Array:
    """Cut a patch of `size` around `middle` out of the field. What lies beyond the field's border is zero."""
    width, height = size.round().astype(int).tolist()
    left, top = np.floor(middle - (width / 2, height / 2) + 0.5).tolist()
    return cv2.warpAffine(field, np.array([[1, 0, -left], [0, 1, -top]]), (width, height), flags=cv2.INTER_NEAREST)


def _scaling(factor: float) -> Array:
    return np.array([[factor, 0, (factor - 1) / 2], [0, factor, (factor - 1) / 2], [0, 0, 1]])


class _Level:
    """One level of the reference's pyramid: a sample of its strongest edges, with their derivatives for `refine`."""

    def __init__(self, field: Array, count: int) -> None:
        slopes = [cv2.Sobel(field, cv2.CV_32F, *order, scale=1 / 8) for order in ((1, 0), (0, 1))]
        strength = (dot(slopes[0], slopes[0]) + dot(slopes[1], slopes[1]) + dot(field, field))[2:-2, 2:-2]
        # The strengths get random weights, so that some points are also chosen in faint parts of the view.
        strength *= np.random.default_rng(0).random(strength.shape, np.float32) ** 2
        count = min(count, strength.size - 1)
        rows, columns = np.unravel_index(np.argpartition(-strength.ravel(), count)[:count], strength.shape)
        rows, columns = rows + 2, columns + 2
        self.points = np.stack([columns, rows, np.ones(count)], axis=1).astype(np.float32)
        self.values = field[rows, columns]
        x, y = (self.points[:, axis, None] - field.shape[1 - axis] / 2 for axis in (0, 1))
        across, down = (slope[rows, columns] for slope in slopes)
        self._slopes = np.stack([across * x + down * y, down * x - across * y, across, down], axis=2)
        self._middle = np.array(field.shape[1::-1]) / 2

    def read(self, field: Array, matrix: Array) -> tuple[Array, Array]:
        """Sample another field at these points, moved by `matrix`. Also returns which of them lie inside that field."""
        places = self.points @ matrix[:2].T.astype(np.float32)
        x, y = places.T
        inside = (x >= 1) & (y >= 1) & (x <= field.shape[1] - 2) & (y <= field.shape[0] - 2)
        return sampled(field, places), inside

    def refine(self, field: Array, matrix: Array, steps: int) -> Array:
        """Improve the zoom, roll and shift of `matrix` by Gauss-Newton steps."""
        seen, inside = self.read(field, matrix)
        if inside.sum() < 20:
            return matrix
        slopes = self._slopes[inside].reshape(-1, 4).astype(np.float64)
        own, normal = self.values[inside].ravel(), slopes.T @ slopes
        solve = np.linalg.pinv(normal + 1e-4 * np.diag(np.diag(normal)))
        for step in range(steps):
            other = (self.read(field, matrix)[0] if step else seen)[inside].ravel()
            gain = max(float(other @ own) / max(float(own @ own), 1e-9), 0.1)
            zoom, roll, *shift = solve @ (slopes.T @ (other / gain - own))
            change, motion = np.array([[zoom, -roll], [roll, zoom]]), np.eye(3)
            motion[:2] += np.column_stack([change, shift - change @ self._middle])
            if not 0.7 < np.linalg.det(motion) < 1.4:
                break
            matrix = matrix @ np.linalg.inv(motion)
        return matrix


class Reference:
    """A taught view, prepared once for all its visits."""

    def __init__(self, frame: Frame) -> None:
        self.frame, self._edges = frame, Edges(frame)
        self._fields = self._edges.levels()
        self._levels = [_Level(field, count) for field, count in zip(self._fields, SAMPLES, strict=True)]
        self._spectra: dict[tuple[object, ...], list[tuple[Array, Array]]] = {}

    def align(self, frame: Frame, parts: Sequence[Box] = ()) -> Alignment:
        """Find the reference in the frame. The result has a `refusal` if the match cannot be trusted.

        `parts` are boxes on the reference. A weak match is accepted only if most of them are recognised in the frame.
        """
        edges = Edges(frame)
        fields = edges.levels(edges.overlay(self._edges))
        candidates = []
        for matrix in self._search(fields[0]):
            matrix = self._levels[0].refine(fields[0], matrix, 3)
            matrix = self._levels[1].refine(fields[1], _scaling(2) @ matrix @ _scaling(0.5), 4)
            candidates.append((*self._likeness(1, fields[1], matrix), matrix))
        # Of two candidates with the same correlation, the one that overlaps more of the view ranks higher.
        candidates.sort(key=lambda candidate: -candidate[0] * candidate[1] ** 0.15 * (candidate[1] >= MIN_OVERLAP))
        likeness, overlap, best = candidates[0]
        rivals = [each for each, share, other in candidates[1:] if share >= MIN_OVERLAP and self._apart(best, other, 2)]
        best = self._levels[1].refine(fields[1], best, 4)
        matrix = self._levels[2].refine(fields[2], _scaling(2) @ best @ _scaling(0.5), 4)
        confidence = (likeness + self._likeness(2, fields[2], matrix)[0]) / 2 * math.sqrt(overlap)
        refusal = None
        if confidence < MIN_LIKENESS or overlap < MIN_OVERLAP:
            refusal = "the view does not match the reference"
        elif rivals and not _beats_rival(likeness, max(rivals)):
            refusal = "the view matches the reference in two places, so the phases cannot be told apart"
        in_frame = edges.to_frame @ matrix @ np.linalg.inv(self._edges.to_frame)
        seen, step = self._laid_over(2, fields[2], matrix), np.diag(self._edges.to_frame)[:2]
        alignment = Alignment(in_frame[:2], round(max(confidence, 0), 3), refusal, self._fields[2], seen, step)
        doubtful = parts and not refusal and confidence < WEAK
        if doubtful and 2 * sum(alignment.place(box).recognised for box in parts) <= len(parts):
            return replace(alignment, refusal="the taught parts are not where the view would have them")
        return alignment

    def _laid_over(self, level: int, field: Array, matrix: Array) -> Array:
        size = self._fields[level].shape[1::-1]
        return cv2.warpAffine(field, matrix[:2], size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)

    def _likeness(self, level: int, field: Array, matrix: Array) -> tuple[float, float]:
        """The correlation where the two views overlap, and the share of the reference that lies in the overlap."""
        own, seen = self._fields[level], self._laid_over(level, field, matrix)
        inside = (seen[..., 0] != 0).view(np.uint8)
        energy = cv2.norm(own, cv2.NORM_L2, inside) * cv2.norm(seen)
        return float(np.vdot(own, seen)) / max(energy, 1e-6), cv2.countNonZero(inside) / inside.size

    def _apart(self, a: Array, b: Array, factor: int) -> bool:
        height, width = (side * factor for side in self._fields[0].shape[:2])
        probes = np.array([[0.3, 0.7, 0.3, 0.7], [0.3, 0.3, 0.7, 0.7], [1, 1, 1, 1]]) * [[width], [height], [1]]
        return bool(np.hypot(*((a - b) @ probes)[:2]).mean() > APART * factor)

    def _search(self, field: Array) -> list[Array]:
        """The best few distinct matches at the coarsest level, as matrices.

        For each zoom and roll, the best shift is the peak of a cross-correlation, computed by Fourier transform.
        """
        height, width = field.shape[:2]
        padded = cv2.getOptimalDFTSize(round(1.45 * height)), cv2.getOptimalDFTSize(round(1.45 * width))
        spectrum, peaks = _spectrum(field / np.float32(cv2.norm(field) * math.prod(padded) + 1e-6), padded), []
        for zooms in (NEAR_ZOOMS, FAR_ZOOMS):
            for start, own in self._views(field.shape, padded, zooms):
                surface = cv2.extractChannel(cv2.idft(cv2.mulSpectrums(spectrum, own, 0, conjB=True)), 0)
                peaks.append((*cv2.minMaxLoc(surface)[1::2], start, surface))
            if max(peak[0] for peak in peaks) >= CLEAR_PEAK:
                break
        peaks.sort(key=lambda peak: -peak[0])
        # A match with a neighbouring phase shows as a lower peak at the best zoom and roll, so those are added too.
        _, place, start, surface = peaks[0]
        for _ in range(CANDIDATES - 1):
            surface[
                np.ix_(*(np.arange(at - 4, at + 5) % side for at, side in zip(place[::-1], padded, strict=True)))
            ] = 0
            strength, place = cv2.minMaxLoc(surface)[1::2]
            peaks.append((min(1.3 * strength, 0.999 * peaks[0][0]), place, start, surface))
        chosen: list[Array] = []
        for _, (x, y), start, _ in sorted(peaks, key=lambda peak: -peak[0]):
            matrix = start.copy()
            matrix[:2, 2] += math.remainder(x, padded[1]), math.remainder(y, padded[0])
            if all(self._apart(matrix, other, 1) for other in chosen):
                chosen.append(matrix)
                if len(chosen) == CANDIDATES:
                    break
        return chosen

    def _views(
        self, shape: tuple[int, ...], padded: tuple[int, int], zooms: tuple[float, ...]
    ) -> list[tuple[Array, Array]]:
        """The matrix and spectrum of the reference at each zoom and roll, centred in a frame of this shape."""
        if (shape, zooms) not in self._spectra:
            own, views = self._fields[0], []
            middle, target = ((np.array(sides[1::-1]) - 1) / 2 for sides in (own.shape, shape))
            for zoom, roll in itertools.product(zooms, ROLLS):
                start = np.vstack([cv2.getRotationMatrix2D(middle.tolist(), roll, zoom), (0, 0, 1)])
                start[:2, 2] += target - middle
                view = cv2.warpAffine(own, start[:2], shape[1::-1])
                views.append((start, _spectrum(view / np.float32(cv2.norm(view) + 1e-6), padded)))
            self._spectra[shape, zooms] = views
        return self._spectra[shape, zooms]


def _spectrum(field: Array, padded: tuple[int, int]) -> Array:
    whole = cv2.copyMakeBorder(field, 0, padded[0] - field.shape[0], 0, padded[1] - field.shape[1], cv2.BORDER_CONSTANT)
    return cv2.dft(whole, nonzeroRows=field.shape[0])


def _beats_rival(likeness: float, rival: float) -> bool:
    """Whether the best match can be trusted over its rival.

    It must be clearly better, unless it is almost identical to the reference. That is accepted even in a scene that
    repeats itself.
    """
    return rival < RIVAL_SHARE * likeness or (likeness > IDENTICAL and likeness > rival - 0.02)
