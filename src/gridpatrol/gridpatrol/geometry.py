"""Boxes, as (x0, y0, x1, y1) in pixels. The far edges are exclusive."""

import math

Box = tuple[float, float, float, float]
Pixel = tuple[int, int]
Pose = tuple[float, float, float]
"""x and y in metres and yaw in radians, in the map frame."""


def area(box: Box) -> float:
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)


def shared_area(a: Box, b: Box) -> float:
    return area((max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])))


def iou(a: Box, b: Box) -> float:
    shared = shared_area(a, b)
    return shared / (area(a) + area(b) - shared) if shared else 0.0


def cover(a: Box, b: Box) -> float:
    """The share of the smaller box that the other one covers."""
    shared = shared_area(a, b)
    return shared / min(area(a), area(b)) if shared else 0.0


def gap(a: Box, b: Box) -> float:
    """How far apart the boxes are; negative where they overlap."""
    return max(a[0] - b[2], b[0] - a[2], a[1] - b[3], b[1] - a[3])


def union(a: Box, b: Box) -> Box:
    return min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])


def centre(box: Box) -> Pixel:
    return int((box[0] + box[2]) / 2), int((box[1] + box[3]) / 2)


def contains(box: Box, point: Pixel, margin: float = 0) -> bool:
    return box[0] - margin <= point[0] + 0.5 <= box[2] + margin and box[1] - margin <= point[1] + 0.5 <= box[3] + margin


def turn_between(a: float, b: float) -> float:
    """The smaller angle between two headings."""
    return abs(math.remainder(a - b, math.tau))


def window(box: Box) -> tuple[slice, slice]:
    """The rows and columns that the box touches, to index an image with."""
    return (
        slice(max(math.floor(box[1]), 0), max(math.ceil(box[3]), 0)),
        slice(max(math.floor(box[0]), 0), max(math.ceil(box[2]), 0)),
    )
