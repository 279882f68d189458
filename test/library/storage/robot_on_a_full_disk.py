"""Records alerts while something else keeps the disk full, and then dies without closing anything."""

import contextlib
import os
import sys
from pathlib import Path

from making import BAY, finding, seen, wait_for
from sqlalchemy import select

from gridpatrol.alerts.delivery.settings import Delivery
from gridpatrol.recording.live import RecordWriter
from gridpatrol.storage import schema
from gridpatrol.storage.alert_log import utc_now
from gridpatrol.storage.settings import RetentionSettings

disk = Path(sys.argv[1])
writer = RecordWriter(disk / "out", "r1", Delivery(), RetentionSettings())
on_disk = writer.records
writer.start()
for number in range(4):
    inspection = seen(finding(asset=f"A{number}"), pixels=BAY + number)
    writer.record(lambda recorder, inspection=inspection: recorder.add(inspection, utc_now()))
    writer.hurry()
    wait_for(lambda count=number + 1: len(on_disk.rows(select(schema.alerts))) == count, 20)
    with contextlib.suppress(OSError), (disk / "filler").open("ab", buffering=0) as filler:
        while filler.write(bytes(4096)):
            pass
assert "records" in writer.faults
os._exit(0)
