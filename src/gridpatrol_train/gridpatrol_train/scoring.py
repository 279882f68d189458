"""COCO scores of a detector, from pycocotools."""

import contextlib
import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from tqdm import tqdm

from gridpatrol.detection.card import Card
from gridpatrol.detection.coco import coco_document
from gridpatrol.detection.detector import Detection, restore, select
from gridpatrol.detection.prepare import pad, prepare
from gridpatrol.geometry import area
from gridpatrol.imaging.frame import Array, CameraKind, Frame
from gridpatrol_train.data.labels import Label, LabelledSet, Sample
from gridpatrol_train.network.model import TwoStage

SCORING_THRESHOLD = 0.01
SIZES = ("small", "medium", "large")


@dataclass(frozen=True)
class Attempt:
    """One picture's labels and a detector's detections on it, both in the picture's own pixels."""

    sample: Sample
    size: tuple[int, int]
    labels: list[Label]
    detections: list[Detection]


def attempt(detect: Callable[[Frame], list[Detection]], data: LabelledSet, kind: CameraKind) -> list[Attempt]:
    attempts = []
    for sample in tqdm(data.samples, unit="picture", desc="scoring", disable=None, leave=False):
        frame = sample.frame(kind)
        height, width = frame.pixels.shape[:2]
        boxes = sample.boxes_on(width, height)
        labels = [Label(label.name, box, label.ignore) for label, box in zip(sample.labels, boxes, strict=True)]
        attempts.append(Attempt(sample, (width, height), labels, detect(frame)))
    return attempts


def in_torch(model: TwoStage, card: Card) -> Callable[[Frame], list[Detection]]:
    """A network that has not been exported, as a detector."""

    @torch.no_grad()
    def detect(frame: Frame) -> list[Detection]:
        picture, factor = prepare(frame.pixels, card.input)
        image = torch.from_numpy(pad(picture, card.input))[None].to(model.offset_scale.device)
        boxes, scores = (output[0].cpu().numpy() for output in model(image))
        return select(restore(boxes, factor, frame.pixels.shape), scores, card, SCORING_THRESHOLD)

    return detect


class Scores:
    def __init__(self, attempts: list[Attempt], classes: list[str]) -> None:
        self.classes = list(dict.fromkeys(classes + [label.name for a in attempts for label in a.labels]))
        found = coco_document([(str(a.sample.path), a.size, a.detections) for a in attempts], self.classes)
        labels = [(image, label) for image, a in enumerate(attempts, 1) for label in a.labels]
        truth = [
            {
                "id": number,
                "image_id": image,
                "category_id": self.classes.index(label.name) + 1,
                "bbox": [*label.box[:2], label.box[2] - label.box[0], label.box[3] - label.box[1]],
                "area": area(label.box),
                "iscrowd": int(label.ignore),
            }
            for number, (image, label) in enumerate(labels, 1)
        ]
        with contextlib.redirect_stdout(io.StringIO()):
            evaluation = COCOeval(_coco(found | {"annotations": truth}), _coco(found), "bbox")
            evaluation.evaluate()
            evaluation.accumulate()
        # The axes are IoU threshold, recall, class and object size. The value is -1 where there is no such object.
        self._precision: Array = evaluation.eval["precision"][..., -1]

    def curves(self) -> dict[str, Array]:
        """Precision at IoU 0.5 for each hundredth of recall, by class."""
        curves = zip(self.classes, self._precision[0, :, :, 0].T, strict=True)
        return {name: curve for name, curve in curves if curve[0] >= 0}

    def summary(self) -> dict[str, Any]:
        def scores(precision: Array) -> dict[str, float | None]:
            return {"ap50": _mean(precision[0]), "ap": _mean(precision)}

        return scores(self._precision[..., 0]) | {
            "classes": {name: scores(self._precision[:, :, index, 0]) for index, name in enumerate(self.classes)},
            "sizes": {name: scores(self._precision[..., index]) for index, name in enumerate(SIZES, 1)},
        }


def _mean(precision: Array) -> float | None:
    return round(float(np.mean(precision[precision >= 0])), 4) if (precision >= 0).any() else None


def _coco(document: dict[str, Any]) -> COCO:
    coco = COCO()
    coco.dataset = document
    coco.createIndex()
    return coco
