"""The layers that a scene is composed of, and the random fields that texture them."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from gridpatrol.imaging.frame import Array

Rng = np.random.Generator
Shape = tuple[int, ...]


def noise(rng: Rng, shape: Shape, grain: float, stretch: float = 1) -> Array:
    """A smooth field of about unit spread, with features `grain` pixels wide and `stretch` times as tall."""
    coarse = rng.standard_normal((int(shape[0] / grain / stretch) + 2, int(shape[1] / grain) + 2), np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def clouds(rng: Rng, shape: Shape, grain: float, roughness: float = 0.5) -> Array:
    """Noise with detail at every scale below `grain`."""
    field: Array = sum(
        (noise(rng, shape, max(grain / 3**n, 1.2)) * roughness**n for n in (1, 2, 3)), noise(rng, shape, grain)
    )
    return field


def soft(field: Array, width: float) -> Array:
    """0 where the field is negative and 1 where it is positive, over a ramp of this width."""
    ramp: Array = (field / np.float32(width) + 0.5).clip(0, 1)
    return ramp


def blur(field: Array, reach: float) -> Array:
    side = 2 * int(reach) + 1
    return cv2.blur(cv2.blur(field, (side, side)), (side, side))


def tinted(rng: Rng, bgr: tuple[float, ...], spread: float = 0.03) -> Array:
    colour: Array = np.array(bgr) * rng.uniform(0.85, 1.15) + rng.normal(0, spread, 3)
    return np.clip(colour, 0.02, 1).astype(np.float32)


@dataclass
class Layer:
    """One piece of a scene: its BGR colour from 0 to 1, its opacity, and its stains, each as a class and a mask."""

    colour: Array
    alpha: Array
    stains: list[tuple[str, Array]] = field(default_factory=list)

    @classmethod
    def empty(cls, height: int, width: int) -> "Layer":
        return cls(np.zeros((height, width, 3), np.float32), np.zeros((height, width), np.float32))

    @classmethod
    def opaque(cls, colour: Array) -> "Layer":
        return cls(np.ascontiguousarray(colour, np.float32), np.ones(colour.shape[:2], np.float32))

    def mix(self, colour: Array, share: Array) -> None:
        self.colour += (colour - self.colour) * share[..., None]

    def put(self, other: "Layer", matrix: Array, shadow: float = 0) -> None:
        """Lay another layer over this one, through a 3 x 3 perspective matrix."""
        height, width = self.alpha.shape
        rows, columns = other.alpha.shape
        corners = np.array([[[0, 0], [columns, 0], [columns, rows], [0, rows]]], np.float64)
        placed = cv2.perspectiveTransform(corners, matrix)[0]
        x0, y0 = (placed.min(axis=0) - 30).clip(0, (width, height)).astype(int).tolist()
        x1, y1 = (placed.max(axis=0) + 30).clip(0, (width, height)).astype(int).tolist()
        if min(x1 - x0, y1 - y0) < 2:
            return
        local, region = np.array([[1, 0, -x0], [0, 1, -y0], [0, 0, 1]]) @ matrix, np.s_[y0:y1, x0:x1]

        def warp(pixels: Array) -> Array:
            return cv2.warpPerspective(pixels, local, (x1 - x0, y1 - y0))

        alpha = warp(other.alpha)
        through = 1 - alpha
        light = through * (1 - shadow * blur(np.roll(alpha, 5, axis=0), 7)) if shadow else through
        self.colour[region] = self.colour[region] * light[..., None] + warp(other.colour * other.alpha[..., None])
        self.alpha[region] = self.alpha[region] * through + alpha
        for _, mask in self.stains:
            mask[region] *= through
        for name, mask in other.stains:
            self.stains.append((name, np.zeros_like(self.alpha)))
            self.stains[-1][1][region] = warp(mask * other.alpha)


def placement(rng: Rng, layer: Layer, x: float, y: float, skew: float, turn: float = 0) -> Array:
    """A matrix that puts the layer's middle at x, y, turned by `turn` degrees and seen a little askew."""
    rows, columns = layer.alpha.shape
    corners = np.array([[0, 0], [columns, 0], [columns, rows], [0, rows]], np.float32)
    moved = corners - (columns / 2, rows / 2) + rng.uniform(-skew, skew, (4, 2)) * (columns, rows)
    moved = moved @ cv2.getRotationMatrix2D((0, 0), turn, 1)[:, :2].T + (x, y)
    return cv2.getPerspectiveTransform(corners, moved.astype(np.float32))
