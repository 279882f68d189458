"""Reports the classes that the defect rules list, and any class that they do not know."""

from gridpatrol.inspectors.base import Inspector, Outcome, View
from gridpatrol.inspectors.defect_rules import load_defect_rules, photo_finding
from gridpatrol.inspectors.settings import DiagnosisSettings


class InsulatorInspector(Inspector):
    KIND = "insulator"
    CAMERA = "visible"

    def __init__(self, settings: DiagnosisSettings) -> None:
        super().__init__(settings)
        self._rules = load_defect_rules(settings.defect_rules)
        self.rule = self._rules.name

    def inspect(self, view: View) -> Outcome:
        rules, findings = self._rules, []
        for seen in view.detections:
            if defect := rules.defects.get(seen.label):
                reason = f"detected with a score of {seen.score:.2f}"
                findings.append(photo_finding(view, seen, defect.kind, reason, self.rule, defect))
            elif seen.label not in rules.oil.surfaces + rules.sound:
                reason = "the defect rules do not know this class"
                findings.append(photo_finding(view, seen, "defect", reason, self.rule, None))
        if view.point:
            findings = [view.point.named(each, range(len(view.point.taught.names))) for each in findings]
        return Outcome(findings)
