"""List the alerts, or show, confirm, acknowledge, resolve, dismiss or reopen some."""

import getpass
import json
from argparse import ArgumentParser, Namespace
from contextlib import closing

from sqlalchemy import func, select

from gridpatrol.alerts import cases, lifecycle, listing
from gridpatrol.alerts.delivery import wording
from gridpatrol.alerts.lifecycle import ACTIONS
from gridpatrol.cli.table import STYLES, new_table, terminal
from gridpatrol.errors import UsageError
from gridpatrol.imaging.frame import printable
from gridpatrol.storage import alert_log, schema
from gridpatrol.storage.alert_log import ACTIVE, Alert, utc_now
from gridpatrol.storage.database import Records
from gridpatrol.storage.schema import UNJUDGED


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("records", metavar="DIR", help="an output folder, or a postgresql:// URL")
    parser.add_argument("action", nargs="?", choices=["show", *ACTIONS], help="what to do with the alerts named")
    parser.add_argument("ids", nargs="*", metavar="ID", help="an alert's id, or its first characters")
    parser.add_argument("--by", help="who does this (default: your login name)")
    parser.add_argument("--why", default="", help="what was done, or why it is no defect; needed to close an alert")
    parser.add_argument("--seen", default="", metavar="VERSION", help="refuse if it has got worse than this version")
    parser.add_argument("--open", action="store_true", help="list only those that are not closed")
    parser.add_argument("--json", action="store_true", help="print one JSON object an alert")


def run(args: Namespace) -> int:
    if args.action and not args.ids:
        raise UsageError(f"name the alert to {args.action}")
    with closing(Records.open(args.records, create=False)) as records:
        chosen, now = _chosen(records, args), utc_now()
        if args.action == "show":
            for alert in chosen:
                _show(alert, records, args.json)
        elif args.json:
            for alert in chosen:
                print(json.dumps(listing.describe(alert, records, now)))
        else:
            with records.reading() as connection:
                unjudged = select(func.count()).where(schema.visits.c.status.in_(UNJUDGED))
                _print_table(chosen, 0 if args.action else connection.execute(unjudged).scalar_one())
    return 0


def _chosen(records: Records, args: Namespace) -> list[Alert]:
    if args.action in ACTIONS:
        by, why = printable(getpass.getuser() if args.by is None else args.by), printable(args.why)
        with records.writing() as connection:
            return [
                lifecycle.act(connection, name, ACTIONS[args.action], by, why, version=args.seen) for name in args.ids
            ]
    with records.reading() as connection:
        if args.action:
            return [lifecycle.find(connection, name) for name in args.ids]
        conditions = [schema.alerts.c.state.in_(ACTIVE)] if args.open else []
        return listing.listed(connection, *conditions)


def _show(alert: Alert, records: Records, as_json: bool) -> None:
    with records.reading() as connection:
        finding, events = alert.finding, alert_log.history(connection, alert.id)
        nearest, latest = cases.nearest(connection, finding, alert.id), listing.latest_sighting(connection, alert)
    if as_json:
        history = [{"at": listing.stamp(e["at"]), "event": e["kind"], "by": e["by"], "note": e["note"]} for e in events]
        print(json.dumps(listing.describe(alert, records, utc_now()) | {"history": history, "cases": nearest}))
        return
    table = new_table("", "", show_header=False)
    table.add_row("alert", f"{alert.id}, {alert.state}")
    table.add_row("what", f"{alert.grade}: {finding.title}")
    if finding.headline and latest:
        table.add_row("reading", f"{finding.headline} at worst; {latest[1].headline} on {wording.local(latest[0])}")
    table.add_row("why", "; ".join([finding.reason, *finding.notes]))
    table.add_row("to do", f"{finding.advice} {wording.due(alert)}")
    table.add_row("seen", alert.point or alert.source)
    if picture := listing.picture_of(alert, records):
        table.add_row("picture", str(picture))
    for event in events:
        note = f": {event['note']}" if event["note"] else ""
        table.add_row(event["kind"], f"{wording.local(event['at'])}, by {event['by']}{note}")
    for case in nearest:
        table.add_row("like case", wording.case_line(case))
    terminal().print(table, "")


def _due(alert: Alert) -> str:
    if alert.closed:
        return ""
    if alert.deadline:
        return wording.local(alert.deadline) + (", OVERDUE" if alert.is_overdue(utc_now()) else "")
    return "check first" if alert.provisional or alert.grade == "unknown" else "next maintenance"


def _print_table(alerts: list[Alert], unjudged: int) -> None:
    table, console = new_table("id", "grade", "state", "what", "reading", "repair by"), terminal()
    for alert in alerts:
        grade = f"{alert.grade} (provisional)" if alert.provisional else alert.grade
        style = "dim" if alert.closed else STYLES.get(alert.grade)
        table.add_row(
            alert.id, grade, alert.state, alert.finding.title, alert.finding.headline, _due(alert), style=style
        )
    console.print(table if alerts else "No alerts.")
    if unjudged:
        console.print(f"Frames or points that could not be judged: {unjudged}. They may hide defects.")
