"""Findings in colour photos: oil leaks with their level, and broken or flashed-over insulators."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import Field, PositiveFloat, model_validator

from gridpatrol.detection.detector import Detection
from gridpatrol.diagnosis.finding import Fault, Finding
from gridpatrol.geometry import cover, union
from gridpatrol.resources import CONFIG, Strict, read_extending, validate

NUMERALS = {1: "I", 2: "II", 3: "III"}
RENDERED_NOTE = "the model learned from rendered defects: its accuracy on real ones is unmeasured"


class Response(Strict):
    grade: Fault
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


def count_once(detections: list[Detection], same: float) -> list[Detection]:
    """Join boxes that lie on one defect, whatever their class. The surest one names it."""
    groups: list[list[Detection]] = []
    for detection in detections:
        touched = [group for group in groups if any(cover(detection.box, other.box) >= same for other in group)]
        groups = [group for group in groups if group not in touched]
        groups.append([detection, *(member for group in touched for member in group)])
    joined = []
    for group in groups:
        surest = max(group, key=lambda member: member.score)
        for member in group:
            surest = replace(surest, box=union(surest.box, member.box))
        joined.append(surest)
    return sorted(joined, key=lambda detection: -detection.score)


def examine_photo(
    detections: list[Detection], rules: DefectRules, doubts: list[str]
) -> tuple[list[Finding], int | None]:
    """The findings and the oil level. Any doubt makes every finding provisional."""

    def finding(seen: Detection, kind: str, reason: str, response: Response | None) -> Finding:
        return Finding(
            kind=kind,
            label=seen.label,
            grade=response.grade if response else "unknown",
            provisional=bool(doubts),
            box=seen.box,
            rule=rules.name,
            reason=reason,
            notes=tuple(doubts),
            deadline_hours=response.hours if response else None,
            advice=response.advice if response else "Look at the photo, and add this class to the defect rules.",
        )

    leaks = count_once([seen for seen in detections if seen.label in rules.oil.surfaces], rules.oil.same_stain)
    surfaces = len({leak.label for leak in leaks})
    level = next(
        (level for level in rules.oil.levels if surfaces >= level.surfaces and len(leaks) >= level.leaks), None
    )
    findings = []
    if level:
        counts = f"{len(leaks)} leak{'s' * (len(leaks) > 1)} on {surfaces} kind{'s' * (surfaces > 1)} of surface"
        findings = [finding(leak, "oil", f"Level {NUMERALS[level.level]}: {counts}", level) for leak in leaks]
    for seen in detections:
        if defect := rules.defects.get(seen.label):
            findings.append(finding(seen, defect.kind, f"detected with a score of {seen.score:.2f}", defect))
        elif seen.label not in rules.oil.surfaces + rules.sound:
            findings.append(finding(seen, "defect", "the defect rules do not know this class", None))
    return sorted(findings, key=lambda found: found.urgency, reverse=True), level.level if level else None
