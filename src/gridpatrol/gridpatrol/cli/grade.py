"""Grade one reading by hand."""

import json
from argparse import ArgumentParser, Namespace
from typing import get_args

from gridpatrol.cli.options import add_settings, read_settings
from gridpatrol.errors import UsageError
from gridpatrol.inspectors.settings import Conditions
from gridpatrol.inspectors.thermal.details import Heating
from gridpatrol.inspectors.thermal.grading import Reading, grade
from gridpatrol.inspectors.thermal.rules import load_rules


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--part", required=True, metavar="TYPE", help="such as connector or circuit_breaker")
    parser.add_argument("--t1", type=float, required=True, metavar="C", help="the hot spot")
    parser.add_argument("--t2", type=float, metavar="C", help="the same place on a healthy peer, if there is one")
    parser.add_argument("--t0", type=float, required=True, metavar="C", help="an unloaded body nearby, or the air")
    parser.add_argument("--heating", choices=get_args(Heating), default="current", help="the table (default: current)")
    parser.add_argument("--rules", default="dlt664", metavar="NAME", help="dlt664, dlt664-2016, neta, or a file")
    parser.add_argument("--json", action="store_true")
    add_settings(parser, "conditions", Conditions)


def run(args: Namespace) -> int:
    rules = load_rules(args.rules)
    if args.part not in rules.parts:
        raise UsageError(f"unknown part '{args.part}': choose one of {', '.join(rules.parts)}")
    if args.heating != "current" and rules.part(args.part).heating == "current":
        raise UsageError(f"the rule set '{rules.name}' knows only current heating for a {args.part}")
    if any(value is not None and value < -273.15 for value in (args.t1, args.t2, args.t0)):
        raise UsageError("a temperature is below absolute zero")
    verdict = grade(Reading(args.part, args.t1, args.t2, args.t0, args.heating), rules, read_settings(args, Conditions))
    if args.json:
        print(json.dumps(vars(verdict) | {"heating": args.heating, "rule": rules.name}))
        return 0
    from gridpatrol.cli.table import deadline_text

    print(f"{verdict.grade}{' (provisional)' * verdict.provisional}: {verdict.reason} ({rules.name})")
    details = {
        "delta": None if verdict.delta is None else f"{verdict.delta:g} %",
        "T1 at full load, estimated": None if verdict.t1_full_load is None else f"{verdict.t1_full_load:g} °C",
        "repair in": None if verdict.grade in ("normal", "unknown") else deadline_text(verdict.deadline_hours),
        "advice": verdict.advice,
        "note": "; ".join(verdict.notes),
    }
    print("".join(f"  {name}: {text}\n" for name, text in details.items() if text), end="")
    return 0
