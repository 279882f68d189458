"""Measure: voltage heating of units that nobody has taught.

Sun, distance and the lens set sound bodies apart by as much as a fault does. So a body counts only where the difference
is even along its length, its sisters agree with each other, and its surroundings do not share it.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gridpatrol.geometry import area, cover, window
from gridpatrol.imaging.frame import Array, quantiles
from gridpatrol.inspectors.thermal.bodies import BANDS
from gridpatrol.inspectors.thermal.grading import SKY_MARGIN, Reading
from gridpatrol.inspectors.thermal.locate import MAX_OVERLAP, PEER_SIZE_RATIO, LocatedPart
from gridpatrol.inspectors.thermal.scene import Comparison, Scene
from gridpatrol.inspectors.thermal.shapes import inner, is_lying, unlike

PHASES = 3
SEARCHES = 2
"""For how many units of a frame the missing sisters are sought in the picture."""
MAX_SEARCHED_SHARE = 0.2
MIN_CORE_PIXELS = 3
MIN_STRETCH = 3.0
"""K by which one stretch of a body must stand out, at least."""
MAX_UNEVENNESS_OF_A_GUESS = 0.6
"""With one sister, or with units whose class is a guess."""
MIN_EXCESS, MIN_GUESSED_EXCESS = 1.0, 2.0
"""K: the least that shows without teaching, between units that the detector gave one class, and between others."""
MIN_LEAD, MAX_UNEVENNESS, MAX_SISTERS_APART, MAX_SHARED = 0.7, 0.8, 0.2, 0.4
"""As shares of the body's excess: its lead over the warmest sister, and the most that each disturbance may be."""


@dataclass(frozen=True, eq=False)
class Unit:
    part: LocatedPart
    level: float
    bands: Array
    """The temperature of each stretch along its length."""
    roughness: float
    """How far apart the warmer pixels of the body lie."""


def detected_bodies(scene: Scene) -> Iterator[Comparison]:
    units = [unit for part in scene.detected.parts if part.limits.heating != "current" and (unit := _read(scene, part))]
    units += _missed_sisters(scene, units)
    for unit in units:
        if (sisters := _sisters(unit, units)) and (pair := _excess(scene, unit, sisters)):
            t1, t2 = (round(value, 2) for value in pair)
            yield Comparison(
                Reading(unit.part.label, t1, t2, scene.ambient.value, unit.part.limits.heating), unit.part, None
            )


def _read(scene: Scene, part: LocatedPart) -> Unit | None:
    """Reads the middle of the box. Sky shows between the sheds, so the body is the warmer part of that."""
    values, box = scene.peak_map.values, part.box
    core = values[window(inner(box, 0.25, 0.25))]
    core = core.T if is_lying(box) else core
    # A unit that the side of the picture cuts is seen at another angle, through the lens's warmest rim.
    cut = min(box[0], values.shape[1] - box[2]) < scene.detected.margin and not is_lying(box)
    if cut or min(core.shape) < MIN_CORE_PIXELS:
        return None
    core = core[:, :: max(core.shape[1] // 16, 1)]
    lower, level, upper = quantiles(core, 0.45, 2 / 3, 0.9)
    bands = np.sort(core[: len(core) // BANDS * BANDS].reshape(BANDS, -1), axis=1)
    return Unit(part, level, bands[:, round(2 / 3 * (bands.shape[1] - 1))], upper - lower)


def _sisters(unit: Unit, units: list[Unit]) -> list[Unit]:
    """The detector often mistakes one kind of column for another, so other classes serve where its own has none."""
    box = unit.part.box
    apart = [other for other in units if cover(box, other.part.box) < MAX_OVERLAP]
    alike = [o for o in apart if o.part.label == unit.part.label and unlike(box, o.part.box) <= PEER_SIZE_RATIO]
    alike = alike or [other for other in apart if unlike(box, other.part.box) <= PEER_SIZE_RATIO**0.5]
    return sorted(alike, key=lambda other: unlike(box, other.part.box))[:PHASES]


def _missed_sisters(scene: Scene, units: list[Unit]) -> list[Unit]:
    """Units that the detector has not boxed, but that look like one that it has."""
    found, searches = list[Unit](), 0
    for seed in sorted(units, key=lambda unit: -unit.part.score):
        small = area(seed.part.box) <= MAX_SEARCHED_SHARE * scene.peak_map.values.size
        if searches < SEARCHES and small and len(_sisters(seed, units + found)) < PHASES - 1:
            searches += 1
            for box in scene.repetition.like_units(seed.part.box):
                new = all(cover(box, other.part.box) < MAX_OVERLAP for other in units + found)
                if new and (unit := _read(scene, LocatedPart(seed.part.label, box, seed.part.limits))):
                    found.append(unit)
    return found


def _excess(scene: Scene, unit: Unit, sisters: list[Unit]) -> tuple[float, float] | None:
    """T1 and T2, where the evidence is good enough."""
    levels, limits = [sister.level for sister in sisters], unit.part.limits
    if unit.level < min(levels) + MIN_EXCESS and np.ptp(unit.bands) < MIN_STRETCH:
        return None
    usual, usual_bands = float(np.median(levels)), np.median([sister.bands for sister in sisters], axis=0)
    by_band = unit.bands - usual_bands
    roughness = float(np.median([sister.roughness for sister in sisters]))
    band = int(by_band.argmax())
    # One stretch counts when it stands out both from the sisters and from the rest of its own body.
    stretch = min(by_band[band] - np.median(by_band), unit.bands[band] - np.median(unit.bands), by_band[band])
    if len(sisters) > 1 and stretch >= max(limits.body_high, 2.5 * roughness, MIN_STRETCH):
        return float(unit.bands[band]), float(usual_bands[band])
    excess = unit.level - usual
    named = all(each.part in scene.detected.parts and each.part.label == unit.part.label for each in (unit, *sisters))
    if (
        excess < max(limits.body_low, MIN_EXCESS if named else MIN_GUESSED_EXCESS)
        or unit.level - max(levels) < MIN_LEAD * excess
    ):
        return None
    sisters_agree = len(sisters) > 1 and np.ptp(levels) < MAX_SISTERS_APART * excess and by_band.min() > 0.4 * excess
    unevenness = max(np.ptp(by_band), unit.roughness, roughness) / excess
    even = unevenness < (MAX_UNEVENNESS if named and len(sisters) > 1 else MAX_UNEVENNESS_OF_A_GUESS)
    if not (sisters_agree or even) or usual < scene.ambient.low - SKY_MARGIN:
        return None
    # A warm lens raises both the cold and the warm things round a unit, whereas a fault raises neither.
    around = np.nan_to_num([scene.around(each.part.box, 0.2, 0.9) for each in (unit, *sisters)])
    return (unit.level, usual) if (around[0] - np.median(around[1:], axis=0)).min() < MAX_SHARED * excess else None
