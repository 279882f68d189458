"""Copy the records and their evidence to a new folder. The robot may go on running."""

from argparse import ArgumentParser, Namespace
from contextlib import closing
from pathlib import Path

from gridpatrol.storage.backup import back_up
from gridpatrol.storage.database import Records


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("records", metavar="DIR", help="an output folder")
    parser.add_argument("target", type=Path, metavar="NEW_DIR", help="the backup, which is an output folder too")


def run(args: Namespace) -> int:
    with closing(Records.open(args.records, create=False)) as records:
        back_up(records, args.target.expanduser().absolute())
    print(f"The backup is {args.target}")
    return 0
