"""Do once what a running robot does all the time: catch the central database up, remind, deliver and prune."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import closing

from gridpatrol.alerts.delivery.round import deliver_once
from gridpatrol.alerts.delivery.settings import load_delivery
from gridpatrol.cli.options import add_settings, read_settings
from gridpatrol.storage.alert_log import utc_now
from gridpatrol.storage.database import Records
from gridpatrol.storage.retention import prune
from gridpatrol.storage.robot_name import robot_name
from gridpatrol.storage.settings import RetentionSettings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("records", metavar="DIR", help="an output folder, or a postgresql:// URL")
    parser.add_argument("--delivery", metavar="FILE", help="the receivers and the central database")
    parser.add_argument("--prune", action="store_true", help="also apply the limits below")
    add_settings(parser, "retention", RetentionSettings)


def run(args: Namespace) -> int:
    delivery, retention = load_delivery(args.delivery), read_settings(args, RetentionSettings)
    with closing(Records.open(args.records, create=False)) as records:
        problems = deliver_once(records, delivery, robot_name(records.folder), utc_now())
        if args.prune:
            prune(records, retention)
    for problem in problems:
        print(f"gridpatrol sync: {problem}", file=sys.stderr)
    return int(bool(problems))
