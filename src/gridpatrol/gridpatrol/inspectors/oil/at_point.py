"""Finds oil leaks at a taught point, by comparing the photo and its detected stains with the reference."""

from dataclasses import replace

import numpy as np

from gridpatrol.alignment.points import AlignedPoint
from gridpatrol.detection.detector import Detection
from gridpatrol.findings import Finding, Measurement
from gridpatrol.geometry import Box, cover
from gridpatrol.inspectors.base import Outcome, View
from gridpatrol.inspectors.defect_rules import DefectRules
from gridpatrol.inspectors.oil.levels import grade_leaks
from gridpatrol.inspectors.oil.stains import Change, overlaps

CHANGE_NOTE = "it has darkened since the point was taught; a shadow or water can look the same"
MIN_IN_VIEW = 0.6


def compare_with_reference(view: View, at: AlignedPoint, detected: list[Detection], rules: DefectRules) -> Outcome:
    """The leaks that are new since teaching, and the stained share of each part."""
    parts, surfaces = at.taught.point.parts, rules.oil.surfaces
    change = Change(at.taught.frame.pixels, view.frame.pixels, at.alignment.matrix)
    # Drop stains that were already there at teaching: under their boxes, the photo is no darker than the reference.
    stains = [seen for seen in detected if not change.is_as_taught(at.to_reference(seen.box))]
    on_reference = [replace(seen, box=at.to_reference(seen.box)) for seen in stains]
    shares: dict[int | None, float] = {}
    height, width = view.frame.pixels.shape[:2]
    for patch in change.patches:
        number = at.part_at(patch.box, view.own_parts)
        # If the point has taught parts, only those are watched. The rest of the view may show sky or passers-by.
        watched = number is not None or not view.own_parts
        if any(overlaps(patch, seen) for seen in on_reference) or (patch.oily and watched):
            shares[number] = shares.get(number, 0) + patch.share
            label = parts[number].type if number is not None and parts[number].type in surfaces else surfaces[-1]
            x0, y0, x1, y1 = np.clip(at.to_frame(patch.box), 0, (width, height) * 2).tolist()
            stains.append(Detection(label, 0, (x0, y0, x1, y1)))
    graded = grade_leaks(view, stains, rules)
    findings, measurements = [], []
    for finding in graded.findings:
        if not any(cover(at.to_reference(finding.box), seen.box) for seen in on_reference):
            finding = replace(finding, provisional=True, notes=(CHANGE_NOTE,))
        findings.append(at.named(finding, view.own_parts))
    if not view.own_parts:
        whole = 0, 0, at.taught.frame.pixels.shape[1], at.taught.frame.pixels.shape[0]
        names = at.taught.point.id, None, "view"
        measurements.append(_stain_area(names, at.to_frame(whole), shares.get(None, 0), findings))
    for number in view.own_parts:
        part, box = parts[number], at.to_frame(parts[number].box)
        key = part.asset, part.phase, at.taught.names[number]
        own = [each for each in findings if (each.asset, each.phase, each.part) == key]
        if change.in_view(part.box) >= MIN_IN_VIEW:
            measurements.append(_stain_area(key, box, shares.get(number, 0), own))
        elif not own:
            findings.append(at.taught.unjudged(number, box, "it is out of view", "oil", rules.name))
    return replace(graded, findings=findings, measurements=measurements)


def _stain_area(names: tuple[str, str | None, str], box: Box, share: float, findings: list[Finding]) -> Measurement:
    asset, phase, part = names
    return Measurement(
        kind="oil",
        asset=asset,
        phase=phase,
        part=part,
        quantity="stain_area",
        value=round(100 * share, 3),
        unit="% of the view",
        grade=findings[0].grade if findings else "normal",
        box=box,
    )
