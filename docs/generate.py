"""Writes docs/settings.md from the settings classes: ./run --full python docs/generate.py."""

from pathlib import Path

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from gridpatrol.detection.detector import DetectorSettings
from gridpatrol.imaging.cameras import CameraSettings
from gridpatrol.imaging.sources import TopicSettings
from gridpatrol.inspection import DiagnosisSettings
from gridpatrol_nodes.settings import SETTINGS
from gridpatrol_train.recipe import Augmentation, NetworkSpec, Recipe, Schedule

PAGE = Path(__file__).with_name("settings.md")
SHARED = {
    "Camera": CameraSettings,
    "Topics": TopicSettings,
    "Detector": DetectorSettings,
    "Diagnosis": DiagnosisSettings,
}
RECIPE = {"Top level": Recipe, "`network`": NetworkSpec, "`augment`": Augmentation, "`schedule`": Schedule}


def default(field: FieldInfo) -> str:
    return "" if field.is_required() or field.default is None else f"`{field.default}`"


def table(title: str, settings: type[BaseModel], without: tuple[type[BaseModel], ...] = ()) -> str:
    listed = {name for other in without for name in other.model_fields}
    rows = [
        f"| `{name}` | {default(field)} | {field.description} |"
        for name, field in settings.model_fields.items()
        if field.description and name not in listed
    ]
    return "\n".join([f"### {title}", "", "| name | default | meaning |", "|---|---|---|", *rows])


def page() -> str:
    sections = [
        "# Settings",
        "This page is made from the code by `docs/generate.py`.",
        "## Inspection",
        "Each is an option of `gridpatrol inspect` (`--min-score`), a launch argument (`min_score:=`) and a parameter.",
        *(table(title, settings) for title, settings in SHARED.items()),
        "## Node parameters",
        "Each node also takes its share of the settings above. Parameters are read once, at the start.",
        *(table(f"`{node}`", settings, tuple(SHARED.values())) for node, settings in SETTINGS.items()),
        "## Recipes",
        "`input` takes `kind` (`thermal` or `visible`), `width`, `height` (multiples of 32) and `otsu`.",
        *(table(title, settings) for title, settings in RECIPE.items()),
    ]
    return "\n\n".join(sections) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
