"""Records of some weeks in the rendered yard, made by the real chain, for the console's tests and pictures."""

from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from gridpatrol.chain import Diagnoser, segmented
from gridpatrol.imaging.frame import Frame
from gridpatrol.inspectors.registry import site_model
from gridpatrol.inspectors.settings import DiagnosisSettings, RobotContext
from gridpatrol.patrol.planner import Planner
from gridpatrol.patrol.robot import PatrolRun, SavedMission, Visit
from gridpatrol.recording.recorder import Recorder
from gridpatrol.site.loading import load_site
from gridpatrol.storage.database import Records
from gridpatrol.storage.journal import RecordsJournal
from gridpatrol_sim import yard
from gridpatrol_sim.bay import render_bay


def fill(records: Records, site_path: Path, days: int, now: datetime) -> None:
    """A clamp of bay 2 warms day by day until it is critical. The pit leaks, and the last patrol misses bay 1."""
    site, rng = load_site(site_path, site_model()).site, np.random.default_rng(0)
    planner, recorder, journal = Planner(site), Recorder(records, "robot-1"), RecordsJournal(records, "robot-1", site)
    diagnoser = Diagnoser(DiagnosisSettings(site=str(site_path), load=65, wind=2))
    slots = [slot for slot in planner.between(now - timedelta(days), now) if "patrol" in slot.kind and slot.end < now]
    for number, slot in enumerate(slots, 1):
        dark, share = slot.kind == "night_patrol", number / len(slots)
        points = [point for point in site.points if not (dark and point.kind == "visible")]
        run = PatrolRun(
            id=f"{number:024x}",
            kind="night_patrol" if dark else "patrol",
            name=slot.name,
            due=slot.start,
            expires=slot.end,
            points=[point.id for point in points],
        )
        air = round(yard.air(dark) + rng.normal(0, 1.5), 1)
        for minute, point in enumerate(points, 1):
            at = slot.start + timedelta(minutes=minute)
            if (share, point.id) == (1, "bay-1"):
                run.visits[point.id] = Visit(status="missed", at=at, reason="it cannot be reached")
                continue
            assert point.pose
            photo = yard.views((point.pose.x, point.pose.y, 0), dark, rng)[1]
            fault = air + 5 + 98 * share**3 if point.id == yard.HOT_BAY else None
            celsius = render_bay(
                air, fault, seed=number, warm_body=4 * (point.id == yard.WARM_BAY and share > 0.9)
            ).celsius
            frames = [Frame("visible", "visible", photo), Frame("thermal", "thermal", celsius)][
                dark : 1 if point.kind == "visible" else 2
            ]
            for frame in frames:
                inspection = diagnoser(
                    segmented(replace(frame, taken=at.timestamp())), point.id, RobotContext(air, dark)
                )
                recorder.add(inspection, at, patrol=run.id)
                run.visits[point.id] = Visit(status="ok", at=at, grade=inspection.grade)
        run.state, run.started, run.ended = (
            "done" if share < 1 else "incomplete",
            slot.start,
            slot.start + timedelta(minutes=9),
        )
        journal.save(SavedMission(), run)
