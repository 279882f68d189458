"""Lone pixels that read hot because the sensor is faulty."""

import cv2
import numpy as np

from gridpatrol.imaging.frame import Array
from gridpatrol.imaging.tone import heat

MIN_JUMP = 3.0
MIN_BLEED = 0.08
NEIGHBOURS = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)
SECOND_RING = np.argwhere(np.pad(np.zeros((3, 3)), 1, constant_values=1)) - 2


def without_dead_pixels(celsius: Array) -> Array:
    """Give each lone hot pixel its warmest neighbour's value.

    A lens spreads even the smallest real source over the neighbouring pixels, which then read warmer than the ring
    beyond them. A dead pixel does not.
    """
    values = heat(celsius)
    neighbours = cv2.dilate(values, NEIGHBOURS)
    suspects = np.flatnonzero(values - neighbours > MIN_JUMP)
    if not suspects.size:
        return celsius
    rows, columns = np.unravel_index(suspects, values.shape)
    ring = rows[:, None] + SECOND_RING[:, 0], columns[:, None] + SECOND_RING[:, 1]
    within = (ring[0] >= 0) & (ring[0] < values.shape[0]) & (ring[1] >= 0) & (ring[1] < values.shape[1])
    beyond = values.take(np.ravel_multi_index(ring, values.shape, "clip")).max(axis=1, where=within, initial=-np.inf)
    near = neighbours.take(suspects)
    dead = suspects[near - beyond < MIN_BLEED * (values.take(suspects) - near)]
    mended = celsius.copy()
    mended.put(dead, neighbours.take(dead))
    return mended
