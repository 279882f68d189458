"""A thermogram as a landscape of peaks, at one working size whatever the camera."""

import cv2
import numpy as np

from gridpatrol.geometry import Box, Pixel
from gridpatrol.imaging.frame import Array, Frame, square
from gridpatrol.imaging.tone import heat

WORKING_SIDE = 192
PEAK_SPACING = 7
PLATEAU_PIXELS = 9
MIN_TARGET_PIXELS = 9
NOISE = 2.0


class PeakMap:
    """Each cell holds the hottest of its pixels, so that no small spot is averaged away."""

    def __init__(self, frame: Frame) -> None:
        self.ceiling = frame.ceiling
        self.values = heat(frame.pixels)
        self.step = max(round(max(self.values.shape) / WORKING_SIDE), 1)
        pooled = cv2.dilate(self.values, square(self.step), anchor=(0, 0))
        self.cells = np.ascontiguousarray(pooled[:: self.step, :: self.step])

    def peaks(self, above: float) -> list[Pixel]:
        """The cells that top their neighbourhood, the hottest first. A flat top counts once."""
        tops = (self.cells >= cv2.dilate(self.cells, square(PEAK_SPACING))) & (self.cells > above)
        tops[:, 1:] &= ~tops[:, :-1].copy()
        tops[1:] &= ~tops[:-1].copy()
        found = np.flatnonzero(tops)
        rows, columns = np.unravel_index(found[np.argsort(-self.cells.take(found), kind="stable")], tops.shape)
        return list(zip(columns.tolist(), rows.tolist(), strict=True))

    def region(self, cell: Pixel, depth: float) -> tuple[Array, tuple[int, int, int, int]]:
        """The cells joined to this one that are at most `depth` colder: a mask within x, y, width and height."""
        mask = np.zeros((self.cells.shape[0] + 2, self.cells.shape[1] + 2), np.uint8)
        flags = 8 | cv2.FLOODFILL_FIXED_RANGE | cv2.FLOODFILL_MASK_ONLY | 1 << 8
        x, y, width, height = cv2.floodFill(self.cells, mask, cell, (0,), (depth,), (1e9,), flags)[3]
        return mask[y + 1 : y + height + 1, x + 1 : x + width + 1], (x, y, width, height)

    def box(self, x: int, y: int, width: int, height: int) -> Box:
        rows, columns = self.values.shape
        return x * self.step, y * self.step, min((x + width) * self.step, columns), min((y + height) * self.step, rows)

    def pixel(self, cell: Pixel) -> Pixel:
        """The hottest pixel of a cell."""
        x, y = cell[0] * self.step, cell[1] * self.step
        right, down = cv2.minMaxLoc(self.values[y : y + self.step, x : x + self.step])[3]
        return x + right, y + down

    def reading(self, pixel: Pixel) -> float:
        return round(float(self.values[pixel[1], pixel[0]]), 2)

    def around(self, pixel: Pixel, reach: int) -> Array:
        x, y = pixel
        return self.values[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1]

    def is_clipped(self, pixel: Pixel) -> bool:
        """At the top of the camera's scale, or on the flat top that a saturated sensor leaves below it."""
        top = self.values[pixel[1], pixel[0]]
        if top >= self.ceiling:
            return True
        return bool(np.count_nonzero(self.around(pixel, 4) == top) >= PLATEAU_PIXELS and top == self.cells.max())

    def is_tiny(self, pixel: Pixel) -> bool:
        """Whether the target covers less than 3 x 3 pixels at half its height, and so reads too low."""
        near = self.around(pixel, 3)
        top, foot = self.values[pixel[1], pixel[0]], np.sort(near, axis=None)[near.size // 4]
        return bool(top - foot > NOISE and np.count_nonzero(near >= (top + foot) / 2) < MIN_TARGET_PIXELS)
