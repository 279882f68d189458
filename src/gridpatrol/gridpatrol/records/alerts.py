"""The life of an alert. Its events are the record, and its state is worked out from them.

So two databases that hold the same events agree, in whatever order those arrived.
"""

import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from sqlalchemy import Connection, func, select

from gridpatrol.diagnosis.finding import SEVERITY, Finding, Grade
from gridpatrol.errors import UsageError
from gridpatrol.records import cases
from gridpatrol.records.database import Row, add, rows
from gridpatrol.records.schema import alerts, events, identity, new_version, outbox

Action = Literal["confirmed", "acknowledged", "resolved", "dismissed"]
ACTIONS: dict[str, Action] = {
    "confirm": "confirmed",
    "acknowledge": "acknowledged",
    "resolve": "resolved",
    "dismiss": "dismissed",
}
ACTIVE = ("open", "acknowledged")
CLOSED = ("resolved", "dismissed")
ID_LENGTH = 12
NEW = ""
"""The outbox's channel for events that have not been shared out to the real ones yet."""
REMINDER = timedelta(days=1)
DISMISSAL_HOLDS = {True: timedelta(hours=1), False: timedelta(days=30)}
"""By whether the grade is serious or worse. A real fault may follow a false alarm, so those soon speak again."""


def utc_now() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True)
class Sighting:
    """One finding, with where and when it was made."""

    finding: Finding
    taken: datetime
    source: str
    robot: str
    point: str | None = None
    quiet: bool = False
    """Nobody is to be notified, as in the replay of an old bag."""


def key_of(finding: Finding) -> str | None:
    """What tells this defect from every other, where its asset is known."""
    return finding.asset and identity(finding.kind, finding.asset, finding.phase, finding.part)


def fold(history: Sequence[Row]) -> dict[str, Any]:
    """An alert's columns, from its events in order of time."""
    alert: dict[str, Any] = {"state": None, "quiet": True, "event_count": len(history)}
    alert |= dict.fromkeys(("key", "asset", "point"))
    for event in history:
        kind, active = event["kind"], alert["state"] in ACTIVE
        alert |= {"changed": event["at"], "quiet": alert["quiet"] and event["quiet"]}
        if event["finding"]:
            if not active:
                alert |= dict.fromkeys(("firm_grade", "deadline", "closed", "grade"))
                alert |= {"raised": event["at"], "state": "open"}
            _weigh(alert, event)
        elif not active:
            continue
        elif kind in CLOSED:
            alert |= {"state": kind, "closed": event["at"]}
        elif kind == "confirmed":
            alert |= {"provisional": False, "firm_grade": alert["grade"], "deadline": _sooner(alert, event)}
        else:
            alert["state"] = "open" if kind == "overdue" else kind
    return alert


def _weigh(alert: dict[str, Any], event: Row) -> None:
    finding = Finding.from_record(event["finding"])
    if alert["grade"] is None or is_worse(finding, alert):
        alert["state"] = "open"
    names = {
        name: (alert["finding"] if alert["key"] else event["finding"])[name] for name in ("asset", "phase", "part")
    }
    # Of two equal findings, the one on a taught part says more.
    if alert["grade"] is None or (finding.urgency, bool(finding.asset)) > (_urgency(alert), bool(alert["key"])):
        alert |= {name: event[name] for name in ("finding", "source", "evidence")}
        alert |= {"grade": finding.grade, "provisional": finding.provisional}
    alert |= {"finding": alert["finding"] | names, "asset": names["asset"]}
    alert |= {"key": alert["key"] or key_of(finding), "point": alert["point"] or event["point"]}
    if not finding.provisional:
        alert["firm_grade"] = max(finding.grade, alert["firm_grade"] or "normal", key=SEVERITY.__getitem__)
        alert["deadline"] = _sooner(alert, event)


def _sooner(alert: Row, event: Row) -> datetime | None:
    return min(filter(None, (alert["deadline"], event["deadline"])), default=None)


def _urgency(alert: Row) -> tuple[int, bool]:
    return SEVERITY[alert["grade"]], not alert["provisional"]


def is_worse(finding: Finding, alert: Row) -> bool:
    """A firm `serious` is news even under a provisional `critical`, as it starts a deadline."""
    firm: Grade = alert["firm_grade"] or "normal"
    firmer = not finding.provisional and SEVERITY[finding.grade] > max(SEVERITY[firm], SEVERITY["unknown"])
    return firmer or finding.urgency > _urgency(alert)


def covers(alert: Row, sighting: Sighting) -> bool:
    """Whether a sighting of the same defect belongs to this alert, and not to a new one."""
    if alert["state"] in ACTIVE:
        return True
    if is_worse(sighting.finding, alert):
        return False
    grave = SEVERITY[sighting.finding.grade] >= SEVERITY["serious"]
    grace = DISMISSAL_HOLDS[grave] if alert["state"] == "dismissed" else timedelta()
    return bool(sighting.taken <= alert["closed"] + grace)


def is_news(alert: Row | None, sighting: Sighting) -> bool:
    if alert is None:
        return True
    # An alert that only a replay has seen has reached nobody.
    unheard, unnamed = alert["quiet"] and not sighting.quiet, sighting.finding.asset and not alert["key"]
    return alert["state"] in ACTIVE and bool(is_worse(sighting.finding, alert) or unheard or unnamed)


