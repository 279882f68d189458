"""Finds and grades overheating in a thermogram."""

import math

from gridpatrol.inspectors.base import Inspector, Outcome, View
from gridpatrol.inspectors.settings import DiagnosisSettings
from gridpatrol.inspectors.thermal.details import ThermalDetails
from gridpatrol.inspectors.thermal.detected import Examination, ungraded
from gridpatrol.inspectors.thermal.part_keys import ThermalKeys, thermal_keys
from gridpatrol.inspectors.thermal.rules import load_rules
from gridpatrol.inspectors.thermal.taught import TaughtParts
from gridpatrol.site.model import TaughtPart, suggestion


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
        frame, spots, context, settings = view.frame, view.hot_spots, view.context, self.settings
        if not frame.has_temperatures:
            return Outcome(ungraded(spots, view.detections, frame, self._rules))
        conditions = settings.model_copy(update={"sky": "night"}) if context.dark and not settings.sky else settings
        ambient = context.air if settings.ambient is None else settings.ambient
        if not (at := view.point):
            rest = Examination(frame, spots, view.detections, self._rules, conditions, ambient)
            return Outcome(rest.findings, dropped_spots=[spot for spot in spots if spot not in rest.spots])
        parts = TaughtParts(frame, at.taught, at.alignment, at.site, self._rules, conditions, context.teaching)
        others = [seen for seen in view.detections if not parts.include(seen)]
        rest = Examination(frame, spots, others, self._rules, conditions, ambient)
        findings, measurements = parts.examine(
            spots, rest.t0, rest.estimated, lambda asset: context.currents.get(asset, settings.current)
        )
        findings += [finding for finding in rest.findings if not (finding.peak and parts.owns(finding.peak))]
        dropped = [spot for spot in spots if spot not in rest.spots and not parts.owns(spot.peak)]
        return Outcome(findings, measurements, dropped)
