"""One frame with the results so far, and the stages that add to it. The command and the nodes both call these."""

import json
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from pydantic import Field

from gridpatrol.detection.detector import Detection, Detector
from gridpatrol.diagnosis.finding import SEVERITY, Finding, Grade, Measurement
from gridpatrol.diagnosis.grading import Conditions
from gridpatrol.diagnosis.rules import load_rules
from gridpatrol.diagnosis.thermal import Examination, ungraded
from gridpatrol.diagnosis.visible import RENDERED_NOTE, examine_photo, load_defect_rules
from gridpatrol.imaging.frame import Frame, Kind
from gridpatrol.segmentation.segmenter import segment
from gridpatrol.segmentation.spot import HotSpot

AMBIENT_RANGE = (-60.0, 70.0)


@dataclass(frozen=True)
class Inspection:
    frame: Frame
    hot_spots: list[HotSpot] = field(default_factory=list)
    detections: list[Detection] = field(default_factory=list)
    provisional_model: bool = False
    findings: list[Finding] = field(default_factory=list)
    oil_level: int | None = None
    point: str | None = None
    measurements: list[Measurement] = field(default_factory=list)

    @property
    def grade(self) -> Grade:
        """The worst in the frame. One that could not be judged is never normal."""
        least: Grade = "unknown" if self.frame.reason else "normal"
        return max([least, *(finding.grade for finding in self.findings)], key=SEVERITY.__getitem__)

    @property
    def to_announce(self) -> list[Finding]:
        """Every picture without temperatures has a hottest place. The frame's own reason stands for those."""
        return [finding for finding in self.findings if not (self.frame.reason and finding.grade == "unknown")]

    def result(self) -> dict[str, Any]:
        """The frame's line in results.jsonl."""
        frame = self.frame
        return {
            "source": frame.source,
            "status": frame.status,
            **({"reason": frame.reason} if frame.reason else {}),
            "temperature": _temperatures(frame),
            "detections": list(map(_record, self.detections)),
            "hot_spots": list(map(_record, self.hot_spots)),
            "findings": list(map(_record, self.findings)),
            "oil_level": self.oil_level,
        }

    def line(self) -> str:
        return json.dumps(self.result(), allow_nan=False)


def _record(item: Detection | HotSpot | Finding) -> dict[str, Any]:
    fields = vars(item)
    return fields | {name: list(map(float, fields[name])) for name in ("box", "body") if fields.get(name)}


def _temperatures(frame: Frame) -> dict[str, float] | None:
    if not frame.has_temperatures:
        return None
    values = frame.pixels.ravel()
    values = values[~np.isnan(values)] if np.isnan(values.min()) else values.copy()
    values.partition(values.size // 2)
    figures = {"min": values.min(), "median": values[values.size // 2], "max": values.max()}
    return {name: round(float(value), 2) for name, value in figures.items()}


class DiagnosisSettings(Conditions):
    rules: str = Field("dlt664", description="thermal rule set: dlt664, dlt664-2016, neta, or a file")
    defect_rules: str = Field("default", description="rules for oil levels and other defects in photos, or a file")
    ambient: float | None = Field(
        None, ge=AMBIENT_RANGE[0], le=AMBIENT_RANGE[1], description="T0 in °C; by default estimated from the scene"
    )


def segmented(frame: Frame) -> Inspection:
    return Inspection(*segment(frame))


def detected(inspection: Inspection, detector: Detector) -> Inspection:
    return replace(inspection, detections=detector(inspection.frame), provisional_model=detector.card.provisional)


class Diagnoser:
    def __init__(self, settings: DiagnosisSettings | None = None) -> None:
        self.settings = settings or DiagnosisSettings()
        self.rules = load_rules(self.settings.rules)
        self.defect_rules = load_defect_rules(self.settings.defect_rules)

    def __call__(self, inspection: Inspection, air: float | None = None) -> Inspection:
        """`air` is a thermometer's reading. The setting `ambient` outranks it."""
        frame, spots, detections = inspection.frame, inspection.hot_spots, inspection.detections
        if frame.kind == "visible":
            doubts = [RENDERED_NOTE] * inspection.provisional_model + ([frame.reason] if frame.reason else [])
            findings, level = examine_photo(detections, self.defect_rules, doubts)
            return replace(inspection, findings=findings, oil_level=level)
        if not frame.has_temperatures:
            return replace(inspection, findings=ungraded(spots, detections, frame, self.rules))
        ambient = air if self.settings.ambient is None else self.settings.ambient
        examination = Examination(frame, spots, detections, self.rules, self.settings, ambient)
        return replace(inspection, hot_spots=examination.spots, findings=examination.findings)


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
