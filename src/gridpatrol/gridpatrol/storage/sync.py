"""Copies a robot's records to the central database, and brings back the changes that people made there.

Every row has the same id in both databases, so an interrupted transfer can simply be repeated.
"""

import uuid
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Table, bindparam, func, or_, select, text

from gridpatrol.storage import alert_log, evidence, schema
from gridpatrol.storage.alert_log import ACTIVE, NEW
from gridpatrol.storage.database import Records, Row, add, put, recall, remember

BATCH = 500
EVIDENCE_BATCH = 4
REGISTERS = (schema.limits, schema.cases, schema.assets, schema.maintenance)
LOGS = (schema.patrols, schema.visits, schema.findings, schema.readings, schema.evidence)
RECENT = timedelta(days=45)


def synchronise(own: Records, central: Records, robot: str, now: datetime) -> int:
    """Synchronise both ways, and return the number of rows sent. Alerts go first, in case the connection is lost."""
    _handshake(own, central)
    sent = push_alerts(own, central)
    _merge_duplicates(central, robot, now)
    pull_alerts(own, central, now, announce_for=robot)
    sent += push(own, central)
    for table in REGISTERS:
        pull(own, central, table)
    return sent


def _handshake(own: Records, central: Records) -> None:
    """Mark all rows as unsent if the central database has been replaced, or restored from a backup.

    Both databases store a new random token at each synchronisation, so a different token reveals such a change.
    """
    with own.writing() as connection:
        add(connection, schema.state, [{"id": "id", "value": uuid.uuid4().hex}])
        name, expected = f"met {recall(connection, 'id')}", recall(connection, "meeting")
    with central.reading() as connection:
        found = recall(connection, name)
    # Both the old and the new token are valid until the central database has stored the new one, in case this is
    # interrupted.
    token = uuid.uuid4().hex
    with own.writing() as connection:
        if expected and found not in expected:
            for table in (schema.alerts, *REGISTERS, *LOGS):
                connection.execute(table.update().values(unsent=True))
        remember(connection, "meeting", [found, token])
    with central.writing() as connection:
        remember(connection, name, token)
    with own.writing() as connection:
        remember(connection, "meeting", [token])


def unsent(records: Records, table: Table, count: int) -> Sequence[Row]:
    # The condition is written exactly as in the partial index, or SQLite would not use that index.
    return records.rows(select(table).where(text("unsent")).order_by(table.c.id).limit(count))


def _mark_sent(records: Records, table: Table, sent: Sequence[Row]) -> None:
    """Clear the `unsent` flag of these rows, except for any that has changed since it was read."""
    same = table.update().where(table.c.id == bindparam("name"), table.c.version == bindparam("seen"))
    with records.writing() as connection:
        connection.execute(same.values(unsent=False), [{"name": row["id"], "seen": row["version"]} for row in sent])


def _marked(given: Iterable[Row], onward: bool) -> list[dict[str, Any]]:
    return [dict(row) | {"unsent": onward} for row in given]


def push(source: Records, target: Records, onward: bool = False) -> int:
    """Copy the unsent rows of all tables but the alerts and their events, and return how many there were.

    With `onward`, they are marked as unsent in the target, so that it passes them on in turn.
    """
    count = 0
    for table in (*REGISTERS, *LOGS):
        while batch := unsent(source, table, EVIDENCE_BATCH if table is schema.evidence else BATCH):
            with target.writing() as connection:
                if table is schema.evidence:
                    for row in _marked(batch, onward):
                        evidence.store(target, connection, evidence.filled(source, row))
                else:
                    put(connection, table, _marked(batch, onward))
            _mark_sent(source, table, batch)
            count += len(batch)
    return count


