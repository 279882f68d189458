"""The queue of messages to deliver.

Delivery is at least once: a message leaves the outbox only after its receiver has accepted it.
"""

import random
import time
from collections.abc import Callable, Sequence
from datetime import datetime

from sqlalchemy import case, func, select

from gridpatrol.alerts import listing
from gridpatrol.alerts.delivery.channels import Channel, DeliveryError
from gridpatrol.findings import SEVERITY
from gridpatrol.storage.alert_log import NEW
from gridpatrol.storage.database import Records, add
from gridpatrol.storage.schema import alerts, events, outbox

FIRST_PAUSE, LONGEST_PAUSE = 1.0, 120.0


def share_out(records: Records, channels: Sequence[str]) -> None:
    """Put each new event in each channel's queue."""
    new = select(outbox.c.event).where(outbox.c.channel == NEW)
    if channels and records.rows(new.limit(1)):
        with records.writing() as connection:
            shared = connection.scalars(outbox.delete().where(outbox.c.channel == NEW).returning(outbox.c.event)).all()
            add(connection, outbox, ({"channel": name, "event": event} for event in shared for name in channels))


class DeliveryWorker:
    """Sends one channel's messages from the outbox. After each failure it waits longer before it tries again."""

    def __init__(self, name: str, channel: Channel, clock: Callable[[], datetime]) -> None:
        self.name, self._channel, self._clock = name, channel, clock
        self._pause, self._resume = 0.0, 0.0
        self._problem: str | None = None

    def deliver(self, records: Records) -> str | None:
        """Send this channel's queued messages, the most severe alert first.

        Returns a description of the problem if messages are left waiting, and otherwise None.
        """
        own = outbox.c.channel == self.name
        # A message that its receiver keeps refusing drops behind the others, so it cannot block them.
        order = outbox.c.attempts, case(SEVERITY, value=alerts.c.grade).desc(), events.c.at
        queue = outbox.join(events, events.c.id == outbox.c.event).join(alerts, alerts.c.id == events.c.alert)
        first = select(outbox.c.event).select_from(queue).where(own).order_by(*order).limit(1)
        while time.monotonic() >= self._resume and (waiting := records.rows(first)):
            entry = own, outbox.c.event == waiting[0]["event"]
            notice = listing.notice(records, waiting[0]["event"], self._clock())
            try:
                if self._channel.wants(notice):
                    self._channel.send(notice)
            except Exception as error:  # a library's message may include the URL, so only its type is kept
                cause = str(error) if isinstance(error, DeliveryError) else type(error).__name__
                self._pause = min(2 * self._pause or FIRST_PAUSE, LONGEST_PAUSE)
                self._resume = time.monotonic() + self._pause * random.uniform(0.8, 1)
                with records.writing() as connection:
                    connection.execute(
                        outbox.update().where(*entry).values(attempts=outbox.c.attempts + 1, error=cause)
                    )
                    self._problem = f"{cause}; {connection.scalar(select(func.count()).where(own))} waiting"
            else:
                self._pause, self._problem = 0.0, None
                with records.writing() as connection:
                    connection.execute(outbox.delete().where(*entry))
        return self._problem
