"""The lifecycle of an alert: raising it, escalating it, reminders, and the actions that people take on it."""

import uuid
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any, Literal

from sqlalchemy import Connection, func, select

from gridpatrol.alerts import cases
from gridpatrol.errors import UsageError
from gridpatrol.findings import SEVERITY, Finding
from gridpatrol.inspectors.registry import read_finding
from gridpatrol.storage.alert_log import (
    ACTIVE,
    CLOSED,
    SELECT_ALERTS,
    Alert,
    append,
    history,
    key_of,
    load_alerts,
    lock,
    utc_now,
)
from gridpatrol.storage.database import Row, add
from gridpatrol.storage.schema import alerts, events, identity

Action = Literal["confirmed", "acknowledged", "resolved", "dismissed", "reopened"]
ACTIONS: dict[str, Action] = {
    "confirm": "confirmed",
    "acknowledge": "acknowledged",
    "resolve": "resolved",
    "dismiss": "dismissed",
    "reopen": "reopened",
}
ID_LENGTH = 12
MIN_NEW_HIGH = 0.5
"""A figure must top the alert's by this much to replace it, so that noise does not fill the history."""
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
    if alert.is_exceeded_by(sighting.finding) or _is_far_hotter(sighting.finding, alert.finding):
        return False
    is_severe = SEVERITY[sighting.finding.grade] >= SEVERITY["serious"]
    grace = DISMISSAL_HOLDS[is_severe] if alert.state == "dismissed" else timedelta()
    return sighting.taken <= alert.closed + grace


def _is_far_hotter(finding: Finding, told: Finding) -> bool:
    return SEVERITY[finding.grade] >= SEVERITY[told.grade] and finding.is_far_above(told)


def is_news(alert: Alert | None, sighting: Sighting) -> bool:
    """Whether the sighting needs an event: it has no alert yet, is worse, names the asset, or is the first live one."""
    if alert is None:
        return True
    # A quiet alert has been seen only in replays, so the first live sighting must still notify people.
    first_live, names_asset = alert.quiet and not sighting.quiet, sighting.finding.asset and not alert.key
    finding = sighting.finding
    new_high = finding.grade == alert.grade and finding.rise_over(alert.finding) >= MIN_NEW_HIGH
    return alert.is_active and bool(alert.is_exceeded_by(finding) or new_high or first_live or names_asset)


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
    kind = _event_kind(connection, alert, sighting)
    deadline = None if finding.provisional else _deadline(finding, now)
    quiet = sighting.quiet or kind == "updated"
    return append(connection, name, kind, now, quiet=quiet, deadline=deadline, **_columns(sighting, evidence))


def _columns(sighting: Sighting, evidence: str | None) -> dict[str, Any]:
    columns = {"finding": sighting.finding.record(), "evidence": evidence, "by": sighting.robot}
    return columns | {"source": sighting.source, "point": sighting.point}


def _event_kind(connection: Connection, alert: Alert | None, sighting: Sighting) -> str:
    if alert is None or (alert.quiet and not sighting.quiet):
        return "raised"
    if alert.is_exceeded_by(sighting.finding):
        return "escalated"
    # The rise counts from what people were last told, so that many small steps are announced too.
    told = [event for event in history(connection, alert.id) if event["finding"] and event["kind"] != "updated"]
    new_high = sighting.finding.rise_over(alert.finding) > 0
    if new_high and _is_far_hotter(sighting.finding, read_finding(told[-1]["finding"])):
        return "escalated"
    return "identified" if sighting.finding.asset and not alert.key else "updated"


