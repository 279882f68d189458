"""One round of delivery, for a command or a replay that then ends."""

from contextlib import closing
from datetime import datetime

from gridpatrol.alerts import lifecycle
from gridpatrol.alerts.delivery.outbox import DeliveryWorker, share_out
from gridpatrol.alerts.delivery.settings import Delivery
from gridpatrol.errors import RecordsError
from gridpatrol.storage.database import Records
from gridpatrol.storage.sync import synchronise


def deliver_once(records: Records, delivery: Delivery, robot: str, now: datetime) -> list[str]:
    """Returns what failed. Whatever was not delivered waits for the next round."""
    faults = []
    if delivery.central:
        try:
            with closing(Records.open(delivery.central.get_secret_value())) as central:
                synchronise(records, central, robot, now)
        except RecordsError as error:
            faults.append(f"central database: {error}")
    with records.writing() as connection:
        lifecycle.remind(connection, robot, now)
    channels = delivery.channels()
    share_out(records, list(channels))
    for name, channel in channels.items():
        if fault := DeliveryWorker(name, channel, lambda: now).deliver(records):
            faults.append(f"{name}: {fault}")
    return faults
