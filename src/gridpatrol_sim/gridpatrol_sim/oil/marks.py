"""Paints oil, and the marks that can be mistaken for it: shadows, puddles, rust and dirt."""

import cv2
import numpy as np

from gridpatrol.imaging.frame import Array
from gridpatrol_sim.oil.layer import Layer, Rng, Shape, blur, clouds, noise, soft, tinted

Place = tuple[int, int, int, int]
TOO_DARK_TO_SHOW = 0.17


def blob(rng: Rng, shape: Shape, place: Place, ragged: float) -> Array:
    """A field that is 1 in the middle of `place` and falls through 0 at an irregular edge near its sides."""
    x0, y0, x1, y1 = place
    across = (np.arange(shape[1], dtype=np.float32) - (x0 + x1) / 2) / max((x1 - x0) / 2, 1)
    down = (np.arange(shape[0], dtype=np.float32)[:, None] - (y0 + y1) / 2) / max((y1 - y0) / 2, 1)
    slant, squareness = np.float32(rng.uniform(-0.4, 0.4)), np.float32(rng.uniform(2, 3))
    radius = (np.abs(across + slant * down) ** squareness + np.abs(down) ** squareness) ** (1 / squareness)
    wobble = clouds(rng, shape, max(min(x1 - x0, y1 - y0) / 2.5, 4), rng.uniform(0.2, 0.55))
    field: Array = 1 - radius + np.float32(ragged) * wobble.clip(-1.8, 1.8)
    return field


def soak(rng: Rng, layer: Layer, name: str, wet: Array, shine: Array) -> None:
    """Paint an oil stain where the mask `wet` is set, and label it as `name`.

    Oil darkens the surface's own colour, tints it amber, gathers dust and reflects light. Nothing is painted if the
    stain would be tiny, lie on too dark a surface, or touch another stain.
    """
    seen = wet * layer.alpha > 0.5
    if seen.sum() < 40 or layer.colour[seen].mean() < TOO_DARK_TO_SHOW:
        return
    if any((mask[blur(seen.astype(np.float32), 5) > 0.02] > 0.5).any() for _, mask in layer.stains):
        return
    amber = rng.uniform(0.03, 0.4)
    tint = np.array([1 - amber, 1 - amber * rng.uniform(0.3, 0.65), 1], np.float32) * np.float32(rng.uniform(0.3, 0.66))
    level = layer.colour[seen].mean()
    oily = (layer.colour.clip(0) / level) ** np.float32(rng.uniform(1, 1.7)) * level * tint
    oily *= (1 + np.float32(rng.uniform(0.03, 0.2)) * clouds(rng, wet.shape, rng.uniform(15, 70)))[..., None]
    dust = soft(clouds(rng, wet.shape, 25, 0.8), 2) * np.float32(rng.uniform(-0.3, 0.45)).clip(0)
    oily += (tinted(rng, (0.13, 0.18, 0.22), 0.01) - oily) * dust[..., None]
    oily += (shine * (1 - 2 * dust) * np.float32(rng.uniform(0, 0.7)))[..., None] * tinted(rng, (1, 0.95, 0.9), 0.01)
    layer.mix(oily, wet)
    layer.stains.append((name, wet))


def pool(rng: Rng, layer: Layer, name: str, place: Place) -> None:
    """Paint oil on concrete: a dark core, a paler ragged fringe where it has soaked outwards, and a few drips."""
    shape = layer.alpha.shape
    field = blur(blob(rng, shape, place, rng.uniform(0.08, 0.28)), float(rng.choice([0, 0, 2, 5])))
    drips = (noise(rng, shape, max((place[2] - place[0]) / 18, 3)) > 1.7) & (field > -0.2)
    core = soft(field - rng.uniform(0.05, 0.4), rng.uniform(0.05, 0.4))
    fringe = rng.uniform(0.6, 1)
    wet = np.maximum(soft(field, rng.uniform(0.02, 0.2)), blur(drips.astype(np.float32), 1)) * (
        fringe + (1 - fringe) * core
    )
    sheen = (
        soft(noise(rng, shape, 110, 0.6) - 0.6, 2) * soft(noise(rng, shape, 2), float(rng.choice([3, 12, 40]))) * core
    )
    soak(rng, layer, name, wet.astype(np.float32), sheen)


def wet_stones(rng: Rng, layer: Layer, place: Place, stones: Array) -> None:
    """Paint oil on gravel: whole stones turn dark and glossy, and a few among them stay clean.

    `stones` holds the number of the stone at each pixel.
    """
    field = blob(rng, stones.shape, place, rng.uniform(0.08, 0.22))
    count = np.bincount(stones.ravel()).clip(1)
    each = np.bincount(stones.ravel(), field.clip(-1).ravel()) / count + rng.normal(0, 0.08, len(count))
    spared = rng.random(len(count)) < rng.uniform(0, 0.22)
    whole = (soft(each, rng.uniform(0.05, 0.4)) * rng.uniform(0.75, 1, len(count))).astype(np.float32)[stones]
    wet = (0.75 * whole + 0.25 * soft(field, 0.3)) * soft(field + 0.3, 0.1) * np.where(spared, 0.15, 1)[stones]
    grey = layer.colour.mean(axis=2)
    tops = soft(grey / (blur(grey, 6) + 0.02) - rng.uniform(1.05, 1.25), 0.3)
    glints = 1.3 * tops * soft(noise(rng, stones.shape, rng.uniform(2, 9)) - rng.uniform(0.3, 1.2), 1.2)
    soak(rng, layer, "stone", blur(wet.astype(np.float32), 1).clip(0, 1), glints)


