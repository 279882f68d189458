"""Locate: a place's peers from the picture alone. Three-phase equipment repeats itself."""

import cv2
import numpy as np

from gridpatrol.geometry import Box, Pixel, window
from gridpatrol.imaging import tone
from gridpatrol.imaging.frame import Array, quantiles, sample
from gridpatrol.inspectors.thermal.shapes import size

TEMPLATE_REACH = 8
"""The surroundings are compared as a square that reaches this many working pixels each way."""
WORKING_WIDTHS = 144, 104, 72, 52
"""The frame is shrunk to the first of these at which the square is more than twice as large as the place."""
SCALES = 0.75, 1.0, 1.33
"""The other phases stand nearer to the camera, or further off."""
MIN_LIKENESS = 0.78
UNIT_WIDTH, UNIT_SCALES, MIN_UNIT_LIKENESS = 104, (0.8, 1.0, 1.25), 0.7
MIN_TEMPLATE_SIDE = 3
MATCHES = 2
MAX_SEARCHES = 12
"""In one frame. The hottest places are asked for first, and the rest are compared with their neighbours."""


class Repetition:
    def __init__(self, celsius: Array) -> None:
        self._celsius = celsius
        self._searches = 0
        self._pictures: dict[int, Array] = {}

    def like_places(self, peak: Pixel, box: Box) -> list[Box]:
        """The small regions that correspond to this peak in the places that look most like its surroundings."""
        self._searches += 1
        if self._searches > MAX_SEARCHES:
            return []
        longest = max(self._celsius.shape)
        wanted = 2.2 * max(size(box)) / longest
        width = next((each for each in WORKING_WIDTHS if (2 * TEMPLATE_REACH + 1) / each >= wanted), WORKING_WIDTHS[-1])
        picture, step = self._picture(width), longest / width
        x, y = (peak[0] + 0.5) / step - 0.5, (peak[1] + 0.5) / step - 0.5
        likeness = np.maximum.reduce([_likeness(picture, (x, y), (TEMPLATE_REACH,) * 2, scale) for scale in SCALES])
        places: list[Box] = []
        for _ in range(MATCHES):
            cv2.circle(likeness, (round(x), round(y)), round(1.2 * TEMPLATE_REACH), (-1,), -1)
            _, best, _, (x, y) = cv2.minMaxLoc(likeness)
            if best < MIN_LIKENESS:
                break
            places.append(((x - 2) * step, (y - 2) * step, (x + 3) * step, (y + 3) * step))
        return places

    def like_units(self, box: Box) -> list[Box]:
        """The boxes of the units that look most like this one, the most alike first."""
        picture, step = self._picture(UNIT_WIDTH), max(self._celsius.shape) / UNIT_WIDTH
        middle, sides = np.add(box[:2], box[2:]) / 2, np.array(size(box))
        (x, y), (across, down) = (middle / step - 0.5).tolist(), (sides / step / 2).tolist()
        if 2 * min(across, down) < MIN_TEMPLATE_SIDE:
            return []
        by_scale = np.stack([_likeness(picture, (x, y), (across + 1, down + 1), scale) for scale in UNIT_SCALES])
        likeness, units = by_scale.max(axis=0), list[Box]()
        for _ in range(MATCHES):
            # A column also looks like itself a little further along.
            likeness[window((x - 1.4 * across, y - 1.8 * down, x + 1.4 * across + 1, y + 1.8 * down + 1))] = -1
            _, best, _, (x, y) = cv2.minMaxLoc(likeness)
            if best < MIN_UNIT_LIKENESS:
                break
            half, centre = sides / 2 * UNIT_SCALES[by_scale[:, y, x].argmax()], np.add((x, y), 0.5) * step
            x0, y0, x1, y1 = np.round([*(centre - half), *(centre + half)], 1).tolist()
            units.append((x0, y0, x1, y1))
        return units

    def _picture(self, width: int) -> Array:
        """The frame's shapes without its heat: the hottest pixels are cut off, so a hot clamp looks like a cool one."""
        if width not in self._pictures:
            factor = width / max(self._celsius.shape)
            cut = cv2.min(self._celsius, quantiles(sample(self._celsius, 2000), 0.93)[0])
            shape = [max(round(side * factor), 1) for side in cut.shape[::-1]]
            grey = tone.equalise(cv2.resize(cut, shape, interpolation=cv2.INTER_AREA)).astype(np.float32)
            self._pictures[width] = grey - cv2.blur(grey, (13, 13))
        return self._pictures[width]


def _likeness(picture: Array, middle: tuple[float, float], reach: tuple[float, float], scale: float) -> Array:
    """For each pixel, how much its surroundings look like those of `middle`, seen at this scale."""
    across, down = (round(scale * each) for each in reach)
    matrix = np.array([[scale, 0, across - scale * middle[0]], [0, scale, down - scale * middle[1]]])
    template = cv2.warpAffine(picture, matrix, (2 * across + 1, 2 * down + 1), borderMode=cv2.BORDER_REPLICATE)
    padded = cv2.copyMakeBorder(picture, down, down, across, across, cv2.BORDER_REPLICATE)
    # OpenCV calls a blank template a perfect match everywhere.
    return cv2.matchTemplate(padded, template, cv2.TM_CCOEFF_NORMED) if template.std() > 1 else np.zeros_like(picture)
