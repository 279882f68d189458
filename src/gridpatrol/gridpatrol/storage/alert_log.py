"""Stores each alert as a log of events, from which its state is computed.

Two databases that hold the same events therefore agree, in whatever order the events arrived.
"""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from sqlalchemy import Connection, Select, select

from gridpatrol.findings import SEVERITY, Finding, Grade
from gridpatrol.inspectors.registry import read_finding
from gridpatrol.storage.database import Row, add, rows
from gridpatrol.storage.schema import alerts, events, identity, new_version, outbox

AlertState = Literal["open", "acknowledged", "resolved", "dismissed"]
ACTIVE = ("open", "acknowledged")
CLOSED = ("resolved", "dismissed")
AMENDMENTS = ("updated", "corrected")
"""Events that change an active alert's figures, and never reopen a closed one."""
NEW = ""
"""The outbox's placeholder channel, for events that have not yet been queued for each real channel."""


def utc_now() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True, kw_only=True)
class Alert:
    id: str
    robot: str
    kind: str
    key: str | None
    """Identifies the defect by its kind, asset, phase and part. It is None until the asset is known."""
    asset: str | None
    point: str | None
    state: AlertState
    grade: Grade
    firm_grade: Grade | None
    """The worst grade that was not provisional, or that a person has confirmed."""
    provisional: bool
    quiet: bool
    """True if the defect has been seen only in replays, so that nobody has been notified."""
    source: str
    evidence: str | None
    raised: datetime
    deadline: datetime | None
    closed: datetime | None
    finding: Finding
    """The alert's worst finding. It is no longer provisional once a person has confirmed the alert."""

    @property
    def is_active(self) -> bool:
        return self.state in ACTIVE

    def is_overdue(self, now: datetime) -> bool:
        return self.is_active and self.deadline is not None and self.deadline < now

    @property
    def version(self) -> str:
        """How bad the alert is. An action that carries this text is refused if the alert has since got worse."""
        figure = self.finding.details.figure
        return f"{self.grade}/{'provisional' if self.provisional else 'firm'}/{figure.value if figure else ''}"

    def is_worse_than(self, version: str) -> bool:
        """Raises ValueError for a text that is no version."""
        grade, firmness, value = version.split("/")
        seen = next((severity for name, severity in SEVERITY.items() if name == grade), None)
        if seen is None:
            raise ValueError(version)
        figure = self.finding.details.figure
        grown = bool(figure and figure.step and value and figure.value - float(value) >= figure.step / 2)
        return grown or (SEVERITY[self.grade], not self.provisional) > (seen, firmness == "firm")

    def is_exceeded_by(self, finding: Finding) -> bool:
        return _is_worse(finding, vars(self))


SELECT_ALERTS = select(*(alerts.c[field.name] for field in fields(Alert)))


