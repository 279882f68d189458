"""A whole inspector in one file: it reports an indicator lamp that has gone dark."""

from dataclasses import dataclass

from gridpatrol.findings import Details, Figure, Finding
from gridpatrol.geometry import window
from gridpatrol.inspectors.base import Inspector, Outcome
from gridpatrol.resources import Strict


@dataclass(frozen=True, kw_only=True)
class LampDetails(Details):
    brightness: float

    def subject(self, finding):
        return "dark lamp"

    @property
    def figure(self):
        return Figure("brightness", self.brightness, "%")

    def table(self):
        return [("Lamp brightness", f"{self.brightness:g} % of white")]


class LampKeys(Strict):
    lit_above: float = 50


class LampInspector(Inspector):
    KIND, CAMERA, DETAILS, PART_KEYS = "lamp", "visible", LampDetails, LampKeys
    part_types, rule = ["lamp"], "lamps"

    def inspect(self, view):
        findings = []
        for number in view.own_parts:
            part = view.point.taught.point.parts[number]
            box = view.point.to_frame(part.box)
            brightness = round(float(view.frame.pixels[window(box)].mean()) / 2.55)
            if brightness < part.lit_above:
                words = {"reason": "it is not lit", "advice": "Replace the lamp.", "rule": self.rule}
                details = LampDetails(brightness=brightness)
                finding = Finding(kind=self.KIND, label="lamp", grade="general", box=box, details=details, **words)
                findings.append(view.point.taught.named(finding, number))
        return Outcome(findings)
