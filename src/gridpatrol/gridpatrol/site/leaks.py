"""Findings at a colour point: the oil detector's, weighed against what the reference showed."""

from dataclasses import replace

import cv2
import numpy as np

from gridpatrol.detection.detector import Detection
from gridpatrol.diagnosis.finding import Finding, Measurement
from gridpatrol.diagnosis.visible import DefectRules, examine_photo
from gridpatrol.geometry import Box, area, cover, shared_area
from gridpatrol.imaging.frame import Frame, Pixels
from gridpatrol.site.alignment import Alignment
from gridpatrol.site.points import Taught
from gridpatrol.site.readings import named, unjudged
from gridpatrol.site.stains import Change, Patch, overlaps

CHANGE_NOTE = "it has darkened since the point was taught; a shadow or water can look the same"
MIN_IN_VIEW = 0.6


def _moved(box: Box, matrix: Pixels) -> Box:
    corners = np.array([(x - 0.5, y - 0.5, 1) for x in box[::2] for y in box[1::2]]) @ matrix.T + 0.5
    x0, y0, x1, y1 = np.round([*corners.min(axis=0), *corners.max(axis=0)], 1).tolist()
    return x0, y0, x1, y1


def _part_at(taught: Taught, box: Box) -> int | None:
    """The smallest taught part that holds most of this box of the reference, or else the one that holds the most."""
    shares = {n: shared_area(part.box, box) / area(box) for n, part in enumerate(taught.point.parts) if area(box)}
    touched = [number for number, share in shares.items() if share > 0.1]
    return max(touched, key=lambda n: (min(shares[n], 0.6), -area(taught.point.parts[n].box)), default=None)


def examine_point(
    frame: Frame,
    detections: list[Detection],
    taught: Taught,
    alignment: Alignment,
    rules: DefectRules,
    doubts: list[str],
) -> tuple[list[Finding], int | None, list[Measurement]]:
    """The findings, the oil level, and the stained share of each part."""
    parts, surfaces = taught.point.parts, rules.oil.surfaces
    change = Change(taught.frame.pixels, frame.pixels, alignment.matrix)
    back = cv2.invertAffineTransform(alignment.matrix)
    # An old stain is on the reference too, so nothing has darkened under its box.
    kept = [
        seen for seen in detections if seen.label not in surfaces or not change.is_as_taught(_moved(seen.box, back))
    ]
    oil = [replace(seen, box=_moved(seen.box, back)) for seen in kept if seen.label in surfaces]
    stains: list[tuple[Patch, int | None]] = []
    height, width = frame.pixels.shape[:2]
    for patch in change.patches:
        number, detected = _part_at(taught, patch.box), any(overlaps(patch, seen) for seen in oil)
        # Where parts are taught, the rest of the view may be sky or passers-by.
        if detected or (patch.oily and (number is not None or not parts)):
            stains.append((patch, number))
            label = parts[number].type if number is not None and parts[number].type in surfaces else surfaces[-1]
            x0, y0, x1, y1 = np.clip(_moved(patch.box, alignment.matrix), 0, (width, height) * 2).tolist()
            kept.append(Detection(label, 0, (x0, y0, x1, y1)))
    findings, level = examine_photo(kept, rules, doubts)
    for index, finding in enumerate(findings):
        box = _moved(finding.box, back)
        if finding.kind == "oil" and not any(cover(box, seen.box) for seen in oil):
            finding = replace(finding, provisional=True, notes=(CHANGE_NOTE,))
        number = _part_at(taught, box)
        findings[index] = finding if number is None else named(finding, taught, number)
    whole: Box = 0, 0, taught.frame.pixels.shape[1], taught.frame.pixels.shape[0]
    watched: list[tuple[int | None, str, str | None, str, Box]] = [
        (n, part.asset, part.phase, taught.names[n], part.box) for n, part in enumerate(parts)
    ]
    measurements = []
    for number, asset, phase, name, box in watched or [(None, taught.point.id, None, "view", whole)]:
        placed = _moved(box, alignment.matrix)
        own = [each for each in findings if not parts or (each.asset, each.phase, each.part) == (asset, phase, name)]
        if number is not None and change.in_view(box) < MIN_IN_VIEW:
            unseen = unjudged(taught, [placed] * len(parts), "it is out of view", "oil", rules.name)
            findings += [unseen[number]] * (not own)
            continue
        share = sum(patch.share for patch, owner in stains if owner == number)
        measurements.append(
            Measurement(
                kind="oil",
                asset=asset,
                phase=phase,
                part=name,
                quantity="stain_area",
                value=round(100 * share, 3),
                unit="% of the view",
                grade=own[0].grade if own else "normal",
                box=placed,
            )
        )
    return findings, level, measurements
