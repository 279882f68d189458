"""The queue of messages to deliver.

Delivery is at least once: a message leaves the outbox only after its receiver has accepted it.
"""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime

from sqlalchemy import case, func, select

from gridpatrol.alerts import listing
from gridpatrol.alerts.delivery.channels import Channel, DeliveryError
from gridpatrol.findings import SEVERITY
from gridpatrol.storage.alert_log import NEW
from gridpatrol.storage.database import Records, add, recall, remember
from gridpatrol.storage.schema import alerts, events, outbox

FIRST_PAUSE, LONGEST_PAUSE = 1.0, 120.0
BATCH, BATCH_SECONDS = 500, 2.0
"""The queue is sorted again after this many messages or seconds, so that a new critical alert moves to its head."""


def share_out(records: Records, channels: Sequence[str]) -> None:
    """Put each new event in each channel's queue."""
    new = select(outbox.c.event).where(outbox.c.channel == NEW)
    if channels and records.rows(new.limit(1)):
        with records.writing() as connection:
            shared = connection.scalars(outbox.delete().where(outbox.c.channel == NEW).returning(outbox.c.event)).all()
            add(connection, outbox, ({"channel": name, "event": event} for event in shared for name in channels))


def adopt_backlog(records: Records, channels: Sequence[str]) -> None:
    """Give the waiting messages of a receiver that has been renamed to its new name.

    That is any receiver of the same kind whose name is new, because all receivers are offered the same events.
    """
    with records.writing() as connection:
        before = recall(connection, "channels") or []
        for gone in set(connection.scalars(select(outbox.c.channel).distinct())) - {NEW, *channels}:
            heirs = [name for name in channels if name not in before and name.split()[0] == gone.split()[0]]
            if heirs:
                waiting = connection.scalars(
                    outbox.delete().where(outbox.c.channel == gone).returning(outbox.c.event)
                ).all()
                add(connection, outbox, ({"channel": name, "event": event} for event in waiting for name in heirs))
        # A round without any receiver of a kind says nothing about the names that those had.
        kinds = {name.split()[0] for name in channels}
        remember(connection, "channels", [*channels, *(name for name in before if name.split()[0] not in kinds)])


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
        waiting = select(outbox.c.event).where(outbox.c.channel == self.name).limit(1)
        if time.monotonic() >= self._resume and records.rows(waiting):
            # Another process that served the same channel at the same time would send each message again.
            with records.alone(f"delivery {self.name}"):
                self._send_all(records)
        return self._problem

    def _send_all(self, records: Records) -> None:
        own = outbox.c.channel == self.name
        for event in self._queue(records):
            entry = own, outbox.c.event == event
            notice = listing.notice(records, event, self._clock())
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

    def _queue(self, records: Records) -> Iterator[str]:
        """The waiting events in order, until there are none or the receiver has failed."""
        # A message that its receiver keeps refusing drops behind the others, so it cannot block them.
        order = outbox.c.attempts, case(SEVERITY, value=alerts.c.grade).desc(), events.c.at
        queue = outbox.join(events, events.c.id == outbox.c.event).join(alerts, alerts.c.id == events.c.alert)
        first = select(outbox.c.event).select_from(queue).where(outbox.c.channel == self.name).order_by(*order)
        while time.monotonic() >= self._resume and (waiting := records.rows(first.limit(BATCH))):
            stale = time.monotonic() + BATCH_SECONDS
            for row in waiting:
                yield row["event"]
                if not self._resume <= time.monotonic() < stale:
                    break
