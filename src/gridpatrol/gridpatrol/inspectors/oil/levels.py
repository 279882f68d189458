"""Counts the leaks in one photo, and grades them as Level I, II or III by the defect rules."""

from dataclasses import dataclass, replace

from gridpatrol.detection.detector import Detection
from gridpatrol.findings import Details, Finding
from gridpatrol.geometry import cover, union
from gridpatrol.inspectors.base import Outcome, View
from gridpatrol.inspectors.defect_rules import NUMERALS, DefectRules, photo_finding


@dataclass(frozen=True, kw_only=True)
class OilDetails(Details):
    KEYWORDS = "oil leak leaking leakage seepage stain"

    def subject(self, finding: Finding) -> str:
        surface = super().subject(finding)
        return surface if finding.grade == "unknown" else f"oil on {surface}"


def count_once(detections: list[Detection], same: float) -> list[Detection]:
    """Merge boxes that overlap by at least `same`, whatever their class. Each group keeps its best score and label."""
    groups: list[list[Detection]] = []
    for detection in detections:
        touched = [group for group in groups if any(cover(detection.box, other.box) >= same for other in group)]
        groups = [group for group in groups if group not in touched]
        groups.append([detection, *(member for group in touched for member in group)])
    joined = []
    for group in groups:
        best = max(group, key=lambda member: member.score)
        for member in group:
            best = replace(best, box=union(best.box, member.box))
        joined.append(best)
    return sorted(joined, key=lambda detection: -detection.score)


def grade_leaks(view: View, stains: list[Detection], rules: DefectRules) -> Outcome:
    leaks = count_once(stains, rules.oil.same_stain)
    surfaces = len({leak.label for leak in leaks})
    level = next((each for each in rules.oil.levels if surfaces >= each.surfaces and len(leaks) >= each.leaks), None)
    if level is None:
        return Outcome()
    counts = f"{_counted(len(leaks), 'leak')} on {_counted(surfaces, 'kind')} of surface"
    reason = f"Level {NUMERALS[level.level]}: {counts}"
    findings = [photo_finding(view, leak, "oil", reason, rules.name, level) for leak in leaks]
    return Outcome([replace(each, details=OilDetails()) for each in findings], oil_level=level.level)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
