"""Write the report of a patrol, a period or all records, as HTML, and its readings as CSV beside it."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from contextlib import closing
from datetime import date
from pathlib import Path
from urllib.parse import quote

from gridpatrol.errors import UsageError
from gridpatrol.inspectors.registry import site_model
from gridpatrol.reporting.display import zone_of
from gridpatrol.reporting.page import Report
from gridpatrol.reporting.scope import Scope
from gridpatrol.reporting.sheet import readings_csv
from gridpatrol.resources import writing_whole
from gridpatrol.site.loading import load_site
from gridpatrol.storage.alert_log import utc_now
from gridpatrol.storage.database import Records


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("records", metavar="DIR", help="an output folder, or a postgresql:// URL")
    parser.add_argument("--output", required=True, type=Path, metavar="FILE.html")
    parser.add_argument("--patrol", metavar="ID", help="a patrol's id, its first characters, or 'last'")
    parser.add_argument(
        "--from", dest="first", type=date.fromisoformat, metavar="DATE", help="the first day, YYYY-MM-DD"
    )
    parser.add_argument("--to", dest="last", type=date.fromisoformat, metavar="DATE", help="the last day")
    parser.add_argument("--site", metavar="FILE", help="for the site's name and time zone (default: this computer's)")


def run(args: Namespace) -> int:
    if args.output.suffix.lower() not in (".html", ".htm"):
        raise UsageError("the report is HTML: end its name with .html, and print it from a browser for a PDF")
    site = load_site(args.site, site_model()).site if args.site else None
    sheet = args.output.with_suffix(".readings.csv")
    with closing(Records.open(args.records, create=False)) as records:
        with records.reading() as connection:
            scope = Scope.of(connection, args.patrol, args.first, args.last, zone_of(site))
        report, now = Report(records, scope, site, lambda volume: quote(_file(args.output, volume).name)), utc_now()
        for volume in report.volumes:
            _write(_file(args.output, volume), [report.render(volume, now)])
        _write(sheet, readings_csv(records, scope, zone_of(site)))
    more = f" up to {_file(args.output, report.volumes[-1])}" if len(report.volumes) > 1 else ""
    print(f"The report is {args.output}{more}, and its readings are in {sheet}")
    return 0


def _file(first: Path, volume: int) -> Path:
    return first if volume == 1 else first.with_suffix(f".{volume}{first.suffix}")


def _write(path: Path, pieces: Iterable[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with writing_whole(path) as stream:
        stream.writelines(piece.encode() for piece in pieces)