def load_alerts(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[Alert]:
    """Run a query for alerts. It must be SELECT_ALERTS, with any conditions and order added."""
    loaded = []
    for row in rows(connection, query):
        columns = dict(row)
        finding = read_finding(columns.pop("finding") | {"provisional": row["provisional"]})
        loaded.append(Alert(**columns, finding=finding))
    return loaded


def key_of(finding: Finding) -> str | None:
    """The key that identifies a finding's defect, or None if its asset is not known."""
    return finding.asset and identity(finding.kind, finding.asset, finding.phase, finding.part)


def fold(history: Sequence[Row]) -> dict[str, Any]:
    """Compute an alert's columns from its events, which must be in order of time."""
    alert: dict[str, Any] = {"state": None, "quiet": True, "event_count": len(history)}
    alert |= dict.fromkeys(("key", "asset", "point"))
    for event in history:
        kind, active = event["kind"], alert["state"] in ACTIVE
        alert |= {"changed": event["at"], "quiet": alert["quiet"] and event["quiet"]}
        if kind == "reopened":
            alert |= {"state": alert["state"] if active else "open", "closed": None}
        elif kind in AMENDMENTS:
            if active and event["finding"]:
                _apply_finding(alert, event)
        elif event["finding"]:
            if not active:
                alert |= dict.fromkeys(("firm_grade", "deadline", "closed", "grade"))
                alert |= {"raised": event["at"], "state": "open"}
            _apply_finding(alert, event)
        elif not active:
            continue
        elif kind in CLOSED:
            alert |= {"state": kind, "closed": event["at"]}
        elif kind == "confirmed":
            alert |= {"provisional": False, "firm_grade": alert["grade"], "deadline": _sooner(alert, event)}
        else:
            alert["state"] = "open" if kind == "overdue" else kind
    return alert


def _apply_finding(alert: dict[str, Any], event: Row) -> None:
    finding = read_finding(event["finding"])
    if alert["grade"] is None or _is_worse(finding, alert) or event["kind"] == "escalated":
        alert["state"] = "open"
    if event["kind"] == "corrected":
        alert |= dict.fromkeys(("grade", "firm_grade", "deadline"))
    names = {
        name: (alert["finding"] if alert["key"] else event["finding"])[name] for name in ("asset", "phase", "part")
    }
    # Of two equally urgent findings, the one with the higher figure is kept, and then the one that names an asset.
    rise = 0 if alert["grade"] is None else finding.rise_over(read_finding(alert["finding"]))
    rank = finding.urgency, rise, bool(finding.asset)
    if alert["grade"] is None or rank > (_urgency(alert), 0, bool(alert["key"])):
        alert |= {name: event[name] for name in ("finding", "source", "evidence")}
        alert |= {"grade": finding.grade, "provisional": finding.provisional}
    elif rise > 0 and finding.grade == alert["grade"]:
        # The grade is already firm, so a provisional reading of it only changes the figure.
        alert |= {name: event[name] for name in ("finding", "source", "evidence")}
    alert |= {"finding": alert["finding"] | names, "asset": names["asset"]}
    alert |= {"key": alert["key"] or key_of(finding), "point": alert["point"] or event["point"]}
    if not finding.provisional:
        alert["firm_grade"] = max(finding.grade, alert["firm_grade"] or "normal", key=SEVERITY.__getitem__)
        alert["deadline"] = _sooner(alert, event)


def _sooner(alert: Row, event: Row) -> datetime | None:
    return min(filter(None, (alert["deadline"], event["deadline"])), default=None)


def _urgency(alert: Row) -> tuple[int, bool]:
    return SEVERITY[alert["grade"]], not alert["provisional"]


def _is_worse(finding: Finding, alert: Row) -> bool:
    """Whether the finding escalates the alert.

    A firm `serious` finding escalates even a provisional `critical` alert, because it starts a repair deadline.
    """
    firm: Grade = alert["firm_grade"] or "normal"
    firmer = not finding.provisional and SEVERITY[finding.grade] > max(SEVERITY[firm], SEVERITY["unknown"])
    return firmer or finding.urgency > _urgency(alert)


def lock(connection: Connection, name: str) -> Row:
    return rows(connection, select(alerts).where(alerts.c.id == name).with_for_update())[0]


def history(connection: Connection, name: str) -> Sequence[Row]:
    return rows(connection, select(events).where(events.c.alert == name).order_by(events.c.at, events.c.id))


def refresh(connection: Connection, name: str, **more: Any) -> None:
    lock(connection, name)
    connection.execute(alerts.update().where(alerts.c.id == name).values(fold(history(connection, name)) | more))


def append(connection: Connection, name: str, kind: str, now: datetime, **columns: Any) -> Row:
    # A new event must sort after the alert's earlier events, even if this computer's clock is behind or has jumped.
    latest = lock(connection, name)["changed"]
    at = now if latest is None else max(now, latest + timedelta(microseconds=1))
    event = {"id": uuid.uuid4().hex, "alert": name, "kind": kind, "at": at} | columns
    add(connection, events, [event])
    if not event["quiet"]:
        add(connection, outbox, [{"channel": NEW, "event": event["id"]}])
    refresh(connection, name, unsent=True, version=new_version())
    return event


def merge_duplicates(connection: Connection, key: str, robot: str, now: datetime) -> None:
    """Leave one active alert for a defect. Databases that were out of touch may each have kept another one open."""
    active = SELECT_ALERTS.where(alerts.c.key == key, alerts.c.state.in_(ACTIVE)).order_by(alerts.c.raised, alerts.c.id)
    found = load_alerts(connection, active)
    for double in found[1:]:
        oldest = found[0]
        taken_over = {name: getattr(double, name) for name in ("source", "point", "evidence", "deadline", "quiet")}
        taken_over |= {"finding": double.finding.record(), "note": f"alert {double.id} is the same defect"}
        append(connection, oldest.id, "identified", now, by=robot, **taken_over)
        note = f"not repaired, but continued as alert {oldest.id}"
        append(connection, double.id, "resolved", now, by=robot, note=note, quiet=double.quiet)
