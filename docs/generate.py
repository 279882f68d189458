"""Writes settings.md and site.schema.json from the classes: ./run --full python docs/generate.py."""

import json
from pathlib import Path

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from gridpatrol.chain import DiagnosisSettings
from gridpatrol.detection.detector import DetectorSettings
from gridpatrol.imaging.cameras import CameraSettings
from gridpatrol.imaging.sources import TopicSettings
from gridpatrol.records.delivery.channels import Mqtt, Notify, Receiver, Webhook
from gridpatrol.records.delivery.settings import Delivery
from gridpatrol.site import model, schedule
from gridpatrol_nodes.settings import SETTINGS
from gridpatrol_train.recipe import Augmentation, NetworkSpec, Recipe, Schedule

PAGE = Path(__file__).with_name("settings.md")
SHARED = {
    "Camera": CameraSettings,
    "Topics": TopicSettings,
    "Detector": DetectorSettings,
    "Diagnosis": DiagnosisSettings,
}
SCHEMA = PAGE.with_name("site.schema.json")
SITE = {
    "Top level": model.Site,
    "`assets`": model.Asset,
    "`points`": model.Point,
    "A point's `parts`": model.Part,
    "A `pose`": schedule.Pose,
    "`schedule`": schedule.Schedule,
    "Its `patrols`": schedule.Patrol,
    "Its `charging` and `blackouts`": schedule.Window,
    "Its `outages`": schedule.Outage,
    "Its `night_patrol`": schedule.NightPatrol,
    "`robots`": schedule.Robot,
    "`docks`": schedule.Dock,
    "`battery`": schedule.Battery,
}
RECEIVERS = {"`webhooks`": Webhook, "`mqtt`": Mqtt, "`notify`": Notify}
RECIPE = {"Top level": Recipe, "`network`": NetworkSpec, "`augment`": Augmentation, "`schedule`": Schedule}


def default(field: FieldInfo) -> str:
    return (
        ""
        if field.is_required() or field.default_factory or field.default in (None, (), "", [])
        else f"`{field.default}`"
    )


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
        "## Site file",
        *(table(title, settings) for title, settings in SITE.items()),
        "## Delivery file",
        table("Top level", Delivery),
        table("Every receiver", Receiver),
        *(table(title, settings, (Receiver,)) for title, settings in RECEIVERS.items()),
        "## Recipes",
        "`input` takes `kind` (`thermal` or `visible`), `width`, `height` (multiples of 32) and `otsu`.",
        *(table(title, settings) for title, settings in RECIPE.items()),
    ]
    return "\n\n".join(sections) + "\n"


def schema() -> str:
    return json.dumps(model.Site.model_json_schema(), indent=2, ensure_ascii=False) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
    SCHEMA.write_text(schema())
