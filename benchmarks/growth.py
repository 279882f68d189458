"""Times recording, delivery, the report and the robot's start beside a short and a long history."""

import resource
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from statistics import median

import cv2
import numpy as np

from gridpatrol.alerts import lifecycle, listing
from gridpatrol.alerts.delivery.round import deliver_once
from gridpatrol.alerts.delivery.settings import Delivery
from gridpatrol.chain import Diagnoser, segmented
from gridpatrol.imaging.frame import Frame
from gridpatrol.inspection import Inspection
from gridpatrol.recording.recorder import Recorder
from gridpatrol.storage.alert_log import utc_now
from gridpatrol.storage.database import Records
from gridpatrol_sim.bay import render_bay

HOT = Diagnoser()(segmented(Frame("camera", "thermal", render_bay().celsius))).findings[0]


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


def another_defect(number: int, shape: tuple[int, int] = (72, 96)) -> Inspection:
    rng = np.random.default_rng(number)
    pixels = 20 + 40 * cv2.GaussianBlur(rng.normal(size=(72, 96)).astype(np.float32), (0, 0), 2)
    x, y = int(rng.integers(10, 86)), int(rng.integers(10, 62))
    found = replace(HOT, peak=(x, y), box=(x - 5, y - 5, x + 5, y + 5))
    return Inspection(Frame(f"{number}.png", "thermal", cv2.resize(pixels, shape[::-1])), findings=[found])


def measure(folder: Path, count: int, url: str) -> None:
    records = Records.open(folder)
    recorder = Recorder(records, "r1", live=True)
    for number in range(count):
        recorder.add(another_defect(number), utc_now())
    times = []
    for inspection in [another_defect(count + number, (288, 384)) for number in range(100)]:
        start = time.perf_counter()
        recorder.add(inspection, utc_now())
        times.append(time.perf_counter() - start)
    print(f"{count:,} alerts: recording a new finding takes {1000 * median(times):.1f} ms")

    delivery = Delivery.model_validate({"webhooks": [{"url": url, "secret": "a secret of some length"}]})
    start = time.perf_counter()
    deliver_once(records, delivery, "r1", utc_now())
    print(f"  a message of a backlog of {count + 100:,}: {1000 * (time.perf_counter() - start) / (count + 100):.1f} ms")

    start = time.perf_counter()
    subprocess.check_output([sys.executable, "-m", "gridpatrol", "report", folder, "--output", folder / "r.html"])
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000
    largest = max(file.stat().st_size for file in folder.glob("r*.html")) / 1e6
    print(f"  the report: {time.perf_counter() - start:.1f} s, {peak:.0f} MB of memory, files of {largest:.0f} MB")

    with records.writing() as connection:
        for alert in listing.listed(connection, limit=count):
            lifecycle.act(connection, alert.id, "resolved", "Crew 2", "clamp replaced")
    records.close()
    start = time.perf_counter()
    records = Records.open(folder)
    listing.standing(records, utc_now())
    started = time.perf_counter()
    Recorder(records, "r1", live=True).add(another_defect(2 * count + 100), utc_now())
    print(f"  opening, with those closed and 100 open: {started - start:.2f} s")
    print(f"  the first finding after that: {time.perf_counter() - started:.2f} s")


def main() -> None:
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for count in (0, 10_000):
            with tempfile.TemporaryDirectory() as folder:
                measure(Path(folder), count, f"http://127.0.0.1:{server.server_port}/")


if __name__ == "__main__":
    main()
