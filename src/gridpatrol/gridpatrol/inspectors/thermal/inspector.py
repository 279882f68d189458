"""Finds overheating in a thermogram, in three steps: locate, measure and grade."""

import math

from gridpatrol.findings import Finding
from gridpatrol.geometry import area, contains
from gridpatrol.inspectors.base import Inspector, Outcome, View
from gridpatrol.inspectors.settings import DiagnosisSettings
from gridpatrol.inspectors.thermal.ambient import Ambient, estimate_ambient
from gridpatrol.inspectors.thermal.details import ThermalDetails
from gridpatrol.inspectors.thermal.examination import Examination
from gridpatrol.inspectors.thermal.locate import Layout, detected_parts, taught_parts
from gridpatrol.inspectors.thermal.part_keys import ThermalKeys, thermal_keys
from gridpatrol.inspectors.thermal.repetition import Repetition
from gridpatrol.inspectors.thermal.rules import UNIDENTIFIED, load_rules
from gridpatrol.inspectors.thermal.scene import Scene
from gridpatrol.inspectors.thermal.spots.peak_map import PeakMap, peak_map_of
from gridpatrol.inspectors.thermal.spots.temperature import SURE_SCORE
from gridpatrol.inspectors.thermal.verdicts import unknown
from gridpatrol.site.model import TaughtPart, suggestion

SELF_HEATED = ("transformer", "generator")
CLOSE_UP_SHARE = 0.02


class ThermalInspector(Inspector):
    KIND = "thermal"
    CAMERA = "thermal"
    DETAILS = ThermalDetails
    PART_KEYS = ThermalKeys

    def __init__(self, settings: DiagnosisSettings) -> None:
        super().__init__(settings)
        self._rules = load_rules(settings.rules)
        self.part_types, self.rule = list(self._rules.parts), self._rules.name

    def problems(self, part: TaughtPart) -> dict[str | None, str]:
        keys, problems = thermal_keys(part), dict[str | None, str]()
        # A misspelt type would be graded by the limits of an unidentified part.
        if part.type not in self.part_types and not (keys.ts and keys.tc):
            problems["type"] = f"the rules do not know '{part.type}'{suggestion(part.type, self.part_types)}"
        if (keys.ts or 0) > (keys.tc or math.inf) or (keys.body_low or 0) > (keys.body_high or math.inf):
            problems[None] = "ts may not be above tc, nor body_low above body_high"
        return problems

    def inspect(self, view: View) -> Outcome:
        frame, context, settings, rules = view.frame, view.context, self.settings, self._rules
        detected = detected_parts(view.detections, rules, frame.pixels.shape[:2])
        if not frame.has_temperatures:
            return Outcome(self._ungraded(view, detected))
        taught = taught_parts(
            frame, view.point, view.own_parts, rules, lambda asset: context.currents.get(asset, settings.current)
        )
        peak_map = peak_map_of(frame)
        ambient = self._ambient(view, peak_map, detected if detected.parts else taught)
        scene = Scene(peak_map, taught, detected, Repetition(peak_map.values), ambient, rules, not context.teaching)
        conditions = settings.model_copy(update={"sky": "night"}) if context.dark and not settings.sky else settings
        return Examination(frame, scene, conditions).run(view.hot_spots)

    def _ambient(self, view: View, peak_map: PeakMap, layout: Layout) -> Ambient:
        if (air := view.context.air if self.settings.ambient is None else self.settings.ambient) is not None:
            return Ambient.measured(air)
        unloaded = [part.box for part in layout.parts if part.label not in SELF_HEATED]
        sound = [box for box in unloaded if not any(contains(box, spot.peak) for spot in view.hot_spots)]
        close_up = any(
            area(spot.box) > CLOSE_UP_SHARE * peak_map.values.size
            for spot in view.hot_spots[:1]
            if spot.score >= SURE_SCORE
        )
        return estimate_ambient(peak_map, sound, view.frame.air, close_up)

    def _ungraded(self, view: View, detected: Layout) -> list[Finding]:
        """In a picture without temperatures, each part that holds a hot spot is `unknown`."""
        peaks = {}
        for spot in reversed(view.hot_spots):
            part = detected.owner(spot.peak)
            peaks[(part.label, part.box) if part else (UNIDENTIFIED, spot.body or spot.box)] = spot.peak
        reason = "among the hottest places of a picture without temperatures"
        return [unknown(label, box, peak, reason, self._rules) for (label, box), peak in peaks.items()]
