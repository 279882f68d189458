"""Decides whether two findings with no known asset are one defect, by their place in the same scene."""

import base64
import functools
import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from gridpatrol.findings import Finding
from gridpatrol.geometry import Pose, iou, turn_between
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
SAME_SCENE_WHILE_PANNING, MIN_OVERLAP = 0.75, 0.45
SAME_POSE, OTHER_POSE = (0.3, math.radians(5)), (1.5, math.radians(30))
SAME_PEAK, SAME_BOX = 0.025, 0.5
MIN_DETAIL = 1.5
REACH = MAX_SHIFT + 2 * SAME_PEAK
"""How far apart the boxes of one defect may lie in two stored views, as a share of the frame."""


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

    def long_shift_from(self, old: "Scene") -> tuple[float, float] | None:
        """For a camera that pans quickly: the shift at which the overlapping parts of the two views agree."""
        if old.shape != self.shape:
            return None
        (right, down), _ = cv2.phaseCorrelate(old.detail.copy(), self.detail.copy())
        if not max(1 - abs(right) / SIZE[0], 0) * max(1 - abs(down) / SIZE[1], 0) >= MIN_OVERLAP:
            return None
        x, y = round(right), round(down)
        before = old.detail[max(-y, 0) : SIZE[1] - max(y, 0), max(-x, 0) : SIZE[0] - max(x, 0)]
        now = self.detail[max(y, 0) : SIZE[1] - max(-y, 0), max(x, 0) : SIZE[0] - max(-x, 0)]
        if min(before.std(), now.std()) < MIN_DETAIL:
            return None
        if np.corrcoef(now.ravel(), before.ravel())[0, 1] < SAME_SCENE_WHILE_PANNING:
            return None
        return right * self.shape[1] / SIZE[0], down * self.shape[0] / SIZE[1]

    @functools.cached_property
    def signature(self) -> Array:
        """A unit vector that changes little with a small shift. Like scenes have like signatures."""
        coarse = cv2.resize(
            cv2.GaussianBlur(self.thumbnail.astype(np.float32), (0, 0), 2), (12, 9), interpolation=cv2.INTER_AREA
        )
        coarse = (coarse - coarse.mean()).ravel()
        signature: Array = coarse / max(float(np.linalg.norm(coarse)), 1e-6)
        return signature


@dataclass(frozen=True)
class FindingInScene:
    """A finding in its scene."""

    scene: Scene
    finding: Finding

    def distance_in(self, scene: Scene, finding: Finding) -> float | None:
        """As `distance`, for a finding in another view. It is None too where that view shows another scene."""
        shift = scene.shift_from(self.scene)
        return None if shift is None else self.distance(finding, shift)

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
