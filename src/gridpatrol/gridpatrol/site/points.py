"""The site's points, each ready to be compared with a frame."""

import functools
import math
import threading
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from gridpatrol.diagnosis.rules import Part as Limits
from gridpatrol.diagnosis.rules import RuleSet
from gridpatrol.errors import UsageError
from gridpatrol.geometry import Point as Pixel
from gridpatrol.geometry import window
from gridpatrol.imaging import tone
from gridpatrol.imaging.cameras import Camera
from gridpatrol.imaging.files import read_file
from gridpatrol.imaging.frame import Frame, Kind, Pixels
from gridpatrol.site.alignment import Alignment, Reference
from gridpatrol.site.bodies import Body
from gridpatrol.site.loading import SiteFile
from gridpatrol.site.model import Fault, Part, Point, suggestion

KEPT_READY = 6
LIMITS = ("ts", "tc", "body_low", "body_high")


def limits_of(part: Part, rules: RuleSet) -> Limits:
    """Lowering Tc alone takes Ts along, and raising Ts alone takes Tc along."""
    own = {name: value for name in LIMITS if (value := getattr(part, name)) is not None}
    limits = rules.part(part.type).model_dump() | own
    for low, high in (LIMITS[:2], LIMITS[2:]):
        if limits[low] > limits[high] and (low in own) != (high in own):
            limits[low] = limits[high] = own.get(low, own.get(high))
    return Limits.model_construct(**limits)


class Taught:
    """One point with its reference."""

    def __init__(self, point: Point, frame: Frame) -> None:
        self.point, self.names, self.frame = point, point.part_names(), frame
        self._reference = Reference(frame)
        self._bodies: dict[int, tuple[Body, Pixels | None]] = {}

    def align(self, frame: Frame) -> Alignment:
        return self._reference.align(frame, [part.box for part in self.point.parts])

    def peers(self, number: int) -> list[int]:
        group = self.point.parts[number].group
        return [
            other for other, part in enumerate(self.point.parts) if group and part.group == group and other != number
        ]

    @functools.cached_property
    def _heat(self) -> Pixels:
        return tone.heat(self.frame.pixels)

    def body(self, number: int) -> tuple[Body, Pixels | None]:
        """With its profile at teaching, where the reference has temperatures."""
        if number not in self._bodies:
            body = Body(self._heat, self.point.parts[number].box)
            self._bodies[number] = (
                body,
                body.read(self.frame.pixels, np.eye(2, 3)) if self.frame.has_temperatures else None,
            )
        return self._bodies[number]

    def was(self, pixel: Pixel, matrix: Pixels) -> float:
        """What the reference read about this pixel of a visit, which `matrix` leads to. NaN where that is unknown."""
        x, y = (cv2.invertAffineTransform(matrix) @ (*pixel, 1)).tolist()
        near = self.frame.pixels[window((x - 1, y - 1, x + 2, y + 2))]
        return float(near.max()) if self.frame.has_temperatures and near.size else math.nan


class Points:
    """References are read when first needed. `camera` reads those that name no preset."""

    def __init__(self, file: SiteFile, rules: RuleSet, surfaces: list[str], camera: Camera | None = None) -> None:
        self.file, self.site = file, file.site
        self._camera = camera if camera and camera.kind == "thermal" else Camera()
        self._ready: OrderedDict[tuple[str, Kind], Taught | None] = OrderedDict()
        self._lock = threading.Lock()
        file.refuse(self._faults(rules, surfaces))

    def _faults(self, rules: RuleSet, surfaces: list[str]) -> Iterator[Fault]:
        """A misspelt type would be graded by other limits, and a missing picture would show only on patrol."""
        known = dict.fromkeys([*rules.parts, *surfaces])
        for number, point in enumerate(self.site.points):
            if point.reference and not self.file.reference(point).is_file():
                yield ("points", number, "reference"), f"there is no file {self.file.reference(point)}"
            for index, part in enumerate(point.parts):
                where = "points", number, "parts", index
                if part.type not in known and not (part.ts and part.tc) and point.kind != "visible":
                    yield (*where, "type"), f"the rules do not know '{part.type}'{suggestion(part.type, known)}"
                if (part.ts or 0) > (part.tc or np.inf) or (part.body_low or 0) > (part.body_high or np.inf):
                    yield where, "ts may not be above tc, nor body_low above body_high"

    def taught(self, name: str, kind: Kind) -> Taught | None:
        """None where the point has no reference for this kind of camera."""
        with self._lock:
            if (name, kind) not in self._ready:
                self._ready[name, kind] = self._read(self.site.point(name), kind)
                if len(self._ready) > KEPT_READY:
                    self._ready.popitem(last=False)
            return self._ready[name, kind]

    def _read(self, point: Point, kind: Kind) -> Taught | None:
        if not point.reference or point.kind not in (None, kind):
            return None
        camera = Camera(point.camera) if point.camera else self._camera
        frame = next(read_file(self.file.reference(point), camera))
        if frame.status == "unreadable":
            raise UsageError(f"the reference {frame.source} of the point '{point.id}' is unreadable: {frame.reason}")
        if kind == "visible" and frame.kind != "visible":
            picture = frame.pixels if frame.raw is None else frame.raw
            if picture.dtype != np.uint8:
                return None
            frame = replace(Camera("visible").frame(frame.source, picture), status="ok", reason=None)
        height, width = frame.pixels.shape[:2]
        number = self.site.points.index(point)
        self.file.refuse(
            (("points", number, "parts", index, "box"), f"it lies outside the reference of {width} x {height} pixels")
            for index, part in enumerate(point.parts)
            if min(part.box[2:]) < 1 or part.box[0] > width - 1 or part.box[1] > height - 1
        )
        return Taught(point, frame)
