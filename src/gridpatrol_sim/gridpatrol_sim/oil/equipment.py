"""Painted steel and porcelain: tanks, radiators, valves, columns, and the clutter around them."""

import cv2
import numpy as np

from gridpatrol.imaging.frame import Array
from gridpatrol_sim.oil.layer import Layer, Rng, blur, tinted

PAINTS = (
    (0.66, 0.66, 0.63),
    (0.8, 0.8, 0.8),
    (0.6, 0.62, 0.54),
    (0.66, 0.72, 0.75),
    (0.5, 0.5, 0.5),
    (0.7, 0.62, 0.52),
)
GLAZES = ((0.16, 0.2, 0.36), (0.2, 0.27, 0.42), (0.75, 0.76, 0.75), (0.6, 0.6, 0.57), (0.45, 0.55, 0.6))
BRIGHT = (
    (0.1, 0.15, 0.7),
    (0.1, 0.8, 0.9),
    (0.25, 0.45, 0.1),
    (0.6, 0.4, 0.1),
    (0.9, 0.9, 0.9),
    (0.08, 0.08, 0.08),
    (0.1, 0.2, 0.35),
)


def pick(rng: Rng, colours: tuple[tuple[float, ...], ...]) -> Array:
    return tinted(rng, colours[rng.integers(len(colours))], 0.015)


class ShapePainter:
    """Draws shaded solids on a layer. Each one casts a small shadow just below itself."""

    def __init__(self, rng: Rng, width: float, height: float) -> None:
        self.rng, self.width, self.height = rng, max(int(width), 12), max(int(height), 12)
        self.layer = Layer.empty(self.height, self.width)
        self.paint = pick(rng, PAINTS)
        self._sun, self._gloss = rng.uniform(-0.7, 0.7), rng.uniform(0, 0.4)

    def solid(self, form: str, box: tuple[float, ...], colour: Array | None = None) -> None:
        """Draw one solid. `form` is plate, upright, lying, disc, dome or ring, and `box` is in shares of the layer."""
        x0, y0, x1, y1 = (np.array(box) * ((self.width, self.height) * 2)).round().astype(int).tolist()
        left, top = max(x0 - 4, 0), max(y0 - 2, 0)
        right, foot = min(x1 + 4, self.width), min(y1 + 9, self.height)
        if min(x1 - x0, y1 - y0, right - left, foot - top) < 1:
            return
        u = ((np.arange(left, right, dtype=np.float32) + 0.5 - x0) / (x1 - x0) * 2 - 1)[None]
        v = ((np.arange(top, foot, dtype=np.float32) + 0.5 - y0) / (y1 - y0) * 2 - 1)[:, None]
        radius = np.hypot(u, v) if form in ("disc", "dome", "ring") else np.maximum(np.abs(u), np.abs(v))
        alpha = ((radius <= 1) & (radius > (0.8 if form == "ring" else -1))).astype(np.float32)
        nx, ny = u * (form in ("upright", "dome")), v * (form in ("lying", "dome"))
        light = 0.5 + 0.5 * np.sqrt((1 - nx**2 - ny**2).clip(0)) + 0.25 * (self._sun * nx - ny)
        if form in ("plate", "disc"):
            light = light * self.rng.uniform(0.82, 1.08) + self.rng.normal(0, 0.05) * u - 0.04 * v
        glint = self._gloss * np.exp(-((nx - 0.6 * self._sun * nx.any()) ** 2 + (ny + 0.4 * ny.any()) ** 2) * 30)
        shaded = (self.paint if colour is None else colour) * light[..., None] + glint[..., None] * (
            nx.any() or ny.any()
        )
        region = np.s_[top:foot, left:right]
        below = Layer(self.layer.colour[region], self.layer.alpha[region])
        below.colour *= (1 - 0.45 * blur(np.roll(alpha, 2, axis=0), 2))[..., None]
        below.mix(shaded.astype(np.float32), alpha)
        np.maximum(below.alpha, alpha, out=below.alpha)

    def bolt(self, x: float, y: float, pixels: float) -> None:
        across, down = pixels / self.width, pixels / self.height
        self.solid("dome", (x - across, y - down, x + across, y + down), self.paint * self.rng.uniform(0.5, 1))


def tank(rng: Rng, width: float, height: float) -> Layer:
    painter = ShapePainter(rng, width, height)
    painter.solid(str(rng.choice(["plate", "plate", "plate", "upright", "lying"])), (0.02, 0.02, 0.98, 0.98))
    corner = rng.uniform(0.6, 1.4)
    painter.solid("plate", (corner, 0.02, 0.98, 0.98), painter.paint * rng.uniform(0.45, 1.1))
    for x in np.arange(rng.uniform(0, 0.4), 1, rng.uniform(0.28, 1)):
        painter.solid("plate", (x, 0.04, x + rng.uniform(0.015, 0.06), 0.96))
    for y in (rng.uniform(0, 0.3), rng.uniform(0.8, 0.95)):
        painter.solid("plate", (0, y, 1, y + 0.04))
        for x in np.arange(0.03, 1, rng.uniform(0.05, 0.12)):
            painter.bolt(x, y + 0.02, max(height / 90, 1.5))
    for _ in range(int(rng.integers(0, 4))):
        x, y, across, down = rng.uniform((0, 0.1, 0.04, 0.04), (0.9, 0.8, 0.18, 0.22))
        colour = pick(rng, BRIGHT) if rng.random() < 0.6 else None
        painter.solid(str(rng.choice(["plate", "disc"])), (x, y, x + across, y + down), colour)
    return painter.layer


