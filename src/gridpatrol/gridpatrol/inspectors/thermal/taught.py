"""The taught parts of an aligned thermogram: each one's reading, and its finding."""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import cv2
import numpy as np

from gridpatrol.alignment.points import TaughtPoint
from gridpatrol.alignment.reference import Alignment
from gridpatrol.detection.detector import Detection
from gridpatrol.findings import Finding, Measurement, precedence
from gridpatrol.geometry import Box, Pixel, area, contains, cover, iou, shared_area, window
from gridpatrol.hot_spot import HotSpot
from gridpatrol.imaging import tone
from gridpatrol.imaging.frame import Array, Frame, square
from gridpatrol.inspectors.settings import Conditions
from gridpatrol.inspectors.thermal import bodies
from gridpatrol.inspectors.thermal.details import Heating
from gridpatrol.inspectors.thermal.detected import graded, healthy_peer, lower_bound, unknown
from gridpatrol.inspectors.thermal.grading import Reading
from gridpatrol.inspectors.thermal.part_keys import limits_of, thermal_keys
from gridpatrol.inspectors.thermal.parts import MARGIN, MOST_SPECIFIC, is_head, same_place_in
from gridpatrol.inspectors.thermal.rules import RuleSet
from gridpatrol.inspectors.thermal.spots.peak_map import PeakMap
from gridpatrol.site.model import Site

MIN_IN_VIEW = 0.85
PEAKS = 3
UNCHANGED = 3.0
WAVE_KELVIN = 1439.0
"""Planck's second constant over 10 µm, the middle of an uncooled camera's band."""


def corrected(celsius: float, emissivity: float, assumed: float, reflected: float) -> float:
    """What a camera that was set to the emissivity `assumed` should have read."""
    measured, mirrored = (1 / math.expm1(WAVE_KELVIN / (value + 273.15)) for value in (celsius, reflected))
    own = mirrored + (measured - mirrored) * assumed / emissivity
    # A shiny part that mirrors the cold sky has no solution.
    return round(WAVE_KELVIN / math.log1p(1 / own) - 273.15, 2) if own > mirrored / 2 else celsius


@functools.lru_cache(256)
def _body(taught: TaughtPoint, number: int) -> tuple[bodies.Body, Array | None]:
    """With its profile at teaching, where the reference has temperatures."""
    body = bodies.Body(tone.heat(taught.frame.pixels), taught.point.parts[number].box)
    return body, body.read(taught.frame.pixels, np.eye(2, 3)) if taught.frame.has_temperatures else None


def _was(taught: TaughtPoint, pixel: Pixel, matrix: Array) -> float:
    """What the reference read about this pixel of a visit, which `matrix` leads to. NaN where that is unknown."""
    x, y = (cv2.invertAffineTransform(matrix) @ (*pixel, 1)).tolist()
    near = taught.frame.pixels[window((x - 1, y - 1, x + 2, y + 2))]
    return float(near.max()) if taught.frame.has_temperatures and near.size else math.nan


