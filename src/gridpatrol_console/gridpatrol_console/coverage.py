"""Queries for which points the patrols inspected, and which they missed."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Text, column, func, select, values

from gridpatrol.findings import SEVERITY
from gridpatrol.patrol.planner import Planner
from gridpatrol.site.model import Site
from gridpatrol.site.schedule import DAY
from gridpatrol.storage.alert_log import ACTIVE
from gridpatrol.storage.database import Row, rows
from gridpatrol.storage.schema import alerts, patrols, visits


def patrol_list(connection: Connection, *conditions: Any, limit: int = 50, offset: int = 0) -> list[dict[str, Any]]:
    """Patrols, the latest first, each with how many points were inspected, and how many of those only in part."""
    found = rows(
        connection, select(patrols).where(*conditions).order_by(patrols.c.at.desc()).limit(limit).offset(offset)
    )
    seen = select(visits.c.patrol, func.count(), func.count().filter(visits.c.grade == "unknown"))
    seen = seen.where(visits.c.patrol.in_([row["id"] for row in found]), visits.c.status == "ok").group_by(
        visits.c.patrol
    )
    counts = {name: {"inspected": whole, "in_part": part} for name, whole, part in connection.execute(seen)}
    shown = "id", "robot", "kind", "name", "state", "reason", "at", "started", "ended", "points"
    return [
        {name: row[name] for name in shown} | counts.get(row["id"], {"inspected": 0, "in_part": 0}) for row in found
    ]


def latest_patrols(connection: Connection, planner: Planner | None, now: datetime) -> list[dict[str, Any]]:
    """The latest night patrol and routine patrols. One that was due but left no record has the state `no record`."""
    past = [slot for slot in planner.between(now - 7 * DAY, now) if slot.end < now] if planner else []
    listed = []
    for kind in ("night_patrol", "patrol"):
        due = [slot for slot in past if slot.kind == kind]
        due = [slot for slot in due if slot.start == due[-1].start]
        latest = connection.scalar(select(func.max(patrols.c.at)).where(patrols.c.kind == kind, patrols.c.at <= now))
        found = patrol_list(connection, patrols.c.kind == kind, patrols.c.at == latest) if latest else []
        if due and (latest is None or latest <= due[0].start):
            found = [row for row in found if row["at"] == due[0].start]
            absent = [slot for slot in due if not any(slot.robot in (None, row["robot"]) for row in found)]
            found += [
                {"id": None, "kind": kind, "name": s.name, "robot": s.robot, "at": s.start, "state": "no record"}
                for s in absent
            ]
        listed += found
    return listed


def visits_of(connection: Connection, patrol: str) -> Sequence[Row]:
    shown = select(*(visits.c[name] for name in ("point", "at", "status", "reason", "grade")))
    return rows(connection, shown.where(visits.c.patrol == patrol).order_by(visits.c.status == "ok", visits.c.at))


def point_states(connection: Connection, site: Site) -> list[dict[str, Any]]:
    """Each point's grade and last visit.

    A point has the worst grade of its open alerts. Without an alert, it is `normal` if its last visit could be judged,
    and otherwise `unknown`.
    """
    last = {}
    if site.points:
        names = values(column("name", Text())).data([(name,) for name in site.by_id]).cte("names")
        latest = select(visits.c.id).where(visits.c.point == names.c.name).order_by(visits.c.at.desc()).limit(1)
        chosen = select(latest.correlate(names).scalar_subquery()).select_from(names)
        shown = select(*(visits.c[name] for name in ("point", "at", "status", "reason", "grade")))
        last = {row["point"]: row for row in rows(connection, shown.where(visits.c.id.in_(chosen)))}
    worst: dict[str, Row] = {}
    active = select(alerts.c.id, alerts.c.point, alerts.c.grade).where(
        alerts.c.state.in_(ACTIVE), alerts.c.point.is_not(None)
    )
    for alert in sorted(rows(connection, active), key=lambda alert: SEVERITY[alert["grade"]]):
        worst[alert["point"]] = alert
    states = []
    for point in site.points:
        visit, alert = last.get(point.id, {}), worst.get(point.id, {})
        judged = visit.get("status") == "ok" and visit["grade"] != "unknown"
        own = {"id": point.id, "pose": point.pose, "grade": alert.get("grade") or ("normal" if judged else "unknown")}
        states.append(own | {"alert": alert.get("id"), "visited": visit.get("at"), "reason": visit.get("reason")})
    return states
