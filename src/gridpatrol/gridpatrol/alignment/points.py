"""Loads the references of a site's points, and maps their parts to and from an aligned frame."""

import threading
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from gridpatrol.alignment.reference import Alignment, Reference
from gridpatrol.errors import UsageError
from gridpatrol.findings import CHECK_ADVICE, Finding
from gridpatrol.geometry import Box, area, shared_area
from gridpatrol.imaging.cameras import Camera
from gridpatrol.imaging.files import read_file
from gridpatrol.imaging.frame import Array, CameraKind, Frame
from gridpatrol.site.loading import SiteFile
from gridpatrol.site.model import InspectionPoint, Site

CACHED_POINTS = 6


class TaughtPoint:
    """One point with its reference picture. Methods identify a part by its index in the point's list of parts."""

    def __init__(self, point: InspectionPoint, frame: Frame) -> None:
        self.point, self.names, self.frame = point, point.part_names(), frame
        self._reference = Reference(frame)

    def align(self, frame: Frame) -> Alignment:
        return self._reference.align(frame, [part.box for part in self.point.parts])

    def peers(self, number: int) -> list[int]:
        group = self.point.parts[number].group
        return [
            other for other, part in enumerate(self.point.parts) if group and part.group == group and other != number
        ]

    def named(self, finding: Finding, number: int) -> Finding:
        """The finding with the asset, phase and name of this part."""
        part = self.point.parts[number]
        return replace(finding, asset=part.asset, phase=part.phase, part=self.names[number])

    def unjudged(self, number: int, box: Box, reason: str, kind: str, rule: str) -> Finding:
        """The `unknown` finding of a part that could not be read."""
        label = self.point.parts[number].type
        finding = Finding(
            kind=kind, label=label, grade="unknown", box=box, rule=rule, reason=reason, advice=CHECK_ADVICE
        )
        return self.named(finding, number)


@dataclass(frozen=True)
class AlignedPoint:
    """A taught point, and where it lies in one frame."""

    site: Site
    taught: TaughtPoint
    alignment: Alignment

    def to_frame(self, box: Box) -> Box:
        return _moved(box, self.alignment.matrix)

    def to_reference(self, box: Box) -> Box:
        return _moved(box, cv2.invertAffineTransform(self.alignment.matrix))

    def part_at(self, box: Box, among: Iterable[int]) -> int | None:
        """The index of the part that a box on the reference lies on, or None.

        Of the parts that cover most of the box, the smallest is chosen. If none does, the one that covers the most is.
        """
        parts = self.taught.point.parts
        shares = {number: shared_area(parts[number].box, box) / area(box) for number in among if area(box)}
        touched = [number for number, share in shares.items() if share > 0.1]
        return max(touched, key=lambda number: (min(shares[number], 0.6), -area(parts[number].box)), default=None)

    def named(self, finding: Finding, among: Iterable[int]) -> Finding:
        """The finding with the names of the part that it lies on, if there is one."""
        number = self.part_at(self.to_reference(finding.box), among)
        return finding if number is None else self.taught.named(finding, number)


def _moved(box: Box, matrix: Array) -> Box:
    corners = np.array([(x - 0.5, y - 0.5, 1) for x in box[::2] for y in box[1::2]]) @ matrix.T + 0.5
    x0, y0, x1, y1 = np.round([*corners.min(axis=0), *corners.max(axis=0)], 1).tolist()
    return x0, y0, x1, y1


class TaughtPoints:
    """The taught points of a site. Each reference is read when it is first needed, and a few are cached.

    `camera` decodes the references of points that name no camera preset.
    """

    def __init__(self, file: SiteFile, camera: Camera | None = None) -> None:
        self.file, self.site = file, file.site
        self._camera = camera if camera and camera.kind == "thermal" else Camera()
        self._cache: OrderedDict[tuple[str, CameraKind], TaughtPoint | None] = OrderedDict()
        self._lock = threading.Lock()
        # Check now that every reference exists, or a missing one would be noticed only during a patrol.
        file.refuse(
            (("points", number, "reference"), f"there is no file {file.reference(point)}")
            for number, point in enumerate(self.site.points)
            if point.reference and not file.reference(point).is_file()
        )

    def taught(self, name: str, kind: CameraKind) -> TaughtPoint | None:
        """The named point with its reference, or None if it has no reference for this kind of camera."""
        with self._lock:
            if (name, kind) not in self._cache:
                self._cache[name, kind] = self._read(self.site.point(name), kind)
                if len(self._cache) > CACHED_POINTS:
                    self._cache.popitem(last=False)
            return self._cache[name, kind]

    def _read(self, point: InspectionPoint, kind: CameraKind) -> TaughtPoint | None:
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
        return TaughtPoint(point, frame)
