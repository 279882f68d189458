"""The console's HTML pages."""

from datetime import date, datetime
from typing import Annotated, Any

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import RedirectResponse, StreamingResponse
from sqlalchemy import func, select

from gridpatrol.alerts import listing
from gridpatrol.findings import SEVERITY
from gridpatrol.inspectors.registry import read_finding
from gridpatrol.reporting.page import Report
from gridpatrol.reporting.scope import Scope
from gridpatrol.reporting.sheet import readings_csv
from gridpatrol.site.schedule import DAY
from gridpatrol.storage import evidence, schema
from gridpatrol.storage.alert_log import ACTIVE, utc_now
from gridpatrol_console import api, charts, coverage, series
from gridpatrol_console.api import PAGE, Days, Page
from gridpatrol_console.context import Console, ConsoleOf

CHARTS = 6
MAP = 900, 420, 90
router = APIRouter(include_in_schema=False)


@router.get("/style.css")
def style(console: ConsoleOf) -> Response:
    return Response(console.style, media_type="text/css")


@router.get("/")
def first_page(request: Request, console: ConsoleOf, state: api.Which = "open", page: Page = 1) -> Response:
    alerts, visits, now = schema.alerts, schema.visits, utc_now()
    with console.records.reading() as connection:
        active = select(alerts.c.grade, func.count()).where(alerts.c.state.in_(ACTIVE)).group_by(alerts.c.grade)
        unjudged = select(visits).where(
            visits.c.patrol.is_(None), visits.c.status.in_(schema.UNJUDGED), visits.c.at > now - 7 * DAY
        )
        facts: dict[str, Any] = {
            "counts": dict(connection.execute(active).all()),
            "patrols": coverage.latest_patrols(connection, console.planner, now),
            "unjudged": connection.execute(unjudged.order_by(visits.c.at.desc()).limit(3)).mappings().all(),
        }
    shown = api.alert_rows(console, state, page)
    return console.page(request, "alerts.html", alerts=shown, state=state, page=page, more=len(shown) == PAGE, **facts)


@router.get("/alerts/{name}")
def alert_page(request: Request, console: ConsoleOf, name: str, sighting: str | None = None) -> Response:
    alert, whole, table = api.one_alert(console, name), api.get_alert(console, name), schema.evidence
    chosen = next((each for each in whole["sightings"] if each["id"] == sighting), None)
    finding = read_finding(chosen["finding"]) if chosen else alert.finding
    evidence_id = chosen["evidence"] if chosen else alert.evidence
    with console.records.reading() as connection:
        own = select(table.c.id, table.c.raw_type, table.c.has_photo).where(table.c.id == evidence_id)
        stored = connection.execute(own).mappings().first()
        photo = stored["id"] if stored and stored["has_photo"] else evidence.latest_photo(connection, name)
    facts = {name: whole[name] for name in ("history", "sightings", "cases")}
    return console.page(
        request, "alert.html", alert=alert, shown=finding, chosen=chosen, kept=stored, photo=photo, **facts
    )


@router.post("/alerts/{name}/{verb}")
def act(
    request: Request, console: ConsoleOf, name: str, verb: api.Verb, asked: Annotated[api.ActionRequest, Form()]
) -> Response:
    return RedirectResponse(f"/alerts/{api.act_on_alert(request, console, name, verb, asked)['id']}", 303)


@router.get("/assets")
def assets_page(request: Request, console: ConsoleOf, search: str = "", page: Page = 1) -> Response:
    found, alerts = api.list_assets(console, search, page), schema.alerts
    active = select(alerts.c.asset, alerts.c.grade).where(
        alerts.c.state.in_(ACTIVE), alerts.c.asset.in_([a["id"] for a in found])
    )
    grades = {
        row["asset"]: row["grade"]
        for row in sorted(console.records.rows(active), key=lambda row: SEVERITY[row["grade"]])
    }
    return console.page(
        request, "assets.html", assets=found, grades=grades, search=search, page=page, more=len(found) == PAGE
    )


