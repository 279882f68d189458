"""Decides whether two findings with no known asset are one defect, by their place in the same scene."""

import base64
import functools
import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from gridpatrol.findings import Finding
from gridpatrol.geometry import Pose, gap, iou, turn_between
from gridpatrol.imaging import tone
from gridpatrol.imaging.frame import Array, Frame
from gridpatrol.inspectors.registry import read_finding

SIZE = 64, 48
MAX_SHIFT = 0.08
"""How far the view may move and still be the same scene, as a share of the frame.

It is less than the distance between two phases, because those look alike and must not be confused.
"""
SAME_SCENE = 0.85
SAME_SCENE_AT_POSE = 0.5
"""The correlation needed between two views from the same pose.

Some is still needed, because a pan-tilt unit sees many scenes from one pose.
"""
SAME_POSE, OTHER_POSE = (0.3, math.radians(5)), (1.5, math.radians(30))
SAME_PEAK, SAME_BOX = 0.025, 0.5
MIN_DETAIL = 1.5


@dataclass(frozen=True)
class Scene:
    thumbnail: Array
    shape: tuple[int, int]
    pose: Pose | None = None

    @classmethod
    def of(cls, frame: Frame, pose: Pose | None) -> "Scene":
        step = max(frame.pixels.shape[1] // (6 * SIZE[0]), 1)
        small = cv2.resize(tone.values(frame, step), (2 * SIZE[0], 2 * SIZE[1]), interpolation=cv2.INTER_AREA)
        thumbnail = cv2.resize(tone.equalise(small), SIZE, interpolation=cv2.INTER_AREA)
        return cls(thumbnail, (frame.pixels.shape[0], frame.pixels.shape[1]), pose)

    @functools.cached_property
    def detail(self) -> Array:
        """The thumbnail after a band-pass filter. This removes the sky's gradient, which all scenes share."""
        grey = self.thumbnail.astype(np.float32)
        detail: Array = cv2.GaussianBlur(grey, (0, 0), 0.8) - cv2.GaussianBlur(grey, (0, 0), 3)
        return detail

    def shift_from(self, old: "Scene", following: bool = False) -> tuple[float, float] | None:
        """How far the view has moved since `old`, in pixels, or None if it is another scene.

        `following` means that `old` is a recent frame. The poses are then not compared, as the robot may be moving.
        """
        if old.shape != self.shape:
            return None
        needed = SAME_SCENE
        if self.pose and old.pose and not following:
            apart = math.dist(self.pose[:2], old.pose[:2]), turn_between(self.pose[2], old.pose[2])
            if apart[0] > OTHER_POSE[0] or apart[1] > OTHER_POSE[1]:
                return None
            needed = SAME_SCENE_AT_POSE if apart[0] <= SAME_POSE[0] and apart[1] <= SAME_POSE[1] else needed
        x, y = (round(MAX_SHIFT * side) for side in SIZE)
        middle = old.detail[y:-y, x:-x]
        if middle.std() < MIN_DETAIL:
            return (0, 0) if np.array_equal(old.thumbnail, self.thumbnail) else None
        _, likeness, _, (right, down) = cv2.minMaxLoc(cv2.matchTemplate(self.detail, middle, cv2.TM_CCOEFF_NORMED))
        if likeness < needed:
            return None
        return (right - x) * self.shape[1] / SIZE[0], (down - y) * self.shape[0] / SIZE[1]


@dataclass(frozen=True)
class FindingInScene:
    """A finding in its scene."""

    scene: Scene
    finding: Finding

    def is_within_reach(self, finding: Finding) -> bool:
        """Whether the two boxes are close enough to be one defect. This cheap test avoids most scene comparisons."""
        return gap(self.finding.box, finding.box) <= (MAX_SHIFT + 2 * SAME_PEAK) * max(self.scene.shape)

    def distance(self, finding: Finding, shift: tuple[float, float]) -> float | None:
        """How far apart the two findings are after `shift`, from 0 (same place) to 2, or None for another defect."""
        old, (right, down) = self.finding, shift
        if old.kind != finding.kind:
            return None
        if old.peak and finding.peak:
            apart = math.dist((old.peak[0] + right, old.peak[1] + down), finding.peak) / self.scene.shape[1]
            if apart <= SAME_PEAK:
                return apart / SAME_PEAK
            # Two contacts of one large unit are two defects, though they share its box.
            if apart > 2 * SAME_PEAK:
                return None
        overlap = iou((old.box[0] + right, old.box[1] + down, old.box[2] + right, old.box[3] + down), finding.box)
        return 2 - overlap if overlap >= SAME_BOX else None

    def record(self) -> dict[str, Any]:
        scene, thumbnail = self.scene, base64.b64encode(self.scene.thumbnail.tobytes()).decode()
        return {"thumbnail": thumbnail, "shape": scene.shape, "pose": scene.pose, "finding": self.finding.record()}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "FindingInScene":
        thumbnail = np.frombuffer(base64.b64decode(record["thumbnail"]), np.uint8).reshape(SIZE[::-1])
        scene = Scene(thumbnail, tuple(record["shape"]), record["pose"] and tuple(record["pose"]))
        return cls(scene, read_finding(record["finding"]))
