"""Hot spots in true temperatures: peaks, judged by their contrast and shape."""

import functools
import json
import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from gridpatrol.geometry import Box, Pixel, contains, gap, union
from gridpatrol.hot_spot import HotSpot
from gridpatrol.imaging.frame import Array, Frame, quantiles, square
from gridpatrol.inspectors.thermal.spots.peak_map import PeakMap, peak_map_of
from gridpatrol.resources import MODELS

WEIGHTS = MODELS / "hot_spots.json"
MIN_SCORE = 0.06
SURE_SCORE = 0.5
RINGS = 3, 8, 20
"""The distances, in cells, at which a peak is compared with everything round it."""
HOTTEST_TRIED, MOST_ISOLATED_TRIED = 8, 8
ALWAYS_CELSIUS = 80.0
"""Every region this hot is a hot spot, whatever its score."""
ALWAYS_CONTRAST = 12.0
"""So is a peak this many kelvin above both the structure and a whole ring round it."""
MAX_CUT_SHARE = 0.002
"""A larger region that the edge of the frame cuts may go on outside it, so its contrast is unknown."""
SAME_SPOT = 0.025
"""A cooler region this near a hot spot, as a share of the frame's width, is part of it."""
MIN_JOINED_RISE = 8.0
MAX_JOINED_SHARE = 0.15
"""Peaks that only a warm region larger than this share of the frame joins, such as a tank, stay apart."""


@dataclass
class Candidate:
    peak: Pixel
    box: Box
    contrast: float
    features: list[float]


def temperature_spots(frame: Frame) -> list[HotSpot]:
    peak_map = peak_map_of(frame)
    found, spots = candidates(peak_map), list[HotSpot]()
    near = SAME_SPOT * frame.pixels.shape[1]
    for candidate, score in zip(found, _scores(found), strict=True):
        t_max = peak_map.reading(candidate.peak)
        sure = t_max >= ALWAYS_CELSIUS or candidate.contrast >= ALWAYS_CONTRAST
        joined = next(
            (
                n
                for n, spot in enumerate(spots)
                if gap(candidate.box, spot.box) <= near and (not sure or spot.score >= SURE_SCORE)
            ),
            None,
        )
        if sure and joined is not None and t_max < ALWAYS_CELSIUS:
            spots[joined] = replace(spots[joined], box=union(spots[joined].box, candidate.box))
        elif sure or (score >= MIN_SCORE and joined is None):
            at_least = peak_map.is_clipped(candidate.peak) or peak_map.is_tiny(candidate.peak)
            score = max(score, SURE_SCORE) if candidate.contrast >= ALWAYS_CONTRAST else score
            spots.append(HotSpot(candidate.box, candidate.peak, t_max, at_least, round(score, 3)))
    return spots


