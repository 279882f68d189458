"""Grade: from one comparison to its finding."""

from dataclasses import replace
from typing import Any

from gridpatrol.findings import CHECK_ADVICE, SEVERITY, Finding
from gridpatrol.geometry import Box, Pixel
from gridpatrol.inspectors.settings import Conditions
from gridpatrol.inspectors.thermal.details import ThermalDetails
from gridpatrol.inspectors.thermal.grading import Reading, Verdict, grade
from gridpatrol.inspectors.thermal.rules import RuleSet
from gridpatrol.inspectors.thermal.scene import Comparison, Scene

NEIGHBOURS_NOTE = "no peer is in view, so T2 is that of the equipment round it"
CLEAR_OF_NEIGHBOURS = 30.0
"""K over its neighbours from which a hot spot is a firm fault even without a peer."""


def unknown(label: str, box: Box, peak: Pixel | None, reason: str, rules: RuleSet) -> Finding:
    words: dict[str, Any] = {"rule": rules.name, "reason": reason, "advice": CHECK_ADVICE}
    return Finding(kind="thermal", label=label, grade="unknown", box=box, peak=peak, details=ThermalDetails(), **words)


def graded(scene: Scene, comparison: Comparison, box: Box, conditions: Conditions) -> Finding | None:
    """None for a normal reading."""
    part, rules = comparison.part, _rules_for(scene.rules, comparison)
    if part and part.teaching and part.teaching.load:
        conditions = conditions.model_copy(update={"load": part.teaching.load})
    # A peer that is warmer than the part is a fault of its own, and the part's own reading bounds T0 as well.
    t1, t2 = comparison.reading.t1, comparison.reading.t2
    ambient = scene.ambient.below(None if t2 is None else min(t1, t2))
    reading = replace(comparison.reading, t0=ambient.value)
    verdict = grade(reading, rules, conditions)
    if verdict.grade == "normal":
        return None
    limited = t1 >= rules.part(reading.label).ts
    if not comparison.like_for_like:
        clear = t2 is not None and t1 - t2 >= CLEAR_OF_NEIGHBOURS
        verdict = _noted(verdict, NEIGHBOURS_NOTE, provisional=not (limited or clear))
    if ambient.estimated:
        ends = [grade(replace(reading, t0=t0), rules).grade for t0 in (ambient.low, ambient.high)]
        if others := sorted(set(ends) - {verdict.grade}, key=SEVERITY.__getitem__):
            note = f"T0 may be {ambient.low:.0f} to {ambient.high:.0f} °C, which could make this {' or '.join(others)}"
            # A grade that can only be worse is certain as far as it goes, so its deadline starts.
            milder = SEVERITY[others[0]] < SEVERITY[verdict.grade]
            verdict = _noted(verdict, note, provisional=milder and not limited)
    return _finding(scene, comparison, reading, verdict, box, conditions)


def _rules_for(rules: RuleSet, comparison: Comparison) -> RuleSet:
    """The rule set with the part's own limits, and with only those rules that the evidence can carry."""
    changes: dict[str, object] = {}
    if (part := comparison.part) and part.teaching:
        changes["parts"] = {part.label: part.limits}
    if not comparison.compared:
        changes |= {"current": tuple(rule for rule in rules.current if part and part.teaching and not rule.needs_peer)}
        changes |= {"voltage": (), "without_peer": ()}
    elif not comparison.like_for_like:
        # Neighbours carry less current than a peer, so they overstate delta.
        changes["current"] = tuple(rule for rule in rules.current if not (rule.grade == "critical" and rule.needs_peer))
    return rules.model_copy(update=changes) if changes else rules


def _noted(verdict: Verdict, note: str, provisional: bool) -> Verdict:
    return replace(verdict, provisional=verdict.provisional or provisional, notes=(*verdict.notes, note))


def _finding(
    scene: Scene, comparison: Comparison, reading: Reading, verdict: Verdict, box: Box, conditions: Conditions
) -> Finding:
    notes, teaching, peak = list(verdict.notes), comparison.part and comparison.part.teaching, comparison.peak
    if teaching and teaching.emissivity:
        notes.append(f"corrected for an emissivity of {teaching.emissivity:g}")
    # The glow of a fault hides the edges that a part is recognised by, so that doubt is not worth a note.
    if teaching and teaching.doubt and teaching.recognised:
        notes.append(teaching.doubt)
    if short := peak and _why_too_low(scene, peak):
        notes.append(f"{short}: T1 is a lower bound")
    details = ThermalDetails(
        heating=reading.heating,
        t1=reading.t1,
        t2=reading.t2,
        t0=reading.t0,
        delta=verdict.delta,
        at_least=bool(short),
        t0_estimated=scene.ambient.estimated,
        t1_full_load=verdict.t1_full_load,
        conditions=conditions.in_words(),
        peer_peak=comparison.peer,
    )
    return Finding(
        kind="thermal",
        label=reading.label,
        grade=verdict.grade,
        provisional=verdict.provisional,
        box=box,
        peak=peak,
        rule=scene.rules.name,
        reason=verdict.reason,
        notes=tuple(notes),
        deadline_hours=verdict.deadline_hours,
        advice=verdict.advice,
        details=details,
    )


def _why_too_low(scene: Scene, peak: Pixel) -> str | None:
    if scene.peak_map.is_clipped(peak):
        return "the reading is clipped"
    if scene.peak_map.is_at_edge(peak):
        return "the heat runs out of the picture"
    return "the target is under 3 x 3 pixels" if scene.peak_map.is_tiny(peak) else None
