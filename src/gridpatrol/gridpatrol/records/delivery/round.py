"""One round of delivery, for a command or a replay that then ends."""

from contextlib import closing
from datetime import datetime

from gridpatrol.errors import RecordsError
from gridpatrol.records import alerts
from gridpatrol.records.database import Records
from gridpatrol.records.delivery.outbox import Courier, share_out
from gridpatrol.records.delivery.settings import Delivery
from gridpatrol.records.sync import synchronise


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
        alerts.remind(connection, robot, now)
    channels = delivery.channels()
    share_out(records, list(channels))
    for name, channel in channels.items():
        if fault := Courier(name, channel, lambda: now).deliver(records):
            faults.append(f"{name}: {fault}")
    return faults
