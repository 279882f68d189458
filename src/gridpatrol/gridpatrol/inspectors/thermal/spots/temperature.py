"""Hot spots in true temperatures: peaks, judged by their contrast and shape."""

import functools
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from gridpatrol.geometry import Box, Pixel, gap
from gridpatrol.hot_spot import HotSpot
from gridpatrol.imaging.frame import Array, Frame, quantiles, square
from gridpatrol.inspectors.thermal.spots.peak_map import PeakMap
from gridpatrol.resources import MODELS

WEIGHTS = MODELS / "hot_spots.json"
MIN_SCORE = 0.05
SAME_SPOT = 0.025
"""A cooler region this near a hot spot, as a share of the frame's width, is part of it."""
PEAKS_TRIED = 16
ALWAYS_CELSIUS = 80.0
"""Every region this hot is a hot spot, whatever its score."""
WHOLE_CELSIUS = 110.0
"""Every pixel this hot lies in a hot spot's box."""
ALWAYS_CONTRAST = 15.0
"""So is a peak this far above nearly all of its surroundings."""
MAX_DEPTH = 20.0
"""A peak is its own hot spot when a dip of this many kelvin parts it from a hotter one."""


@dataclass(frozen=True)
class Candidate:
    peak: Pixel
    box: Box
    contrast: float
    features: list[float]


def temperature_spots(frame: Frame) -> list[HotSpot]:
    peak_map = PeakMap(frame)
    weights, bias = _weights()
    spots: list[HotSpot] = []
    near = SAME_SPOT * frame.pixels.shape[1]
    for candidate in candidates(peak_map):
        score = 0.5 + 0.5 * math.tanh((float(weights @ candidate.features) + bias) / 2)
        t_max = peak_map.reading(candidate.peak)
        if t_max >= ALWAYS_CELSIUS or candidate.contrast >= ALWAYS_CONTRAST:
            score = max(score, 0.5)
        apart = t_max >= ALWAYS_CELSIUS or all(gap(candidate.box, spot.box) > near for spot in spots)
        if score >= MIN_SCORE and apart:
            at_least = peak_map.is_clipped(candidate.peak) or peak_map.is_tiny(candidate.peak)
            spots.append(HotSpot(candidate.box, candidate.peak, t_max, at_least, round(score, 3)))
    return spots


def candidates(peak_map: PeakMap) -> Iterator[Candidate]:
    """Each peak that stands clear of hotter ones, with the region around it down to half its height."""
    cells = peak_map.cells
    rows, columns = cells.shape
    *levels, top = quantiles(cells[::2, ::2], 0.1, 0.5, 0.8, 0.95, 0.99, 1)
    opened = [cv2.morphologyEx(cells, cv2.MORPH_OPEN, square(side)) for side in (5, 15)]
    taken = np.zeros(cells.shape, np.uint8)
    tried = found = 0
    for x, y in peak_map.peaks(min(levels[2], ALWAYS_CELSIUS - 0.01)):
        value = float(cells[y, x])
        if tried >= PEAKS_TRIED and value < ALWAYS_CELSIUS:
            return
        if taken[y, x]:
            continue
        tried += 1
        wide = _local_levels(cells, x, y, 30, 3)
        depth = max((value - max(levels[2], min(wide[1], value - 1))) / 2, 0.5)
        mask, (left, upper, width, height) = peak_map.region((x, y), min(depth, MAX_DEPTH))
        place = slice(upper, upper + height), slice(left, left + width)
        taken[place] |= mask
        if cv2.minMaxLoc(cells[place], mask)[1] > value:
            continue
        size = cv2.countNonZero(mask)
        below = [*levels, *(float(image[y, x]) for image in opened), *_local_levels(cells, x, y, 10, 1), *wide]
        steps = [value - level for level in below] + [top - value, levels[2] - levels[0], levels[3] - levels[1]]
        shape = [
            math.log(size),
            math.log(size) ** 2,
            size / (width * height),
            abs(math.log(width / height)),
            math.log1p(min(x, y, columns - 1 - x, rows - 1 - y)),
            float(left == 0 or upper == 0 or left + width == columns or upper + height == rows),
            math.log1p(found),
        ]
        found += 1
        extent = left, upper, width, height
        if max(depth, value - WHOLE_CELSIUS) > min(depth, MAX_DEPTH):
            extent = peak_map.region((x, y), max(depth, value - WHOLE_CELSIUS))[1]
        features = [math.log(max(step, 0) + 0.5) for step in steps] + shape
        yield Candidate(peak_map.pixel((x, y)), peak_map.box(*extent), value - max(wide[1], levels[3]), features)


def _local_levels(cells: Array, x: int, y: int, reach: int, step: int) -> tuple[float, float]:
    near = np.sort(cells[max(y - reach, 0) : y + reach + 1 : step, max(x - reach, 0) : x + reach + 1 : step], axis=None)
    return float(near[near.size // 2]), float(near[int(near.size * 0.85)])


@functools.cache
def _weights() -> tuple[Array, float]:
    fitted = json.loads(WEIGHTS.read_bytes())
    return np.array(fitted["weights"]), fitted["bias"]
