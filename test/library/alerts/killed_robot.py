"""killed_robot.py FOLDER WEBHOOK KILLS: a robot that finds one defect after another, and is killed again and again."""

import json
import os
import random
import signal
import sys
import time
from pathlib import Path

import alembic.command  # noqa: F401 - imported once, before the forks
import cv2
import numpy as np
import requests  # noqa: F401
import tifffile  # noqa: F401
from making import finding, seen

from gridpatrol.alerts.delivery.settings import Delivery
from gridpatrol.recording.live import RecordWriter
from gridpatrol.storage.alert_log import utc_now
from gridpatrol.storage.schema import outbox
from gridpatrol.storage.settings import RetentionSettings


def patrol(folder, delivery, start, progress, patient):
    writer = RecordWriter(folder, "r1", delivery, RetentionSettings())
    writer.start()
    for number in range(start, 10**6):
        scene = cv2.resize(np.random.default_rng(number).normal(20, 5, (12, 16)).astype(np.float32), (96, 72))
        found = finding(asset=f"A{number}" if number % 2 else None, box=(40, 30, 50, 40), peak=(45, 35))
        writer.record(lambda recorder: recorder.add(seen(found, pixels=scene, source=str(number)), utc_now()))  # noqa: B023
        writer.hurry()
        assert not writer.faults.get("records")
        while patient and writer.records.rows(outbox.select().limit(1)):
            time.sleep(0.01)
        os.write(progress, b"%d\n" % number)


cv2.setNumThreads(0)
chance, reached = random.Random(0), 0
for kill in range(int(sys.argv[3])):
    heard, told = os.pipe()
    if (child := os.fork()) == 0:
        # Some lives last until all has been delivered, however slow the machine is.
        delivery = Delivery(webhooks=[json.loads(sys.argv[2])])
        patrol(Path(sys.argv[1]), delivery, max(reached - 1, 0), told, patient=kill % 10 == 9)
    os.close(told)
    with os.fdopen(heard) as progress:
        # The first kills fall while the database is being made, and every fifth while it is being opened.
        done = [progress.readline() for _ in range(3 if kill % 2 else 1)] if kill >= 10 and kill % 5 else []
        time.sleep(chance.uniform(0, 0.1))
        os.kill(child, signal.SIGKILL)
        assert os.waitpid(child, 0)[1] == signal.SIGKILL
        reached = max([reached, *map(int, done + progress.readlines())])
