"""The scope of a report, and the queries for the records within it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from typing import Any

from sqlalchemy import Connection, Table, and_, or_, select, true

from gridpatrol.alerts import listing
from gridpatrol.errors import UsageError
from gridpatrol.findings import SEVERITY, Finding
from gridpatrol.inspectors.registry import read_finding
from gridpatrol.patrol.timetable import moment
from gridpatrol.storage.alert_log import ACTIVE, Alert
from gridpatrol.storage.database import Row, rows
from gridpatrol.storage.schema import alerts, findings, patrols, readings, visits


@dataclass(frozen=True)
class Scope:
    """One patrol, a period, or everything."""

    patrol: Row | None = None
    start: datetime | None = None
    end: datetime | None = None

    @classmethod
    def of(
        cls, connection: Connection, patrol: str | None, first: date | None, last: date | None, zone: tzinfo
    ) -> "Scope":
        if patrol and (first or last):
            raise UsageError("a report covers either a patrol or a period")
        if first and last and last < first:
            raise UsageError("the period ends before it starts")
        if not all(1900 < day.year < 9000 for day in (first, last) if day):
            raise UsageError("a period lies between the years 1900 and 9000")
        if not patrol:
            start = moment(first, timedelta(), zone) if first else None
            return cls(None, start, moment(last, timedelta(days=1), zone) if last else None)
        chosen = true() if patrol == "last" else patrols.c.id.startswith(patrol, autoescape=True)
        found = rows(connection, select(patrols).where(chosen).order_by(patrols.c.at.desc()).limit(2))
        if not found or (len(found) > 1 and patrol != "last"):
            raise UsageError(f"no one patrol answers to '{patrol}'")
        return cls(found[0], found[0]["started"] or found[0]["at"], found[0]["ended"])

    def during(self, column: Any) -> Any:
        return and_(column >= self.start if self.start else true(), column <= self.end if self.end else true())

    def holds(self, table: Table) -> Any:
        if self.patrol is None:
            return self.during(table.c.at)
        if table is findings:
            # Findings are chosen by robot and time, so that those made between points are included.
            return and_(self.during(table.c.at), table.c.robot == self.patrol["robot"])
        own = (table.c.id if table is patrols else table.c.patrol) == self.patrol["id"]
        # Readings have no index by patrol, so the condition on their time keeps the query fast.
        return and_(own, self.during(table.c.at)) if table is readings else own


@dataclass(frozen=True)
class Entry:
    """An alert, with its worst sighting within the scope."""

    alert: Alert
    finding: Finding
    at: datetime
    source: str
    point: str | None
    evidence: str | None
    latest: tuple[datetime, Finding] | None = None
    """Its last sighting within the scope."""


def entries(connection: Connection, scope: Scope) -> list[Entry]:
    sightings: dict[str, list[Row]] = {}
    in_order = select(findings).where(scope.holds(findings)).order_by(findings.c.at, findings.c.version)
    for row in rows(connection, in_order):
        sightings.setdefault(row["alert"], []).append(row)
    seen = alerts.c.id.in_(select(findings.c.alert).where(scope.holds(findings)))
    pictureless = and_(alerts.c.evidence.is_(None), scope.during(alerts.c.raised))
    made = []
    for alert in listing.listed(connection, or_(seen, pictureless)):
        whole = alert.finding
        own = [(read_finding(row["finding"]), row) for row in sightings.get(alert.id, [])]
        if not own:
            made.append(Entry(alert, whole, alert.raised, alert.source, alert.point, None))
            continue
        finding, row = max(own, key=lambda pair: _rank(pair[0], pair[1], whole))
        point, latest = row["point"] or alert.point, (own[-1][1]["at"], own[-1][0])
        made.append(Entry(alert, finding, row["at"], row["source"], point, row["evidence"], latest))
    return made


def _rank(finding: Finding, row: Row, worst: Finding) -> tuple[int, float, tuple[int, bool], bool, bool]:
    """Of the sightings of one grade, the hottest is shown."""
    grade = SEVERITY[finding.grade]
    return grade, finding.rise_over(worst), finding.urgency, bool(finding.asset), bool(row["evidence"])


def still_open(connection: Connection, shown: list[Entry]) -> list[Alert]:
    """The active alerts that are not among the entries. A defect that was not seen this time still needs repair."""
    names = {entry.alert.id for entry in shown}
    return [alert for alert in listing.listed(connection, alerts.c.state.in_(ACTIVE)) if alert.id not in names]


def not_inspected(connection: Connection, scope: Scope) -> Sequence[Row]:
    return rows(connection, select(visits).where(scope.holds(visits), visits.c.status != "ok").order_by(visits.c.at))
