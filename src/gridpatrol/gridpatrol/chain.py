"""The stages that add to an inspection. The command and the nodes both call these."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

from gridpatrol.alignment.points import AlignedPoint, TaughtPoint, TaughtPoints
from gridpatrol.detection.detector import Detector
from gridpatrol.errors import UsageError
from gridpatrol.findings import NO_BOX, precedence
from gridpatrol.imaging.cameras import Camera
from gridpatrol.imaging.frame import CameraKind, Frame
from gridpatrol.inspection import Inspection
from gridpatrol.inspectors.base import Inspector, View, reader_of
from gridpatrol.inspectors.registry import inspector_types, site_model
from gridpatrol.inspectors.settings import NO_CONTEXT, DiagnosisSettings, RobotContext
from gridpatrol.inspectors.thermal.spots.dead_pixels import DeadPixelTracker
from gridpatrol.inspectors.thermal.spots.segmenter import segment
from gridpatrol.site.loading import SiteFile, load_site


def segmented(frame: Frame) -> Inspection:
    return Inspection(*segment(frame))


def detected(inspection: Inspection, detector: Detector) -> Inspection:
    return replace(inspection, detections=detector(inspection.frame), provisional_model=detector.card.provisional)


class Diagnoser:
    """Aligns a frame to its point, and runs every inspector of its camera on it."""

    def __init__(self, settings: DiagnosisSettings | None = None, camera: Camera | None = None) -> None:
        """`camera` reads those references of the site that name no preset."""
        self.settings = settings = settings or DiagnosisSettings()
        self._inspectors = [make(settings) for make in inspector_types()]
        self.points = self.checked_points(load_site(settings.site, site_model()), camera) if settings.site else None

    def inspectors(self, camera: CameraKind | None) -> list[Inspector]:
        """Those that read this kind of camera, or all of them."""
        return [inspector for inspector in self._inspectors if camera in (None, inspector.CAMERA)]

    def checked_points(self, file: SiteFile, camera: Camera | None = None) -> TaughtPoints:
        """Raises a UsageError where an inspector objects to one of the site's parts."""
        file.refuse(
            (("points", number, "parts", index, *([key] if key else [])), problem)
            for number, point in enumerate(file.site.points)
            for index, part in enumerate(point.parts)
            for key, problem in reader_of(part, self.inspectors(point.kind)).problems(part).items()
        )
        return TaughtPoints(file, camera)

    def check_point(self, kinds: Iterable[CameraKind]) -> None:
        """For a recording, whose frames can show only the point that the settings name."""
        if not self.points:
            return
        if not self.settings.point:
            raise UsageError("with a site, name the point that the recording shows")
        point = self.points.site.point(self.settings.point)
        if not [kind for kind in kinds if self.points.taught(point.id, kind)] and point.reference:
            raise UsageError(f"the point '{point.id}' was taught with another kind of camera")

    def __call__(
        self, inspection: Inspection, point: str | None = None, context: RobotContext = NO_CONTEXT
    ) -> Inspection:
        """`point` is the one in view, where the settings name none."""
        inspection, taught = self._credited(inspection, self.settings.point or point)
        inspection, aligned = self._aligned(inspection, taught)
        inspectors, parts = self.inspectors(inspection.frame.kind), aligned.taught.point.parts if aligned else ()
        seen = inspection.frame, inspection.hot_spots, inspection.detections, inspection.provisional_model
        readers = [reader_of(part, inspectors) for part in parts]
        outcomes = [
            inspector.inspect(View(*seen, context, aligned, [n for n, each in enumerate(readers) if each is inspector]))
            for inspector in inspectors
        ]
        findings = [finding for outcome in outcomes for finding in outcome.findings] + inspection.findings
        dropped = {spot for outcome in outcomes for spot in outcome.dropped_spots}
        return replace(
            inspection,
            hot_spots=[spot for spot in inspection.hot_spots if spot not in dropped],
            findings=sorted(findings, key=precedence, reverse=True),
            measurements=[each for outcome in outcomes for each in outcome.measurements],
            oil_level=next((outcome.oil_level for outcome in outcomes if outcome.oil_level), None),
        )

    def _credited(self, inspection: Inspection, point: str | None) -> tuple[Inspection, TaughtPoint | None]:
        """Gives the frame its point, unless the point was taught with the other camera."""
        if not (point and self.points):
            return inspection, None
        try:
            taught = self.points.taught(point, inspection.frame.kind)
        except UsageError as error:
            return replace(inspection, point=point, off_point=str(error)), None
        # A point without a reference is a place to stop at, for any camera.
        credited = taught or not self.points.site.point(point).reference
        return replace(inspection, point=point if credited else None), taught

    def _aligned(self, inspection: Inspection, taught: TaughtPoint | None) -> tuple[Inspection, AlignedPoint | None]:
        """Where the point's parts cannot be read in this frame, each of them gets an `unknown` finding."""
        if not (taught and self.points):
            return inspection, None
        alignment = None if inspection.frame.status == "unreadable" else taught.align(inspection.frame)
        if alignment:
            refusal = alignment.refusal and f"off the point '{taught.point.id}': {alignment.refusal}"
            inspection = replace(inspection, alignment=alignment.confidence, off_point=refusal)
            if not inspection.reason:
                return inspection, AlignedPoint(self.points.site, taught, alignment)
        unknown = []
        for number, part in enumerate(taught.point.parts):
            box = alignment.place(part.box).box if alignment and not alignment.refusal else NO_BOX
            reader = reader_of(part, self.inspectors(inspection.frame.kind))
            finding = taught.unjudged(number, box, inspection.reason or "", reader.KIND, reader.rule)
            unknown.append(replace(finding, details=reader.DETAILS()))
        return replace(inspection, findings=unknown), None


def inspect(frame: Frame, detector: Detector, diagnoser: Diagnoser) -> Inspection:
    """The whole chain."""
    return diagnoser(detected(segmented(frame), detector))


def inspect_all(
    frames: Iterable[Frame], detectors: Mapping[CameraKind, Detector], diagnoser: Diagnoser, workers: int
) -> Iterator[Inspection]:
    """Many frames, in order. A frame on each core is faster than all cores on each frame."""
    tracker = DeadPixelTracker()
    with ThreadPoolExecutor(workers) as pool:
        pending: deque[Future[Inspection]] = deque()
        for frame in frames:
            pending.append(pool.submit(inspect, tracker.mark(frame), detectors[frame.kind], diagnoser))
            if len(pending) > workers:
                yield pending.popleft().result()
        for future in pending:
            yield future.result()