def runs(rng: Rng, shape: Shape, place: Place) -> Array:
    """A mask of liquid that seeps from a seam at the top of `place`, and runs down it in streaks."""
    x0, y0, x1, y1 = place
    seam = y0 + max(int((y1 - y0) * rng.uniform(0.15, 0.7)), 6)
    mask = soft(blob(rng, shape, (x0, y0, x1, seam), 0.18), rng.uniform(0.1, 0.6))
    for number in range(int(rng.integers(2, 5 + (x1 - x0) // 12))):
        start = (y0 + seam) / 2
        rows = np.linspace(start, start + (y1 - start) * (rng.uniform(0.3, 1) if number else 1), 12)
        middle = x0 + (x1 - x0) * rng.uniform(0.12, 0.88) + np.cumsum(rng.normal(0, 0.4, 12))
        half = max((x1 - x0) * rng.uniform(0.02, 0.14), 1.5) * np.linspace(1, rng.uniform(0.3, 0.9), 12)
        outline = np.vstack([np.column_stack([middle - half, rows]), np.column_stack([middle + half, rows])[::-1]])
        strength = (rng.uniform(0.75, 1),)
        cv2.fillPoly(mask, [outline.round().astype(np.int32)], strength)
        cv2.circle(mask, (round(middle[-1]), round(rows[-1])), round(half[-1] + 0.6), strength, -1)
    return np.asarray(cv2.GaussianBlur(mask, (0, 0), rng.uniform(0.6, 2)))


def streaks(rng: Rng, layer: Layer, name: str, place: Place) -> None:
    """Paint oil on paint or porcelain: glossy runs, with a highlight along one side."""
    wet = runs(rng, layer.alpha.shape, place)
    edge = (wet - np.roll(wet, int(rng.choice([-2, 2])), axis=1)).clip(0)
    shine = np.roll(edge, 1, axis=1) * soft(noise(rng, wet.shape, 12, 2), 1) + soft(
        noise(rng, wet.shape, 6, 5) - 1.5, 1
    )
    soak(rng, layer, name, wet, shine)


def rust(rng: Rng, layer: Layer, place: Place) -> None:
    """Paint rust. Unlike oil, it is orange, matt and flaky, and often no darker than the surface under it."""
    shape = layer.alpha.shape
    patch = runs(rng, shape, place) if rng.random() < 0.5 else soft(blob(rng, shape, place, 0.4), 0.5)
    flakes = clouds(rng, shape, 9, 0.9)
    colour = tinted(rng, (0.14, 0.31, 0.6), 0.025) * (1 + 0.15 * flakes)[..., None]
    layer.mix(colour, patch * soft(flakes + rng.uniform(-0.3, 0.8), 1.2) * np.float32(rng.uniform(0.5, 1)))


def puddle(rng: Rng, layer: Layer, place: Place, reflected: Array) -> None:
    """Paint a puddle of water. It reflects the sky, and has a damp rim that keeps the ground's hue."""
    field = blob(rng, layer.alpha.shape, place, 0.2)
    layer.colour *= (1 - soft(field + 0.08, 0.1) * np.float32(rng.uniform(0.1, 0.28)))[..., None]
    mirror = cv2.resize(reflected[::-1], layer.alpha.shape[::-1]) * 0.6 + tinted(rng, (0.4, 0.34, 0.28), 0.01)
    layer.mix(blur(mirror, 1), soft(field - 0.05, 0.03) * np.float32(rng.uniform(0.5, 0.9)))


def weather(rng: Rng, layer: Layer) -> None:
    """Add uneven fading, and the faint grey streaks that rain leaves."""
    shape = layer.alpha.shape
    dirt = rng.uniform(0.01, 0.07) * clouds(rng, shape, rng.uniform(40, 160))
    dirt -= rng.uniform(0, 0.2) * soft(noise(rng, shape, rng.uniform(3, 12), 14) - 1, 1.5)
    layer.colour *= (1 + dirt.astype(np.float32))[..., None]


def shadow(rng: Rng, layer: Layer, caster: Array) -> None:
    """Add a bluish shadow, whose outline ignores the objects that it falls on.

    Its shape is an ellipse, a rectangle, or the dark parts of the photo `caster`.
    """
    height, width = layer.alpha.shape
    mask = np.zeros((height, width), np.float32)
    style = rng.random()
    if style < 0.3:
        grey = cv2.resize(caster.mean(axis=2), (width, height))
        mask = (grey < np.quantile(grey[::8, ::8], rng.uniform(0.15, 0.5))).astype(np.float32)
    for _ in range(int(rng.integers(1, 4)) * (style >= 0.3)):
        x, y, across, down = (rng.uniform((0, 0.2, 0.05, 0.05), (1, 1.1, 1, 0.7)) * ((width, height) * 2)).tolist()
        frame = (x, y), (across, down), rng.uniform(-50, 50)
        if style < 0.45:
            cv2.ellipse(mask, frame, (1,), -1)
        else:
            cv2.fillPoly(mask, [cv2.boxPoints(frame).astype(np.int32)], (1,))
    blue = rng.uniform(0, 0.3)
    light = np.array([1 + blue, 1 + blue / 3, 1], np.float32) * np.float32(rng.uniform(0.35, 0.75))
    layer.mix(layer.colour * light, blur(mask, float(rng.choice([1, 2, 5, 14, 30]))))