@router.get("/asset")
def asset_page(request: Request, console: ConsoleOf, id: str, days: Days = 90, page: Page = 1) -> Response:
    asset, drawn = api.get_asset(console, id), []
    with console.records.reading() as connection:
        for latest in asset["latest"][CHARTS * (page - 1) : CHARTS * page]:
            group = [latest, *series.sisters(connection, latest, console.site)]
            drawn.append(
                charts.trend_chart(
                    [series.series(connection, each, latest["at"], days) for each in group], console.zone
                )
            )
        alerts = listing.listed(connection, schema.alerts.c.asset == id, limit=PAGE)
    more = len(asset["latest"]) > CHARTS * page
    return console.page(
        request, "asset.html", asset=asset, charts=drawn, alerts=alerts, days=days, page=page, more=more
    )


@router.get("/map")
def map_page(request: Request, console: ConsoleOf, page: Page = 1) -> Response:
    states = sorted(api.list_points(console), key=lambda state: -SEVERITY[state["grade"]])
    placed, docks = (
        [state for state in states if state["pose"]],
        [dock for dock in console.points.site.docks if dock.pose],
    )
    poses = [state["pose"] for state in placed] + [dock.pose for dock in docks]
    places = charts.map_places([(pose.x, pose.y) for pose in poses], *MAP)
    drawn: dict[str, Any] = {
        "placed": list(zip(placed, places, strict=False))[::-1],
        "docks": list(zip(docks, places[len(placed) :], strict=True)),
    }
    listed = states[PAGE * (page - 1) : PAGE * page]
    return console.page(request, "map.html", states=listed, page=page, more=len(states) > PAGE * page, **drawn)


@router.get("/patrols")
def patrols_page(request: Request, console: ConsoleOf, page: Page = 1) -> Response:
    plan = charts.timeline(console.planner, datetime.now(console.zone).date(), 7) if console.planner else []
    listed = api.list_patrols(console, page)
    return console.page(request, "patrols.html", plan=plan, patrols=listed, page=page, more=len(listed) == PAGE)


@router.get("/patrols/{name}")
def patrol_page(request: Request, console: ConsoleOf, name: str) -> Response:
    return console.page(request, "patrol.html", patrol=api.get_patrol(console, name))


@router.get("/point")
def point_page(request: Request, console: ConsoleOf, id: str) -> Response:
    point = api.get_point(console, id)
    inspectors = console.diagnoser.inspectors("visible" if point["camera"] == "visible" else "thermal")
    types = [name for inspector in inspectors for name in inspector.part_types]
    return console.page(request, "point.html", point=point, types=types)


def _scope(console: Console, patrol: str | None, first: date | None, last: date | None) -> Scope:
    with console.records.reading() as connection:
        return Scope.of(connection, patrol, first, last, console.zone)


First = Annotated[date | None, Query(alias="from")]


@router.get("/report")
def report_page(
    request: Request,
    console: ConsoleOf,
    patrol: str | None = None,
    first: First = None,
    to: date | None = None,
    volume: Annotated[int, Query(ge=1)] = 1,
) -> Response:
    def address(number: int) -> str:
        return f"?{request.url.include_query_params(volume=number).query}"

    report = Report(console.records, _scope(console, patrol, first, to), console.site, address)
    text = report.render(min(volume, report.volumes[-1]), utc_now())
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"
    return Response(text, media_type="text/html", headers={"content-security-policy": policy})


@router.get("/readings.csv")
def readings(console: ConsoleOf, patrol: str | None = None, first: First = None, to: date | None = None) -> Response:
    pieces = readings_csv(console.records, _scope(console, patrol, first, to), console.zone)
    return StreamingResponse(
        pieces, media_type="text/csv", headers={"content-disposition": "attachment; filename=readings.csv"}
    )
