"""Measure: voltage heating, which warms a unit's whole body, or a stretch of it, by too little to be a hot spot."""

import functools
from collections.abc import Iterator

import cv2
import numpy as np

from gridpatrol.alignment.edges import sampled
from gridpatrol.alignment.points import TaughtPoint
from gridpatrol.geometry import Box, window
from gridpatrol.imaging import tone
from gridpatrol.imaging.frame import Array
from gridpatrol.inspectors.thermal.grading import Reading
from gridpatrol.inspectors.thermal.locate import LocatedPart
from gridpatrol.inspectors.thermal.scene import Comparison, Scene
from gridpatrol.inspectors.thermal.shapes import is_lying

BANDS = 3
MAX_STANDING_DIFFERENCE = 3.0
"""K by which distance and angle alone may set sound units apart."""
MIN_BAND_PIXELS = 3


def forgiven(standing: Array) -> Array:
    """How much of a difference at teaching counts as normal. `standing` has a row for each peer, and may hold NaN.

    A body that topped every peer by more than distance and angle explain was a fault then, and gets no allowance.
    """
    known = np.nan_to_num(standing)
    if np.median(known.min(axis=0)) > MAX_STANDING_DIFFERENCE:
        return np.zeros_like(known)
    return known.clip(-MAX_STANDING_DIFFERENCE, MAX_STANDING_DIFFERENCE)


class Body:
    """The pixels of a unit's body on the reference, in bands along its length, without its ends or the sky."""

    def __init__(self, values: Array, box: Box) -> None:
        rows, columns = np.indices(values.shape, np.float32)[:, *window(box)]
        patch = values[window(box)]
        if is_lying(box):
            patch, rows, columns = patch.T, rows.T, columns.T
        length, width = patch.shape
        # A pixel beside an edge would read the sky after the least slip.
        inner = cv2.erode(np.ascontiguousarray(patch), np.ones((3, 3), np.uint8))
        self._bands = []
        for start in np.arange(BANDS) * 0.45 / BANDS + 0.3:
            band = np.s_[
                int(start * length) : int((start + 0.45 / BANDS) * length) + 1, width // 5 : width - width // 5
            ]
            solid = inner[band] >= np.quantile(inner[band], 0.55)
            step = max(int(solid.sum()) // 300, 1)
            self._bands.append(np.stack([columns[band][solid], rows[band][solid], np.ones(solid.sum())], 1)[::step])

    def read(self, celsius: Array, matrix: Array) -> Array | None:
        """Each band's temperature in a frame that `matrix` leads to. None where one has no reading."""
        profile = []
        for band in self._bands:
            seen = sampled(celsius, band @ matrix.T, np.nan)
            seen = np.sort(seen[np.isfinite(seen)])
            if len(seen) < max(MIN_BAND_PIXELS, len(band) / 2):
                return None
            profile.append(seen[len(seen) // 5 : len(seen) - len(seen) // 5].mean())
        return np.array(profile)


@functools.lru_cache(256)
def _taught_body(taught: TaughtPoint, number: int) -> tuple[Body, Array | None]:
    """With its profile at teaching, where the reference has temperatures."""
    body = Body(tone.heat(taught.frame.pixels), taught.point.parts[number].box)
    return body, body.read(taught.frame.pixels, np.eye(2, 3)) if taught.frame.has_temperatures else None


def taught_bodies(scene: Scene, celsius: Array) -> Iterator[Comparison]:
    """The same pixels of like bodies, visit after visit."""
    now, then = {}, {}
    for part in scene.taught.parts:
        if part.limits.heating != "current" and part.peers and part.teaching and not part.teaching.doubt:
            body, at_teaching = _taught_body(part.teaching.point, part.teaching.number)
            if (bands := body.read(celsius, part.teaching.matrix)) is not None:
                now[part] = np.array([part.true_celsius(float(band), scene.ambient.value) for band in bands])
                then[part] = at_teaching if scene.as_taught and at_teaching is not None else np.full(BANDS, np.nan)
    for part, own in now.items():
        if peers := [peer for peer in part.peers if peer in now]:
            standing = np.array([then[part] - then[peer] for peer in peers])
            yield _compare(scene, part, own, np.array([now[peer] for peer in peers]), standing)


def _compare(scene: Scene, part: LocatedPart, own: Array, peers: Array, standing: Array) -> Comparison:
    """`peers` has a row for each, and `standing` is by how much this body topped each at teaching."""
    expected = peers + forgiven(standing)
    # Beside one warm unit a sound one looks cold, and beside one cold unit warm. The nearer peer settles it.
    excess = own - expected.max(axis=0)
    order = np.argsort(excess)
    # A stretch that is much warmer than the rest of the body decides. Otherwise the middle band does.
    band = order[-1] if excess[order[-1]] - excess[order[BANDS // 2]] >= part.limits.body_high else order[BANDS // 2]
    t1, t2 = round(float(own[band]), 2), round(float(own[band] - excess[band]), 2)
    # The sun may have shone at teaching, so a body that is no warmer than its peers proves nothing.
    plainly = float(own[band] - peers[:, band].mean()) >= part.limits.body_low
    reading = Reading(part.label, t1, t2, scene.ambient.value, part.limits.heating, taught=plainly)
    return Comparison(reading, part, None, peer_celsius=round(float(peers[:, band].mean()), 2))
