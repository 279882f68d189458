"""Queries and formats alerts for display to people and for delivery to other programs."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, case, select

from gridpatrol.alerts import cases
from gridpatrol.findings import SEVERITY, Finding
from gridpatrol.inspectors.registry import read_finding
from gridpatrol.storage import evidence
from gridpatrol.storage.alert_log import ACTIVE, SELECT_ALERTS, Alert, history, load_alerts
from gridpatrol.storage.database import Records, rows
from gridpatrol.storage.schema import alerts, events, findings

BY_URGENCY = (
    alerts.c.state.not_in(ACTIVE),
    alerts.c.closed.desc(),
    case(SEVERITY, value=alerts.c.grade).desc(),
    alerts.c.deadline.nulls_last(),
    alerts.c.provisional,
    alerts.c.raised,
    alerts.c.id,
)


@dataclass(frozen=True, kw_only=True)
class Notice:
    """The message that is delivered for one event.

    `alert` is the alert's current state and not its state at the event, so a delayed message is never out of date.
    """

    id: str
    event: str
    at: datetime
    by: str
    note: str | None
    alert: Alert
    picture: Path | None
    cases: list[dict[str, Any]]
    made: datetime
    latest: tuple[datetime, Finding] | None

    def record(self) -> dict[str, Any]:
        """The JSON that webhooks and MQTT carry."""
        own = {"id": self.id, "event": self.event, "at": stamp(self.at), "by": self.by, "note": self.note}
        return own | {"alert": _record(self.alert, self.picture, self.latest, self.made), "cases": self.cases}


def listed(connection: Connection, *conditions: Any, limit: int | None = None, offset: int = 0) -> list[Alert]:
    """The alerts that meet the conditions: active ones first, with the most urgent at the top."""
    return load_alerts(connection, SELECT_ALERTS.where(*conditions).order_by(*BY_URGENCY).limit(limit).offset(offset))


def stamp(moment: datetime | None) -> str | None:
    return moment.isoformat(timespec="seconds") if moment else None


def latest_sighting(connection: Connection, alert: Alert) -> tuple[datetime, Finding] | None:
    """When the defect was last recorded, and what it read then. The alert's own finding is the worst."""
    query = select(findings.c.at, findings.c.finding).where(findings.c.alert == alert.id)
    row = connection.execute(query.order_by(findings.c.at.desc(), findings.c.version.desc()).limit(1)).first()
    return (row.at, read_finding(row.finding)) if row else None


def picture_of(alert: Alert, records: Records) -> Path | None:
    return evidence.path(records, alert.evidence, evidence.PICTURE) if alert.evidence else None


def describe(alert: Alert, records: Records, now: datetime) -> dict[str, Any]:
    """The JSON object that `gridpatrol alerts --json` prints for one alert."""
    with records.reading() as connection:
        latest = latest_sighting(connection, alert)
    return _record(alert, picture_of(alert, records), latest, now)


def _record(
    alert: Alert, picture: Path | None, latest: tuple[datetime, Finding] | None, now: datetime
) -> dict[str, Any]:
    return {
        **{name: getattr(alert, name) for name in ("id", "asset", "grade", "state")},
        **{name: stamp(getattr(alert, name)) for name in ("deadline", "raised", "closed")},
        "overdue": alert.is_overdue(now),
        **{name: getattr(alert, name) for name in ("version", "provisional", "kind", "point", "robot", "source")},
        "picture": picture and str(picture),
        "finding": alert.finding.record(),
        "latest": latest and {"at": stamp(latest[0]), "finding": latest[1].record()},
    }


def notice(records: Records, event_id: str, now: datetime) -> Notice:
    with records.reading() as connection:
        event = rows(connection, select(events).where(events.c.id == event_id))[0]
        alert = listed(connection, alerts.c.id == event["alert"])[0]
        nearest = cases.nearest(connection, alert.finding, alert.id)
        latest = latest_sighting(connection, alert)
    shown = {name: event[name] for name in ("id", "at", "by", "note")}
    return Notice(
        event=event["kind"],
        alert=alert,
        picture=picture_of(alert, records),
        cases=nearest,
        made=now,
        latest=latest,
        **shown,
    )


def standing(records: Records, now: datetime, count: int = 500) -> list[Notice]:
    """The latest notice of each of the most urgent alerts that are not closed."""
    with records.reading() as connection:
        active = listed(connection, alerts.c.state.in_(ACTIVE), ~alerts.c.quiet, limit=count)
        latest = [
            [event for event in history(connection, alert.id) if event["kind"] != "updated"][-1]["id"]
            for alert in active
        ]
    return [notice(records, event, now) for event in latest]
