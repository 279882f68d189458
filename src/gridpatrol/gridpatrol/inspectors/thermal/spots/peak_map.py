"""The peaks of a thermogram, found at one working size whatever the camera."""

import functools
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from gridpatrol.geometry import Box, Pixel
from gridpatrol.imaging.frame import Array, Frame, quantiles, square
from gridpatrol.imaging.tone import heat

WORKING_SIDE = 192
PEAK_SPACING = 7
PLATEAU_PIXELS = 9
MIN_TARGET_PIXELS = 9
NOISE = 2.0
MIN_SATURATED_RISE = 20.0
MIN_STRUCTURE_CELLS = 30
BACKDROP_GAP, MIN_STRUCTURE_SHARE = 8.0, 0.2
SOLID, OUTLINE = 2.5, 4.0
"""K: the most that a solid body varies within a few pixels, and the least by which it tops what lies beside it."""


class PeakMap:
    """Each cell holds the hottest of its pixels, so that no small spot is averaged away."""

    def __init__(self, frame: Frame) -> None:
        self.ceiling = frame.ceiling
        self.values = heat(frame.mended)
        self.step = max(round(max(self.values.shape) / WORKING_SIDE), 1)
        pooled = cv2.dilate(self.values, square(self.step), anchor=(0, 0))
        self.cells = np.ascontiguousarray(pooled[:: self.step, :: self.step])

    @functools.cached_property
    def structure(self) -> tuple[float, float, float]:
        """A low, a likely and a high figure for the temperature of the unloaded steel and porcelain.

        They come from what is slender and warmer than its background. That leaves out the sky, and also ground, walls
        and tanks, which the sun or their own losses warm far above the air.
        """
        cells = np.ascontiguousarray(self.values[self.step // 2 :: self.step, self.step // 2 :: self.step])
        height = cells - cv2.morphologyEx(cells, cv2.MORPH_OPEN, square(41))
        slender = height > max(0.15 * quantiles(height[::3, ::3], 0.95)[0], 0.3)
        # A pixel on the flank of an object is partly sky.
        top = cv2.dilate(cells, square(7))
        crest = slender & (top - cells < 0.25 * height + 0.2)
        enough = np.count_nonzero(crest) >= MIN_STRUCTURE_CELLS
        low, likely, high = quantiles(cells[crest] if enough else cells[::3, ::3], 0.15, 0.35, 0.6)
        # Clouds have soft edges and wires have no inside, so what is solid and sharply outlined is equipment.
        solid = crest & (top - cv2.erode(cells, square(2)) < SOLID) & (cells - cv2.erode(cells, square(7)) > OUTLINE)
        if (front := _before_warm_backdrop(cells[solid], likely)) is not None:
            low, likely, high = quantiles(front, 0.15, 0.35, 0.6)
        return low, likely, high

    def isolation(self, reach: int) -> Array:
        """By how much each cell tops the warmest cell of the square ring that lies `reach` cells away."""
        floor, side = float(self.cells.min()), 2 * reach + 1
        padded = cv2.copyMakeBorder(self.cells, reach, reach, reach, reach, cv2.BORDER_CONSTANT, value=(floor,))
        across = cv2.dilate(padded[:, reach:-reach], np.ones((1, side), np.uint8))
        down = cv2.dilate(padded[reach:-reach], np.ones((side, 1), np.uint8))
        ring = cv2.max(
            cv2.max(across[: -2 * reach], across[2 * reach :]), cv2.max(down[:, : -2 * reach], down[:, 2 * reach :])
        )
        return cv2.subtract(self.cells, ring)

    def is_at_edge(self, pixel: Pixel) -> bool:
        rows, columns = self.values.shape
        return min(pixel[0], pixel[1], columns - 1 - pixel[0], rows - 1 - pixel[1]) < max(self.step, 2)

    def peaks(self, above: float) -> tuple[Array, Array]:
        """The rows and columns of the cells that top their neighbourhood, the hottest first. A flat top counts once."""
        tops = (self.cells >= cv2.dilate(self.cells, square(PEAK_SPACING))) & (self.cells > above)
        tops[:, 1:] &= ~tops[:, :-1].copy()
        tops[1:] &= ~tops[:-1].copy()
        found = np.flatnonzero(tops)
        rows, columns = np.unravel_index(found[np.argsort(-self.cells.take(found), kind="stable")], tops.shape)
        return rows, columns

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
        flat = np.count_nonzero(self.around(pixel, 4) == top) >= PLATEAU_PIXELS
        # Counts are whole numbers, so a scene with little contrast has flat patches too.
        return bool(flat and top == self.cells.max() and top - self.structure[0] > MIN_SATURATED_RISE)

    def is_tiny(self, pixel: Pixel) -> bool:
        """Whether the target covers less than 3 x 3 pixels at half its height, and so reads too low."""
        near = self.around(pixel, 3)
        top, foot = self.values[pixel[1], pixel[0]], np.sort(near, axis=None)[near.size // 4]
        return bool(top - foot > NOISE and np.count_nonzero(near >= (top + foot) / 2) < MIN_TARGET_PIXELS)


_MADE: WeakKeyDictionary[Frame, PeakMap] = WeakKeyDictionary()


def peak_map_of(frame: Frame) -> PeakMap:
    """The segmenter and the inspector share one map, where they run in one process."""
    if frame not in _MADE:
        _MADE[frame] = PeakMap(frame)
    return _MADE[frame]


def _before_warm_backdrop(solid: Array, level: float) -> Array | None:
    """The readings of the equipment, where it stands well below this level. None where the level is its own.

    Sunlit ground that shows between the columns looks slender too, and may outnumber them.
    """
    cool = solid[solid <= level - BACKDROP_GAP]
    return cool if cool.size >= max(MIN_STRUCTURE_CELLS, MIN_STRUCTURE_SHARE * solid.size) else None
