"""Writes settings.md, site.schema.json and nodes/ from the code: ./run --full python docs/generate.py."""

import json
import os
from pathlib import Path
from typing import get_args

from interfaces import interfaces
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from gridpatrol.alerts.delivery.channels import Mqtt, Notify, Receiver, Webhook
from gridpatrol.alerts.delivery.settings import Delivery
from gridpatrol.detection.detector import DetectorSettings
from gridpatrol.imaging.cameras import CameraSettings
from gridpatrol.imaging.sources import TopicSettings
from gridpatrol.inspectors.registry import site_model
from gridpatrol.inspectors.settings import DiagnosisSettings
from gridpatrol.site import model, schedule
from gridpatrol_nodes.settings import SETTINGS
from gridpatrol_nodes.transport.isolation import isolate
from gridpatrol_train.recipe import Augmentation, NetworkSpec, Recipe, Schedule

DOCS = Path(__file__).parent
SHARED = {
    "Camera": CameraSettings,
    "Topics": TopicSettings,
    "Detector": DetectorSettings,
    "Diagnosis": DiagnosisSettings,
}
POINT = get_args(site_model().model_fields["points"].annotation)[0]
PART = get_args(POINT.model_fields["parts"].annotation)[0]
SITE = {
    "Top level": model.Site,
    "`assets`": model.Asset,
    "`points`": model.InspectionPoint,
    "A point's `parts`": PART,
    "A `pose`": schedule.Pose,
    "`schedule`": schedule.Schedule,
    "Its `patrols`": schedule.Patrol,
    "Its `charging` and `blackouts`": schedule.Window,
    "Its `outages`": schedule.Outage,
    "Its `night_patrol`": schedule.NightPatrol,
    "`robots`": schedule.RobotEntry,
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


def table(title: str, settings: type[BaseModel], without: tuple[type[BaseModel], ...] = (), level: int = 3) -> str:
    listed = {name for other in without for name in other.model_fields}
    rows = [
        f"| `{name}` | {default(field)} | {field.description} |"
        for name, field in settings.model_fields.items()
        if field.description and name not in listed
    ]
    return "\n".join([f"{'#' * level} {title}", "", "| name | default | meaning |", "|---|---|---|", *rows])


def page() -> str:
    sections = [
        "# Settings",
        "This page is made by `docs/generate.py`. Each [node's page](architecture.md#nodes) has its own parameters.",
        "## Inspection",
        "Each is an option of `gridpatrol inspect` (`--min-score`), a launch argument (`min_score:=`) and a parameter.",
        *(table(title, settings) for title, settings in SHARED.items()),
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


def node_page(name: str) -> str:
    settings = SETTINGS[name]
    bases = {title.lower(): base for title, base in SHARED.items() if issubclass(settings, base)}
    shared = [f"[{title}](../settings.md#{title})" for title in bases]
    sections = [
        f"# `{name}`",
        *interfaces(name),
        table("Parameters", settings, tuple(bases.values()), level=2),
        "They are read once, at the start." + f" It also takes these settings: {', '.join(shared)}." * bool(shared),
    ]
    return "\n\n".join(sections) + "\n"


def files() -> dict[Path, str]:
    return {
        DOCS / "settings.md": page(),
        DOCS / "site.schema.json": json.dumps(site_model().model_json_schema(), indent=2, ensure_ascii=False) + "\n",
    } | {DOCS / "nodes" / f"{name}.md": node_page(name) for name in SETTINGS}


if __name__ == "__main__":
    isolate(os.environ)
    for path, text in files().items():
        path.write_text(text)
