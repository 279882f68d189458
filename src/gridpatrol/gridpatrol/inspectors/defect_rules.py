"""The rule file that the inspectors of colour photos share: config/defects/default.yaml."""

from pathlib import Path
from typing import Literal

from pydantic import Field, PositiveFloat, model_validator

from gridpatrol.detection.detector import Detection
from gridpatrol.findings import DefectGrade, Finding
from gridpatrol.inspectors.base import View
from gridpatrol.resources import CONFIG, Strict, read_extending, validate

NUMERALS = {1: "I", 2: "II", 3: "III"}
RENDERED_NOTE = "the model learned from rendered defects: its accuracy on real ones is unmeasured"


class Response(Strict):
    grade: DefectGrade
    hours: PositiveFloat | None = None
    advice: str


class Level(Response):
    level: Literal[1, 2, 3]
    surfaces: int = Field(ge=1)
    leaks: int = Field(ge=1)


class Defect(Response):
    kind: str = "defect"


class Oil(Strict):
    surfaces: list[str]
    same_stain: float = Field(gt=0, le=1)
    levels: list[Level]

    @model_validator(mode="after")
    def _covers_one_leak(self) -> "Oil":
        if not any(level.surfaces == level.leaks == 1 for level in self.levels):
            raise ValueError("one level must apply to a single leak")
        return self


class DefectRules(Strict):
    format: Literal[1] = 1
    name: str
    oil: Oil
    defects: dict[str, Defect] = {}
    sound: list[str] = []


def load_defect_rules(name: str) -> DefectRules:
    content = read_extending("defect rules", name, CONFIG / "defects")
    return validate(DefectRules, {"name": Path(name).stem} | content, name)


def photo_finding(view: View, seen: Detection, kind: str, reason: str, rule: str, response: Response | None) -> Finding:
    """The finding for one detection. It is provisional if the model is provisional or the photo is of poor quality."""
    doubts = tuple(filter(None, (RENDERED_NOTE if view.provisional_model else None, view.frame.reason)))
    return Finding(
        kind=kind,
        label=seen.label,
        grade=response.grade if response else "unknown",
        provisional=bool(doubts),
        box=seen.box,
        rule=rule,
        reason=reason,
        notes=doubts,
        deadline_hours=response.hours if response else None,
        advice=response.advice if response else "Look at the photo, and add this class to the defect rules.",
    )
