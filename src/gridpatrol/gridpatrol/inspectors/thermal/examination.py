"""The findings of one thermogram: each place and each body is graded, and each fault is reported once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from gridpatrol.findings import Finding, Measurement, precedence
from gridpatrol.geometry import area, contains, union, window
from gridpatrol.hot_spot import HotSpot
from gridpatrol.imaging.frame import Frame, square
from gridpatrol.inspectors.base import Outcome
from gridpatrol.inspectors.settings import Conditions
from gridpatrol.inspectors.thermal.bodies import taught_bodies
from gridpatrol.inspectors.thermal.contacts import comparisons
from gridpatrol.inspectors.thermal.doubts import EDGE_REASON, WEAK_SCORE, weighed
from gridpatrol.inspectors.thermal.locate import MOST_SPECIFIC, LocatedPart
from gridpatrol.inspectors.thermal.places import Place, find_places
from gridpatrol.inspectors.thermal.rules import UNIDENTIFIED
from gridpatrol.inspectors.thermal.scene import Comparison, Scene
from gridpatrol.inspectors.thermal.units import detected_bodies
from gridpatrol.inspectors.thermal.verdicts import graded, unknown

AGREEMENT = 0.85
"""The share of an untaught body's excess that its taught group must confirm."""


@dataclass
class _Fault:
    finding: Finding
    place: Place | None
    """None for a whole body."""
    part: LocatedPart | None
    taught: LocatedPart | None
    """The part that it is named after."""


