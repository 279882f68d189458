"""A running robot's records and their background jobs: delivery, reminders, synchronising and retention."""

import contextlib
import threading
import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from sqlalchemy import select

from gridpatrol.alerts import lifecycle
from gridpatrol.alerts.delivery.channels import Channel
from gridpatrol.alerts.delivery.outbox import DeliveryWorker, adopt_backlog, share_out
from gridpatrol.alerts.delivery.settings import Delivery
from gridpatrol.errors import RecordsError, UsageError
from gridpatrol.recording.recorder import Recorder
from gridpatrol.storage import alert_log, reserve, schema, sync
from gridpatrol.storage.database import Records, add, remember
from gridpatrol.storage.retention import give_up_evidence, prune
from gridpatrol.storage.robot_name import robot_name
from gridpatrol.storage.settings import RetentionSettings

LOCK_SECONDS = 2.0
POLL_SECONDS, REMIND_SECONDS, RECOVERY_SECONDS, PRUNE_SECONDS = 1.0, 3.0, 5.0, 600.0
IN_MEMORY_RETENTION = RetentionSettings(evidence_mb=50, history_rows=100_000)


class RecordWriter:
    """Writes a running robot's records, and runs the background jobs.

    Each job has its own thread, so that none can stall the chain or another job. While the folder cannot be written,
    records go to a database in memory, and are copied back once it can.
    """

    def __init__(
        self,
        folder: Path,
        robot: str | None,
        delivery: Delivery,
        retention: RetentionSettings,
        clock: Callable[[], datetime] = alert_log.utc_now,
        own_channels: dict[str, Channel] | None = None,
    ) -> None:
        self.faults: dict[str, str] = {}
        """The current problem of each job that has one. Other threads change this dictionary, so read a copy."""
        self._folder, self._delivery, self._retention, self._clock = folder, delivery, retention, clock
        self._lock, self._stopping = threading.RLock(), threading.Event()
        self._central: Records | None = None
        self._main: Records | None = None
        try:
            self._main = Records.open(folder, wait=LOCK_SECONDS)
        except RecordsError as error:
            self._set_problem("records", error)
        self.recorder = Recorder(self._main or Records.in_memory(), robot_name(folder, robot), live=True)
        channels = delivery.channels() | (own_channels or {})
        self.workers = [DeliveryWorker(name, channel, clock) for name, channel in channels.items()]
        self._wakes: list[threading.Event] = []
        self._threads: list[threading.Thread] = []

    @property
    def records(self) -> Records:
        return self.recorder.records

    def start(self) -> None:
        reserve.fill(self._folder)
        self.record(lambda recorder: adopt_backlog(recorder.records, [worker.name for worker in self.workers]))
        for worker in self.workers:
            self._every(POLL_SECONDS, worker.name, lambda worker=worker: self._deliver(worker), woken=True)
        self._every(REMIND_SECONDS, "reminders", self._remind)
        self._every(RECOVERY_SECONDS, "recovery", self._recover, woken=True)
        self._every(PRUNE_SECONDS, "retention", self._prune)
        if self._delivery.central:
            self._every(self._delivery.sync_every, "central database", self._synchronise)

    def close(self, patience: float = 3) -> None:
        """Stop the jobs, waiting up to `patience` seconds.

        Undelivered messages stay in the outbox for the next start.
        """
        self._stopping.set()
        self.hurry()
        deadline = time.monotonic() + patience
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))
        with contextlib.suppress(RecordsError):
            self._recover()

    def record[Result](self, work: Callable[[Recorder], Result]) -> Result:
        """Call `work` with the recorder. If the database on disk fails, switch to one in memory and call it again."""
        with self._lock:
            try:
                result = work(self.recorder)
            except RecordsError as error:
                self._switch_to_memory(error)
                result = work(self.recorder)
        return result

    def hurry(self) -> None:
        """Wake the jobs that deliver and save new alerts, so that they do not wait for the next poll."""
        for wake in self._wakes:
            wake.set()

    def _every(self, seconds: float, name: str, job: Callable[..., str | None], woken: bool = False) -> None:
        wake = threading.Event() if woken else self._stopping

        def repeat() -> None:
            while True:
                last = self._stopping.is_set()
                if last and not woken:
                    return
                try:
                    self._set_problem(name, job())
                except Exception as error:  # the job must run again, whatever stopped it this time
                    self._set_problem(name, error)
                if last:
                    return
                wake.wait(seconds)
                if woken:
                    wake.clear()

        if woken:
            self._wakes.append(wake)
        self._threads.append(threading.Thread(target=repeat, name=name, daemon=True))
        self._threads[-1].start()

    def _set_problem(self, job: str, problem: Exception | str | None) -> None:
        if problem:
            self.faults[job] = str(problem) if isinstance(problem, UsageError | str) else repr(problem)
        else:
            self.faults.pop(job, None)

    def _deliver(self, worker: DeliveryWorker) -> str | None:
        self.record(lambda recorder: share_out(recorder.records, [each.name for each in self.workers]))
        records = self.records
        try:
            return worker.deliver(records)
        except RecordsError as error:
            with self._lock:
                if records is self.records:
                    self._switch_to_memory(error)
            return None

    def _remind(self) -> None:
        def remind(recorder: Recorder) -> None:
            with recorder.records.reading() as connection:
                due = lifecycle.overdue(connection, recorder.robot, self._clock())
            if due:
                with recorder.records.writing() as connection:
                    lifecycle.remind(connection, recorder.robot, self._clock())

        self.record(remind)

    def _prune(self) -> str | None:
        records = self.records
        excess = prune(records, self._retention if records is self._main else IN_MEMORY_RETENTION)
        return f"the evidence of open alerts is {excess / 1e6:.0f} MB over the limit: close some" if excess else None

    def _synchronise(self) -> None:
        assert self._delivery.central
        self._central = self._central or Records.open(self._delivery.central.get_secret_value())
        if self._main and self.records is self._main:
            sync.synchronise(self._main, self._central, self.recorder.robot, self._clock())

    def _switch_to_memory(self, error: RecordsError) -> None:
        self._set_problem("records", error)
        if self.records is not self._main:
            return
        fallback = Records.in_memory()
        # A full disk can still be read. Its alerts are copied, so that known defects are not raised again.
        with contextlib.suppress(RecordsError):
            sync.pull_alerts(fallback, self._main, self._clock())
            sync.pull(fallback, self._main, schema.limits)
            _copy_outbox(self._main, fallback)
        self.recorder.records = fallback

    def _recover(self) -> None:
        if self.records is self._main:
            return
        try:
            self._main = main = self._main or Records.open(self._folder, wait=LOCK_SECONDS)
            with main.writing() as connection:
                remember(connection, "recovered", self._clock().isoformat())
            sync.push(self.records, main, onward=True)
            with self._lock:
                fallback = self.records
                sync.push(fallback, main, onward=True)
                sync.push_alerts(fallback, main, onward=True)
                _copy_outbox(fallback, main)
                self.recorder.records = main
            self._set_problem("records", None)
            reserve.fill(self._folder)
        except RecordsError as error:
            self._set_problem("records", error)
            prune(self.records, IN_MEMORY_RETENTION)
            self._save_alerts()

    def _save_alerts(self) -> None:
        """Spend the reserve on the alerts and the outbox, and give up old evidence to make it good."""
        if self.records is self._main or not sync.unsent(self.records, schema.alerts, 1):
            return
        lacking = reserve.fill(self._folder)
        with reserve.lent(self._folder), contextlib.suppress(RecordsError):
            self._main = main = self._main or Records.open(self._folder, wait=LOCK_SECONDS)
            # This also finds out whether the database is locked, without keeping the chain waiting.
            give_up_evidence(main, lacking)
            with self._lock:
                sync.push_alerts(self.records, main, onward=True)
                _copy_outbox(self.records, main)


def _copy_outbox(source: Records, target: Records) -> None:
    """Replace the target's outbox entries with the source's, for the events that both databases hold."""
    outbox, events = schema.outbox, select(schema.events.c.id)
    waiting, shared = source.rows(select(outbox)), {row["id"] for row in source.rows(events)}
    with target.writing() as connection:
        shared &= set(connection.scalars(events))
        for event in shared & set(connection.scalars(select(outbox.c.event))):
            connection.execute(outbox.delete().where(outbox.c.event == event))
        add(connection, outbox, (row for row in waiting if row["event"] in shared))
