"""The JSON API. The HTML pages call the same functions for their data."""

from datetime import date, datetime
from typing import Annotated, Any, Literal

import cv2
from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import Field
from sqlalchemy import or_, select

from gridpatrol.alerts import cases, lifecycle, listing
from gridpatrol.alerts.lifecycle import ACTIONS
from gridpatrol.imaging import palettes
from gridpatrol.reporting.overlay import plain_picture
from gridpatrol.resources import Strict
from gridpatrol.storage import alert_log, evidence, schema
from gridpatrol.storage.alert_log import ACTIVE, CLOSED, Alert, utc_now
from gridpatrol.storage.database import Row, rows
from gridpatrol_console import coverage, series
from gridpatrol_console.context import Console, ConsoleOf
from gridpatrol_console.correcting import Correction, correct, version_of

PAGE = 50
Page = Annotated[int, Query(ge=1, le=10**6, description=f"{PAGE} entries a page")]
Days = Annotated[int, Query(ge=1, le=3660)]
Verb = Literal["confirm", "acknowledge", "resolve", "dismiss", "reopen"]
Which = Literal["open", "closed"]
router = APIRouter(prefix="/api")


def _plain(row: Row) -> dict[str, Any]:
    return {name: value for name, value in row.items() if name not in ("version", "unsent", "series")}


def alert_rows(console: Console, state: Which, page: int) -> list[Alert]:
    with console.records.reading() as connection:
        chosen = schema.alerts.c.state.in_(ACTIVE if state == "open" else CLOSED)
        return list(listing.listed(connection, chosen, limit=PAGE, offset=PAGE * (page - 1)))


def one_alert(console: Console, name: str) -> Alert:
    with console.records.reading() as connection:
        for alert in listing.listed(connection, schema.alerts.c.id == name):
            return alert
    raise HTTPException(404, "there is no such alert")


@router.get("/alerts")
def list_alerts(console: ConsoleOf, state: Which = "open", page: Page = 1) -> list[dict[str, Any]]:
    """Open alerts by urgency and deadline, or closed ones with the latest first."""
    return [listing.describe(alert, console.records, utc_now()) for alert in alert_rows(console, state, page)]


@router.get("/alerts/{name}")
def get_alert(console: ConsoleOf, name: str) -> dict[str, Any]:
    """With its history, its latest sightings and the nearest past cases."""
    alert, findings = one_alert(console, name), schema.findings
    described = listing.describe(alert, console.records, utc_now())
    with console.records.reading() as connection:
        latest = (
            select(findings)
            .where(findings.c.alert == name)
            .order_by(findings.c.at.desc(), findings.c.version.desc())
            .limit(20)
        )
        return described | {
            "evidence": alert.evidence,
            "history": list(map(_plain, alert_log.history(connection, name))),
            "sightings": list(map(_plain, rows(connection, latest))),
            "cases": cases.nearest(connection, alert.finding, name),
        }


class ActionRequest(Strict):
    by: str = Field("", max_length=200, description="who does it; with a login, it is the user")
    why: str = Field("", max_length=10_000, description="needed to resolve or dismiss")
    version: str = Field("", max_length=200, description="as it was read; refused if the alert has since got worse")


@router.post("/alerts/{name}/{verb}")
def act_on_alert(request: Request, console: ConsoleOf, name: str, verb: Verb, asked: ActionRequest) -> dict[str, Any]:
    one_alert(console, name)
    with console.records.writing() as connection:
        lifecycle.act(connection, name, ACTIONS[verb], request.state.user or asked.by, asked.why, version=asked.version)
    return get_alert(console, name)


@router.get("/evidence/{name}/{part}")
def get_evidence(console: ConsoleOf, name: str, part: Literal["picture", "photo", "raw", "temperatures"]) -> Response:
    """The annotated picture, the colour photo, the frame as stored, or its °C as little-endian float32, row by row."""
    with console.records.reading() as connection:
        stored = evidence.load(console.records, connection, name)
    if stored and part == "temperatures" and (celsius := evidence.temperatures(stored)) is not None:
        sizes = {"x-width": str(celsius.shape[1]), "x-range": ",".join(map(str, evidence.usual_range(celsius)))}
        return Response(celsius.astype("<f4").tobytes(), media_type="application/octet-stream", headers=sizes)
    if not stored or not stored.get(part):
        raise HTTPException(404, "this evidence is not kept")
    if part != "raw":
        return Response(stored[part], media_type="image/jpeg")
    saved = (
        {"content-disposition": f"attachment; filename=frame.{stored['raw_type']}"}
        if stored["raw_type"].isalnum()
        else {}
    )
    return Response(stored["raw"], media_type="application/octet-stream", headers=saved)


