"""A single round of delivery, for a command or a replay that exits afterwards."""

from contextlib import closing
from datetime import datetime

from gridpatrol.alerts import lifecycle
from gridpatrol.alerts.delivery.outbox import DeliveryWorker, adopt_backlog, share_out
from gridpatrol.alerts.delivery.settings import Delivery
from gridpatrol.errors import RecordsError
from gridpatrol.storage.database import Records
from gridpatrol.storage.sync import synchronise


def deliver_once(records: Records, delivery: Delivery, robot: str, now: datetime) -> list[str]:
    """Synchronise with the central database, queue the reminders that are due, and send what is in the outbox.

    Returns a description of each failure. Messages that were not delivered stay queued for the next round.
    """
    problems = []
    if delivery.central:
        try:
            with closing(Records.open(delivery.central.get_secret_value())) as central:
                synchronise(records, central, robot, now)
        except RecordsError as error:
            problems.append(f"central database: {error}")
    with records.writing() as connection:
        lifecycle.remind(connection, robot, now)
    channels = delivery.channels()
    adopt_backlog(records, list(channels))
    share_out(records, list(channels))
    for name, channel in channels.items():
        if problem := DeliveryWorker(name, channel, lambda: now).deliver(records):
            problems.append(f"{name}: {problem}")
    return problems
