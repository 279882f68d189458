"""A hot spot."""

from dataclasses import dataclass

from gridpatrol.geometry import Box, Pixel


@dataclass(frozen=True)
class HotSpot:
    box: Box
    peak: Pixel
    t_max: float | None
    """°C, or None in a picture without temperatures."""
    at_least: bool = False
    """The reading is clipped, or the target is under 3 x 3 pixels, so the truth may be hotter."""
    score: float = 1.0
    """From 0 to 1: how much it looks like the hot spots that thermographers mark."""
    body: Box | None = None
    """The OTSU region that holds it, in a picture without temperatures."""
