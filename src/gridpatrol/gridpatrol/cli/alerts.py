"""List the alerts, or show, confirm, acknowledge, resolve or dismiss some."""

import getpass
import json
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import closing
from typing import Any

from sqlalchemy import Connection, func, select

from gridpatrol.cli.table import STYLES, new_table, terminal
from gridpatrol.diagnosis.finding import Finding
from gridpatrol.errors import UsageError
from gridpatrol.imaging.frame import printable
from gridpatrol.records import alerts, cases, listing, schema
from gridpatrol.records.alerts import ACTIONS, ACTIVE
from gridpatrol.records.database import Records, Row
from gridpatrol.records.delivery import wording
from gridpatrol.records.schema import UNJUDGED


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("records", metavar="DIR", help="an output folder, or a postgresql:// URL")
    parser.add_argument("action", nargs="?", choices=["show", *ACTIONS], help="what to do with the alerts named")
    parser.add_argument("ids", nargs="*", metavar="ID", help="an alert's id, or its first characters")
    parser.add_argument("--by", help="who does this (default: your login name)")
    parser.add_argument("--why", default="", help="what was done, or why it is no defect; needed to close an alert")
    parser.add_argument("--open", action="store_true", help="list only those that are not closed")
    parser.add_argument("--json", action="store_true", help="print one JSON object an alert")


def run(args: Namespace) -> int:
    if args.action and not args.ids:
        raise UsageError(f"name the alert to {args.action}")
    with closing(Records.open(args.records, create=False)) as records:
        lines = [listing.describe(alert, records, alerts.utc_now()) for alert in _chosen(records, args)]
        with records.reading() as connection:
            lines = [line | _more(connection, line) for line in lines] if args.action == "show" else lines
            unjudged = connection.execute(select(func.count()).where(schema.visits.c.status.in_(UNJUDGED))).scalar_one()
    if args.json or args.action == "show":
        for line in lines:
            print(json.dumps(line)) if args.json else _print_whole(line)
    else:
        _print_table(lines, 0 if args.action else unjudged)
    return 0


def _chosen(records: Records, args: Namespace) -> Sequence[Row]:
    if args.action in ACTIONS:
        by, why = printable(getpass.getuser() if args.by is None else args.by), printable(args.why)
        with records.writing() as connection:
            return [alerts.act(connection, name, ACTIONS[args.action], by, why) for name in args.ids]
    with records.reading() as connection:
        if args.action:
            return [alerts.find(connection, name) for name in args.ids]
        return listing.listed(connection, *[schema.alerts.c.state.in_(ACTIVE)] * args.open)


def _more(connection: Connection, line: dict[str, Any]) -> dict[str, Any]:
    history = [
        {"at": listing.stamp(event["at"]), "event": event["kind"], "by": event["by"], "note": event["note"]}
        for event in alerts.history(connection, line["id"])
    ]
    return {"history": history, "cases": cases.nearest(connection, Finding.from_record(line["finding"]), line["id"])}


def _print_whole(line: dict[str, Any]) -> None:
    finding = Finding.from_record(line["finding"])
    shown = [
        ("alert", f"{line['id']}, {line['state']}"),
        ("what", f"{line['grade']}: {finding.title}"),
        ("why", "; ".join([finding.reason, *finding.notes])),
        ("to do", f"{finding.advice} {wording.due(line)}"),
        ("seen", line["point"] or line["source"]),
        *([("picture", line["picture"])] if line["picture"] else []),
        *(
            (e["event"], f"{wording.local(e['at'])}, by {e['by']}{': ' + e['note'] if e['note'] else ''}")
            for e in line["history"]
        ),
        *(("like case", wording.case_line(case)) for case in line["cases"]),
    ]
    table = new_table("", "", show_header=False)
    for row in shown:
        table.add_row(*row)
    terminal().print(table, "")


def _print_table(lines: list[dict[str, Any]], unjudged: int) -> None:
    table, console = new_table("id", "grade", "state", "what", "T1 °C", "repair by"), terminal()
    for line in lines:
        finding = Finding.from_record(line["finding"])
        unsure = line["provisional"] or line["grade"] == "unknown"
        due = wording.local(line["deadline"]) if line["deadline"] else "check first" if unsure else "next maintenance"
        due = "" if line["closed"] else due + ", OVERDUE" * line["overdue"]
        grade = line["grade"] + " (provisional)" * line["provisional"]
        style = "dim" if line["closed"] else STYLES.get(line["grade"])
        table.add_row(line["id"], grade, line["state"], finding.title, finding.t1_text, due, style=style)
    console.print(table if lines else "No alerts.")
    if unjudged:
        console.print(f"Frames or points that could not be judged: {unjudged}. They may hide defects.")
