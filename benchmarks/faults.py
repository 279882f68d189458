"""Faults of known type, place and grade, injected into real thermograms.

The limits here are written out from the rule tables, and nothing of the diagnosis is used to place or size a fault.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from gridpatrol.detection.detector import Detection
from gridpatrol.geometry import Box, Pixel, area, contains, cover, window
from gridpatrol.imaging.frame import Array

GRADES = ("normal", "general", "serious", "critical")
CLASSES = {
    "current": ("connector", "disconnector", "circuit_breaker"),
    "voltage": ("surge_arrester", "bushing", "current_transformer", "potential_transformer"),
    "comprehensive": ("insulator", "transformer"),
}
LIMITS = {"connector": (80, 110), "disconnector": (90, 130), "transformer": (85, 105)}
OTHER_LIMITS = 55, 80
BODY_LIMITS = {"surge_arrester": (0.5, 1.0)}
OTHER_BODY_LIMITS = 2.0, 3.0
CONDITIONS = ("plain", "on warm ground", "in a close-up")
MARGIN = 0.1
SMALL_RISE = 15
MIN_SIDE = 10


@dataclass(frozen=True)
class Case:
    celsius: Array
    ambient: float
    target: Detection
    place: Pixel
    heating: str
    grade: str


def like_units(target: Detection, parts: list[Detection]) -> list[Detection]:
    """The other parts of its class that are within a factor of two of its size, and lie apart from it."""
    sides = np.subtract(target.box[2:], target.box[:2])
    return [
        part
        for part in parts
        if part.label == target.label and cover(part.box, target.box) < 0.4
        if np.abs(np.log2(np.subtract(part.box[2:], part.box[:2]) / sides)).max() <= 1
    ]


def can_hold(target: Detection, parts: list[Detection], heating: str) -> bool:
    """A part of a fitting class and size, with a sister phase of nearly its size that can serve as its peer."""
    sides = np.subtract(target.box[2:], target.box[:2])
    sisters = (np.subtract(part.box[2:], part.box[:2]) / sides for part in like_units(target, parts))
    return (
        target.label in CLASSES[heating]
        and sides.min() >= MIN_SIDE
        and any(np.abs(np.log(ratios)).max() <= np.log(1.4) for ratios in sisters)
    )


def inject(
    rng: np.random.Generator, celsius: Array, target: Detection, parts: list[Detection], heating: str, grade: str
) -> Case | None:
    """The frame at a random ambient temperature, with this fault. None if the part has no free place for it."""
    place = _free_place(rng, celsius, target, parts)
    if place is None:
        return None
    ambient = float(rng.uniform(5, 25))
    celsius = celsius + np.float32(ambient - np.median([_body(celsius, part.box) for part in parts]))
    units = [target, *like_units(target, parts)]
    ts, tc = LIMITS.get(target.label, OTHER_LIMITS)
    above, below = 1 + MARGIN, 1 - MARGIN
    absolute = {"serious": (above * ts, below * tc), "critical": (above * tc, 2 * tc)}
    if heating == "current":
        # The load warms every phase at the same place, which fixes T2.
        t2 = max(ambient + rng.uniform(6, 9), *(celsius[window(unit.box)].max() for unit in units))
        t1 = t2
        if grade == "general":
            by_delta = [ambient + (t2 - ambient) / (1 - delta) for delta in (above * 0.35, below * 0.8)]
            low, high = max(by_delta[0], ambient + above * SMALL_RISE), min(by_delta[1], below * ts)
            if low >= high:
                return None
            t1 = rng.uniform(low, high)
        elif grade != "normal":
            t1 = rng.uniform(*absolute[grade])
            if grade == "serious":
                t2 = max(t2, t1 - below * 0.95 * (t1 - ambient))
        if t2 > below * ts:
            return None
        shares = (np.array(place) + 0.5 - target.box[:2]) / np.subtract(target.box[2:], target.box[:2])
        for unit in units[1:]:
            x, y = (unit.box[:2] + shares * np.subtract(unit.box[2:], unit.box[:2])).astype(int).tolist()
            _add_spot(celsius, (x, y), t2, 4)
        _add_spot(celsius, place, t1, rng.uniform(3, 6))
        return Case(celsius, ambient, target, place, heating, grade)
    # Sun and distance make like bodies differ by more than a fault does, so level them first.
    level = _body(celsius, target.box)
    for unit in units[1:]:
        _warm_body(celsius, unit.box, level - _body(celsius, unit.box))
    low, high = BODY_LIMITS.get(target.label, OTHER_BODY_LIMITS)
    excess = {"normal": (0, 0), "general": (above * low, below * high), "serious": (above * high, 3 * high)}
    if grade == "critical":
        # No difference between bodies is critical: only a reading above Tc is.
        _warm_body(celsius, target.box, 2 * high)
        _add_spot(celsius, place, rng.uniform(*absolute[grade]), rng.uniform(3, 6))
    else:
        _warm_body(celsius, target.box, rng.uniform(*excess[grade]))
    return Case(celsius, ambient, target, place, heating, grade)


def hot_clamp(
    rng: np.random.Generator, celsius: Array, target: Detection, parts: list[Detection], condition: str
) -> Case | None:
    """A clamp 18 to 45 K over the air and below Ts, so only a comparison finds it. Its sisters are left as they are.

    Its grade is the one that it deserves at least: by its warmest sister, and 10 % short of any threshold.
    """
    place = _free_place(rng, celsius, target, parts)
    if place is None:
        return None
    ambient = float(rng.uniform(5, 25))
    celsius = celsius + np.float32(ambient - np.median([_body(celsius, part.box) for part in parts]))
    t1, t2 = ambient + rng.uniform(18, 45), max(celsius[window(unit.box)].max() for unit in like_units(target, parts))
    delta = (t1 - t2) / (t1 - ambient)
    if delta < (1 + MARGIN) * 0.35:
        return None
    _add_spot(celsius, place, t1, rng.uniform(3, 6))
    case = Case(celsius, ambient, target, place, "current", "serious" if delta >= (1 + MARGIN) * 0.8 else "general")
    if condition == "on warm ground":
        return _with_warm_ground(rng, case)
    return _close_up(rng, case) if condition == "in a close-up" else case


def _with_warm_ground(rng: np.random.Generator, case: Case) -> Case | None:
    """The lowest quarter to half of the frame becomes gravel, which the sun has warmed by 15 to 35 K.

    Half of the time the equipment stands in front of it, and otherwise it hides the equipment's feet.
    """
    celsius = case.celsius.copy()
    horizon = int(rng.uniform(0.5, 0.75) * len(celsius))
    if case.target.box[3] > horizon - 5:
        return None
    gravel = (
        case.ambient + rng.uniform(15, 35) + cv2.GaussianBlur(rng.normal(0, 10, celsius[horizon:].shape), (0, 0), 1.5)
    )
    showing = ((case.ambient - 2 - celsius[horizon:]) / 3).clip(0, 1) if rng.random() < 0.5 else 1
    celsius[horizon:] += showing * (gravel - celsius[horizon:])
    return replace(case, celsius=celsius)


def _close_up(rng: np.random.Generator, case: Case) -> Case:
    """The view round the clamp, enlarged two to four times, so that its sisters are often out of view."""
    zoom, (height, width) = rng.uniform(2, 4), case.celsius.shape
    sides = np.array([width, height])
    shift = (rng.uniform(0.35, 0.65, 2) * sides - zoom * np.add(case.place, 0.5)).clip(sides * (1 - zoom), 0)
    matrix = np.c_[zoom * np.eye(2), shift + (zoom - 1) / 2]
    celsius = cv2.warpAffine(case.celsius, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
    celsius += rng.normal(0, 0.05, celsius.shape).astype(np.float32)
    x0, y0, x1, y1 = (zoom * np.array(case.target.box) + np.tile(shift, 2)).tolist()
    x, y = (zoom * np.add(case.place, 0.5) + shift).astype(int).tolist()
    return replace(case, celsius=celsius, target=replace(case.target, box=(x0, y0, x1, y1)), place=(x, y))


def _free_place(rng: np.random.Generator, celsius: Array, target: Detection, parts: list[Detection]) -> Pixel | None:
    """A pixel on the part itself, not on the sky in its box, that no more specific part claims."""
    rivals = [p.box for p in parts if p != target and (p.label == "connector" or area(p.box) < area(target.box))]
    solid = np.quantile(celsius[window(target.box)], 0.55)
    for _ in range(50):
        x, y = (
            (target.box[:2] + rng.uniform(0.25, 0.75, 2) * np.subtract(target.box[2:], target.box[:2]))
            .astype(int)
            .tolist()
        )
        if celsius[y, x] >= solid and not any(contains(box, (x, y), 5) for box in rivals):
            return x, y
    return None


def _solid(celsius: Array, box: Box) -> Array:
    """How much of each pixel of the box is the unit, from 0 for sky to 1."""
    patch = celsius[window(box)]
    cold, warm = np.quantile(patch, (0.02, 0.6))
    return ((patch - cold) / max(warm - cold, 1e-3) * 2).clip(0, 1) if warm - cold > 2 else np.ones_like(patch)


def _body(celsius: Array, box: Box) -> float:
    """The median of the warmer two thirds of the box's middle."""
    x0, y0, x1, y1 = box
    across, down = (x1 - x0) / 4, (y1 - y0) / 4
    return float(np.quantile(celsius[window((x0 + across, y0 + down, x1 - across, y1 - down))], 2 / 3))


def _warm_body(celsius: Array, box: Box, kelvin: float) -> None:
    celsius[window(box)] += kelvin * _solid(celsius, box)


def _add_spot(celsius: Array, place: Pixel, peak: float, radius: float) -> None:
    distance = np.ones(celsius.shape, np.uint8)
    distance[min(place[1], len(celsius) - 1), min(place[0], celsius.shape[1] - 1)] = 0
    share = np.exp(-((cv2.distanceTransform(distance, cv2.DIST_L2, 5) / radius) ** 3))
    celsius += (peak - celsius).clip(0) * share
