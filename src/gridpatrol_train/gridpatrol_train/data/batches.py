"""Augmented training batches. A batch depends only on the seed, the step and the process, so a run can resume."""

import functools
import math
from collections import Counter
from collections.abc import Callable

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from gridpatrol.detection.prepare import prepare
from gridpatrol.imaging.frame import Array
from gridpatrol_train.data.labels import Sample
from gridpatrol_train.data.light import relight
from gridpatrol_train.network.boxes import IGNORE, PADDING
from gridpatrol_train.recipe import Recipe

CACHE_BYTES = 600_000_000
MIN_VISIBLE = 0.35

Scene = tuple[Array, Array]
"""A picture, and a row of x0, y0, x1, y1 and class for each box."""


class Batches(Dataset[tuple[Tensor, Tensor, Tensor]]):
    def __init__(self, recipe: Recipe, classes: list[str], samples: list[Sample], rank: int = 0) -> None:
        self.recipe, self.classes, self.samples, self.rank = recipe, classes, samples, rank
        self.chances = draw_chances(samples, recipe.augment.balance)
        self._cached: Callable[[int], Scene] | None = None

    def __getitem__(self, step: int) -> tuple[Tensor, Tensor, Tensor]:
        rng = np.random.default_rng([self.recipe.schedule.seed, self.rank, step])
        scenes = [self.scene(rng) for _ in range(self.recipe.schedule.batch)]
        rows = np.zeros((len(scenes), max(1, *(len(boxes) for _, boxes in scenes)), 5), np.float32)
        rows[..., 4] = PADDING
        for target, (_, boxes) in zip(rows, scenes, strict=True):
            target[: len(boxes)] = boxes
        images = np.stack([np.atleast_3d(picture) for picture, _ in scenes])
        return torch.from_numpy(images), torch.from_numpy(rows[..., :4].copy()), torch.from_numpy(rows[..., 4]).long()

    def scene(self, rng: np.random.Generator) -> Scene:
        augment = self.recipe.augment
        picture, boxes = self._layout(rng)
        if rng.random() < augment.blend:
            other, more = self._layout(rng)
            share = rng.uniform(0.4, 0.6)
            picture, boxes = cv2.addWeighted(picture, share, other, 1 - share, 0), np.vstack([boxes, more])
        return relight(picture, rng, augment.light), boxes

    def _layout(self, rng: np.random.Generator) -> Scene:
        augment, (width, height) = self.recipe.augment, self.recipe.crop
        picture, boxes = self._view(rng, width, height, on_object=False)
        if rng.random() < augment.mosaic:
            x, y = (rng.uniform(0.3, 0.7, 2) * (width, height)).astype(int).tolist()
            for place in ((x, 0, width, y), (0, y, x, height), (x, y, width, height)):
                boxes = self._paste(rng, picture, boxes, place)
        elif rng.random() < augment.paste:
            across, down = (rng.uniform((0.2, 0.3), (0.5, 0.9)) * (width, height)).astype(int).tolist()
            x, y = rng.integers(0, (width - across, height - down)).tolist()
            boxes = self._paste(rng, picture, boxes, (x, y, x + across, y + down))
        return picture, boxes

    def _paste(self, rng: np.random.Generator, picture: Array, boxes: Array, place: tuple[int, ...]) -> Array:
        x0, y0, x1, y1 = place
        picture[y0:y1, x0:x1], pasted = self._view(rng, x1 - x0, y1 - y0, on_object=True)
        return np.vstack([uncovered(boxes, place), pasted + np.array([x0, y0, x0, y0, 0], np.float32)])

    def _view(self, rng: np.random.Generator, width: int, height: int, on_object: bool) -> Scene:
        """A random picture, zoomed, turned, flipped and cut to this size."""
        augment = self.recipe.augment
        picture, boxes = self._load(int(rng.choice(len(self.samples), p=self.chances)))
        zoom = math.exp(rng.uniform(*np.log(augment.scale)))
        stretch = math.exp(rng.normal(0, 0.08)) if augment.scale[0] != augment.scale[1] else 1
        turn = math.radians(rng.triangular(-1, 0, 1) * augment.rotation)
        turn += rng.integers(1, 4) * math.pi / 2 if rng.random() < augment.upend else 0
        mirror = -1 if rng.random() < augment.flip else 1
        linear = np.array([[math.cos(turn), -math.sin(turn)], [math.sin(turn), math.cos(turn)]])
        linear = linear * (mirror * zoom * stretch, zoom / stretch)
        size, view = np.array(picture.shape[1::-1]), np.abs(np.linalg.inv(linear)) @ (width, height)
        slack = np.abs(size - view) / 2
        centre = size / 2 + rng.uniform(-1, 1, 2) * (slack + augment.shift * view * rng.random())
        objects = boxes[boxes[:, 4] >= 0]
        if on_object and len(objects):
            rarity = 1 / np.bincount(objects[:, 4].astype(int))[objects[:, 4].astype(int)]
            chosen = objects[rng.choice(len(objects), p=rarity / rarity.sum())]
            centre = (chosen[:2] + chosen[2:4]) / 2 + rng.uniform(-0.25, 0.25, 2) * view
            centre = centre.clip(size / 2 - slack, size / 2 + slack)
        shift = np.array([width, height]) / 2 - linear @ centre
        # The half-pixel terms are needed because OpenCV's origin is the first pixel's centre, and a box's is its
        # corner.
        matrix = np.column_stack([linear, shift + linear @ (0.5, 0.5) - 0.5])
        return cv2.warpAffine(picture, matrix, (width, height)), _moved(boxes, linear, shift, width, height)

    def _load(self, index: int) -> Scene:
        if self._cached is None:
            spec = self.recipe.input
            self._cached = functools.lru_cache(CACHE_BYTES // (spec.width * spec.height * spec.channels))(self._read)
        return self._cached(index)

    def _read(self, index: int) -> Scene:
        sample = self.samples[index]
        pixels = sample.frame(self.recipe.input.kind).pixels
        picture, factor = prepare(pixels, self.recipe.input)
        rows = {
            (*(edge * factor for edge in box), IGNORE if label.ignore else self.classes.index(label.name)): None
            for label, box in zip(sample.labels, sample.boxes_on(*pixels.shape[1::-1]), strict=True)
        }
        return picture, np.array(list(rows), np.float32).reshape(-1, 5)


def draw_chances(samples: list[Sample], balance: float) -> Array:
    """The probability of drawing each picture. It is higher, the rarer the picture's rarest class is."""
    present = [{label.name for label in sample.labels if not label.ignore} for sample in samples]
    counts = Counter(name for names in present for name in names)
    common = max(counts.values(), default=1)
    weights = np.array([(common / min(map(counts.__getitem__, names), default=common)) ** balance for names in present])
    chances: Array = weights / weights.sum()
    return chances


def _areas(boxes: Array) -> Array:
    areas: Array = (boxes[:, 2:4] - boxes[:, :2]).clip(0).prod(axis=1)
    return areas


def _keep_visible(boxes: Array, visible: Array) -> Array:
    """Drop boxes that are hidden or tiny. Mostly hidden ones become IGNORE: neither foreground nor background."""
    boxes[visible < MIN_VISIBLE, 4] = IGNORE
    kept: Array = boxes[(visible > 0) & ((boxes[:, 2:4] - boxes[:, :2]).min(axis=1) >= 2)]
    return kept


def _moved(boxes: Array, linear: Array, shift: Array, width: int, height: int) -> Array:
    centres, halves = (boxes[:, :2] + boxes[:, 2:4]) / 2 @ linear.T + shift, (boxes[:, 2:4] - boxes[:, :2]) / 2
    # The box around a rotated rectangle is too large, since few objects reach their box's corners. It is therefore
    # averaged with the box around a rotated ellipse.
    halves = (halves @ np.abs(linear).T + np.sqrt(halves**2 @ (linear**2).T)) / 2
    whole = np.hstack([centres - halves, centres + halves])
    cut = np.hstack([whole.clip(0, (width, height) * 2), boxes[:, 4:]]).astype(np.float32)
    return _keep_visible(cut, _areas(cut) / np.maximum(_areas(whole), 1e-6))


def uncovered(boxes: Array, place: tuple[int, ...]) -> Array:
    """The boxes after `place` has been painted over. A box shrinks if one whole side of it is covered."""
    hidden = boxes[:, :4].clip(place[:2] * 2, place[2:] * 2)
    visible = 1 - _areas(hidden) / np.maximum(_areas(boxes), 1e-6)
    same, boxes = hidden == boxes[:, :4], boxes.copy()
    for edge in range(4):
        opposite = (edge + 2) % 4
        loses_side = same[:, edge] & same[:, (edge + 1) % 4] & same[:, (edge + 3) % 4] & (visible < 1)
        boxes[loses_side, edge] = hidden[loses_side, opposite]
    return _keep_visible(boxes, visible)
