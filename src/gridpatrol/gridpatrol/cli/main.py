"""Find and grade thermal faults and oil leaks in substation images."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from gridpatrol import __version__
from gridpatrol.errors import UnreadableError, UsageError

BUILT_IN = {
    name: f"gridpatrol.cli.{name}"
    for name in ("inspect", "grade", "teach", "plan", "alerts", "report", "sync", "backup", "doctor")
}
BUILT_IN["import"] = "gridpatrol.cli.importing"


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    commands = BUILT_IN if words and words[0] in BUILT_IN else BUILT_IN | _added_commands()
    parser = argparse.ArgumentParser(prog="gridpatrol", description=__doc__, usage="%(prog)s COMMAND [--help] ...")
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("command", choices=commands)
    name = parser.parse_args(words[:1]).command
    logging.basicConfig(format="%(message)s")
    for package in ("gridpatrol", commands[name].partition(".")[0]):
        logging.getLogger(package).setLevel(logging.INFO)
    try:
        try:
            command = import_module(commands[name])
        except ModuleNotFoundError as error:
            extra = commands[name].partition(".")[0].removeprefix("gridpatrol_")
            hint = f": it comes with the extra [{extra}]" if extra in ("console", "train") else ""
            raise UsageError(f"the Python package '{error.name}' is not installed{hint}") from error
        parser = argparse.ArgumentParser(prog=f"gridpatrol {name}", description=command.__doc__)
        command.add_arguments(parser)
        return int(command.run(parser.parse_intermixed_args(words[1:])))
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (UsageError, UnreadableError, OSError) as error:
        print(f"gridpatrol {name}: {error}", file=sys.stderr)
        return 2


def _added_commands() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {point.name: point.module for point in entry_points(group="gridpatrol.commands")}
