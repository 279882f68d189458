"""Check an installation, its site and its robot, and say how to mend what is wrong. Nothing is made to move."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from importlib.metadata import entry_points
from pathlib import Path

from gridpatrol import checkup
from gridpatrol.checkup import Check
from gridpatrol.cli.options import add_settings, read_settings
from gridpatrol.cli.table import new_table, terminal
from gridpatrol.imaging.cameras import Camera, CameraSettings
from gridpatrol.inspectors.settings import DiagnosisSettings

STYLES = {"failed": "bold red", "warning": "yellow", "skipped": "dim"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--topic", help="the camera's image topic")
    parser.add_argument("--nav2", action="store_true", help="also check Nav2's actions and the battery")
    parser.add_argument("--namespace", default="", help="the robot's")
    parser.add_argument("--site", metavar="FILE")
    parser.add_argument("--rules", default="dlt664", help="the rule set to check the site against")
    parser.add_argument("--model", help="your own, in place of the shipped ones")
    parser.add_argument("--output", type=Path, default=Path("gridpatrol-output"), metavar="DIR")
    parser.add_argument("--delivery", metavar="FILE")
    parser.add_argument("--json", action="store_true", help="print one JSON object a check")
    add_settings(parser, "camera", CameraSettings)


def run(args: Namespace) -> int:
    checks = list(_checks(args))
    table = new_table("check", "", "found", "to do")
    for check in checks:
        table.add_row(check.name, check.status, check.found, check.fix, style=STYLES.get(check.status))
    print("\n".join(json.dumps(vars(check)) for check in checks)) if args.json else terminal().print(table)
    return int(any(check.status == "failed" for check in checks))


def _checks(args: Namespace) -> Iterator[Check]:
    camera, output = Camera(read_settings(args, CameraSettings)), args.output.expanduser()
    yield checkup.models(args.model)
    yield checkup.site(DiagnosisSettings(site=args.site, rules=args.rules), camera)
    yield checkup.clock()
    yield checkup.disk(output)
    yield from checkup.databases(output, args.delivery)
    for more in entry_points(group="gridpatrol.checks"):
        yield from more.load()(camera, args.topic, args.nav2, args.namespace)
        return
    needed = bool(args.topic or args.nav2)
    fix = "On a robot, build gridpatrol in a ROS 2 workspace and source it."
    yield Check("ROS", "failed" if needed else "skipped", "gridpatrol's nodes are not installed", fix)