def push_alerts(source: Records, target: Records, onward: bool = False) -> int:
    count = 0
    while batch := unsent(source, schema.alerts, BATCH // 10):
        history = _events(source, [alert["id"] for alert in batch])
        with target.writing() as connection:
            _merge(connection, batch, history, onward)
        _mark_sent(source, schema.alerts, batch)
        count += len(batch)
    return count


def _merge_duplicates(central: Records, robot: str, now: datetime) -> None:
    key = schema.alerts.c.key
    active = select(key).where(key.is_not(None), schema.alerts.c.state.in_(ACTIVE))
    for doubled in central.rows(active.group_by(key).having(func.count() > 1)):
        with central.writing() as connection:
            alert_log.merge_duplicates(connection, doubled["key"], robot, now)


def _events(records: Records, names: Sequence[str]) -> Sequence[Row]:
    return records.rows(select(schema.events).where(schema.events.c.alert.in_(names)).order_by(schema.events.c.id))


def _merge(connection: Connection, given: Sequence[Row], history: Sequence[Row], onward: bool) -> set[str]:
    """Add alerts and their events, and recompute each alert's state. Returns the ids of the events that were new."""
    added = set()
    # Alerts are locked in order of id, so that two writers cannot deadlock.
    for alert in sorted(given, key=lambda alert: str(alert["id"])):
        name = alert["id"]
        add(connection, schema.alerts, _marked([alert], onward))
        alert_log.lock(connection, name)
        added |= add(connection, schema.events, _marked((each for each in history if each["alert"] == name), False))
        alert_log.refresh(connection, name, **({"unsent": True, "version": schema.new_version()} if onward else {}))
    return added


def pull_alerts(own: Records, other: Records, now: datetime, announce_for: str | None = None) -> None:
    """Fetch the active and recently closed alerts whose events differ in the other database.

    Actions on the alerts that the robot `announce_for` raised are queued for delivery on that robot's channels.
    """
    table = schema.alerts
    with own.reading() as connection:
        event_counts = dict(connection.execute(select(table.c.id, table.c.event_count)).all())
        active = connection.scalars(select(table.c.id).where(table.c.state.in_(ACTIVE)).limit(20 * BATCH)).all()
    wanted = or_(table.c.state.in_(ACTIVE), table.c.closed > now - RECENT, table.c.id.in_(active))
    # Other robots' alerts without an asset are skipped, as this robot could not match its findings to them.
    differing = [
        alert["id"]
        for alert in other.rows(select(table.c.id, table.c.event_count, table.c.key).where(wanted))
        if alert["event_count"] != event_counts.get(alert["id"])
        and (alert["id"] in event_counts or alert["key"] or not announce_for)
    ]
    for start in range(0, len(differing), BATCH // 10):
        names = differing[start : start + BATCH // 10]
        given, history = other.rows(select(table).where(table.c.id.in_(names))), _events(other, names)
        with own.writing() as connection:
            added = _merge(connection, given, history, onward=False)
            mine = {alert["id"] for alert in given if alert["robot"] == announce_for}
            # Events with a finding are not queued, because the robot that made the finding has already delivered them.
            news = [e for e in history if e["id"] in added and e["alert"] in mine and not (e["quiet"] or e["finding"])]
            add(connection, schema.outbox, ({"channel": NEW, "event": event["id"]} for event in news))


def pull(own: Records, other: Records, table: Table) -> None:
    """Fetch the rows of a table that are newer in the other database.

    Versions are compared row by row only if their checksum has changed since the last pull.
    """
    with other.reading() as connection:
        summary = str(tuple(connection.execute(select(func.count(), func.sum(table.c.version % 1_000_003))).one()))
    with own.reading() as connection:
        if recall(connection, f"pulled {table.name}") == summary:
            return
        own_versions = dict(connection.execute(select(table.c.id, table.c.version)).all())
    versions = other.rows(select(table.c.id, table.c.version))
    newer = [row["id"] for row in versions if row["version"] > own_versions.get(row["id"], 0)]
    for start in range(0, len(newer), BATCH):
        given = other.rows(select(table).where(table.c.id.in_(newer[start : start + BATCH])))
        with own.writing() as connection:
            put(connection, table, _marked(given, False))
    with own.writing() as connection:
        remember(connection, f"pulled {table.name}", summary)
