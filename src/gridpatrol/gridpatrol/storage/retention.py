"""Keeps the records within their size limits. Age is not a limit, so a wrong clock cannot cause deletions."""

import re

from sqlalchemy import func, select, union

from gridpatrol.storage.alert_log import ACTIVE
from gridpatrol.storage.database import Records
from gridpatrol.storage.evidence import FOLDER
from gridpatrol.storage.schema import alerts, events, evidence, findings, readings, visits
from gridpatrol.storage.settings import RetentionSettings

BATCH = 5000
OUR_FILE = re.compile(r"\.?([0-9a-f]{24})\.(annotated\.|photo\.)?(tiff|png|jpg)(\.draft)?")


def prune(records: Records, settings: RetentionSettings) -> int:
    """Delete the oldest readings, visits, findings and evidence beyond the limits.

    The evidence of open alerts is never deleted. Returns the bytes by which that alone exceeds the limit.
    """
    active = select(alerts.c.id).where(alerts.c.state.in_(ACTIVE))
    for table in (readings, visits, findings):
        with records.reading() as connection:
            excess = connection.execute(select(func.count()).select_from(table)).scalar_one() - settings.history_rows
        oldest = select(table.c.id).order_by(table.c.at)
        oldest = oldest.where(table.c.alert.not_in(active)) if table is findings else oldest
        for left in range(excess, 0, -BATCH):
            with records.writing() as connection:
                connection.execute(table.delete().where(table.c.id.in_(oldest.limit(min(left, BATCH)))))
    with records.reading() as connection:
        stored = connection.scalar(select(func.sum(evidence.c.size))) or 0
    return give_up_evidence(records, int(stored) - round(settings.evidence_mb * 1e6))


def give_up_evidence(records: Records, excess: int) -> int:
    """Delete this many bytes of the oldest evidence that no open alert needs. Returns how many are still to go."""
    active = select(alerts.c.id).where(alerts.c.state.in_(ACTIVE))
    needed = union(
        *(select(t.c.evidence).where(t.c.alert.in_(active), t.c.evidence.is_not(None)) for t in (events, findings))
    )
    with records.writing() as connection:
        # Evidence that has been copied to the central database is deleted first.
        spare = select(evidence.c.id, evidence.c.size).where(evidence.c.id.not_in(needed))
        for name, size in connection.execute(spare.order_by(evidence.c.unsent, evidence.c.at)).all():
            if excess <= 0:
                break
            connection.execute(evidence.delete().where(evidence.c.id == name))
            excess -= size
    _sweep(records)
    return max(int(excess), 0)


def _sweep(records: Records) -> None:
    """Remove the evidence files that no row refers to.

    This holds the database's write lock, as storing evidence does, so a file that is just being stored is safe.
    """
    if records.folder is None:
        return
    with records.writing() as connection:
        stored = set(connection.scalars(select(evidence.c.id)))
        for file in (records.folder / FOLDER).glob("*"):
            if (ours := OUR_FILE.fullmatch(file.name)) and ours[1] not in stored:
                file.unlink()