class Examination:
    def __init__(self, frame: Frame, scene: Scene, conditions: Conditions) -> None:
        self._frame, self._scene, self._conditions = frame, scene, conditions
        self._faults: list[_Fault] = []
        self._hottest: dict[LocatedPart, Comparison] = {}
        """Each taught part's hottest reading, for its trend."""

    def run(self, spots: list[HotSpot]) -> Outcome:
        scene = self._scene
        for place in find_places(scene, spots):
            self._examine(place)
        self._examine_bodies()
        findings = [_named(fault.finding, fault.taught) for fault in self._faults]
        findings += [*self._unjudged_parts(), *self._gaps()]
        return Outcome(findings, list(self._measurements()), [spot for spot in spots if self._is_nothing(spot)])

    def _examine(self, place: Place) -> None:
        scene, faults = self._scene, []
        taught = scene.taught.owner(place.peak)
        for comparison in comparisons(scene, place):
            part = comparison.part
            if part and part.teaching:
                known = self._hottest.get(part, comparison)
                self._hottest[part] = max(known, comparison, key=lambda each: each.reading.t1)
            box = union(part.box, place.box) if part else place.box
            if part and contains(part.box, place.peak) and comparison.reading.t1 < part.limits.ts:
                box = part.box
            finding = graded(scene, comparison, box, self._conditions)
            if finding and (finding := weighed(scene, finding, place, comparison)):
                faults.append(_Fault(finding, place, part, taught))
        if faults:
            self._keep(max(faults, key=lambda fault: fault.finding.urgency))

    def _examine_bodies(self) -> None:
        """A taught body is read against its group, and also as if untaught unless its group plainly disagrees."""
        scene = self._scene
        by_group = {comparison.part: comparison for comparison in taught_bodies(scene, self._frame.mended)}
        for comparison in (*by_group.values(), *detected_bodies(scene)):
            part = comparison.part
            assert part
            taught = part if part.teaching else next(filter(part.is_same_as, scene.taught.parts), None)
            if taught and taught is not part:
                if taught in by_group and _excess(by_group[taught]) < AGREEMENT * _excess(comparison):
                    continue
                reading = replace(comparison.reading, label=taught.label, heating=taught.limits.heating)
                comparison, part = replace(comparison, reading=reading, part=taught), taught
            if part.limits.heating != "current" and (finding := graded(scene, comparison, part.box, self._conditions)):
                self._keep(_Fault(finding, None, part, taught))

    def _keep(self, new: _Fault) -> None:
        """Of two findings for one fault, the worse stands."""
        for old in self._faults:
            if _is_same_fault(old, new):
                worse, other = sorted((old, new), key=lambda fault: precedence(fault.finding), reverse=True)
                box = union(worse.finding.box, other.place.box) if other.place else worse.finding.box
                old.finding = replace(worse.finding, box=box)
                old.place, old.part, old.taught = worse.place, worse.part, worse.taught or other.taught
                return
        self._faults.append(new)

    def _is_nothing(self, spot: HotSpot) -> bool:
        """A weak hot spot is dropped, unless it lies on a part or gives a finding."""
        scene = self._scene
        if spot.score >= WEAK_SCORE or (spot.t_max or 0) >= scene.rules.part(UNIDENTIFIED).ts:
            return False
        on_a_part = scene.taught.owner(spot.peak) or scene.detected.owner(spot.peak)
        return not (on_a_part or any(fault.finding.peak == spot.peak for fault in self._faults))

    def _worst_on(self, part: LocatedPart) -> Finding | None:
        return max((fault.finding for fault in self._faults if fault.taught is part), key=precedence, default=None)

    def _doubt(self, part: LocatedPart) -> str | None:
        doubt = part.teaching and part.teaching.doubt
        return doubt or (None if part in self._hottest else "smaller parts cover all of it")

    def _unjudged_parts(self) -> Iterator[Finding]:
        """Heat is graded even on a part that is in doubt. Only `normal` is withheld."""
        for part in self._scene.taught.parts:
            if (doubt := self._doubt(part)) and not self._worst_on(part):
                yield _named(unknown(part.label, part.box, None, doubt, self._scene.rules), part)

    def _measurements(self) -> Iterator[Measurement]:
        for part in self._scene.taught.parts:
            worst, hottest, teaching = self._worst_on(part), self._hottest.get(part), part.teaching
            if hottest and teaching and (worst or not teaching.doubt):
                entry = teaching.point.point.parts[teaching.number]
                yield Measurement(
                    kind="thermal",
                    asset=entry.asset,
                    phase=entry.phase,
                    part=teaching.point.names[teaching.number],
                    quantity="temperature",
                    value=hottest.reading.t1,
                    unit="°C",
                    grade=worst.grade if worst else "normal",
                    box=part.box,
                    air=self._scene.ambient.value,
                    peer=hottest.peer_celsius,
                    limit=part.limits.ts,
                    clipped=hottest.reading.clipped,
                )

    def _gaps(self) -> Iterator[Finding]:
        """A patch without readings could hide any heat."""
        if not np.isnan(self._frame.pixels.min()):
            return
        scene, reason = self._scene, "some of its pixels hold no temperature"
        missing = cv2.morphologyEx(np.isnan(self._frame.pixels).astype(np.uint8), cv2.MORPH_OPEN, square(3))
        for part in scene.detected.parts:
            if missing[window(part.box)].any() and not any(map(part.is_same_as, scene.taught.parts)):
                yield unknown(part.label, part.box, None, reason, scene.rules)
        for part in scene.taught.parts + scene.detected.parts:
            missing[window(part.box)] = 0
        if missing.any():
            x, y, width, height = cv2.boundingRect(missing)
            yield unknown(UNIDENTIFIED, (x, y, x + width, y + height), None, reason, scene.rules)


def _excess(body: Comparison) -> float:
    """By how much a body tops its peers, without any allowance for what was there at teaching."""
    peers = body.reading.t2 if body.peer_celsius is None else body.peer_celsius
    return 0 if peers is None else body.reading.t1 - peers


def _named(finding: Finding, part: LocatedPart | None) -> Finding:
    return part.teaching.point.named(finding, part.teaching.number) if part and part.teaching else finding


def _is_same_fault(old: _Fault, new: _Fault) -> bool:
    if old.taught and new.taught and old.taught is not new.taught:
        return False
    if old.finding.reason == new.finding.reason == EDGE_REASON:
        return True
    both_spots = bool(old.place and old.place.spot and new.place and new.place.spot)
    same_part = (old.part and old.part is new.part) or (old.taught and old.taught is new.taught)
    if same_part:
        # Two peaks on one clamp are one fault. On a larger unit, two hot spots may be two contacts.
        return not both_spots or bool(old.part and old.part is new.part and old.part.label == MOST_SPECIFIC)
    if new.place is None:
        # A hot contact warms the body that it sits on.
        on_it = bool(new.part and old.place and contains(new.part.box, old.place.peak))
        return on_it and old.finding.urgency >= new.finding.urgency
    return bool(old.place and area(old.place.box) and contains(old.place.box, new.place.peak) and not both_spots)
