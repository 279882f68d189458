"""The lifecycle of an alert: raising it, escalating it, reminders, and the actions that people take on it."""

import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

from sqlalchemy import Connection, func, select

from gridpatrol.alerts import cases
from gridpatrol.errors import UsageError
from gridpatrol.findings import SEVERITY, Finding
from gridpatrol.storage.alert_log import (
    ACTIVE,
    CLOSED,
    NEW,
    SELECT_ALERTS,
    Alert,
    key_of,
    load_alerts,
    lock,
    refresh,
    utc_now,
)
from gridpatrol.storage.database import Row, add
from gridpatrol.storage.schema import alerts, events, identity, new_version, outbox

Action = Literal["confirmed", "acknowledged", "resolved", "dismissed"]
ACTIONS: dict[str, Action] = {
    "confirm": "confirmed",
    "acknowledge": "acknowledged",
    "resolve": "resolved",
    "dismiss": "dismissed",
}
ID_LENGTH = 12
REMINDER = timedelta(days=1)
DISMISSAL_HOLDS = {True: timedelta(hours=1), False: timedelta(days=30)}
"""How long a dismissed alert suppresses new ones for its defect, keyed by whether the finding is serious or worse.

The time is short for those grades, because a real fault may follow a false alarm.
"""


@dataclass(frozen=True)
class Sighting:
    """One finding, with where and when it was made."""

    finding: Finding
    taken: datetime
    source: str
    robot: str
    point: str | None = None
    quiet: bool = False
    """If true, nobody is notified, as in the replay of an old bag."""


def covers(alert: Alert, sighting: Sighting) -> bool:
    """Whether a sighting of the same defect belongs to this alert, and not to a new one."""
    if alert.closed is None:
        return True
    if alert.is_exceeded_by(sighting.finding):
        return False
    is_severe = SEVERITY[sighting.finding.grade] >= SEVERITY["serious"]
    grace = DISMISSAL_HOLDS[is_severe] if alert.state == "dismissed" else timedelta()
    return sighting.taken <= alert.closed + grace


def is_news(alert: Alert | None, sighting: Sighting) -> bool:
    """Whether the sighting needs an event: it has no alert yet, is worse, names the asset, or is the first live one."""
    if alert is None:
        return True
    # A quiet alert has been seen only in replays, so the first live sighting must still notify people.
    first_live, names_asset = alert.quiet and not sighting.quiet, sighting.finding.asset and not alert.key
    return alert.is_active and bool(alert.is_exceeded_by(sighting.finding) or first_live or names_asset)


def by_key(connection: Connection, sighting: Sighting) -> Alert | None:
    """The alert that covers this sighting of a known asset's part. An active alert is preferred to a closed one."""
    query = SELECT_ALERTS.where(alerts.c.key == key_of(sighting.finding))
    candidates = sorted(load_alerts(connection, query), key=lambda alert: not alert.is_active)
    return next((alert for alert in candidates if covers(alert, sighting)), None)


def report(
    connection: Connection,
    alert: Alert | None,
    sighting: Sighting,
    now: datetime,
    evidence: str | None = None,
    scene: Any = None,
) -> Row:
    """Raise a new alert if `alert` is None, or else record a worse grade or a newly known asset. Returns the event."""
    finding = sighting.finding
    if alert is None:
        key, name = key_of(finding), uuid.uuid4().hex[:ID_LENGTH]
        if key:
            # The id is derived from the key, so two robots that find the same defect independently give it the same id.
            closed = select(func.count()).where(alerts.c.key == key, alerts.c.state.in_(CLOSED))
            name = identity(key, connection.scalar(closed), length=ID_LENGTH)
        add(connection, alerts, [{"id": name, "robot": sighting.robot, "kind": finding.kind, "scene": scene}])
    else:
        name = alert.id
    details = {"finding": finding.record(), "evidence": evidence, "by": sighting.robot}
    details |= {"source": sighting.source, "point": sighting.point}
    deadline = None if finding.provisional else _deadline(finding, now)
    kind = "raised"
    if alert and not (alert.quiet and not sighting.quiet):
        kind = "escalated" if alert.is_exceeded_by(finding) else "identified"
    return _append(connection, name, kind, now, quiet=sighting.quiet, deadline=deadline, **details)


