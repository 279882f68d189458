"""A rendered thermogram of a three-phase bay."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from gridpatrol.detection.detector import Detection
from gridpatrol.imaging.cameras import centikelvin
from gridpatrol.imaging.frame import Array

WIDTH, HEIGHT = 384, 288
FINE = 4
"""The scene is drawn this much larger, and then seen through the camera's lens."""
PHASES = (82, 192, 302)


@dataclass(frozen=True)
class Bay:
    celsius: Array
    parts: list[Detection]
    """What was drawn where: for each phase, its current transformer and its two connectors."""


class _Canvas:
    def __init__(self, air: float) -> None:
        sky = np.linspace(air - 19, air - 7, HEIGHT * FINE, dtype=np.float32)
        self.celsius = np.tile(sky[:, None], (1, WIDTH * FINE))

    def line(self, points: Sequence[tuple[float, float]], width: float, celsius: float) -> None:
        path = (np.array(points) * FINE).round().astype(np.int32)
        cv2.polylines(self.celsius, [path], False, (celsius,), max(round(width * FINE), 1))

    def cylinder(self, x: float, top: float, foot: float, radius: float, celsius: float) -> None:
        """Upright, and cooler towards its rim, where it mirrors the sky."""
        left, right = round((x - radius) * FINE), round((x + radius) * FINE)
        rim = np.abs(np.linspace(-1, 1, right - left)) ** 4
        self.celsius[round(top * FINE) : round(foot * FINE), left:right] = celsius - 2.2 * rim

    def ellipse(self, x: float, y: float, across: float, down: float, celsius: float) -> None:
        centre, axes = (round(x * FINE), round(y * FINE)), (round(across * FINE), round(down * FINE))
        cv2.ellipse(self.celsius, centre, axes, 0, 0, 360, (celsius,), -1)


def render_bay(air: float = 20, fault: float | None = 118, phase: int = 1, seed: int = 0, warm_body: float = 0) -> Bay:
    """`fault` is the temperature of that phase's right-hand connector, or None. `warm_body` adds K to its unit."""
    canvas, parts = _Canvas(air), []
    _gantry(canvas, air - 3)
    for number, x in enumerate(PHASES):
        _current_transformer(canvas, x, air + warm_body * (number == phase))
        parts.append(Detection("current_transformer", 1, (x - 25, 52, x + 25, 250)))
        for side in (-1, 1):
            hot = fault is not None and (number, side) == (phase, 1)
            _connector(canvas, x + side * 36, 84, side, air + 4, fault if hot and fault else air + 5)
            parts.append(Detection("connector", 1, (x + side * 36 - 11, 74, x + side * 36 + 11, 94)))
    seen = cv2.resize(
        cv2.GaussianBlur(canvas.celsius, (0, 0), 0.55 * FINE), (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA
    )
    return Bay(seen + np.asarray(np.random.default_rng(seed).normal(0, 0.06, seen.shape), np.float32), parts)


def _gantry(canvas: _Canvas, celsius: float) -> None:
    for y in (196, 216):
        canvas.line([(0, y), (WIDTH, y)], 1.6, celsius)
    canvas.line([(x, 196 + x % 40) for x in range(0, WIDTH + 20, 20)], 1, celsius)


def _current_transformer(canvas: _Canvas, x: int, air: float) -> None:
    canvas.cylinder(x, 256, HEIGHT, 11, air - 0.3)
    canvas.cylinder(x, 250, 256, 30, air)
    canvas.cylinder(x, 226, 250, 23, air + 0.8)
    canvas.cylinder(x, 112, 226, 13, air + 1.6)
    for y in range(222, 118, -6):
        radius = 17 + (y - 118) / 35
        canvas.ellipse(x, y + 1, radius, 2.6, air + 1.4)
        canvas.ellipse(x, y - 0.4, radius, 1.6, air - 0.4)
    canvas.cylinder(x, 106, 116, 17, air + 1.2)
    canvas.ellipse(x, 100, 23, 9, air + 2)
    canvas.ellipse(x, 57, 20, 5, air - 0.5)
    canvas.cylinder(x, 57, 70, 21, air + 1)
    canvas.cylinder(x, 72, 100, 24, air + 2.4)
    canvas.cylinder(x, 69, 72, 25.5, air + 0.2)


def _connector(canvas: _Canvas, x: int, y: int, side: int, wire: float, celsius: float) -> None:
    """A clamp on its stud, with a dropper that carries some of its heat away."""
    path = [(x + side * (7 + 9 * np.sin(min(rise / 45, 1) * np.pi / 2)), y - rise) for rise in range(0, y + 4, 2)]
    for step in reversed(range(len(path) - 1)):
        canvas.line(path[step : step + 2], 2.4, wire + 0.55 * (celsius - wire) * np.exp(-step / 5))
    canvas.line([(x - side * 11, y), (x, y)], 5, wire + 0.3 * (celsius - wire))
    canvas.cylinder(x, y - 7, y + 7, 7, wire + 0.8 * (celsius - wire))
    for across, down in ((-4, -8), (4, -8), (-4, 8), (4, 8)):
        canvas.ellipse(x + across, y + down, 1.8, 2, wire + 0.6 * (celsius - wire))
    canvas.ellipse(x, y, 4.5, 4, celsius)


def write_centikelvin(path: Path, celsius: Array) -> None:
    path.write_bytes(cv2.imencode(".png", centikelvin(celsius))[1].tobytes())
