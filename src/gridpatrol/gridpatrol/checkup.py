"""The checks of `gridpatrol doctor` that need no ROS."""

import ctypes
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Literal

import numpy as np
from sqlalchemy import func, select

from gridpatrol.alerts.delivery.settings import load_delivery
from gridpatrol.chain import Diagnoser
from gridpatrol.detection.detector import Detector, DetectorSettings
from gridpatrol.errors import UsageError
from gridpatrol.imaging.cameras import Camera
from gridpatrol.imaging.frame import Frame
from gridpatrol.inspectors.settings import DiagnosisSettings
from gridpatrol.patrol.planner import Planner
from gridpatrol.resources import MODELS
from gridpatrol.storage import schema
from gridpatrol.storage.alert_log import utc_now
from gridpatrol.storage.database import DATABASE_FILE, Records
from gridpatrol.storage.settings import RetentionSettings

Status = Literal["ok", "skipped", "warning", "failed"]
MIN_FREE_MB = 100
CLOCK_UNSYNCHRONISED = 5
"""TIME_ERROR, which adjtimex(2) returns when the clock is not synchronised."""


@dataclass(frozen=True)
class Check:
    name: str
    status: Status
    found: str
    fix: str = ""


def attempt(name: str, fix: str, check: Callable[[], str]) -> Check:
    try:
        return Check(name, "ok", check())
    except (UsageError, OSError) as error:
        return Check(name, "failed", str(error), fix)


def models(own: str | None) -> Check:
    def run() -> str:
        names = [own] if own else sorted(path.stem for path in MODELS.glob("*.onnx")) or ["thermal"]
        for name in names:
            detector = Detector(DetectorSettings(model=name))
            detector(Frame("", detector.card.input.kind, np.zeros((64, 64, 3), np.uint8), "unmeasured"))
        return f"{', '.join(names)} can be run"

    return attempt("models", "Export the model again, or install gridpatrol again.", run)


def site(settings: DiagnosisSettings, camera: Camera) -> Check:
    def run() -> str:
        points = Diagnoser(settings, camera).points
        assert points
        for point in points.site.points:
            points.taught(point.id, point.kind or camera.kind)
        planner = Planner(points.site)
        due = {name for slot in planner.slots(utc_now().date(), 7) for name in slot.points}
        if without_pose := [point.id for point in points.site.points if point.id in due and not point.pose]:
            raise UsageError(f"patrols visit points that have no pose: {', '.join(without_pose[:5])}")
        return f"{len(points.site.points)} points can be read, and the plan can be kept"

    return attempt("site", "Correct the site file.", run) if settings.site else Check("site", "skipped", "give --site")


def disk(output: Path) -> Check:
    folder = next(each for each in (output.absolute(), *output.absolute().parents) if each.exists())
    free, wanted = shutil.disk_usage(folder).free / 1e6, RetentionSettings().evidence_mb
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        return Check(
            "disk", "failed", f"{folder} cannot be written", "Choose another output folder, or change its owner."
        )
    status: Status = "failed" if free < MIN_FREE_MB else "warning" if free < wanted else "ok"
    fix = "" if status == "ok" else "Make room, or lower evidence_mb."
    return Check("disk", status, f"{free:.0f} MB are free in {folder}", fix)


def databases(output: Path, delivery: str | None) -> Iterator[Check]:
    def own() -> str:
        if not (output / DATABASE_FILE).exists():
            return "there is none yet; it is made on first use"
        with closing(Records.open(output)) as records, records.reading() as connection:
            if (verdict := connection.exec_driver_sql("PRAGMA quick_check(1)").scalar()) != "ok":
                raise UsageError(f"it is damaged: {verdict}")
            waiting = select(func.count()).where(schema.outbox.c.attempts > 0)
            if stuck := connection.scalar(waiting):
                raise UsageError(f"{stuck} messages could not be delivered")
            latest = connection.scalar(select(func.max(schema.events.c.at)))
            if latest and latest > utc_now() + timedelta(hours=1):
                raise UsageError(f"it has an event of {latest:%Y-%m-%d %H:%M} UTC, so a clock is or was wrong")
        return "it is sound"

    def central() -> str:
        receivers = load_delivery(delivery)
        if receivers.central:
            Records.open(receivers.central.get_secret_value()).close()
        central_note = ", and the central database answers" if receivers.central else ""
        return f"{len(receivers.channels())} receivers{central_note}"

    yield attempt("database", "Run 'gridpatrol sync' for a backlog; move a damaged folder aside, to start anew.", own)
    if delivery:
        yield attempt("delivery", "Correct the delivery file, its variables or the network.", central)
    else:
        yield Check("delivery", "skipped", "give --delivery; without it, alerts reach only the ROS topic")


def clock() -> Check:
    found = f"it is {utc_now():%Y-%m-%d %H:%M} UTC"
    # With a zeroed `struct timex`, adjtimex only reads the clock's state and changes nothing.
    if ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(512)) in (CLOCK_UNSYNCHRONISED, -1):
        return Check(
            "clock", "warning", f"{found}, by a clock that nothing keeps right", "Run chrony or systemd-timesyncd."
        )
    return Check("clock", "ok", found)
