"""Print a site's plan of patrols and charging, and draw it as a timeline."""

import itertools
import json
from argparse import ArgumentParser, Namespace
from datetime import date, datetime, timedelta

from gridpatrol.errors import UsageError
from gridpatrol.inspectors.registry import site_model
from gridpatrol.patrol.planner import Planner
from gridpatrol.patrol.timetable import Slot, moment
from gridpatrol.site.loading import load_site
from gridpatrol.site.schedule import DAY

MAX_DAYS = 3660
CELL = timedelta(minutes=30)
MARKS = {"patrol": "P", "night_patrol": "N", "charging": "=", "blackout": "x"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--site", required=True, metavar="FILE", help="the site file")
    parser.add_argument(
        "--from", dest="first", type=date.fromisoformat, metavar="DATE", help="YYYY-MM-DD (default: today)"
    )
    parser.add_argument("--days", type=int, default=7, help="how many (default: 7)")
    parser.add_argument("--json", action="store_true", help="print one JSON object a slot")


def run(args: Namespace) -> int:
    planner = Planner(load_site(args.site, site_model()).site)
    first = args.first or datetime.now(planner.zone).date()
    if not (0 < args.days <= MAX_DAYS and 1970 <= first.year < 9000):
        raise UsageError(f"--days must be from 1 to {MAX_DAYS}, and --from in a year from 1970 on")
    slots = planner.slots(first, args.days)
    if args.json:
        for slot in slots:
            start, end = (edge.astimezone(planner.zone).isoformat() for edge in (slot.start, slot.end))
            line = {"kind": slot.kind, "name": slot.name, "start": start, "end": end}
            print(json.dumps(line | {"robot": slot.robot, "points": slot.points}))
    elif slots:
        _print(planner, slots, [first + number * DAY for number in range(args.days)])
    else:
        print("Nothing is planned on these days.")
    return 0


def _print(planner: Planner, slots: list[Slot], days: list[date]) -> None:
    width = max(len(each.name or "") for each in planner.members)
    gap = "  " if width else ""
    for slot in slots:
        start, end = (edge.astimezone(planner.zone) for edge in (slot.start, slot.end))
        noun = "point" if len(slot.points) == 1 else "points"
        points = f", {len(slot.points)} {noun}" if "patrol" in slot.kind else ""
        what = f"patrol '{slot.name}'" if slot.kind == "patrol" else slot.kind.replace("_", " ")
        print(f"{start:%a %Y-%m-%d %H:%M}-{end:%H:%M %Z}  {slot.robot or '':{width}}{gap}{what}{points}")
    print(f"\n{'':{width + 16}}{''.join(f'{hour:<6}' for hour in range(0, 24, 3))}")
    for day in days:
        edges = [moment(day, number * CELL, planner.zone) for number in range(DAY // CELL + 1)]
        today = sorted(planner.between(edges[0], edges[-1]), key=lambda slot: list(MARKS).index(slot.kind))
        for robot in planner.members:
            own = [slot for slot in today if slot.robot == robot.name]
            cells = (
                next((MARKS[slot.kind] for slot in own if slot.start < end and start < slot.end), ".")
                for start, end in itertools.pairwise(edges)
            )
            print(f"{day:%a %Y-%m-%d} {robot.name or '':{width}} {''.join(cells)}")
    print("\n" + "   ".join(f"{mark} {kind.replace('_', ' ')}" for kind, mark in MARKS.items()))