def correct(connection: Connection, alert: Alert, sighting: Sighting, evidence: str | None, now: datetime) -> Row:
    """Replace the alert's figures, because its own frame has been inspected again with other settings."""
    finding = sighting.finding
    same_grade = finding.grade == alert.grade
    # A person's confirmation outlasts a correction that leaves the grade as it was.
    finding = replace(finding, provisional=finding.provisional and (alert.provisional or not same_grade))
    deadline = alert.deadline if same_grade and not alert.provisional else _deadline(finding, now)
    deadline = None if finding.provisional else deadline
    note = f"it was {alert.grade} {alert.finding.headline}".strip()
    columns = _columns(replace(sighting, finding=finding), evidence)
    quiet = sighting.quiet and alert.quiet
    return append(connection, alert.id, "corrected", now, quiet=quiet, deadline=deadline, note=note, **columns)


def withdraw(connection: Connection, alert: Alert, robot: str, now: datetime) -> list[Row]:
    """Say, once, that the alert's own frame shows no defect under other settings. A person then decides."""
    name = identity(alert.id, alert.evidence, "withdrawn")
    if connection.scalar(select(events.c.id).where(events.c.id == name)):
        return []
    note = (
        "its frame was inspected again, and now gives no finding here: dismiss the alert if the new settings are right"
    )
    return [append(connection, alert.id, "corrected", now, quiet=alert.quiet, by=robot, note=note, id=name)]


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
    connection: Connection,
    name: str,
    action: Action,
    by: str,
    why: str = "",
    now: datetime | None = None,
    version: str = "",
) -> Alert:
    """Act on an alert on a person's behalf. `version` is the one that they saw. Returns the updated alert."""
    lock(connection, find(connection, name).id)
    # Read it again, as another writer may have changed it before the lock was taken.
    alert, now, deadline = find(connection, name), now or utc_now(), None
    _check_action(connection, alert, action, version)
    if not by.strip() or (action in CLOSED and not why.strip()):
        raise UsageError("say who does this" if not by.strip() else "say why the alert is closed, or what was done")
    # PostgreSQL cannot store NUL characters, so an alert with one could never be copied to the central database.
    by, why, finding = by.replace("\0", ""), why.replace("\0", ""), alert.finding
    if action == "confirmed":
        if not alert.provisional:
            raise UsageError(f"alert {alert.id} is not provisional, so there is nothing to confirm")
        deadline = _deadline(finding, now)
    append(connection, alert.id, action, now, quiet=alert.quiet, by=by, note=why or None, deadline=deadline)
    if action in CLOSED and finding.grade != "unknown":
        cases.learn(connection, alert.id, finding, why, repaired=action == "resolved")
    return find(connection, alert.id)


def _check_action(connection: Connection, alert: Alert, action: Action, version: str) -> None:
    if alert.is_active == (action == "reopened"):
        raise UsageError(f"alert {alert.id} is already {alert.state}")
    if action == "reopened" and alert.key:
        successor = select(alerts.c.id).where(alerts.c.key == alert.key, alerts.c.state.in_(ACTIVE))
        if name := connection.scalar(successor):
            raise UsageError(f"this defect already has the open alert {name}")
    try:
        worse = bool(version) and action != "reopened" and alert.is_worse_than(version)
    except ValueError:
        raise UsageError(f"'{version}' is no version of an alert") from None
    if worse:
        now = f"{alert.grade} {alert.finding.headline}".strip()
        raise UsageError(f"alert {alert.id} has got worse since you looked, and is now {now}: look at it again")


def measured_normal(connection: Connection, keys: Iterable[str], taken: datetime, robot: str, now: datetime) -> None:
    """Resolve the `unknown` alerts of parts that have now been measured as normal.

    Such an alert only says that a measurement is missing. Alerts of other grades must be closed by a person.
    """
    unknown = SELECT_ALERTS.where(alerts.c.key.in_(keys), alerts.c.state.in_(ACTIVE), alerts.c.grade == "unknown")
    for alert in load_alerts(connection, unknown.where(alerts.c.raised < taken)):
        append(connection, alert.id, "resolved", now, quiet=alert.quiet, by=robot, note="measured as normal")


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
        append(connection, name, "overdue", now, quiet=False, by=robot, id=event)
