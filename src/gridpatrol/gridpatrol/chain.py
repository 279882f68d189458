"""The stages that add to an inspection. The command and the nodes both call these."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace

from pydantic import Field, model_validator

from gridpatrol.detection.detector import Detection, Detector
from gridpatrol.diagnosis.finding import NO_BOX, precedence
from gridpatrol.diagnosis.grading import Conditions
from gridpatrol.diagnosis.rules import load_rules
from gridpatrol.diagnosis.thermal import Examination, ungraded
from gridpatrol.diagnosis.visible import RENDERED_NOTE, examine_photo, load_defect_rules
from gridpatrol.errors import UsageError
from gridpatrol.imaging.cameras import Camera
from gridpatrol.imaging.frame import Frame, Kind
from gridpatrol.inspection import Inspection
from gridpatrol.segmentation.segmenter import segment
from gridpatrol.site.alignment import Alignment
from gridpatrol.site.leaks import examine_point
from gridpatrol.site.loading import load_site
from gridpatrol.site.points import Points, Taught
from gridpatrol.site.readings import TaughtParts, unjudged

AMBIENT_RANGE = (-60.0, 70.0)


class DiagnosisSettings(Conditions):
    rules: str = Field("dlt664", description="thermal rule set: dlt664, dlt664-2016, neta, or a file")
    defect_rules: str = Field("default", description="rules for oil levels and other defects in photos, or a file")
    ambient: float | None = Field(
        None, ge=AMBIENT_RANGE[0], le=AMBIENT_RANGE[1], description="T0 in °C; by default estimated from the scene"
    )
    site: str | None = Field(None, description="the site file")
    point: str | None = Field(None, description="the site's point that every frame shows")
    current: float | None = Field(None, ge=0, description="amperes, which give the load of parts with a rated current")

    @model_validator(mode="after")
    def _point_has_a_site(self) -> "DiagnosisSettings":
        if self.point and not self.site:
            raise ValueError("a point needs its site file")
        return self


@dataclass(frozen=True)
class Known:
    """What the robot knows besides the frame. The settings outrank `air` and `dark`."""

    air: float | None = None
    dark: bool = False
    currents: Mapping[str, float] = field(default_factory=dict)
    """Amperes, by asset."""
    teaching: bool = False


NOTHING_KNOWN = Known()


def segmented(frame: Frame) -> Inspection:
    return Inspection(*segment(frame))


def detected(inspection: Inspection, detector: Detector) -> Inspection:
    return replace(inspection, detections=detector(inspection.frame), provisional_model=detector.card.provisional)


class Diagnoser:
    """`camera` reads those references of the site that name no preset."""

    def __init__(self, settings: DiagnosisSettings | None = None, camera: Camera | None = None) -> None:
        self.settings = settings = settings or DiagnosisSettings()
        self.rules = load_rules(settings.rules)
        self.defect_rules = load_defect_rules(settings.defect_rules)
        self.points: Points | None = None
        if settings.site:
            self.points = Points(load_site(settings.site), self.rules, self.defect_rules.oil.surfaces, camera)

    def check_point(self, kinds: Iterable[Kind]) -> None:
        """For a recording, whose frames can show only the point that the settings name."""
        if not self.points:
            return
        if not self.settings.point:
            raise UsageError("with a site, name the point that the recording shows")
        point = self.points.site.point(self.settings.point)
        if not [kind for kind in kinds if self.points.taught(point.id, kind)] and point.reference:
            raise UsageError(f"the point '{point.id}' was taught with another kind of camera")

    def __call__(self, inspection: Inspection, point: str | None = None, known: Known = NOTHING_KNOWN) -> Inspection:
        """`point` is the one in view, where the settings name none."""
        frame, point = inspection.frame, self.settings.point or point
        if not (point and self.points):
            return self._anywhere(inspection, known)
        try:
            taught = self.points.taught(point, frame.kind)
        except UsageError as error:
            return replace(self._anywhere(inspection, known), point=point, off_point=str(error))
        if taught is None:
            # A point without a reference is a place to stop at, for any camera.
            untaught = not self.points.site.point(point).reference
            return replace(self._anywhere(inspection, known), point=point if untaught else None)
        return self._at_point(replace(inspection, point=point), taught, known)

    def _anywhere(self, inspection: Inspection, known: Known) -> Inspection:
        frame, spots, detections = inspection.frame, inspection.hot_spots, inspection.detections
        if frame.kind == "visible":
            findings, level = examine_photo(detections, self.defect_rules, _doubts(inspection))
            return replace(inspection, findings=findings, oil_level=level)
        if not frame.has_temperatures:
            return replace(inspection, findings=ungraded(spots, detections, frame, self.rules))
        examination = self._examination(inspection, detections, known)
        return replace(inspection, hot_spots=examination.spots, findings=examination.findings)

    def _conditions(self, known: Known) -> Conditions:
        return (
            self.settings.model_copy(update={"sky": "night"}) if known.dark and not self.settings.sky else self.settings
        )

    def _examination(self, inspection: Inspection, detections: list[Detection], known: Known) -> Examination:
        ambient = known.air if self.settings.ambient is None else self.settings.ambient
        return Examination(
            inspection.frame, inspection.hot_spots, detections, self.rules, self._conditions(known), ambient
        )

    def _at_point(self, inspection: Inspection, taught: Taught, known: Known) -> Inspection:
        frame = inspection.frame
        alignment = None if frame.status == "unreadable" else taught.align(frame)
        if alignment:
            refusal = alignment.refusal and f"off the point '{taught.point.id}': {alignment.refusal}"
            inspection = replace(inspection, alignment=alignment.confidence, off_point=refusal)
        if alignment is None or inspection.reason:
            placed = alignment if alignment and not alignment.refusal else None
            boxes = [placed.place(part.box).box if placed else NO_BOX for part in taught.point.parts]
            inspection = self._anywhere(inspection, known)
            rule = self.rules.name if frame.kind == "thermal" else self.defect_rules.name
            unseen = unjudged(
                taught, boxes, inspection.reason or "", "oil" if frame.kind == "visible" else "thermal", rule
            )
            return replace(inspection, findings=inspection.findings + unseen)
        if frame.kind == "visible":
            doubts = _doubts(inspection)
            findings, level, areas = examine_point(
                frame, inspection.detections, taught, alignment, self.defect_rules, doubts
            )
            return replace(inspection, findings=findings, oil_level=level, measurements=areas)
        return self._taught_parts(inspection, taught, alignment, known)

    def _taught_parts(self, inspection: Inspection, taught: Taught, alignment: Alignment, known: Known) -> Inspection:
        assert self.points
        parts = TaughtParts(
            inspection.frame, taught, alignment, self.points.site, self.rules, self._conditions(known), known.teaching
        )
        rest = self._examination(inspection, [seen for seen in inspection.detections if not parts.include(seen)], known)
        findings, measurements = parts.examine(
            inspection.hot_spots,
            rest.t0,
            rest.estimated,
            lambda asset: known.currents.get(asset, self.settings.current),
        )
        findings += [finding for finding in rest.findings if not (finding.peak and parts.owns(finding.peak))]
        spots = [spot for spot in inspection.hot_spots if spot in rest.spots or parts.owns(spot.peak)]
        findings.sort(key=precedence, reverse=True)
        return replace(inspection, hot_spots=spots, findings=findings, measurements=measurements)


def _doubts(inspection: Inspection) -> list[str]:
    return [RENDERED_NOTE] * inspection.provisional_model + (
        [inspection.frame.reason] if inspection.frame.reason else []
    )


def inspect(frame: Frame, detector: Detector, diagnoser: Diagnoser) -> Inspection:
    """The whole chain."""
    return diagnoser(detected(segmented(frame), detector))


def inspect_all(
    frames: Iterable[Frame], detectors: Mapping[Kind, Detector], diagnoser: Diagnoser, workers: int
) -> Iterator[Inspection]:
    """Many frames, in order. A frame on each core is faster than all cores on each frame."""
    with ThreadPoolExecutor(workers) as pool:
        pending: deque[Future[Inspection]] = deque()
        for frame in frames:
            pending.append(pool.submit(inspect, frame, detectors[frame.kind], diagnoser))
            if len(pending) > workers:
                yield pending.popleft().result()
        for future in pending:
            yield future.result()
