"""Keeps the records within a size. It goes by size and not by age, so a wrong clock deletes nothing."""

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
    """Returns the bytes by which the evidence of open alerts alone is over the limit."""
    active = select(alerts.c.id).where(alerts.c.state.in_(ACTIVE))
    for table in (readings, visits, findings):
        with records.reading() as connection:
            excess = connection.execute(select(func.count()).select_from(table)).scalar_one() - settings.history_rows
        oldest = select(table.c.id).order_by(table.c.at)
        oldest = oldest.where(table.c.alert.not_in(active)) if table is findings else oldest
        for left in range(excess, 0, -BATCH):
            with records.writing() as connection:
                connection.execute(table.delete().where(table.c.id.in_(oldest.limit(min(left, BATCH)))))
    needed = union(
        *(select(t.c.evidence).where(t.c.alert.in_(active), t.c.evidence.is_not(None)) for t in (events, findings))
    )
    with records.writing() as connection:
        excess = (connection.scalar(select(func.sum(evidence.c.size))) or 0) - round(settings.evidence_mb * 1e6)
        # What the central database already has goes first.
        spare = select(evidence.c.id, evidence.c.size).where(evidence.c.id.not_in(needed))
        for name, size in connection.execute(spare.order_by(evidence.c.unsent, evidence.c.at)).all():
            if excess <= 0:
                break
            connection.execute(evidence.delete().where(evidence.c.id == name))
            excess -= size
    _sweep(records)
    return max(int(excess), 0)


def _sweep(records: Records) -> None:
    """Remove the files that no row names. Files are written under the same lock."""
    if records.folder is None:
        return
    with records.writing() as connection:
        known = set(connection.scalars(select(evidence.c.id)))
        for file in (records.folder / FOLDER).glob("*"):
            if (ours := OUR_FILE.fullmatch(file.name)) and ours[1] not in known:
                file.unlink()
