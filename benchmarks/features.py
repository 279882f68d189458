"""Times the records, taught points, the planner, the console and the report, on rendered and made-up data."""

import csv
import re
import signal
import subprocess
import tempfile
from argparse import ArgumentParser
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import openpyxl
import requests
from history import fill
from taught import moved
from timing import timed

from gridpatrol.alignment.reference import Reference
from gridpatrol.chain import Diagnoser, segmented
from gridpatrol.imaging.frame import Frame
from gridpatrol.inspection import Inspection
from gridpatrol.inspectors.registry import site_model
from gridpatrol.inspectors.settings import DiagnosisSettings
from gridpatrol.monitoring.sensors import SERIES, series_of
from gridpatrol.patrol.planner import Planner
from gridpatrol.recording.folder import LiveFolder
from gridpatrol.recording.recorder import Recorder
from gridpatrol.site.editing import editing
from gridpatrol.site.loading import load_site
from gridpatrol.storage import schema
from gridpatrol.storage.alert_log import utc_now
from gridpatrol.storage.database import Records, add
from gridpatrol_sim import yard
from gridpatrol_sim.bay import render_bay

SCHEDULE = """timezone: Europe/Berlin
schedule:
  patrols: [{name: morning, at: "08:00", duration: 3h}, {name: afternoon, at: "15:00", duration: 3h}]
  charging: ["12:00-14:00", "23:00-01:00"]
  night_patrol: {window: "21:00-05:00", duration: 60m}
robots: [{name: r1}, {name: r2}]
docks: [{id: dock}]
"""


def command(*words: object) -> None:
    subprocess.run(["gridpatrol", *map(str, words)], check=True, stdout=subprocess.DEVNULL)


def large_site(folder: Path, points: int) -> Path:
    """The rendered yard's points, and as many more of six parts as make up the number."""
    path = yard.write_site(folder)
    text = path.read_text()
    part = "  - {{asset: A#-{phase}, phase: {phase}, type: {type}, box: {box}, group: {group}}}\n"
    rest = "  reference: references/bay.png\n  parts:\n" + "".join(part.format(**each) for each in yard.bay_parts(1))
    more = [
        f"- id: p{number}\n  pose: {{x: {number % 50 * 3}, y: {20 + number // 50 * 3}}}\n"
        + rest.replace("#", str(number))
        for number in range(points - 4)
    ]
    path.write_text(text.replace("\nschedule:", "\n" + "".join(more) + "schedule:"))
    return path