def heat_sink(rng: Rng, width: float, height: float) -> Layer:
    painter = ShapePainter(rng, width, height)
    painter.solid("plate", (0.02, 0.06, 0.98, 0.94), painter.paint * rng.uniform(0.15, 0.6))
    for y in (0, 0.92):
        painter.solid("lying", (0, y, 1, y + 0.08))
    pitch, fill = max(rng.uniform(0.025, 0.09), 6 / width), rng.uniform(0.6, 0.9)
    for x in np.arange(0.01, 1 - pitch, pitch):
        painter.solid("upright", (x, 0.04, x + fill * pitch, 0.96))
    for y in rng.uniform(0.1, 0.9, int(rng.integers(0, 3))):
        painter.solid("lying", (0, y, 1, y + 0.012))
    return painter.layer


def valve(rng: Rng, width: float, height: float) -> Layer:
    painter = ShapePainter(rng, width, height)
    wheel = pick(rng, BRIGHT)
    if rng.random() < 0.4:
        painter.solid("lying", (0.4, 0.35, 0.95, 0.65))
        painter.solid("ring", (0.85, 0.2, 1, 0.8), wheel)
        for shift in (0.08, 0):
            painter.solid("disc", (shift, 0.05, 0.72 + shift, 0.95))
        painter.solid("dome", (0.24, 0.35, 0.48, 0.65))
        for angle in np.linspace(0, 2 * np.pi, int(rng.choice([4, 6, 8])), endpoint=False) + rng.random():
            painter.bolt(0.36 + 0.27 * np.cos(angle), 0.5 + 0.34 * np.sin(angle), width / 26)
        return painter.layer
    painter.solid("lying", (0, 0.48, 1, 0.8))
    painter.solid("upright", (0.47, 0.05, 0.53, 0.4), painter.paint * 0.6)
    painter.solid("upright", (0.39, 0.27, 0.61, 0.6))
    painter.solid("lying", (0.33, 0.25, 0.67, 0.32))
    painter.solid("dome", (0.29, 0.38, 0.71, 0.94))
    painter.solid("ring", (0.25, 0, 0.75, rng.uniform(0.1, 0.25)), wheel)
    for x in (0.14, 0.2, 0.75, 0.81):
        painter.solid("lying", (x, 0.3, x + 0.055, 1))
    for x, y in ((x, y) for x in (0.12, 0.27, 0.73, 0.88) for y in (0.38, 0.9)):
        painter.bolt(x, y, width / 40)
    return painter.layer


def column(rng: Rng, width: float, height: float) -> Layer:
    painter = ShapePainter(rng, width, height)
    glaze, head, pitch = pick(rng, GLAZES), rng.uniform(0.08, 0.28), max(rng.uniform(0.025, 0.06), 5 / height)
    painter.solid("upright", (0.05, 0.84, 0.95, 1))
    painter.solid("upright", (0.24, head, 0.76, 0.86), glaze)
    for y in np.arange(0.82 - pitch, head, -pitch):
        inset = 0.12 * (1 - y)
        painter.solid("dome", (inset, y, 1 - inset, y + 1.1 * pitch), glaze)
    painter.solid("upright", (0.12, 0, 0.88, head + 0.02))
    return painter.layer


def clutter(rng: Rng) -> Layer:
    """A pipe, a striped earthing strap, a gauge, a breather or a sign.

    These are often dark or brown but never stained, so that the model learns not to take them for oil.
    """
    style = rng.integers(5)
    if style < 3:
        painter = ShapePainter(rng, rng.uniform(8, 40), rng.uniform(120, 450))
        painter.solid("upright", (0, 0, 1, 1), pick(rng, BRIGHT) if style == 0 else None)
        stripes = pick(rng, BRIGHT), pick(rng, BRIGHT)
        for number in range(int(rng.integers(4, 10)) * (style == 1)):
            painter.solid("plate", (0, number / 10, 1, number / 10 + 0.1), stripes[number % 2])
        return painter.layer
    side = rng.uniform(30, 130)
    painter = ShapePainter(rng, side, side * rng.uniform(1, 1.6))
    form = str(rng.choice(["disc", "plate", "upright"]))
    painter.solid(form, (0, 0, 1, 1))
    painter.solid(form, (0.08, 0.1, 0.92, 0.9), pick(rng, BRIGHT))
    # OpenCV writes text only on 8-bit pictures, so the digits are drawn as a mask.
    ink, digits = pick(rng, BRIGHT), np.zeros(painter.layer.colour.shape[:2], np.uint8)
    cv2.putText(digits, str(rng.integers(1000)), (int(side / 5), int(side / 1.6)), 0, side / 120, (255,), 2)
    painter.layer.colour[digits > 127] = ink
    return painter.layer