@router.get("/palettes")
def get_palettes() -> dict[str, str]:
    """Each as 256 colours from cold to hot, in hexadecimal RGB."""
    shown = "iron", "inferno", "white_hot", "black_hot", "rainbow"
    return {name: palettes.known()[name].colours[:, ::-1].tobytes().hex() for name in shown}


@router.get("/assets")
def list_assets(console: ConsoleOf, search: str = "", page: Page = 1) -> list[dict[str, Any]]:
    """Those of the register and of the site file, by id. `search` is part of an id or a name."""
    table, site = schema.assets, console.site
    wanted = or_(*(table.c[name].icontains(search, autoescape=True) for name in ("id", "name")))
    shown = select(table.c.id, table.c.name, table.c.type, table.c.location).where(wanted)
    listed = {row["id"]: dict(row) for row in console.records.rows(shown.order_by(table.c.id).limit(PAGE * page))}
    taught: dict[str, dict[str, Any]] = (
        {part.asset: {} for point in site.points for part in point.parts} if site else {}
    )
    taught |= {asset.id: dict(asset) for asset in site.assets} if site else {}
    for name, facts in taught.items():
        if search.casefold() in f"{name}\n{facts.get('name') or ''}".casefold():
            listed.setdefault(name, {key: facts.get(key) for key in ("name", "type", "location")} | {"id": name})
    return [listed[name] for name in sorted(listed)[PAGE * (page - 1) : PAGE * page]]


@router.get("/asset")
def get_asset(console: ConsoleOf, id: str) -> dict[str, Any]:
    """Its entry in the register, its maintenance history, and the latest reading of each of its series."""
    work = schema.maintenance
    with console.records.reading() as connection:
        entry = rows(connection, select(schema.assets).where(schema.assets.c.id == id))
        history = rows(connection, select(work).where(work.c.asset == id).order_by(work.c.at.desc()).limit(4 * PAGE))
        latest = sorted(series.latest_of_each(connection, id), key=lambda row: (row["part"] or "", row["phase"] or ""))
    return {
        "id": id,
        "register": _plain(entry[0]) if entry else None,
        "maintenance": list(map(_plain, history)),
        "latest": list(map(dict, latest)),
    }


@router.get("/readings")
def get_readings(console: ConsoleOf, asset: str, series: str, before: datetime | None = None) -> list[dict[str, Any]]:
    """The latest 1,000 of a series that `/api/asset` lists."""
    table = schema.readings
    query = select(table).where(
        table.c.asset == asset, table.c.series == series, *[table.c.at < before] if before else []
    )
    return list(map(_plain, console.records.rows(query.order_by(table.c.at.desc()).limit(1000))))


@router.get("/patrols")
def list_patrols(console: ConsoleOf, page: Page = 1) -> list[dict[str, Any]]:
    with console.records.reading() as connection:
        return coverage.patrol_list(connection, limit=PAGE, offset=PAGE * (page - 1))


@router.get("/patrols/{name}")
def get_patrol(console: ConsoleOf, name: str) -> dict[str, Any]:
    """With the outcome at each point, those that were missed first."""
    with console.records.reading() as connection:
        for patrol in coverage.patrol_list(connection, schema.patrols.c.id == name):
            return patrol | {"visits": list(map(dict, coverage.visits_of(connection, name)))}
    raise HTTPException(404, "there is no such patrol")


@router.get("/plan")
def get_plan(console: ConsoleOf, days: Annotated[int, Query(ge=1, le=62)] = 7) -> list[dict[str, Any]]:
    today: date = datetime.now(console.zone).date()
    return [vars(slot) for slot in console.planner.slots(today, days)] if console.planner else []


@router.get("/points")
def list_points(console: ConsoleOf) -> list[dict[str, Any]]:
    """Each point's state."""
    with console.records.reading() as connection:
        return coverage.point_states(connection, console.points.site)


@router.get("/point")
def get_point(console: ConsoleOf, id: str) -> dict[str, Any]:
    """As the site file has it."""
    if (point := console.points.site.by_id.get(id)) is None:
        raise HTTPException(404, "there is no such point")
    return point.model_dump() | {"version": version_of(point)}


@router.put("/point")
def put_point(console: ConsoleOf, id: str, correction: Correction) -> dict[str, Any]:
    """Save its parts to the site file."""
    get_point(console, id)
    correct(console, id, correction)
    console.refresh()
    return get_point(console, id)


@router.get("/point/reference")
def get_reference(console: ConsoleOf, id: str) -> Response:
    """Its reference, drawn as a picture."""
    point = console.points.site.point(get_point(console, id)["id"])
    if (taught := console.points.taught(id, point.kind or "thermal")) is None:
        raise HTTPException(404, "this point has no reference")
    return Response(cv2.imencode(".png", plain_picture(taught.frame))[1].tobytes(), media_type="image/png")
