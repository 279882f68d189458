"""Stores the findings of one frame: their alerts, their evidence, and a row for each sighting worth keeping."""

import functools
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, select

from gridpatrol.alerts import lifecycle, listing
from gridpatrol.alerts.lifecycle import Sighting
from gridpatrol.alerts.scenes import FindingInScene
from gridpatrol.findings import SEVERITY, Finding
from gridpatrol.inspectors.registry import read_finding
from gridpatrol.storage.alert_log import ACTIVE, SELECT_ALERTS, Alert, load_alerts
from gridpatrol.storage.database import Row, add, rows
from gridpatrol.storage.schema import alerts, findings, identity, new_version

FINDING_PERIOD = 600
"""Seconds after which an unchanged defect is worth recording again."""
EVIDENCE_PERIOD = timedelta(hours=6)
MIN_CHANGE = 1.0
"""A figure that differs by this much from the latest one is recorded, so that the alert shows how it stands now."""


def has_changed(finding: Finding, before: Finding) -> bool:
    return abs(finding.rise_over(before)) >= MIN_CHANGE


class SightingWriter:
    """`store_evidence` stores the frame and returns its id. It is called at most once, and only if it is needed."""

    def __init__(
        self, connection: Connection, store_evidence: Callable[[], str], patrol: str | None, now: datetime
    ) -> None:
        self._connection, self._evidence = connection, functools.cache(store_evidence)
        self._patrol, self._now = patrol, now
        self._written: set[str] = set()
        self.events: list[Row] = []

    def add(self, alert: Alert | None, sighting: Sighting, view: FindingInScene | None, again: bool) -> str:
        """Returns the id of the sighting's alert. `again` says that this frame may have been inspected before."""
        connection = self._connection
        if alert and alert.id in self._written:
            # Two findings of one frame can lie on one part. The worse came first, and stands for both.
            return alert.id
        if not (alert and again and self._corrected(alert, sighting)):
            news = lifecycle.is_news(alert, sighting)
            proof = self._evidence() if news or (alert and not self._has_recent_evidence(alert, sighting)) else None
            if alert is None or news:
                self.events.append(
                    lifecycle.report(connection, alert, sighting, self._now, proof, view and view.record())
                )
            name = alert.id if alert else self.events[-1]["alert"]
            if proof or (alert and self._is_worth_a_row(alert, sighting)):
                self._add_row(name, sighting, proof)
        name = alert.id if alert else self.events[-1]["alert"]
        self._written.add(name)
        return name

    def _corrected(self, alert: Alert, sighting: Sighting) -> bool:
        """Whether this frame was recorded before. If its figures now differ, they replace the old ones."""
        same_frame = findings.c.alert == alert.id, findings.c.at == sighting.taken, findings.c.source == sighting.source
        old = self._connection.scalar(select(findings.c.finding).where(*same_frame).limit(1))
        if old is None or _figures(read_finding(old)) == _figures(sighting.finding):
            return False
        new = {"finding": sighting.finding.record(), "grade": sighting.finding.grade, "evidence": self._evidence()}
        self._connection.execute(
            findings.update().where(*same_frame).values(new | {"version": new_version(), "unsent": True})
        )
        if not (
            alert.is_active
            and alert.source == sighting.source
            and _figures(alert.finding) == _figures(read_finding(old))
        ):
            return False
        self.events.append(lifecycle.correct(self._connection, alert, sighting, self._evidence(), self._now))
        return True

    def _has_recent_evidence(self, alert: Alert, sighting: Sighting) -> bool:
        near = findings.c.at.between(sighting.taken - EVIDENCE_PERIOD, sighting.taken + EVIDENCE_PERIOD)
        query = select(findings.c.id).where(findings.c.alert == alert.id, near, findings.c.evidence.is_not(None))
        return self._connection.scalar(query.limit(1)) is not None

    def _is_worth_a_row(self, alert: Alert, sighting: Sighting) -> bool:
        latest = listing.latest_sighting(self._connection, alert)
        if latest and latest[0] <= sighting.taken and has_changed(sighting.finding, latest[1]):
            return True
        start = sighting.taken - timedelta(seconds=sighting.taken.timestamp() % FINDING_PERIOD)
        period = findings.c.at >= start, findings.c.at < start + timedelta(seconds=FINDING_PERIOD)
        return (
            self._connection.scalar(select(findings.c.id).where(findings.c.alert == alert.id, *period).limit(1)) is None
        )

    def _add_row(self, name: str, sighting: Sighting, proof: str | None) -> None:
        finding = sighting.finding
        facts = name, sighting.robot, sighting.taken, SEVERITY[finding.grade], finding.provisional, finding.headline
        row: dict[str, Any] = {"id": identity(*facts, proof), "at": sighting.taken, "alert": name}
        row |= {"robot": sighting.robot, "source": sighting.source, "point": sighting.point, "patrol": self._patrol}
        add(
            self._connection, findings, [row | {"grade": finding.grade, "evidence": proof, "finding": finding.record()}]
        )


def _figures(finding: Finding) -> tuple[Any, ...]:
    return finding.grade, finding.details.figure


def raised_by(connection: Connection, source: str, taken: datetime) -> list[Alert]:
    """The active alerts whose worst finding was made on this frame."""
    names = {
        row["alert"]
        for row in rows(connection, select(findings.c.alert).where(findings.c.at == taken, findings.c.source == source))
    }
    query = SELECT_ALERTS.where(alerts.c.id.in_(names), alerts.c.source == source, alerts.c.state.in_(ACTIVE))
    return load_alerts(connection, query) if names else []
