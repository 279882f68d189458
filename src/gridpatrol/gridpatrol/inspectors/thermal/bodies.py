"""Voltage heating at a taught point: the same pixels of like bodies, visit after visit."""

import cv2
import numpy as np

from gridpatrol.alignment.edges import sampled
from gridpatrol.geometry import Box, window
from gridpatrol.imaging.frame import Array
from gridpatrol.inspectors.thermal.parts import BANDS

MAX_STANDING_DIFFERENCE = 3.0
"""K by which distance and angle alone may set sound units apart. Any more at teaching is not taken as normal."""
MIN_BAND_PIXELS = 3


class Body:
    """The pixels of a unit's body on the reference, in bands along its length, without its ends or the sky."""

    def __init__(self, values: Array, box: Box) -> None:
        rows, columns = np.indices(values.shape, np.float32)[:, *window(box)]
        patch = values[window(box)]
        if patch.shape[1] >= 1.5 * patch.shape[0]:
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


def compare(own: Array, peers: Array, standing: Array, limit: float) -> tuple[float, float, float]:
    """The body's temperature, what it should read by its peers, and by how much it plainly tops them.

    `peers` has a row for each, and `standing` is by how much this body topped each at teaching. A stretch that is
    `limit` warmer than the rest of the body decides; otherwise the middle band does.
    """
    expected = peers + standing.clip(-MAX_STANDING_DIFFERENCE, MAX_STANDING_DIFFERENCE)
    # Beside one warm unit a sound one looks cold, and beside one cold unit warm. The nearer peer settles it.
    excess = own - expected.max(axis=0)
    order = np.argsort(excess)
    band = order[-1] if excess[order[-1]] - excess[order[len(order) // 2]] >= limit else order[len(order) // 2]
    plain = float(own[band] - peers[:, band].mean())
    return round(float(own[band]), 2), round(float(own[band] - excess[band]), 2), plain
