"""Tells a faulty pixel of the sensor from a real source that is only one pixel wide."""

import math
from dataclasses import replace

import cv2
import numpy as np

from gridpatrol.imaging.frame import NEIGHBOURS, Array, Frame
from gridpatrol.imaging.tone import heat

MIN_JUMP = 3.0
MIN_BLEED = 0.08
SECOND_RING = np.argwhere(np.pad(np.zeros((3, 3)), 1, constant_values=1)) - 2
WORTH_A_CHECK = 55.0
"""°C, the lowest Ts of the shipped rules. A lone pixel that is cooler is taken as noise at once."""
MAX_CHECKED = 10
"""More lone pixels than this show a failing sensor. Only the hottest are reported."""
VIEWS_TO_BE_DEAD = 3
THUMBNAIL = 96, 72


def lone_pixels(values: Array) -> Array:
    """The flat indices of the hot pixels that have not warmed their neighbours.

    A lens spreads most real sources over the neighbouring pixels, which then read warmer than the ring beyond them.
    """
    neighbours = cv2.dilate(values, NEIGHBOURS)
    suspects = np.flatnonzero(values - neighbours > MIN_JUMP)
    if not suspects.size:
        return suspects
    rows, columns = np.unravel_index(suspects, values.shape)
    ring = rows[:, None] + SECOND_RING[:, 0], columns[:, None] + SECOND_RING[:, 1]
    within = (ring[0] >= 0) & (ring[0] < values.shape[0]) & (ring[1] >= 0) & (ring[1] < values.shape[1])
    beyond = values.take(np.ravel_multi_index(ring, values.shape, "clip")).max(axis=1, where=within, initial=-np.inf)
    near = neighbours.take(suspects)
    lone: Array = suspects[near - beyond < MIN_BLEED * (values.take(suspects) - near)]
    return lone


def without_noise(frame: Frame) -> Frame:
    """The frame with its cooler lone pixels marked as dead."""
    values = heat(frame.pixels)
    lone = lone_pixels(values)
    lone = np.setdiff1d(lone, np.array(frame.dead_pixels, int))
    hottest_first = lone[np.argsort(-values.take(lone), kind="stable")]
    checked = min(int(np.count_nonzero(values.take(lone) >= WORTH_A_CHECK)), MAX_CHECKED)
    noise = hottest_first[checked:].tolist()
    return replace(frame, dead_pixels=tuple(sorted({*frame.dead_pixels, *noise}))) if noise else frame


class DeadPixelTracker:
    """A lone pixel that stays put while the view moves is dead. Give it one camera's frames, in order."""

    def __init__(self) -> None:
        self._views: dict[int, int] = {}
        """For each lone pixel, the number of different views that have shown it."""
        self._view: Array | None = None
        self._shape: tuple[int, ...] = ()

    def mark(self, frame: Frame) -> Frame:
        """A pixel is marked only while it is lone, so a real source that lands on a dead pixel is still measured."""
        if not frame.has_temperatures:
            return frame
        values = heat(frame.pixels)
        lone = lone_pixels(values) if values.max() >= WORTH_A_CHECK else np.zeros(0, int)
        hot = lone[values.take(lone) >= WORTH_A_CHECK].tolist()
        if values.shape != self._shape:
            self._views, self._view, self._shape = {}, None, values.shape
        # A suspect that is missing from this frame moved with the scene, and so was real.
        known = {pixel: views for pixel, views in self._views.items() if views >= VIEWS_TO_BE_DEAD}
        if hot:
            view = cv2.resize(cv2.medianBlur(values, 3), THUMBNAIL, interpolation=cv2.INTER_AREA)
            moved = self._view is not None and _has_moved(self._view, view)
            self._view = view if moved or self._view is None else self._view
            known |= {pixel: self._views[pixel] + moved if pixel in self._views else 1 for pixel in hot}
        self._views = known
        dead = tuple(pixel for pixel in hot if known[pixel] >= VIEWS_TO_BE_DEAD)
        return replace(frame, dead_pixels=dead) if dead else frame


def _has_moved(before: Array, now: Array) -> bool:
    """Whether the scene has shifted by a thumbnail's pixel, or is another scene. A blank view proves nothing."""
    if min(float(before.std()), float(now.std())) < 0.5:
        return False
    shift, response = cv2.phaseCorrelate(before.copy(), now.copy(), cv2.createHanningWindow(THUMBNAIL, cv2.CV_32F))
    if response >= 0.2:
        return math.hypot(*shift) >= 1
    return float(cv2.matchTemplate(before, now, cv2.TM_CCOEFF_NORMED)[0, 0]) < 0.9
