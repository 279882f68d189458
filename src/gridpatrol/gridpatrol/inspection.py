"""One frame with the results so far."""

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gridpatrol.detection.detector import Detection
from gridpatrol.findings import SEVERITY, Finding, Grade, Measurement
from gridpatrol.hot_spot import HotSpot
from gridpatrol.imaging.frame import Frame, Status


@dataclass(frozen=True)
class Inspection:
    frame: Frame
    hot_spots: list[HotSpot] = field(default_factory=list)
    detections: list[Detection] = field(default_factory=list)
    provisional_model: bool = False
    findings: list[Finding] = field(default_factory=list)
    oil_level: int | None = None
    point: str | None = None
    alignment: float | None = None
    off_point: str | None = None
    """Why the frame could not be matched with its point's reference."""
    measurements: list[Measurement] = field(default_factory=list)

    @property
    def status(self) -> Status:
        return "unmeasured" if self.off_point and self.frame.status == "ok" else self.frame.status

    @property
    def reason(self) -> str | None:
        return "; ".join(filter(None, (self.frame.reason, self.off_point))) or None

    @property
    def grade(self) -> Grade:
        """The worst in the frame. One that could not be judged is never normal."""
        least: Grade = "unknown" if self.reason else "normal"
        return max([least, *(finding.grade for finding in self.findings)], key=SEVERITY.__getitem__)

    @property
    def to_announce(self) -> list[Finding]:
        """Every picture without temperatures has a hottest place. The frame's own reason stands for those."""
        return [finding for finding in self.findings if not (self.reason and finding.grade == "unknown")]

    def result(self) -> dict[str, Any]:
        """The frame's line in results.jsonl."""
        frame = self.frame
        return {
            "source": frame.source,
            "status": self.status,
            **({"reason": self.reason} if self.reason else {}),
            "temperature": _temperatures(frame),
            "detections": list(map(_record, self.detections)),
            "hot_spots": list(map(_record, self.hot_spots)),
            "findings": [finding.record() for finding in self.findings],
            "oil_level": self.oil_level,
            **(self._of_point() if self.point else {}),
        }

    def _of_point(self) -> dict[str, Any]:
        alignment = None if self.alignment is None else {"confidence": self.alignment, "accepted": not self.off_point}
        return {"point": self.point, "alignment": alignment, "readings": list(map(_record, self.measurements))}

    def line(self) -> str:
        return json.dumps(self.result(), allow_nan=False)


def _record(item: Detection | HotSpot | Measurement) -> dict[str, Any]:
    fields = vars(item)
    return fields | {name: list(map(float, fields[name])) for name in ("box", "body") if fields.get(name)}


def _temperatures(frame: Frame) -> dict[str, float] | None:
    if not frame.has_temperatures:
        return None
    values = frame.mended.ravel()
    values = values[~np.isnan(values)] if np.isnan(values.min()) else values.copy()
    values.partition(values.size // 2)
    figures = {"min": values.min(), "median": values[values.size // 2], "max": values.max()}
    return {name: round(float(value), 2) for name, value in figures.items()}
