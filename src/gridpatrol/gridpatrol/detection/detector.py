"""Find equipment and defects in a frame."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from pydantic import Field

from gridpatrol.detection.card import METADATA_KEY, Card
from gridpatrol.detection.prepare import pad, prepare
from gridpatrol.detection.runtime import Bfloat16Network, Network, OnnxNetwork, has_bfloat16
from gridpatrol.errors import UsageError
from gridpatrol.geometry import Box
from gridpatrol.imaging.frame import Array, CameraKind, Frame
from gridpatrol.resources import MODELS, Strict, locate, validate

DEFAULT_MODELS: dict[CameraKind, str] = {"thermal": "thermal", "visible": "oil"}
MAX_DETECTIONS = 100
TILE_OVERLAP = 0.2


@dataclass(frozen=True)
class Detection:
    label: str
    score: float
    box: Box


class DetectorSettings(Strict):
    model: str | None = Field(None, description="a shipped model's name or an exported file; by default thermal or oil")
    min_score: float | None = Field(None, ge=0, le=1, description="lowest score to report; by default the model's own")
    tiles: int = Field(
        1, ge=1, le=8, description="also search N x N overlapping tiles, for small defects in large photos"
    )
    threads: int | None = Field(None, ge=1, description="processor threads; by default one a core, up to four")
    device: Literal["cpu", "cuda"] = Field("cpu", description="where the network runs: cpu or cuda")
    precision: Literal["fastest", "float32"] = Field(
        "fastest", description="fastest computes in bfloat16 on a processor that has it; float32 never does"
    )


class Detector:
    """Runs an exported model on frames.

    `kind` is the kind of camera that the model must be made for, or None to accept any model. `callers` is the number
    of threads that may call the detector at once.
    """

    def __init__(self, settings: DetectorSettings, kind: CameraKind | None = None, callers: int = 1) -> None:
        path = locate("model", settings.model or DEFAULT_MODELS[kind or "thermal"], MODELS, ".onnx")
        self._network: Network = (
            Bfloat16Network(path, settings.threads, callers)
            if settings.device == "cpu" and settings.precision == "fastest" and has_bfloat16()
            else OnnxNetwork(path, settings.threads, settings.device)
        )
        try:
            stored = json.loads(self._network.metadata[METADATA_KEY])
        except (KeyError, ValueError) as error:
            raise UsageError(f"{path} is not a gridpatrol model: make one with 'gridpatrol export'") from error
        self.card = validate(Card, stored, path)
        if kind not in (None, self.card.input.kind):
            fix = "name the camera preset 'visible'" if kind == "thermal" else "name a thermal camera's preset"
            raise UsageError(f"the model '{path.stem}' reads {self.card.input.kind} frames: {fix}")
        self.min_score = self.card.min_score if settings.min_score is None else settings.min_score
        self._tiles = settings.tiles

    def __call__(self, frame: Frame) -> list[Detection]:
        """The detections, in the frame's own pixels, with the highest score first."""
        if frame.status == "unreadable":
            return []
        boxes, scores = (np.concatenate(part) for part in zip(*self._views(frame.pixels), strict=True))
        return select(boxes, scores, self.card, self.min_score)

    def _views(self, pixels: Array) -> Iterator[tuple[Array, Array]]:
        yield self._run(pixels)
        height, width = pixels.shape[:2]
        share = 1 / (self._tiles - (self._tiles - 1) * TILE_OVERLAP)
        tile_width, tile_height = math.ceil(width * share), math.ceil(height * share)
        for row, column in np.ndindex(self._tiles, self._tiles) if self._tiles > 1 else ():
            x = column * (width - tile_width) // (self._tiles - 1)
            y = row * (height - tile_height) // (self._tiles - 1)
            boxes, scores = self._run(pixels[y : y + tile_height, x : x + tile_width])
            # A box that touches a tile's inner edge is cut off. It is dropped, as another view shows the object whole.
            inner = np.array([x > 0, y > 0, x + tile_width < width, y + tile_height < height])
            cut = ((np.abs(boxes - [0, 0, tile_width, tile_height]) < 0.01 * tile_width) & inner).any(axis=1)
            yield boxes[~cut] + np.array([x, y, x, y], np.float32), scores[~cut]

    def _run(self, pixels: Array) -> tuple[Array, Array]:
        picture, factor = prepare(pixels, self.card.input)
        boxes, scores = self._network(pad(picture, self.card.input))
        return restore(boxes, factor, pixels.shape), scores


def restore(boxes: Array, factor: float, shape: tuple[int, ...]) -> Array:
    """Scale boxes from the network's input back to a frame of this shape, and clip them to it."""
    restored: Array = np.clip(boxes / factor, 0, np.array(shape[1::-1] * 2, np.float32))
    return restored


def select(boxes: Array, scores: Array, card: Card, min_score: float) -> list[Detection]:
    """Threshold the network's boxes (N x 4) and class scores (N x classes), and suppress overlaps in each class."""
    sizes = boxes[:, 2:] - boxes[:, :2]
    rows, labels = np.nonzero((scores >= min_score) & (sizes.min(axis=1) >= 1)[:, None])
    chosen = scores[rows, labels].tolist()
    rectangles = np.hstack([boxes[rows, :2], sizes[rows]]).tolist()
    kept = cv2.dnn.NMSBoxesBatched(rectangles, chosen, labels.tolist(), 0.0, card.max_overlap)
    detections = []
    for index in list(kept)[:MAX_DETECTIONS]:
        x0, y0, x1, y1 = (round(value, 1) for value in boxes[rows[index]].tolist())
        detections.append(Detection(card.classes[labels[index]], round(chosen[index], 4), (x0, y0, x1, y1)))
    return detections
