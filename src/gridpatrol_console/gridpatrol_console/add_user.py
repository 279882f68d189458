"""Let a person log in to the console, or change their password. The password is asked for, or read from the input."""

import getpass
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from gridpatrol.errors import UsageError
from gridpatrol_console.users import add_user


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="the file for 'gridpatrol serve --users'; it is made if need be")
    parser.add_argument("name")


def run(args: Namespace) -> int:
    password = getpass.getpass() if sys.stdin.isatty() else sys.stdin.readline().rstrip("\r\n")
    if sys.stdin.isatty() and getpass.getpass("Again: ") != password:
        raise UsageError("the two passwords differ")
    add_user(args.file, args.name, password)
    return 0
