"""T0 from the scene itself."""

from collections.abc import Iterable

import cv2
import numpy as np

from gridpatrol.geometry import Box, window
from gridpatrol.imaging.frame import Array, quantiles, sample

MIN_PIXELS = 50


def estimate_ambient(celsius: Array, heated: Iterable[Box]) -> float:
    """The temperature of the unloaded structure: the warmer of the scene's two OTSU classes, as the colder is sky.

    `heated` boxes, such as hot spots and transformers, are left out.
    """
    unloaded = np.ones(celsius.shape, bool)
    for box in heated:
        unloaded[window(box)] = False
    values = sample(celsius, 3000)
    known = np.isfinite(values)
    chosen = known & sample(unloaded, 3000)
    values = values[chosen if chosen.sum() >= MIN_PIXELS else known]
    low, high = quantiles(values, 0.01, 0.98)
    grey = ((values - low) * (255 / max(high - low, 1e-3))).clip(0, 255).astype(np.uint8)
    warmer = values[grey > cv2.threshold(grey, 0, 255, cv2.THRESH_OTSU)[0]]
    return round(quantiles(warmer if warmer.size else values, 0.5)[0], 2)
