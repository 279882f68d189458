"""One labelled scene: a real photo, with rendered ground and equipment before it, some of it stained."""

import cv2
import numpy as np

from gridpatrol.detection.detector import Detection
from gridpatrol.imaging.frame import Array
from gridpatrol_sim.oil import equipment, ground, marks
from gridpatrol_sim.oil.layer import Layer, Rng, blur, noise, placement
from gridpatrol_sim.oil.marks import Place
from gridpatrol_sim.oil.photos import Photos, load

WIDTH, HEIGHT = SIZE = 640, 480
SURFACES = ["tank", "heat_sink", "valve", "stone", "column", "ground"]
RENDERED_BEDS = 16
MIN_STAIN_PIXELS = 40
SLIVER_PIXELS, SLIVER_SIDE = 200, 12
# For each kind of equipment: its drawing function, its range of widths in pixels, and its range of heights as shares of
# the width.
EQUIPMENT = {
    "tank": (equipment.tank, (180, 760), (0.45, 0.9)),
    "heat_sink": (equipment.heat_sink, (120, 480), (0.7, 1.4)),
    "valve": (equipment.valve, (80, 300), (0.65, 0.9)),
    "column": (equipment.column, (45, 170), (2.4, 4)),
}


def render_scene(photos: Photos, seed: int, number: int) -> tuple[Array, list[Detection]]:
    """Render a BGR photo and its stains. The same seed and number always give the same scene.

    A stain of which only a sliver is visible gets the score 0, so that it can be left out of training.
    """
    return _Scene(photos, seed, number).render()


