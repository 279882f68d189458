"""Whether a colour photo is good enough to judge."""

import cv2
import numpy as np

from gridpatrol.imaging.frame import Array, quantiles, sample

WORKING_SIDE = 320
MIN_HIGHLIGHT = 45
MIN_CONTRAST = 12
MIN_SHARPNESS = 0.18


def unfit_photo(photo: Array) -> str | None:
    """Say why no defect could be seen in this BGR photo, or return None."""
    factor = min(WORKING_SIDE / max(photo.shape[:2]), 1)
    size = max(round(photo.shape[1] * factor), 1), max(round(photo.shape[0] * factor), 1)
    grey = cv2.resize(cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY), size, interpolation=cv2.INTER_AREA)
    smooth = cv2.blur(grey, (5, 5))
    shadow, bright, highlight = quantiles(sample(smooth, 2000), 0.002, 0.9, 0.998)
    if bright < MIN_HIGHLIGHT:
        return "the photo is too dark to judge"
    if highlight - shadow < MIN_CONTRAST:
        return "the photo shows nothing: the lens is covered, fogged or dazzled"
    if sharpness(grey, smooth) < MIN_SHARPNESS:
        return "the photo is too blurred to judge"
    return None


def sharpness(grey: Array, smooth: Array) -> float:
    """How much of their slope the steepest edges lose to more blur, in the worse of the two directions."""

    def steepest(image: Array, axis: int) -> float:
        slopes = cv2.convertScaleAbs(cv2.Sobel(image, cv2.CV_16S, axis, 1 - axis), alpha=0.25)
        counts = np.cumsum(cv2.calcHist([slopes], [0], None, [256], [0, 256]))
        return float(np.interp(0.997 * counts[-1], counts, np.arange(256))) + 0.5

    return min(1 - steepest(smooth, axis) / steepest(grey, axis) for axis in (0, 1))
