"""Corrects a reading for a surface's emissivity."""

import math

WAVE_KELVIN = 1439.0
"""Planck's second constant over 10 µm, the middle of an uncooled camera's band."""


def corrected(celsius: float, emissivity: float, assumed: float, reflected: float) -> float:
    """What a camera that was set to the emissivity `assumed` should have read."""
    measured, mirrored = (1 / math.expm1(WAVE_KELVIN / (value + 273.15)) for value in (celsius, reflected))
    own = mirrored + (measured - mirrored) * assumed / emissivity
    # A shiny part that mirrors the cold sky has no solution.
    return round(WAVE_KELVIN / math.log1p(1 / own) - 273.15, 2) if own > mirrored / 2 else celsius