class _Scene:
    def __init__(self, photos: Photos, seed: int, number: int) -> None:
        self.photos, self.seed = photos, seed
        self.rng: Rng = np.random.default_rng([seed, number])
        self.leaky = self.rng.random() < 0.75

    def render(self) -> tuple[Array, list[Detection]]:
        rng, style = self.rng, self.rng.random()
        if style < 0.12:
            return _exposed(rng, Layer.opaque(self._photo(others=0.4)))
        if style < 0.24 and self.photos.surfaces:
            return _exposed(rng, self._real_surface())
        scene = Layer.opaque(self._photo(others=0.15))
        horizon = rng.uniform(-0.2, 0.7) * HEIGHT if style < 0.82 else HEIGHT
        if horizon < HEIGHT:
            self._add_ground(scene, horizon)
        for name in ("tank", "heat_sink", "column", "valve"):
            if rng.random() < (0.5 if horizon < HEIGHT else 0.7):
                self._add_equipment(scene, name, horizon)
        for _ in range(int(rng.integers(0, 4))):
            piece = equipment.clutter(rng)
            x, y = rng.uniform(0, (WIDTH, 0.7 * HEIGHT))
            scene.put(piece, placement(rng, piece, x, y, 0.04, rng.choice([0, 0, 90]) + rng.normal(0, 8)), 0.3)
        if rng.random() < 0.25:
            marks.shadow(rng, scene, self._photo())
        return _exposed(rng, scene)

    def _photo(self, others: float = 0) -> Array:
        paths = self.photos.others if self.rng.random() < others else self.photos.backgrounds
        photo = load(paths[self.rng.integers(len(paths))], SIZE)
        photo *= np.float32(self.rng.uniform(0.9, 1.4))
        return photo[:, :: int(self.rng.choice([-1, 1]))]

    def _place(self, within: Place, across: tuple[float, float], down: tuple[float, float]) -> Place:
        """A random box inside another, with sides in these ranges of shares."""
        x0, y0, x1, y1 = within
        sides = np.exp(self.rng.uniform(*np.log([across, down]).T)) * (x1 - x0, y1 - y0)
        x, y = (x0, y0) + self.rng.random(2) * ((x1 - x0, y1 - y0) - sides)
        return int(x), int(y), int(x + max(sides[0], 14)), int(y + max(sides[1], 14))

    def _stains(self, chance: float) -> range:
        return range(int(self.rng.choice([1, 1, 1, 2])) if self.leaky and self.rng.random() < chance else 0)

    def _real_surface(self) -> Layer:
        path, surfaces = self.photos.surfaces[self.rng.integers(len(self.photos.surfaces))]
        layer = Layer.opaque(load(path))
        for name, box in surfaces:
            if self.rng.random() < 0.2:
                marks.rust(self.rng, layer, self._place(box, (0.1, 0.4), (0.2, 0.6)))
            for _ in self._stains(0.9):
                paint = marks.pool if name == "ground" else marks.streaks
                paint(self.rng, layer, name, self._place(box, (0.22, 0.7), (0.45, 0.95)))
        scene = Layer.empty(HEIGHT, WIDTH)
        scene.put(layer, np.diag([WIDTH / layer.alpha.shape[1], HEIGHT / layer.alpha.shape[0], 1]))
        return scene

    def _add_ground(self, scene: Layer, horizon: float) -> None:
        """Add gravel or concrete, sometimes with a strip of the other behind it, like a plinth behind its pit."""
        stony = self.rng.random() < 0.56
        tops = (
            [horizon]
            if self.rng.random() < 0.55
            else [horizon, horizon + self.rng.uniform(0.1, 0.5) * (HEIGHT - horizon)]
        )
        for top, is_gravel in zip(tops, [not stony, stony][-len(tops) :], strict=True):
            layer = self._ground(int(HEIGHT - top) + 90, is_gravel)
            rows = layer.alpha.shape[0]
            scene.put(layer, placement(self.rng, layer, WIDTH / 2, top + rows / 2, 0.01, self.rng.normal(0, 5)), 0.5)

    def _ground(self, rows: int, is_gravel: bool) -> Layer:
        rng, shape = self.rng, (rows, WIDTH + 120)
        whole = 40, 0, WIDTH + 80, rows - 60
        if is_gravel:
            real = self.photos.beds and rng.random() < 0.55
            bed_seed = self.seed * RENDERED_BEDS + int(rng.integers(RENDERED_BEDS))
            bed = self.photos.beds[rng.integers(len(self.photos.beds))] if real else ground.rendered_bed(bed_seed)
            layer, stones = ground.gravel(rng, shape, bed)
            for _ in self._stains(0.7):
                marks.wet_stones(rng, layer, self._place(whole, (0.14, 0.6), (0.2, 0.75)), stones)
        else:
            layer = ground.concrete(rng, shape)
            if rng.random() < 0.3:
                marks.puddle(rng, layer, self._place(whole, (0.1, 0.6), (0.12, 0.5)), self._photo())
            if rng.random() < 0.2:
                marks.rust(rng, layer, self._place(whole, (0.05, 0.3), (0.05, 0.3)))
            for _ in self._stains(0.7):
                flood = self._place((-100, -20, WIDTH + 220, rows + 100), (0.45, 1), (0.6, 1))
                marks.pool(
                    rng, layer, "ground", flood if rng.random() < 0.2 else self._place(whole, (0.08, 0.7), (0.2, 1))
                )
        if rng.random() < 0.5:
            marks.shadow(rng, layer, self._photo())
        if rng.random() < 0.4:
            # Darken the far edge, like the shade under a transformer.
            fade = np.linspace(0, rows / rng.uniform(20, 140), rows, dtype=np.float32)
            layer.colour *= (1 - np.float32(rng.uniform(0.3, 0.75)) * np.exp(-fade))[:, None, None]
        return layer

    def _add_equipment(self, scene: Layer, name: str, horizon: float) -> None:
        rng = self.rng
        make, widths, heights = EQUIPMENT[name]
        width = np.exp(rng.uniform(*np.log(widths)))
        layer = make(rng, width, width * rng.uniform(*heights))
        rows, columns = layer.alpha.shape
        marks.weather(rng, layer)
        # Gloss paint mirrors the yard a little.
        layer.mix(blur(cv2.resize(self._photo(), (columns, rows)), 4), layer.alpha * np.float32(rng.uniform(0, 0.2)))
        whole = (columns // 8, rows // 4, columns * 7 // 8, rows) if name == "valve" else (0, rows // 20, columns, rows)
        if rng.random() < 0.3:
            marks.rust(rng, layer, self._place(whole, (0.05, 0.3), (0.1, 0.5)))
        large = name in ("tank", "heat_sink")
        for _ in self._stains(0.55)[: 2 if large else 1]:
            across, down = (
                ((0.1, 0.45), (0.25, 0.8)) if large else ((0.4, 0.9), (0.3 if name == "column" else 0.6, 0.9))
            )
            marks.streaks(rng, layer, name, self._place(whole, across, down))
        if rng.random() < 0.3:
            marks.shadow(rng, layer, self._photo())
        foot = min(max(horizon, 0) + rng.uniform(0.05, 0.35) * HEIGHT, HEIGHT * rng.uniform(0.7, 1.1))
        y = foot - rows / 2 - rng.uniform(0, 0.3 * foot) * (name == "valve")
        scene.put(layer, placement(rng, layer, rng.uniform(0, WIDTH), y, 0.06), rng.uniform(0.2, 0.7))


def _exposed(rng: Rng, scene: Layer) -> tuple[Array, list[Detection]]:
    """The finished photo and the boxes of its stains.

    The same lighting, haze, blur and noise are applied to real and rendered parts, so that they look alike.
    """
    light = 1 + np.float32(rng.uniform(0, 0.12)) * noise(rng, scene.alpha.shape, 300)
    haze = np.float32(rng.uniform(0, 0.15) * (rng.random() < 0.4))
    colour: Array = cv2.GaussianBlur(scene.colour * light[..., None] * (1 - haze) + haze, (0, 0), rng.uniform(0.3, 0.9))
    colour += np.float32(rng.uniform(0.002, 0.015)) * rng.standard_normal(scene.alpha.shape, np.float32)[..., None]
    stains = []
    for name, mask in scene.stains:
        rows, columns = np.nonzero(mask > 0.4)
        if len(rows) >= MIN_STAIN_PIXELS:
            (x0, x1), (y0, y1) = (np.quantile(axis, (0.002, 0.998)).round().tolist() for axis in (columns, rows))
            shows = len(rows) >= SLIVER_PIXELS and min(x1 - x0, y1 - y0) >= SLIVER_SIDE
            stains.append(Detection(name, float(shows), (x0, y0, x1 + 1, y1 + 1)))
    return cv2.convertScaleAbs(colour.clip(0, 1), alpha=255), stains
