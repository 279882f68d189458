"""T0, the temperature of an unloaded body, and how well it is known."""

import statistics
from collections.abc import Iterable
from dataclasses import dataclass

from gridpatrol.geometry import Box, window
from gridpatrol.imaging.frame import quantiles, sample
from gridpatrol.inspectors.thermal.shapes import inner
from gridpatrol.inspectors.thermal.spots.peak_map import PeakMap

UNCERTAINTY = 2.0
"""K either way: how far sun, sky and emissivity set an unloaded body from the air."""
MIN_PEER_RISE = 1.5
"""K. A sound part that carries load is a little warmer than T0, so an estimate of T0 stays this far below T2."""
MIN_SKY_CONTRAST = 3.0
"""K by which even an overcast sky reads colder than the structure."""
FILE_AIR_TOLERANCE = 5.0
"""K. An air temperature in the camera's file that is further from the scene's is left over from another day."""


@dataclass(frozen=True)
class Ambient:
    value: float
    low: float
    high: float
    estimated: bool

    @classmethod
    def measured(cls, celsius: float) -> "Ambient":
        return cls(celsius, celsius, celsius, estimated=False)

    def below(self, peer: float | None) -> "Ambient":
        """The estimate, given that a sound peer reads this much."""
        if peer is None or not self.estimated:
            return self
        cap = round(peer - MIN_PEER_RISE, 2)
        value = min(self.value, cap)
        return Ambient(value, round(min(self.low, value - UNCERTAINTY), 2), min(self.high, cap), estimated=True)


def estimate_ambient(peak_map: PeakMap, sound_parts: Iterable[Box], file_air: float | None, close_up: bool) -> Ambient:
    """From the bodies of the parts that have no hot spot, kept within what the scene's structure allows.

    In a `close_up`, most of the structure in view is the hot part itself, so only its coolest stretch is trusted.
    """
    low, value, high = peak_map.structure
    patches = (peak_map.values[window(inner(box, 0.25, 0.25))] for box in sound_parts)
    bodies = [quantiles(sample(patch, 200), 2 / 3)[0] for patch in patches if min(patch.shape) >= 2]
    if len(bodies) >= 2:
        value = min(max(statistics.median(bodies), low), high)
    elif close_up:
        value = low
    background = quantiles(sample(peak_map.values, 2000), 0.5)[0]
    if low - background <= MIN_SKY_CONTRAST:
        # There is little or no sky. Indoors, the slender things carry load, and it is the walls that give T0.
        value = min(value, background)
    low, high = value - UNCERTAINTY, value + UNCERTAINTY
    if file_air is not None and abs(file_air - value) <= FILE_AIR_TOLERANCE:
        value, low, high = file_air, min(low, file_air), max(high, file_air)
    return Ambient(round(value, 2), round(low, 2), round(high, 2), estimated=True)
