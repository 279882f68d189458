"""Gravel and concrete, seen in perspective."""

import functools

import cv2
import numpy as np

from gridpatrol.imaging.frame import Array
from gridpatrol_sim.oil.layer import Layer, Rng, Shape, blur, clouds, noise, soft, tinted

BED_SIDE = 900
STONE_RADIUS = 26
STONE_COLOURS = (
    (0.56, 0.6, 0.66),
    (0.52, 0.55, 0.66),
    (0.6, 0.6, 0.6),
    (0.5, 0.62, 0.7),
    (0.72, 0.75, 0.78),
    (0.5, 0.48, 0.46),
)

Bed = tuple[Array, Array]
"""A picture of gravel from above, and the number of the stone at each pixel."""


@functools.lru_cache(24)
def rendered_bed(seed: int) -> Bed:
    """Render a bed of round pebbles or crushed rock, by drawing stones on top of each other."""
    rng = np.random.default_rng(seed)
    shape = BED_SIDE + 8 * STONE_RADIUS, BED_SIDE + 8 * STONE_RADIUS
    height, stones, top = np.zeros(shape, np.float32), np.zeros(shape, np.int32), np.zeros(shape, np.float32)
    corners, rounding, count = int(rng.choice([5, 6, 8, 12])), rng.uniform(0.02, 0.25), 1700
    for number in range(1, count):
        radius = min(STONE_RADIUS * np.exp(rng.normal(0, 0.3)), 1.9 * STONE_RADIUS)
        side = int(2.6 * radius)
        angles = (np.arange(corners) + rng.uniform(-0.35, 0.35, corners)) * 2 * np.pi / corners
        outline = np.column_stack([np.cos(angles), np.sin(angles) * rng.uniform(0.55, 0.95)])
        outline = (
            outline
            * rng.uniform(0.85, 1.1, (corners, 1))
            @ cv2.getRotationMatrix2D((0, 0), rng.normal(0, 40), 1)[:, :2]
        )
        mask = cv2.fillPoly(np.zeros((side, side), np.uint8), [(outline * radius + side / 2).astype(np.int32)], (255,))
        inside = blur(mask, rounding * radius) > 127
        depth = cv2.distanceTransform(inside.astype(np.uint8), cv2.DIST_L2, 5)
        dome = blur(np.sqrt(depth * radius), 1) * 0.7
        y, x = rng.integers(0, shape[0] - side, 2)
        for target, value in ((height, dome), (stones, number), (top, number / count)):
            np.copyto(target[y : y + side, x : x + side], value, where=inside, casting="unsafe")
    down, across = np.gradient(height + 0.7 * clouds(rng, shape, 12))
    sun = rng.uniform(0.15, 0.8) * np.array([rng.uniform(-1, 1), 0.8])
    light = ((1 + sun[0] * across + sun[1] * down) / np.sqrt(1 + 0.6 * (across**2 + down**2))).clip(0.1, 1.25)
    relief = height + 30 * top
    light *= (1 + (relief - blur(relief, 9)) / rng.uniform(14, 26)).clip(0.08, 1.08) * (0.55 + 0.5 * top)
    palette = np.array(STONE_COLOURS)[rng.choice(len(STONE_COLOURS), int(rng.integers(1, 5)))]
    albedo = palette[rng.integers(0, len(palette), count)] * np.exp(rng.normal(0.1, rng.uniform(0.06, 0.2), (count, 1)))
    albedo[0] = 0.06
    colour = albedo[stones] * (light * (1 + 0.05 * clouds(rng, shape, 10, 0.9)))[..., None]
    middle = np.s_[4 * STONE_RADIUS : -4 * STONE_RADIUS, 4 * STONE_RADIUS : -4 * STONE_RADIUS]
    return colour[middle].astype(np.float32), stones[middle].astype(np.float32)


def photographed_bed(photo: Array) -> Bed:
    """A bed from a photo of pebbles, enlarged to about the rendered size. The dark gaps separate its stones."""
    grey = photo.mean(axis=2)
    lit = cv2.erode((blur(grey, 1) > 0.93 * blur(grey, 9)).astype(np.uint8), np.ones((3, 3), np.uint8))
    _, stones = cv2.distanceTransformWithLabels(1 - lit, cv2.DIST_L2, 3)
    size = round(photo.shape[1] * 1.4), round(photo.shape[0] * 1.8)
    return cv2.resize(photo, size), cv2.resize(stones.astype(np.float32), size, interpolation=cv2.INTER_NEAREST)


def gravel(rng: Rng, shape: Shape, bed: Bed) -> tuple[Layer, Array]:
    """The bed in perspective, receding to the top of `shape`, and the number of the stone at each pixel."""
    height, width = shape
    near = width / np.exp(rng.uniform(np.log(0.28), np.log(1.5)))
    far = near * (1 + rng.uniform(0.1, 1.3) * height / width)
    depth = height / width * (near + far) / 2 * rng.uniform(1, 1.5)
    seen = np.array([[-far / 2, -depth], [far / 2, -depth], [near / 2, 0], [-near / 2, 0]]) * (rng.choice([-1, 1]), 1)
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    matrix = cv2.getPerspectiveTransform(corners, (seen + rng.uniform(0, 2000, 2)).astype(np.float32))
    source = blur(bed[0], 1) if near > 2 * width else bed[0]
    colour, stones = (
        cv2.warpPerspective(
            image, matrix, (width, height), flags=mode | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_WRAP
        )
        for image, mode in ((source, cv2.INTER_LINEAR), (bed[1], cv2.INTER_NEAREST))
    )
    grey = colour.mean(axis=2, keepdims=True)
    colour = (grey + (colour - grey) * np.float32(rng.uniform(0.4, 1.6))) * tinted(rng, (1, 1, 1))
    colour *= (1 + np.float32(rng.uniform(0, 0.09)) * noise(rng, shape, 120))[..., None]
    # The bed is tiled, so each region gets its own stone numbers. Otherwise a stain would wet a stone's copies too.
    numbers = (
        stones.astype(np.int64) * 12 + np.arange(width) * 4 // width * 3 + np.arange(height)[:, None] * 3 // height
    )
    return Layer.opaque(colour * np.float32(rng.uniform(0.42, 0.62) / colour.mean())), numbers


def concrete(rng: Rng, shape: Shape) -> Layer:
    """A mottled, sandy concrete surface with joints and cracks."""
    mottling = cv2.resize(clouds(rng, (2 * shape[0], shape[1]), rng.uniform(40, 200), 0.7), shape[::-1])
    light = 1 + rng.uniform(0.01, 0.07) * mottling + rng.uniform(0.01, 0.06) * noise(rng, shape, rng.uniform(1, 2.5))
    light -= 0.3 * soft(noise(rng, shape, 2.5) - rng.uniform(2, 3.5), 0.4)
    for _ in range(int(rng.integers(0, 5))):
        ends = rng.uniform(-0.3, 1.3, (2, 2)) * shape[::-1]
        path = np.linspace(ends[0], ends[1], 25) + np.cumsum(rng.normal(0, rng.choice([0, 3]), (25, 2)), axis=0)
        cv2.polylines(light, [path.astype(np.int32)], False, (rng.uniform(0.4, 0.85),), int(rng.integers(1, 4)))
    base = tinted(rng, (0.58, 0.6, 0.61), 0.018) * np.float32(rng.uniform(0.65, 1.25))
    return Layer.opaque(cv2.GaussianBlur(light, (3, 3), 0.6)[..., None] * base)
