"""Grade: reasons to think that a finding's heat is not the equipment's own."""

from dataclasses import replace

from gridpatrol.findings import Finding
from gridpatrol.geometry import area, gap
from gridpatrol.inspectors.thermal.locate import LocatedPart
from gridpatrol.inspectors.thermal.peers import SLIGHT
from gridpatrol.inspectors.thermal.places import Place
from gridpatrol.inspectors.thermal.rules import UNIDENTIFIED
from gridpatrol.inspectors.thermal.scene import Comparison, Scene
from gridpatrol.inspectors.thermal.spots.temperature import SURE_SCORE
from gridpatrol.inspectors.thermal.verdicts import unknown

WEAK_SCORE = 0.15
MAX_EDGE_SOURCE = 0.001
"""Heat at the edge of the picture that covers more than this share of it is most often ground, or a warm lens."""
LONE_NOTE = "it is one pixel wide, and may be a dead pixel: see whether it stays put when the view moves"
OFF_EQUIPMENT_NOTE = "it touches no known equipment, and may be the sun or a lamp"
SURROUNDED_NOTE = "what lies round the part is as warm, so the heat may not be its own"
FAINT_NOTE = "it stands out little from what lies round it, and may be the sun's warmth"
EDGE_REASON = "something at the edge of the picture is hot, and its hottest place is out of view"


def weighed(scene: Scene, finding: Finding, place: Place, comparison: Comparison) -> Finding | None:
    """The finding, made provisional where there is doubt. Heat above Tc keeps its grade whatever the doubt."""
    part, t1 = comparison.part, comparison.reading.t1
    limits = part.limits if part else scene.rules.part(UNIDENTIFIED)
    taught, score = bool(part and part.teaching), place.spot.score if place.spot else 0
    if scene.peak_map.is_at_edge(place.peak) and not taught and t1 <= limits.tc and finding.grade != "unknown":
        if t1 < limits.ts:
            return None
        broad = area(place.box) > MAX_EDGE_SOURCE * scene.peak_map.values.size
        if broad or score < WEAK_SCORE or _is_surrounded(scene, place, None):
            return unknown(finding.label, finding.box, None, EDGE_REASON, scene.rules)
    if place.peak in scene.lone_pixels:
        return _doubted(finding, LONE_NOTE)
    if not _is_on_equipment(scene, place, comparison):
        return _doubted(finding, OFF_EQUIPMENT_NOTE)
    if not taught and score < WEAK_SCORE and t1 <= limits.tc and _is_surrounded(scene, place, part):
        return _doubted(finding, SURROUNDED_NOTE)
    if not taught and place.spot and score < SURE_SCORE and t1 < limits.ts:
        return _doubted(finding, FAINT_NOTE)
    return finding


def _doubted(finding: Finding, note: str) -> Finding:
    return replace(finding, provisional=True, notes=(*finding.notes, note))


def _is_surrounded(scene: Scene, place: Place, part: LocatedPart | None) -> bool:
    """Whether as much heat lies outside the part as on it. Sunlit ground and steel then explain the reading."""
    around = scene.around(part.box if part else place.box, 0.95)[0]
    return scene.ambient.estimated and around >= scene.peak_map.reading(place.peak) - 2 * SLIGHT


def _is_on_equipment(scene: Scene, place: Place, comparison: Comparison) -> bool:
    if comparison.part or comparison.peer:
        return True
    parts = scene.taught.parts + scene.detected.parts
    return any(area(part.box) and gap(part.box, place.box) <= 5 * scene.taught.margin for part in parts)