class TaughtParts:
    """`afresh` takes no difference as normal for having been there at teaching."""

    def __init__(
        self,
        frame: Frame,
        taught: TaughtPoint,
        alignment: Alignment,
        site: Site,
        rules: RuleSet,
        conditions: Conditions,
        afresh: bool = False,
    ) -> None:
        self._taught, self._site, self._rules, self._conditions = taught, site, rules, conditions
        self._afresh = afresh
        self._celsius, self._peak_map, self._parts = frame.pixels, PeakMap(frame), taught.point.parts
        self._placed = [alignment.place(part.box) for part in self._parts]
        height, width = frame.pixels.shape
        self._margin = MARGIN * width
        whole = [placed.box for placed in self._placed]
        self.boxes: list[Box] = [tuple(np.clip(box, 0, (width, height) * 2).tolist()) for box in whole]
        self._doubts = [
            self._doubt(number, shared_area(b, (0, 0, width, height)) / area(b)) for number, b in enumerate(whole)
        ]
        self._owners = self._paint_owners()

    def _doubt(self, number: int, in_view: float) -> str | None:
        if in_view < MIN_IN_VIEW:
            return "it is partly out of view" if in_view else "it is out of view"
        missing = np.isnan(self._celsius[window(self.boxes[number])])
        if missing.any() and cv2.erode(missing.astype(np.uint8), square(3)).any():
            return "some of its pixels hold no temperature"
        return None if self._placed[number].recognised else "it is hidden, or no longer looks as it was taught"

    def _paint_owners(self) -> Array:
        """The most specific part at each pixel: a connector before all, and otherwise the smallest."""
        owners = np.full(self._celsius.shape, -1, np.int16)
        order = sorted(range(len(self.boxes)), key=lambda number: -area(self.boxes[number]))
        for specific in (False, True):
            chosen = [n for n in order if (self._parts[n].type == MOST_SPECIFIC) == specific and area(self.boxes[n])]
            # A connector's box is small and loosely placed, so it also claims a near miss.
            for reach in (self._margin * specific, 0):
                for number in chosen:
                    x0, y0, x1, y1 = self.boxes[number]
                    owners[window((x0 - reach, y0 - reach, x1 + reach, y1 + reach))] = number
        return owners

    def include(self, seen: Detection) -> bool:
        """Whether the detector's box is of a taught part."""
        return any(
            iou(seen.box, box) > 0.4 or (seen.label == part.type and cover(seen.box, box) > 0.5)
            for part, box in zip(self._parts, self.boxes, strict=True)
        )

    def owns(self, pixel: Pixel) -> bool:
        return bool(self._owners[pixel[1], pixel[0]] >= 0)

    def examine(
        self, spots: list[HotSpot], t0: float, estimated: bool, current: Callable[[str], float | None]
    ) -> tuple[list[Finding], list[Measurement]]:
        """At most one finding a part. Heat is graded even on a part that is in doubt; only `normal` is withheld.

        `current` gives the amperes that an asset carries, where that is known.
        """
        findings, measurements = [], []
        for number, part in enumerate(self._parts):
            rules = self._rules.model_copy(update={"parts": {part.type: limits_of(part, self._rules)}})
            rated, amperes = (
                thermal_keys(part).rated_current or self._site.rated_currents.get(part.asset),
                current(part.asset),
            )
            load = {"load": max(round(100 * amperes / rated, 1), 0.1)} if rated and amperes is not None else {}
            conditions = self._conditions.model_copy(update=load)
            peaks = list(self._at_peaks(number, spots, t0, rules))
            candidates = [*(each[:2] for each in peaks), *self._on_body(number, t0, rules)]
            verdicts = [
                graded(each, self.boxes[number], peak, rules, conditions, estimated) for each, peak in candidates
            ]
            worst = max(filter(None, verdicts), key=precedence, default=None)
            doubt = self._doubts[number] or (None if peaks else "smaller parts cover all of it")
            if worst:
                findings.append(self._taught.named(self._annotated(worst, number, doubt), number))
            elif doubt:
                findings.append(self._taught.named(unknown(part.type, self.boxes[number], None, doubt, rules), number))
            if peaks and (worst or not doubt):
                hottest, _, peer = peaks[0]
                measurements.append(
                    Measurement(
                        kind="thermal",
                        asset=part.asset,
                        phase=part.phase,
                        part=self._taught.names[number],
                        quantity="temperature",
                        value=hottest.t1,
                        unit="°C",
                        grade=worst.grade if worst else "normal",
                        box=self.boxes[number],
                        air=t0,
                        peer=peer,
                        limit=rules.part(part.type).ts,
                        clipped=hottest.clipped,
                    )
                )
        return findings, measurements

    def _annotated(self, finding: Finding, number: int, doubt: str | None) -> Finding:
        emissivity = thermal_keys(self._parts[number]).emissivity
        notes = [f"corrected for an emissivity of {emissivity:g}"] if emissivity else []
        # The glow of a fault hides the edges that a part is recognised by.
        notes += [doubt] if doubt and self._placed[number].recognised else []
        finding = replace(finding, notes=(*finding.notes, *notes))
        return lower_bound(finding, self._peak_map) if finding.peak else finding

    def _true(self, number: int, celsius: float, t0: float) -> float:
        emissivity = thermal_keys(self._parts[number]).emissivity
        return corrected(celsius, emissivity, self._site.camera_emissivity, t0) if emissivity else round(celsius, 2)

    def _peaks(self, number: int, within: Box | None = None) -> list[Pixel]:
        """Its own hottest places. The glow that spills in from a neighbour has its peak elsewhere."""
        x0, y0, x1, y1 = within or self.boxes[number]
        reach = self._margin + 3
        rows, columns = window((x0 - reach, y0 - reach, x1 + reach, y1 + reach))
        values, owned = self._peak_map.values[rows, columns], self._owners[rows, columns] == number
        if not owned.any():
            return []
        inner = np.zeros_like(owned)
        inner[window((x0 - columns.start, y0 - rows.start, x1 - columns.start, y1 - rows.start))] = True
        # A peak just outside a loosely drawn box counts, but the window's own border makes none.
        near = cv2.dilate(inner.view(np.uint8), square(2 * int(self._margin) + 1)).astype(bool)
        tops = np.flatnonzero(owned & near & (values >= cv2.dilate(values, square(7))))
        # A part can be hot all over and hold no peak, when something beside it is hotter still.
        body = np.flatnonzero(owned & inner)
        middle = body[np.argsort(values.take(body))[len(body) // 2 :][:1]]
        found = np.union1d(tops, middle)
        down, across = np.unravel_index(found[np.argsort(-values.take(found), kind="stable")], values.shape)
        return list(zip((across + columns.start).tolist(), (down + rows.start).tolist(), strict=True))

    def _at_peaks(
        self, number: int, spots: list[HotSpot], t0: float, rules: RuleSet
    ) -> Iterator[tuple[Reading, Pixel, float | None]]:
        """The hottest first: the reading to grade, its pixel, and what the peer read."""
        part, box = self._parts[number], self.boxes[number]
        peers = [other for other in self._taught.peers(number) if not self._doubts[other]]
        for peak in self._peaks(number)[: 1 if part.type == MOST_SPECIFIC else PEAKS]:
            on_body = rules.part(part.type).heating == "voltage" and not is_head(box, peak)
            heating: Heating = "voltage" if on_body else "current"
            others = {}
            for other in peers:
                near = None if part.type == MOST_SPECIFIC else same_place_in(self.boxes[other], box, peak, self._margin)
                for top in self._peaks(other, near)[:1]:
                    others[self._true(other, self._peak_map.reading(top), t0)] = other, top
            t1, t2 = self._true(number, self._peak_map.reading(peak), t0), healthy_peer(list(others), t0)
            compared = t2
            if t2 is not None:
                standing = self._was(number, peak, t0) - self._was(*others[t2], t0)
                if on_body:
                    # Single pixels of sound bodies differ by more than their limits, so only a hot spot counts there.
                    spot = any(contains(spot.box, peak) for spot in spots)
                    compared = round(t2 + float(np.clip(np.nan_to_num(standing), 0, bodies.MAX_STANDING_DIFFERENCE)), 2)
                    compared = compared if spot else t1
                elif t1 - t0 < rules.small_rise and t1 - t2 - standing < UNCHANGED:
                    # A slight difference that was there at teaching comes from the sky or from what stands behind.
                    compared = t1
            yield Reading(part.type, t1, compared, t0, heating, self._peak_map.is_clipped(peak), taught=True), peak, t2

    def _was(self, number: int, pixel: Pixel, t0: float) -> float:
        then = math.nan if self._afresh else _was(self._taught, pixel, self._placed[number].matrix)
        return self._true(number, then, t0) if math.isfinite(then) else then

    def _on_body(self, number: int, t0: float, rules: RuleSet) -> Iterator[tuple[Reading, None]]:
        limits = rules.part(self._parts[number].type)
        if limits.heating == "current" or self._doubts[number] or (own := self._profile(number, t0)) is None:
            return
        known = {
            n: p for n in self._taught.peers(number) if not self._doubts[n] and (p := self._profile(n, t0)) is not None
        }
        if not known:
            return
        then = [None if self._afresh else _body(self._taught, each)[1] for each in (number, *known)]
        standing = np.array([own * 0 if then[0] is None or other is None else then[0] - other for other in then[1:]])
        t1, t2, plain = bodies.compare(own, np.array(list(known.values())), standing, limits.body_high)
        # The sun may have shone at teaching, so a body that is no warmer than its peers proves nothing.
        yield Reading(self._parts[number].type, t1, t2, t0, limits.heating, taught=plain >= limits.body_low), None

    def _profile(self, number: int, t0: float) -> Array | None:
        bands = _body(self._taught, number)[0].read(self._celsius, self._placed[number].matrix)
        return None if bands is None else np.array([self._true(number, float(band), t0) for band in bands])
