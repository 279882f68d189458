"""Templates, and how the report and the console both show grades, times and deadlines."""

from datetime import UTC, datetime, tzinfo
from typing import Any

from dateutil import tz
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from gridpatrol.inspectors.registry import read_finding
from gridpatrol.resources import time_zone
from gridpatrol.site.model import Site
from gridpatrol.storage.alert_log import Alert
from gridpatrol.storage.schema import WHOLE_DAY

SIGNS = {"critical": "◆", "serious": "▲", "general": "●", "unknown": "?", "normal": "✓"}
"""A symbol for each grade, so that grades can be told apart without seeing colour."""


def zone_of(site: Site | None) -> tzinfo:
    return time_zone(site.timezone) if site and site.timezone else tz.gettz() or UTC


def templates(zone: tzinfo, *packages: str) -> Environment:
    def when(moment: datetime | None) -> str:
        return f"{moment.astimezone(zone):%Y-%m-%d %H:%M}" if moment else ""

    def day(moment: datetime) -> str:
        return f"{moment if moment.timetz() == WHOLE_DAY else moment.astimezone(zone):%Y-%m-%d}"

    def due(alert: Alert) -> str:
        if alert.closed or alert.deadline:
            return f"{alert.state} {when(alert.closed)}" if alert.closed else when(alert.deadline)
        if alert.provisional or alert.grade == "unknown":
            return "check first"
        return "when possible" if alert.kind == "robot" else "next maintenance"

    def figure(value: Any, unit: str = "") -> str:
        return "–" if value is None else f"{value:.1f}\N{NO-BREAK SPACE}{unit}".strip()

    loader = ChoiceLoader([PackageLoader(name) for name in (*packages, "gridpatrol.reporting")])
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, auto_reload=False
    )
    environment.filters.update(when=when, day=day, due=due, figure=figure, finding=read_finding)
    environment.globals.update(signs=SIGNS, zone_name=getattr(zone, "key", None) or datetime.now(zone).tzname())
    return environment