def recording(folder: Path, database: str | None) -> None:
    diagnoser, start = Diagnoser(DiagnosisSettings(site=str(yard.write_site(folder / "site")))), utc_now()
    scenes = {"sound": [render_bay(fault=None, seed=n).celsius for n in range(7)]}
    scenes["hot"] = [render_bay(seed=n).celsius for n in range(7)]
    for name, scene, point, count in (
        ("no finding", "sound", None, 3000),
        ("no finding, at a point", "sound", "bay-1", 3000),
        ("an hour at 9 Hz on one defect", "hot", None, 9 * 3600),
    ):
        output = folder / f"{scene}-{point}"
        lines, recorder = LiveFolder(output), Recorder(Records.open(output), live=True)
        seen = [diagnoser(segmented(Frame("camera", "thermal", celsius)), point) for celsius in scenes[scene]]

        def record(number: int, seen: list[Inspection] = seen, lines: Any = lines, recorder: Any = recorder) -> None:
            recorder.add(seen[number % 7], start + timedelta(seconds=number / 9))
            lines.add(seen[number % 7])

        timed(f"recording live: {name}", record, range(count))
        print(f"  stored: {sum(path.stat().st_size for path in output.rglob('*')) / 1e6:.1f} MB")
    header = "Asset ID", "Name", "Type", "Location", "Maker", "Rated current (A)", "Voltage"
    table = [
        header,
        *(
            (f"A-{n}", f"Wandler {n}", "Current transformer", f"Bay {n // 30}", "Maker", 1250, "110 kV")
            for n in range(100_000)
        ),
    ]
    with (folder / "assets.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows(table)
    book = openpyxl.Workbook(write_only=True)
    list(map(book.create_sheet().append, table))
    book.save(folder / "assets.xlsx")
    for name, place, file in (
        ("CSV", folder / "a", "csv"),
        ("the same again", folder / "a", "csv"),
        ("XLSX", folder / "b", "xlsx"),
        ("CSV, PostgreSQL", database, "csv"),
    ):
        if place:
            timed(
                f"gridpatrol import, 100,000 assets: {name}",
                lambda words: command(*words),
                [("import", place, "assets", folder / f"assets.{file}")],
            )


def change_point(path: Path, name: str) -> None:
    with editing(path, site_model(), name) as draft:
        draft.entry["pan"] = 0.5


def points(folder: Path, _: str | None) -> None:
    for size in ((160, 120), (640, 512), (1280, 1024)):
        reference = Frame("", "thermal", cv2.resize(render_bay(fault=None).celsius, size))
        visits = [
            replace(reference, pixels=moved(reference.pixels, (n % 9, -n % 5), n % 3, 1.04)[0]) for n in range(30)
        ]
        timed(f"alignment at {size}", Reference(reference).align, visits)
        timed("  with preparing the reference", lambda visit, old=reference: Reference(old).align(visit), visits[:10])
    path = large_site(folder, 2000)
    diagnoser = Diagnoser(DiagnosisSettings(site=str(path)))
    thermal, photo = (
        segmented(Frame("", "thermal", render_bay().celsius)),
        Inspection(Frame("", "visible", yard.oil_photo(["ground"])[0])),
    )
    timed("a thermogram at a point of six parts", lambda _: diagnoser(thermal, "bay-1"), range(30))
    timed("a photo at a point", lambda _: diagnoser(photo, yard.PIT[0]), range(30))
    timed("loading a site of 2,000 points and 12,000 parts", lambda _: load_site(path, site_model()))
    timed("  saving a change to one of its points", lambda _: change_point(path, "p900"), range(3))
    timed("  and checking it against the rules", lambda _: Diagnoser(DiagnosisSettings(site=str(path))), range(3))


def planning(folder: Path, _: str | None) -> None:
    path = folder / "site.yaml"
    path.write_text(SCHEDULE + "points:\n" + "".join(f"- {{id: p{n}, pose: {{x: {n}, y: 0}}}}\n" for n in range(500)))
    timed(
        "planning a year for 500 points and two robots",
        lambda _: Planner(load_site(path, site_model()).site).slots(date(2030, 1, 1), 365),
    )
    timed("  gridpatrol plan --json", lambda _: command("plan", "--site", path, "--days", 365, "--json"), range(3))


def console(folder: Path, database: str | None) -> None:
    """A million readings, half of them of one bay; 500 open alerts, each with its own evidence; 2,000 points."""
    place, now = database or folder / "out", utc_now()
    records, site = Records.open(place), yard.write_site(folder)
    fill(records, site, 3, now)
    diagnoser, recorder = Diagnoser(), Recorder(records)
    hot = diagnoser(segmented(Frame("camera", "thermal", render_bay().celsius)))
    for number in range(500):
        frame = replace(hot.frame, pixels=hot.frame.pixels + number / 100)
        recorder.add(
            Inspection(Frame("photo", "visible", yard.views((0, 0, 0), False, np.random.default_rng(number))[1])), now
        )
        recorder.add(replace(hot, frame=frame, findings=[replace(hot.findings[0], asset=f"A{number}-A")]), now)
    own = [row for row in records.rows(schema.readings.select()) if row["point"] == yard.HOT_BAY][:6]
    for batch in range(100):
        made = []
        for number in range(10_000 * batch, 10_000 * (batch + 1)):
            row = dict(own[number // 2 % 6]) | ({"asset": f"A{number % 2000}-A"} if number % 2 else {})
            made.append(
                row
                | {
                    "id": f"{number:024d}",
                    "at": now - timedelta(days=1, minutes=number),
                    "series": series_of(*map(row.get, SERIES)),
                }
            )
        with records.writing() as connection:
            add(connection, schema.readings, made)
    with records.writing() as connection:
        for day in range(50):
            visit = {"at": now - timedelta(days=day), "status": "ok", "grade": "normal", "patrol": "earlier"}
            add(connection, schema.visits, [visit | {"id": f"{day}-{n}", "point": f"p{n}"} for n in range(1996)])
        connection.exec_driver_sql("ANALYZE" if database else "SELECT 1")
    words = "gridpatrol", "serve", place, "--site", large_site(folder, 2000), "--port", "0"
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server, requests.Session() as browser:
        try:
            root = re.findall(r"(http\S+)/", server.stdout.readline())[0]
            alert, patrol = (browser.get(f"{root}/api/{what}").json()[0]["id"] for what in ("alerts", "patrols"))
            for page in (
                "/",
                f"/alerts/{alert}",
                "/assets",
                "/asset?id=CT-202",
                "/asset?id=CT-202&days=3660",
                "/map",
                "/patrols",
                f"/patrols/{patrol}",
                "/point?id=bay-1",
            ):
                timed(f"console {page}", lambda address: browser.get(address).raise_for_status(), [root + page] * 7)
        finally:
            server.send_signal(signal.SIGINT)
    words = "report", place, "--output", folder / "r.html", "--from", (now - timedelta(hours=1)).date()
    timed("gridpatrol report of 500 findings", lambda _: command(*words), range(1))
    print(f"  its size: {(folder / 'r.html').stat().st_size / 1e6:.0f} MB")
    timed("gridpatrol alerts --json", lambda _: command("alerts", place, "--json"), range(3))


def main() -> None:
    features = {each.__name__: each for each in (recording, points, planning, console)}
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=features)
    parser.add_argument(
        "--database", metavar="URL", help="an empty PostgreSQL database, which is filled with made-up data"
    )
    args = parser.parse_args()
    for name in args.only or features:
        with tempfile.TemporaryDirectory() as folder:
            features[name](Path(folder), args.database)


if __name__ == "__main__":
    main()
