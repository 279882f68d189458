"""A frame as 8-bit grey, whatever its scale, palette or ambient temperature."""

import cv2
import numpy as np

from gridpatrol.imaging import palettes
from gridpatrol.imaging.frame import Array, Frame, quantiles, sample

LEVELS = 2048


def heat(pixels: Array) -> Array:
    """One float32 channel in which more is hotter. A pixel with no reading takes a cold value."""
    if pixels.ndim == 3:
        return palettes.brightness_or_level(pixels).astype(np.float32)
    values = pixels.astype(np.float32, copy=False)
    if np.isnan(values.min()):
        return np.nan_to_num(values, nan=float(np.nan_to_num(quantiles(sample(values), 0.02)[0])))
    return values


def values(frame: Frame, step: int = 1) -> Array:
    """One float32 channel of any frame, from every `step`th pixel: its heat, or a photo's brightness."""
    pixels = np.ascontiguousarray(frame.pixels[::step, ::step])
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY).astype(np.float32) if frame.kind == "visible" else heat(pixels)


def equalise(values: Array) -> Array:
    """Spread finite values over 0 to 255, part of the way from a linear stretch to a flat histogram.

    Cold sky and one very hot contact would each take most of a linear range and leave the equipment without
    contrast, while a flat histogram would spend the range on the sky's noise.
    """
    low, high = quantiles(sample(values), 0.001, 0.999)
    bins = np.clip((values - np.float32(low)) * np.float32((LEVELS - 1) / max(high - low, 1e-3)), 0, LEVELS - 1)
    bins = bins.astype(np.uint16)
    counts = np.bincount(sample(bins), minlength=LEVELS).astype(np.float32)
    curve = np.cumsum(cv2.blur(cv2.blur(counts[None], (17, 1)), (17, 1))[0].clip(0) ** 0.7)
    grey: Array = (curve * (255 / curve[-1])).astype(np.uint8).take(bins)
    return grey


def foreground(grey: Array) -> Array:
    """OTSU's split of equipment (255) from background (0)."""
    return cv2.threshold(grey, 0, 255, cv2.THRESH_BINARY | cv2.THRESH_OTSU)[1]