def sight(connection: Connection, sighting: Sighting, now: datetime) -> Row | None:
    """Record a finding that has an asset but no picture. Returns the new event, or None if none was needed."""
    alert = by_key(connection, sighting)
    return report(connection, alert, sighting, now) if is_news(alert, sighting) else None


def _deadline(finding: Finding, start: datetime) -> datetime | None:
    return None if finding.deadline_hours is None else start + timedelta(hours=finding.deadline_hours)


def find(connection: Connection, name: str) -> Alert:
    """The one alert whose id begins with `name`. Raises UsageError if there is none, or more than one."""
    found = load_alerts(connection, SELECT_ALERTS.where(alerts.c.id.startswith(name.lower(), autoescape=True)).limit(2))
    if len(found) != 1 or not name:
        raise UsageError(f"{'several alerts have' if found else 'no alert has'} an id that begins with '{name}'")
    return found[0]


def act(
    connection: Connection, name: str, action: Action, by: str, why: str = "", now: datetime | None = None
) -> Alert:
    """Confirm, acknowledge, resolve or dismiss an alert on a person's behalf. Returns the updated alert."""
    lock(connection, find(connection, name).id)
    # Read it again, as another writer may have changed it before the lock was taken.
    alert, now, deadline = find(connection, name), now or utc_now(), None
    if alert.state in CLOSED:
        raise UsageError(f"alert {alert.id} is already {alert.state}")
    if not by.strip() or (action in CLOSED and not why.strip()):
        raise UsageError("say who does this" if not by.strip() else "say why the alert is closed, or what was done")
    # PostgreSQL cannot store NUL characters, so an alert with one could never be copied to the central database.
    by, why, finding = by.replace("\0", ""), why.replace("\0", ""), alert.finding
    if action == "confirmed":
        if not alert.provisional:
            raise UsageError(f"alert {alert.id} is not provisional, so there is nothing to confirm")
        deadline = _deadline(finding, now)
    _append(connection, alert.id, action, now, quiet=alert.quiet, by=by, note=why or None, deadline=deadline)
    if action in CLOSED and finding.grade != "unknown":
        cases.learn(connection, alert.id, finding, why, repaired=action == "resolved")
    return find(connection, alert.id)


def measured_normal(connection: Connection, keys: Iterable[str], taken: datetime, robot: str, now: datetime) -> None:
    """Resolve the `unknown` alerts of parts that have now been measured as normal.

    Such an alert only says that a measurement is missing. Alerts of other grades must be closed by a person.
    """
    unknown = SELECT_ALERTS.where(alerts.c.key.in_(keys), alerts.c.state.in_(ACTIVE), alerts.c.grade == "unknown")
    for alert in load_alerts(connection, unknown.where(alerts.c.raised < taken)):
        _append(connection, alert.id, "resolved", now, quiet=alert.quiet, by=robot, note="measured as normal")


def overdue(connection: Connection, robot: str, now: datetime) -> list[tuple[str, str]]:
    """The alert and event id of each reminder that is due: one at the deadline, and then one a day."""
    late = select(alerts.c.id, alerts.c.deadline).where(
        alerts.c.state.in_(ACTIVE), alerts.c.deadline < now, ~alerts.c.quiet, alerts.c.robot == robot
    )
    due = {identity(name, end, (now - end) // REMINDER): name for name, end in connection.execute(late)}
    sent = set(connection.scalars(select(events.c.id).where(events.c.id.in_(due))))
    return [(name, event) for event, name in due.items() if event not in sent]


def remind(connection: Connection, robot: str, now: datetime) -> None:
    for name, event in overdue(connection, robot, now):
        _append(connection, name, "overdue", now, quiet=False, by=robot, id=event)


def _append(connection: Connection, name: str, kind: str, now: datetime, **columns: Any) -> Row:
    # A new event must sort after the alert's earlier events, even if this computer's clock is behind or has jumped.
    latest = lock(connection, name)["changed"]
    at = now if latest is None else max(now, latest + timedelta(microseconds=1))
    event = {"id": uuid.uuid4().hex, "alert": name, "kind": kind, "at": at} | columns
    add(connection, events, [event])
    if not event["quiet"]:
        add(connection, outbox, [{"channel": NEW, "event": event["id"]}])
    refresh(connection, name, unsent=True, version=new_version())
    return event
