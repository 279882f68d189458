"""A mission's journal, kept in the records."""

from collections.abc import Collection
from datetime import datetime
from pathlib import Path
from typing import Any

from sqlalchemy import or_, select

from gridpatrol.errors import RecordsError
from gridpatrol.patrol.robot import PatrolRun, SavedMission
from gridpatrol.site.model import Site
from gridpatrol.storage.alert_log import ACTIVE
from gridpatrol.storage.database import Records, Row, put, recall, remember
from gridpatrol.storage.schema import alerts, identity, new_version, patrols, visits

LOCK_SECONDS = 0.5


class RecordsJournal:
    """Saves a mission's state and its patrols in the database.

    Changes that cannot be written are held in memory and tried again, so that a full disk does not stop the robot. The
    attribute `fault` then describes the error.
    """

    def __init__(self, place: Path | Records, robot: str, site: Site) -> None:
        self._place, self._robot, self._site = place, robot, site
        self.fault: str | None = None
        self._unsaved_mission: SavedMission | None = None
        self._unsaved_runs: dict[str, PatrolRun] = {}
        self._written: dict[str, int] = {}
        """How many visits of the running patrol have been written, by its id."""
        self._version = 0

    @property
    def _records(self) -> Records:
        if isinstance(self._place, Path):
            self._place = Records.open(self._place, wait=LOCK_SECONDS)
        return self._place

    def _rows(self, query: Any) -> list[Row]:
        try:
            return list(self._records.rows(query))
        except RecordsError as error:
            self.fault = str(error)
            return []

    def load(self) -> SavedMission:
        try:
            if isinstance(self._place, Path):
                # Open it once with the longer default wait, as another node may be creating the database just now.
                Records.open(self._place).close()
            with self._records.reading() as connection:
                return SavedMission.model_validate(recall(connection, f"mission {self._robot}") or {})
        except RecordsError as error:
            self.fault = str(error)
            return SavedMission(paused=f"its records cannot be read, so it may have been paused ({error})")

    def save(self, memory: SavedMission, *changed: PatrolRun) -> None:
        self._unsaved_mission = memory
        self._unsaved_runs |= {run.id: run for run in changed}
        self.flush()

    def flush(self) -> None:
        if self._unsaved_mission is None:
            return
        self._version = max(new_version(), self._version + 1)
        try:
            with self._records.writing() as connection:
                remember(connection, f"mission {self._robot}", self._unsaved_mission.model_dump(mode="json"))
                for run in self._unsaved_runs.values():
                    # The new row needs a higher version than the stored one to replace it, even if the clock went back.
                    stored_version = connection.scalar(select(patrols.c.version).where(patrols.c.id == run.id))
                    self._version = max(self._version, (stored_version or 0) + 1)
                    put(connection, patrols, [self._patrol_row(run)])
                    put(connection, visits, self._visit_rows(run))
        except RecordsError as error:
            self.fault = str(error)
        else:
            self._written = {
                run.id: len(run.visits) for run in self._unsaved_runs.values() if not run.ended
            } or self._written
            self._unsaved_runs, self._unsaved_mission, self.fault = {}, None, None

    def _patrol_row(self, run: PatrolRun) -> Row:
        own = run.model_dump(include={"id", "kind", "name", "state", "reason", "started", "ended", "points"})
        return own | {"at": run.due, "robot": self._robot, "version": self._version}

    def _visit_rows(self, run: PatrolRun) -> list[Row]:
        shared = {"patrol": run.id, "robot": self._robot, "version": self._version}
        new = list(run.visits.items())[self._written.get(run.id, 0) :]
        return [visit.model_dump() | shared | {"id": identity(run.id, point), "point": point} for point, visit in new]

    def state_of(self, run: str) -> str | None:
        if run in self._unsaved_runs:
            return self._unsaved_runs[run].state
        return next((row["state"] for row in self._rows(select(patrols.c.state).where(patrols.c.id == run))), None)

    def defective(self) -> Collection[str]:
        active = self._rows(select(alerts.c.point, alerts.c.asset).where(alerts.c.state.in_(ACTIVE)))
        assets = {alert["asset"] for alert in active}
        showing = {point.id for point in self._site.points if any(part.asset in assets for part in point.parts)}
        return showing | {alert["point"] for alert in active}

    def missed_since(self, since: datetime) -> Collection[str]:
        query = select(visits.c.point, or_(visits.c.status != "ok", visits.c.grade == "unknown").label("missed"))
        latest = {
            row["point"]: row["missed"] for row in self._rows(query.where(visits.c.at > since).order_by(visits.c.at))
        }
        return {point for point, missed in latest.items() if missed}

    def last_grades(self) -> dict[str, str]:
        latest = select(visits.c.point, visits.c.grade).order_by(visits.c.at.desc()).limit(10 * len(self._site.points))
        return {row["point"]: row["grade"] for row in reversed(self._rows(latest))}