def by_key(connection: Connection, sighting: Sighting) -> Row | None:
    query = select(alerts).where(alerts.c.key == key_of(sighting.finding))
    known = sorted(rows(connection, query), key=lambda alert: alert["state"] not in ACTIVE)
    return next((alert for alert in known if covers(alert, sighting)), None)


def report(
    connection: Connection,
    alert: Row | None,
    sighting: Sighting,
    now: datetime,
    evidence: str | None = None,
    scene: Any = None,
) -> Row:
    """Raise an alert, or tell the one given of a worse grade or of its asset. Returns the event."""
    finding = sighting.finding
    if alert is None:
        key, name = key_of(finding), uuid.uuid4().hex[:ID_LENGTH]
        if key:
            # Two robots that find the same defect, each on its own, then give it the same id.
            closed = select(func.count()).where(alerts.c.key == key, alerts.c.state.in_(CLOSED))
            name = identity(key, connection.scalar(closed), length=ID_LENGTH)
        add(connection, alerts, [{"id": name, "robot": sighting.robot, "kind": finding.kind, "scene": scene}])
    else:
        name = alert["id"]
    details = {"finding": finding.record(), "evidence": evidence, "by": sighting.robot}
    details |= {"source": sighting.source, "point": sighting.point}
    deadline = None if finding.provisional else _deadline(finding, now)
    kind = "raised"
    if alert and not (alert["quiet"] and not sighting.quiet):
        kind = "escalated" if is_worse(finding, alert) else "identified"
    return _append(connection, name, kind, now, quiet=sighting.quiet, deadline=deadline, **details)


def sight(connection: Connection, sighting: Sighting, now: datetime) -> Row | None:
    """Take in a finding that has an asset and no picture. Returns the event, if it is news."""
    alert = by_key(connection, sighting)
    return report(connection, alert, sighting, now) if is_news(alert, sighting) else None


def _deadline(finding: Finding, start: datetime) -> datetime | None:
    return None if finding.deadline_hours is None else start + timedelta(hours=finding.deadline_hours)


def find(connection: Connection, name: str) -> Row:
    """The alert whose id begins so."""
    found = rows(connection, select(alerts).where(alerts.c.id.startswith(name.lower(), autoescape=True)).limit(2))
    if len(found) != 1 or not name:
        raise UsageError(f"{'several alerts have' if found else 'no alert has'} an id that begins with '{name}'")
    return found[0]


def act(connection: Connection, name: str, action: Action, by: str, why: str = "", now: datetime | None = None) -> Row:
    """What a person does with an alert. Returns the alert as it then is."""
    alert, now, deadline = lock(connection, find(connection, name)["id"]), now or utc_now(), None
    if alert["state"] in CLOSED:
        raise UsageError(f"alert {alert['id']} is already {alert['state']}")
    if not by.strip() or (action in CLOSED and not why.strip()):
        raise UsageError("say who does this" if not by.strip() else "say why the alert is closed, or what was done")
    # PostgreSQL stores no NUL, and the alert would never reach it.
    by, why, finding = by.replace("\0", ""), why.replace("\0", ""), Finding.from_record(alert["finding"])
    if action == "confirmed":
        if not alert["provisional"]:
            raise UsageError(f"alert {alert['id']} is not provisional, so there is nothing to confirm")
        deadline = _deadline(finding, now)
    _append(connection, alert["id"], action, now, quiet=alert["quiet"], by=by, note=why or None, deadline=deadline)
    if action in CLOSED and finding.grade != "unknown":
        cases.learn(connection, alert["id"], finding, why, repaired=action == "resolved")
    return find(connection, alert["id"])


def measured_normal(connection: Connection, keys: Iterable[str], taken: datetime, robot: str, now: datetime) -> None:
    """An `unknown` alert asks for a measurement, so a normal one answers it. Nothing else is closed this way."""
    asked = select(alerts).where(alerts.c.key.in_(keys), alerts.c.state.in_(ACTIVE), alerts.c.grade == "unknown")
    for alert in rows(connection, asked.where(alerts.c.raised < taken)):
        _append(connection, alert["id"], "resolved", now, quiet=alert["quiet"], by=robot, note="measured as normal")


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


def lock(connection: Connection, name: str) -> Row:
    return rows(connection, select(alerts).where(alerts.c.id == name).with_for_update())[0]


def _append(connection: Connection, name: str, kind: str, now: datetime, **columns: Any) -> Row:
    # Clocks differ and jump, but an event must follow those that its author knew of.
    latest = lock(connection, name)["changed"]
    at = now if latest is None else max(now, latest + timedelta(microseconds=1))
    event = {"id": uuid.uuid4().hex, "alert": name, "kind": kind, "at": at} | columns
    add(connection, events, [event])
    if not event["quiet"]:
        add(connection, outbox, [{"channel": NEW, "event": event["id"]}])
    refresh(connection, name, unsent=True, version=new_version())
    return event


def history(connection: Connection, name: str) -> Sequence[Row]:
    return rows(connection, select(events).where(events.c.alert == name).order_by(events.c.at, events.c.id))


def refresh(connection: Connection, name: str, **more: Any) -> None:
    lock(connection, name)
    connection.execute(alerts.update().where(alerts.c.id == name).values(fold(history(connection, name)) | more))


def finding_of(alert: Row) -> Finding:
    """The alert's worst finding, which is firm once a person has confirmed it."""
    return replace(Finding.from_record(alert["finding"]), provisional=alert["provisional"])