def candidates(peak_map: PeakMap) -> list[Candidate]:
    """The hottest peaks and the most isolated ones, each with the region round it down to half its height.

    Isolation finds a warm clamp in a frame whose hottest places are sunlit ground.
    """
    cells, structure = peak_map.cells, peak_map.structure[1]
    rows, columns = peak_map.peaks(min(structure + 0.5, ALWAYS_CELSIUS - 0.01))
    values = cells[rows, columns]
    isolation = np.stack([peak_map.isolation(reach)[rows, columns] for reach in RINGS], axis=1)
    contrast = np.minimum(isolation.max(axis=1), values - structure)
    tried = (values >= ALWAYS_CELSIUS) | (contrast >= ALWAYS_CONTRAST)
    tried[:HOTTEST_TRIED] = tried[np.argsort(-contrast, kind="stable")[:MOST_ISOLATED_TRIED]] = True
    rivals = np.sort(contrast)[::-1][[min(2, len(values) - 1), min(7, len(values) - 1)]].tolist() if len(values) else []
    levels = quantiles(cells[::3, ::3], 0.1, 0.5, 0.8, 0.95, 0.99)
    opened = cv2.morphologyEx(cells, cv2.MORPH_OPEN, square(15))
    taken = np.zeros(cells.shape, np.uint8)
    found: list[Candidate] = []
    for index in np.flatnonzero(tried).tolist():
        x, y, value = int(columns[index]), int(rows[index]), float(values[index])
        if taken[y, x] and contrast[index] < ALWAYS_CONTRAST:
            continue
        close, wide = _local_levels(cells, x, y, 10, 2), _local_levels(cells, x, y, 30, 4)
        foot = max(structure, min(wide[1], value - max(float(contrast[index]), 1)))
        mask, (left, top, width, height) = peak_map.region((x, y), max((value - foot) / 2, 0.3))
        place, box = np.s_[top : top + height, left : left + width], peak_map.box(left, top, width, height)
        taken[place] |= mask
        if cv2.minMaxLoc(cells[place], mask)[1] > value or _joins(peak_map, (x, y), box, found, contrast[index]):
            continue
        size = cv2.countNonZero(mask)
        cut = left == 0 or top == 0 or left + width == cells.shape[1] or top + height == cells.shape[0]
        steps = (
            [value - level for level in (structure, *levels, *close, *wide, float(opened[y, x]))]
            + isolation[index].tolist()
            + rivals
        )
        steps += [float(values[0]) - value, structure - levels[0], levels[3] - structure]
        shape = [
            math.log(size),
            size / (width * height),
            abs(math.log(width / height)),
            math.log1p(min(x, y, cells.shape[1] - 1 - x, cells.shape[0] - 1 - y)),
            float(cut),
            y / cells.shape[0],
            math.log1p(len(found)),
        ]
        # These compare the peak with the scene's own spread, which is small indoors and under a light load.
        spread = max(levels[3] - levels[0], 0.5)
        relative = [(value - level) / spread for level in (structure, levels[3], wide[1])] + [contrast[index] / spread]
        features = [math.asinh(step) for step in steps] + [math.asinh(4 * step) for step in relative] + shape
        found.append(
            Candidate(
                peak_map.pixel((x, y)),
                box,
                0.0 if cut and size > MAX_CUT_SHARE * cells.size else float(contrast[index]),
                features,
            )
        )
    return found


def _joins(peak_map: PeakMap, cell: Pixel, box: Box, hotter: list[Candidate], contrast: float) -> bool:
    """Adds the peak's box to a hotter one, if no dip of half its rise parts them: they are bolts of one clamp."""
    value = float(peak_map.cells[cell[::-1]])
    rise = value - peak_map.structure[1]
    if not hotter or (rise < MIN_JOINED_RISE and value < ALWAYS_CELSIUS):
        return False
    mask, (left, top, width, height) = peak_map.region(cell, max(rise, MIN_JOINED_RISE) / 2)
    # The ripples on a hot part that fills the view are one fault, however large it is.
    ripple = value >= ALWAYS_CELSIUS and contrast < ALWAYS_CONTRAST
    if not ripple and cv2.countNonZero(mask) > MAX_JOINED_SHARE * peak_map.cells.size:
        return False
    extent = peak_map.box(left, top, width, height)
    for other in hotter:
        x, y = other.peak[0] // peak_map.step - left, other.peak[1] // peak_map.step - top
        if contains(extent, other.peak) and mask[y, x]:
            other.box = union(other.box, box)
            return True
    return False


def _local_levels(cells: Array, x: int, y: int, reach: int, step: int) -> tuple[float, float]:
    """The median and the 85th percentile round a cell."""
    near = np.sort(cells[max(y - reach, 0) : y + reach + 1 : step, max(x - reach, 0) : x + reach + 1 : step], axis=None)
    return float(near[near.size // 2]), float(near[int(near.size * 0.85)])


def _scores(found: list[Candidate]) -> list[float]:
    if not found:
        return []
    hidden, hidden_bias, output, bias = _weights()
    logits = np.tanh(np.array([each.features for each in found]) @ hidden + hidden_bias) @ output + bias
    scores: list[float] = (0.5 + 0.5 * np.tanh(logits / 2)).tolist()
    return scores


@functools.cache
def _weights() -> list[Array]:
    fitted = json.loads(WEIGHTS.read_bytes())
    return [np.array(fitted[name]) for name in ("hidden", "hidden_bias", "output", "bias")]
