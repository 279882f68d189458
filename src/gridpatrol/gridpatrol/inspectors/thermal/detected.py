"""Thermal findings: measure each hot spot and each part, and grade it."""

import math
import statistics
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from gridpatrol.detection.detector import Detection
from gridpatrol.findings import CHECK_ADVICE, Finding, precedence
from gridpatrol.geometry import Box, Pixel, centre, contains, gap, union, window
from gridpatrol.hot_spot import HotSpot
from gridpatrol.imaging.frame import Frame, quantiles, sample, square
from gridpatrol.inspectors.settings import Conditions
from gridpatrol.inspectors.thermal.ambient import estimate_ambient
from gridpatrol.inspectors.thermal.details import Heating, ThermalDetails
from gridpatrol.inspectors.thermal.grading import SKY_MARGIN, Reading, grade
from gridpatrol.inspectors.thermal.parts import BODY_SIZE_RATIO, MOST_SPECIFIC, Parts, is_head
from gridpatrol.inspectors.thermal.rules import UNIDENTIFIED, RuleSet
from gridpatrol.inspectors.thermal.spots.peak_map import PeakMap

WEAK_SCORE = 0.08
"""A hot spot that scores less is dropped where it lies on no equipment and is below Ts."""
MIN_RISE = 5.0
"""A part with no hot spot is compared with its peers once it is this far above T0."""
SURROUNDINGS = 15
SELF_HEATED = ("transformer", "generator")


def ungraded(spots: list[HotSpot], detections: list[Detection], frame: Frame, rules: RuleSet) -> list[Finding]:
    """In a picture without temperatures, each part that holds a hot spot is `unknown`."""
    owners = Parts(detections, frame.pixels).owners([spot.peak for spot in spots])
    places = {
        (part.label if part else UNIDENTIFIED, part.box if part else spot.body or spot.box): spot.peak
        for spot, part in reversed(list(zip(spots, owners, strict=True)))
    }
    reason = "among the hottest places of a picture without temperatures"
    return [unknown(label, box, peak, reason, rules) for (label, box), peak in places.items()]


def unknown(label: str, box: Box, peak: Pixel | None, reason: str, rules: RuleSet) -> Finding:
    return Finding(
        kind="thermal",
        label=label,
        grade="unknown",
        box=box,
        peak=peak,
        rule=rules.name,
        reason=reason,
        advice=CHECK_ADVICE,
        details=ThermalDetails(),
    )


def graded(
    reading: Reading, box: Box, peak: Pixel | None, rules: RuleSet, conditions: Conditions, t0_estimated: bool
) -> Finding | None:
    """None for a normal reading."""
    verdict = grade(reading, rules, conditions)
    if verdict.grade == "normal":
        return None
    return Finding(
        kind="thermal",
        label=reading.label,
        box=box,
        peak=peak,
        rule=rules.name,
        details=ThermalDetails(
            heating=reading.heating,
            t1=reading.t1,
            t2=reading.t2,
            t0=reading.t0,
            delta=verdict.delta,
            t0_estimated=t0_estimated,
            t1_full_load=verdict.t1_full_load,
            conditions=conditions.in_words(),
        ),
        **{name: value for name, value in vars(verdict).items() if name not in ("delta", "t1_full_load")},
    )


def healthy_peer(readings: list[float], t0: float) -> float | None:
    """The coolest, unless it mirrors the sky."""
    return min((t for t in readings if t >= t0 - SKY_MARGIN), default=max(readings, default=None))


def lower_bound(finding: Finding, peak_map: PeakMap) -> Finding:
    """Say so where the truth may be hotter than the finding's peak."""
    assert finding.peak and isinstance(finding.details, ThermalDetails)
    clipped = peak_map.is_clipped(finding.peak)
    if not (clipped or peak_map.is_tiny(finding.peak)):
        return finding
    cause = "the reading is clipped" if clipped else "the target is under 3 x 3 pixels"
    return replace(
        finding,
        details=replace(finding.details, at_least=True),
        notes=(*finding.notes, f"{cause}: T1 is a lower bound"),
    )


