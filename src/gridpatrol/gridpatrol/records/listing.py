"""Alerts as people and other programs are shown them."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, case, select

from gridpatrol.diagnosis.finding import SEVERITY
from gridpatrol.records import cases, evidence
from gridpatrol.records.alerts import ACTIVE, finding_of, history
from gridpatrol.records.database import Records, Row, rows
from gridpatrol.records.schema import alerts, events

BY_URGENCY = (
    alerts.c.state.not_in(ACTIVE),
    alerts.c.closed.desc(),
    case(SEVERITY, value=alerts.c.grade).desc(),
    alerts.c.deadline.nulls_last(),
    alerts.c.provisional,
    alerts.c.raised,
    alerts.c.id,
)
SHOWN = [column for column in alerts.c if column.name != "scene"]


def listed(connection: Connection, *conditions: Any, limit: int | None = None, offset: int = 0) -> Sequence[Row]:
    """Those that need attention come first, the most urgent at the top."""
    return rows(connection, select(*SHOWN).where(*conditions).order_by(*BY_URGENCY).limit(limit).offset(offset))


def stamp(moment: datetime | None) -> str | None:
    return moment.isoformat(timespec="seconds") if moment else None


def is_overdue(alert: Row, now: datetime) -> bool:
    return alert["state"] in ACTIVE and alert["deadline"] is not None and alert["deadline"] < now


def describe(alert: Row, records: Records, now: datetime) -> dict[str, Any]:
    """The line of `gridpatrol alerts --json`."""
    picture = evidence.path(records, alert["evidence"], evidence.PICTURE) if alert["evidence"] else None
    return {
        **{name: alert[name] for name in ("id", "asset", "grade", "state")},
        **{name: stamp(alert[name]) for name in ("deadline", "raised", "closed")},
        "overdue": is_overdue(alert, now),
        **{name: alert[name] for name in ("provisional", "kind", "point", "robot", "source")},
        "picture": picture and str(picture),
        "finding": finding_of(alert).record(),
    }


def notice(records: Records, event_id: str, now: datetime) -> dict[str, Any]:
    """What is delivered for an event. The alert is as it stands now, so a late message never shows a stale state."""
    with records.reading() as connection:
        event = rows(connection, select(events).where(events.c.id == event_id))[0]
        alert = listed(connection, alerts.c.id == event["alert"])[0]
        nearest = cases.nearest(connection, finding_of(alert), alert["id"])
    return {
        "id": event["id"],
        "event": event["kind"],
        "at": stamp(event["at"]),
        "by": event["by"],
        "note": event["note"],
        "alert": describe(alert, records, now),
        "cases": nearest,
    }


def standing(records: Records, now: datetime, count: int = 500) -> list[dict[str, Any]]:
    """The latest notice of each of the most urgent alerts that are not closed."""
    with records.reading() as connection:
        active = listed(connection, alerts.c.state.in_(ACTIVE), ~alerts.c.quiet, limit=count)
        latest = [history(connection, alert["id"])[-1]["id"] for alert in active]
    return [notice(records, event, now) for event in latest]
