"""Checks a data set for problems before training starts."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np

from gridpatrol.errors import UnreadableError
from gridpatrol.geometry import area, shared_area
from gridpatrol.imaging import tone
from gridpatrol.imaging.frame import Array, CameraKind
from gridpatrol_train.data.labels import LabelledSet, Sample

THUMBNAIL = (32, 24)
SAME_PICTURE = 0.999


def check(train: LabelledSet, val: LabelledSet, kind: CameraKind) -> list[str]:
    """List bad boxes, missing or broken files, and pictures that are in both splits, even if resized or mirrored."""
    problems = list(dict.fromkeys(train.problems + val.problems))
    samples = train.samples + val.samples
    with ThreadPoolExecutor() as pool:
        examined = list(pool.map(lambda sample: _examine(sample, kind), samples))
    problems += [problem for found, _ in examined for problem in found]
    thumbnails = np.stack([thumbnail for _, thumbnail in examined])
    learned, held_out = thumbnails[: len(train.samples)], thumbnails[len(train.samples) :]
    for sample, thumbnail in zip(val.samples, held_out, strict=True):
        likeness = np.maximum(np.tensordot(learned, thumbnail), np.tensordot(learned, thumbnail[:, ::-1]))
        if likeness.max() > SAME_PICTURE:
            problems.append(
                f"{sample.path}: the same picture is in the training set, as {samples[likeness.argmax()].path}"
            )
    return problems


def _examine(sample: Sample, kind: CameraKind) -> tuple[list[str], Array]:
    try:
        pixels = sample.frame(kind).pixels
    except UnreadableError as error:
        return [str(error)], np.zeros(THUMBNAIL[::-1], np.float32)
    height, width = pixels.shape[:2]
    problems = []
    if sample.size and sample.size != (1, 1) and abs(sample.size[0] / sample.size[1] * height / width - 1) > 0.02:
        problems.append(f"{sample.path}: is {width} x {height}, but labelled as {sample.size[0]} x {sample.size[1]}")
    for label, box in zip(sample.labels, sample.boxes_on(width, height), strict=True):
        named = f"{sample.path}: the {label.name} box [{', '.join(f'{edge:.0f}' for edge in box)}]"
        if area(box) == 0:
            problems.append(f"{named} has no area")
        elif shared_area(box, (-2, -2, width + 2, height + 2)) < 0.5 * area(box):
            problems.append(f"{named} lies outside the {width} x {height} picture")
    small = cv2.resize(pixels, THUMBNAIL, interpolation=cv2.INTER_AREA)
    thumbnail = small.mean(axis=2, dtype=np.float32) if small.ndim == 3 else tone.heat(small)
    thumbnail = thumbnail - thumbnail.mean()
    return problems, thumbnail / (np.linalg.norm(thumbnail) + 1e-6)
