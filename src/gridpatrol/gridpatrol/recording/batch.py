"""The records of one pass over a recording, by `inspect` or a replay."""

from pathlib import Path

from gridpatrol.alerts.delivery.round import deliver_once
from gridpatrol.alerts.delivery.settings import load_delivery
from gridpatrol.inspection import Inspection
from gridpatrol.recording.folder import RunFolder
from gridpatrol.recording.recorder import Recorded, Recorder
from gridpatrol.storage.alert_log import utc_now
from gridpatrol.storage.database import Records


class BatchRecorder:
    """Writes inspections to an output folder. Alerts are delivered only if a delivery file is given."""

    def __init__(self, output: str | Path, robot: str | None = None, delivery: str | None = None) -> None:
        self._delivery = load_delivery(delivery) if delivery else None
        self._folder = RunFolder(output)
        self.records = Records.open(self._folder.path)
        self._recorder = Recorder(self.records, robot, quiet=not delivery)

    def add(self, inspection: Inspection) -> Recorded:
        self._folder.add(inspection)
        return self._recorder.add(inspection, utc_now())

    def deliver(self) -> list[str]:
        """Deliver the queued alerts once. Returns a description of each failure."""
        return deliver_once(self.records, self._delivery, self._recorder.robot, utc_now()) if self._delivery else []

    def close(self) -> None:
        self.records.close()
        self._folder.close()
