"""Finds oil leaks with the detector and, at a taught point, also from areas that are darker than the reference."""

from gridpatrol.inspectors.base import Inspector, Outcome, View
from gridpatrol.inspectors.defect_rules import load_defect_rules
from gridpatrol.inspectors.oil.at_point import compare_with_reference
from gridpatrol.inspectors.oil.levels import OilDetails, grade_leaks
from gridpatrol.inspectors.settings import DiagnosisSettings


class OilInspector(Inspector):
    KIND = "oil"
    CAMERA = "visible"
    DETAILS = OilDetails

    def __init__(self, settings: DiagnosisSettings) -> None:
        super().__init__(settings)
        self._rules = load_defect_rules(settings.defect_rules)
        self.part_types, self.rule = self._rules.oil.surfaces, self._rules.name

    def inspect(self, view: View) -> Outcome:
        stains = [seen for seen in view.detections if seen.label in self.part_types]
        if view.point:
            return compare_with_reference(view, view.point, stains, self._rules)
        return grade_leaks(view, stains, self._rules)