class Examination:
    """The diagnosis of one frame that has temperatures."""

    def __init__(
        self,
        frame: Frame,
        spots: list[HotSpot],
        detections: list[Detection],
        rules: RuleSet,
        conditions: Conditions,
        ambient: float | None,
    ) -> None:
        self.rules, self.conditions = rules, conditions
        self.peak_map = PeakMap(frame)
        self.parts = Parts(detections, frame.pixels)
        self.estimated = ambient is None
        heated = [_grown(spot.box) for spot in spots] + [part.box for part in detections if part.label in SELF_HEATED]
        self.t0 = estimate_ambient(frame.pixels, heated) if ambient is None else ambient
        self.spots: list[HotSpot] = []
        self.findings: list[Finding] = []
        self._judged: set[Detection] = set()
        self._examine_spots(spots)
        self._examine_other_peaks()
        self._examine_middles()
        self._examine_bodies()
        self.findings += self._gaps(frame)
        self.findings.sort(key=precedence, reverse=True)

    def _examine_spots(self, spots: list[HotSpot]) -> None:
        for spot, part in zip(spots, self.parts.owners([spot.peak for spot in spots]), strict=True):
            weak = part is None and spot.score < WEAK_SCORE
            if weak and self.peak_map.reading(spot.peak) < self.rules.part(UNIDENTIFIED).ts:
                continue
            self.spots.append(spot)
            self._keep(part, self._at_peak(part, spot.peak, spot.box, is_spot=True))

    def _examine_other_peaks(self) -> None:
        """The segmenter knows neither the parts nor their limits, so each part's own hottest peak is read too."""
        peak_map = self.peak_map
        floor = min(self.t0 + MIN_RISE, peak_map.ceiling, *(part.ts for part in self.rules.parts.values())) - 0.01
        cells = peak_map.peaks(floor)
        centres = [(x * peak_map.step + peak_map.step // 2, y * peak_map.step + peak_map.step // 2) for x, y in cells]
        covered = [spot.box for spot in self.spots]
        read: set[Detection] = set()
        loose_limit = min(self.rules.part(UNIDENTIFIED).ts, peak_map.ceiling)
        for cell, place, part in zip(cells, centres, self.parts.owners(centres), strict=True):
            if (
                part in read
                or part in self._judged
                or (part is None and peak_map.cells[cell[::-1]] < loose_limit - 0.005)
            ):
                continue
            peak = peak_map.pixel(cell)
            strict = part is not None and peak_map.reading(peak) >= self.rules.part(part.label).ts
            if not strict and any(contains(box, place, self.parts.margin) for box in covered):
                continue
            if part:
                read.add(part)
                self._keep(part, self._at_peak(part, peak, part.box, is_spot=False))
            else:
                box = peak_map.box(*peak_map.region(cell, max(peak_map.reading(peak) - loose_limit, 0) + 0.01)[1])
                if not any(contains(box, spot.peak) for spot in self.spots):
                    self._keep(None, self._at_peak(None, peak, box, is_spot=True))
                covered.append(box)

    def _examine_middles(self) -> None:
        """A part can be above its limit all over and hold no peak, when something beside it is hotter still."""
        for part in self.parts.all:
            middle = centre(part.box)
            too_hot = part not in self._judged and self.peak_map.reading(middle) >= self.rules.part(part.label).ts
            if too_hot and self.parts.owners([middle]) == [part]:
                self._keep(part, self._at_peak(part, middle, part.box, is_spot=False))

    def _at_peak(self, part: Detection | None, peak: Pixel, box: Box, is_spot: bool) -> Finding | None:
        t1, clipped = self.peak_map.reading(peak), self.peak_map.is_clipped(peak)
        label = part.label if part else UNIDENTIFIED
        limits = self.rules.part(label)
        heating = limits.heating
        if part and heating == "voltage" and is_head(part.box, peak):
            heating = "current"
        peers = self.parts.same_place(part, peak) if part else []
        t2 = healthy_peer(peers, self.t0)
        if not (is_spot or clipped or t1 >= limits.ts or self._stands_out(peak, peers)):
            return None
        if part:
            box = union(part.box, box) if t1 >= limits.ts or not contains(part.box, peak) else part.box
        finding = self._graded(Reading(label, t1, t2, self.t0, heating, clipped), box, peak)
        if finding is None:
            return None
        finding = lower_bound(finding, self.peak_map)
        if part is None and all(gap(unit.box, box) > self.parts.margin for unit in self.parts.all):
            note = "it touches no detected equipment, and may be the sun or a lamp"
            finding = replace(finding, provisional=True, notes=(*finding.notes, note))
        return finding

    def _stands_out(self, peak: Pixel, peers: list[float]) -> bool:
        """A peak that is no hot spot may be sunlit steel behind the part. It must top its peers and what is near it."""
        t1 = self.peak_map.reading(peak)
        if not peers or t1 - max(peers) < MIN_RISE:
            return False
        near = self.peak_map.around(peak, SURROUNDINGS * self.peak_map.step)
        return t1 - quantiles(sample(near, 400), 0.85)[0] >= MIN_RISE

    def _examine_bodies(self) -> None:
        """Voltage heating warms a whole body, or a stretch of it, by too little to be a hot spot."""
        for part in self.parts.all:
            limits = self.rules.part(part.label)
            if limits.heating == "current" or (own := self.parts.profile(part)) is None:
                continue
            others = [found for peer in self.parts.peers(part, BODY_SIZE_RATIO) if (found := self.parts.profile(peer))]
            if not others:
                continue
            usual = [statistics.fmean(band) for band in zip(*others, strict=True)]
            excess = [mine - theirs for mine, theirs in zip(own, usual, strict=True)]
            ranked = sorted(range(len(own)), key=excess.__getitem__)
            band = ranked[len(ranked) // 2]
            # A single band counts when it stands out both from the peers and from the rest of its own body.
            if min(excess[ranked[-1]] - excess[band], own[ranked[-1]] - statistics.median(own)) >= limits.body_high:
                band = ranked[-1]
            elif excess[ranked[0]] < limits.body_low / 2:
                continue
            # The sound unit beside a cold one is not warm: it must also stand clear of its warmest peer.
            lead = own[band] - max(other[band] for other in others)
            if lead < limits.body_low / 2 and excess[band] < limits.body_high:
                continue
            heating: Heating = limits.heating
            reading = Reading(part.label, round(own[band], 2), round(usual[band], 2), self.t0, heating)
            if finding := self._graded(reading, part.box, None):
                self._keep_body(part, finding)

    def _keep_body(self, part: Detection, finding: Finding) -> None:
        """A warm body and a peak on it are one fault: the worse reading stands for it."""
        same = [
            f for f in self.findings if f.label == part.label and f.details.cause == finding.details.cause and f.peak
        ]
        same = [f for f in same if f.peak and contains(part.box, f.peak)]
        if all(other.urgency < finding.urgency for other in same):
            self.findings = [other for other in self.findings if other not in same] + [finding]

    def _graded(self, reading: Reading, box: Box, peak: Pixel | None) -> Finding | None:
        return graded(reading, box, peak, self.rules, self.conditions, self.estimated)

    def _keep(self, part: Detection | None, finding: Finding | None) -> None:
        if finding is None:
            return
        # Two peaks on one clamp are one fault. On a larger unit they may be two contacts.
        if part is not None and part.label == MOST_SPECIFIC and part in self._judged:
            first = next(f for f in self.findings if f.label == part.label and union(f.box, part.box) == f.box)
            self.findings[self.findings.index(first)] = replace(first, box=union(first.box, finding.box))
            return
        # One request to check a part is enough.
        if finding.provisional and finding.grade == "general" and part in self._judged:
            return
        self.findings.append(finding)
        if part:
            self._judged.add(part)

    def _gaps(self, frame: Frame) -> Iterator[Finding]:
        """A patch without readings could hide any heat."""
        if not math.isnan(frame.pixels.min()):
            return
        missing = cv2.morphologyEx(np.isnan(frame.pixels).astype(np.uint8), cv2.MORPH_OPEN, square(3))
        reason = "some of its pixels hold no temperature"
        for part in self.parts.all:
            if missing[window(part.box)].any():
                yield unknown(part.label, part.box, None, reason, self.rules)
        for part in self.parts.all:
            missing[window(part.box)] = 0
        if missing.any():
            x, y, width, height = cv2.boundingRect(missing)
            yield unknown(UNIDENTIFIED, (x, y, x + width, y + height), None, reason, self.rules)


def _grown(box: Box) -> Box:
    """A hot spot with the glow around it."""
    across, down = box[2] - box[0], box[3] - box[1]
    return box[0] - across / 2, box[1] - down / 2, box[2] + across / 2, box[3] + down / 2
