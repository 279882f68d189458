"""Import an asset register, a maintenance history, limits, sensor readings or fault cases, from CSV or a workbook."""

import json
from argparse import ArgumentParser, Namespace
from contextlib import closing
from pathlib import Path
from typing import get_args

from gridpatrol.cli.table import terminal
from gridpatrol.errors import UsageError
from gridpatrol.inspectors.thermal.rules import load_rules
from gridpatrol.monitoring.importing.cells import DateOrder
from gridpatrol.monitoring.importing.importer import Import
from gridpatrol.monitoring.importing.kinds import KINDS
from gridpatrol.resources import time_zone
from gridpatrol.storage.alert_log import utc_now
from gridpatrol.storage.database import Records

SHOWN = 50


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("records", metavar="DIR", help="an output folder, or a postgresql:// URL")
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("file", type=Path)
    parser.add_argument(
        "--column", action="append", default=[], metavar="NAME=HEADING", help="your own heading for a column"
    )
    parser.add_argument("--dates", choices=get_args(DateOrder), help="the order of day and month, where it is unclear")
    parser.add_argument("--timezone", help="of times that name none (default: this computer's)")
    parser.add_argument("--encoding", help="of a CSV file that is not UTF-8, UTF-16 or Windows-1252, such as gb18030")
    parser.add_argument("--rules", default="dlt664", help="the rule set that gives a broken limit its deadline")
    parser.add_argument("--json", action="store_true", help="print the account as one JSON object")


def run(args: Namespace) -> int:
    if not all("=" in pair for pair in args.column):
        raise UsageError("--column takes NAME=HEADING, as in asset=Kennzeichen")
    headings = dict(pair.split("=", 1) for pair in args.column)
    zone, rules = time_zone(args.timezone) if args.timezone else None, load_rules(args.rules)
    read = Import(args.kind, args.file, headings, args.dates, zone, args.encoding)
    with closing(Records.open(args.records)) as records:
        summary = read.into(records, rules, utc_now())
    if args.json:
        print(json.dumps(vars(summary) | {"left_out": [{"row": row, "why": why} for row, why in summary.left_out]}))
    else:
        counts = f"{summary.added} added, {summary.updated} updated, {summary.known} already known"
        lines = [f"{counts}, {len(summary.left_out)} left out"]
        lines += [f"left out {where}: {why}" for where, why in summary.left_out[:SHOWN]]
        if len(summary.left_out) > SHOWN:
            lines.append("... --json lists them all")
        lines += summary.notes
        terminal().print("\n".join(lines + [f"raised alert {name}" for name in summary.alerts]), soft_wrap=True)
    return int(not summary.is_whole)
