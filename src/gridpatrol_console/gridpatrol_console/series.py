"""Queries an asset's readings over time, and those of its peers.

Every query reads a bounded number of rows, so that pages stay fast as the records grow.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection, column, select, values

from gridpatrol.site.model import Site
from gridpatrol.storage.database import Row, rows
from gridpatrol.storage.schema import Moment, readings

POINTS = 160
SISTERS = 3


@dataclass(frozen=True)
class Series:
    latest: Row
    readings: Sequence[Row]
    sampled: bool


def latest_of_each(connection: Connection, asset: str) -> Iterator[Row]:
    """The latest reading of each of the asset's series.

    One indexed query is made for each series, which avoids scanning all of the asset's readings.
    """
    query = (
        select(readings)
        .where(readings.c.asset == asset)
        .order_by(readings.c.series.desc(), readings.c.at.desc())
        .limit(1)
    )
    found = rows(connection, query)
    while found:
        yield found[0]
        found = rows(connection, query.where(readings.c.series < found[0]["series"]))


def sisters(connection: Connection, latest: Row, site: Site | None) -> list[Row]:
    """The readings of this part's peers, from the same frame.

    Peers are the parts of one group in the site file. Without that file, they are the parts with the same name.
    """
    if not latest["point"]:
        return []
    together = rows(
        connection, select(readings).where(readings.c.at == latest["at"], readings.c.point == latest["point"])
    )
    groups = {}
    if point := site and site.by_id.get(latest["point"]):
        groups = {(p.asset, p.phase, name): p.group for p, name in zip(point.parts, point.part_names(), strict=True)}

    def group(row: Row) -> str:
        return str(groups.get((row["asset"], row["phase"], row["part"])) or row["part"])

    found = {
        row["series"]: row for row in together if group(row) == group(latest) and row["series"] != latest["series"]
    }
    return sorted(found.values(), key=lambda row: (row["phase"] or "", row["asset"]))[:SISTERS]


def series(connection: Connection, latest: Row, end: datetime, days: int) -> Series:
    """A series over the `days` before `end`. If it has more than POINTS readings, they are sampled evenly in time."""
    start = end - timedelta(days=days)
    own = readings.c.asset == latest["asset"], readings.c.series == latest["series"], readings.c.at <= end
    shown = select(readings.c.at, readings.c.value, readings.c.air, readings.c.screened).order_by(readings.c.at)
    found = rows(connection, shown.where(*own, readings.c.at >= start).limit(POINTS + 1))
    if len(found) <= POINTS:
        return Series(latest, found, sampled=False)
    first, last = found[0]["at"], min(end, latest["at"])
    edges = (
        values(column("at", Moment()))
        .data([(first + (last - first) * (n / POINTS),) for n in range(POINTS + 1)])
        .cte("edges")
    )
    probe = select(readings.c.id).where(*own, readings.c.at >= edges.c.at).order_by(readings.c.at).limit(1)
    chosen = select(probe.correlate(edges).scalar_subquery()).select_from(edges)
    return Series(latest, rows(connection, shown.where(readings.c.id.in_(chosen))), sampled=True)
