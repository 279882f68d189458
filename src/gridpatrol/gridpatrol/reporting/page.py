"""Renders the report as one self-contained HTML file."""

import logging
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

from sqlalchemy import func, select

from gridpatrol import __version__
from gridpatrol.detection.runtime import default_threads
from gridpatrol.errors import UnreadableError
from gridpatrol.imaging.sources import RESULTS_FILE
from gridpatrol.reporting.display import templates, zone_of
from gridpatrol.reporting.pictures import Pictures, pictures, scale_bar
from gridpatrol.reporting.scope import Entry, Scope, entries, not_inspected, still_open
from gridpatrol.site.model import Site
from gridpatrol.storage import alert_log, evidence
from gridpatrol.storage.database import Records, rows
from gridpatrol.storage.schema import assets, patrols, visits


def report(records: Records, scope: Scope, site: Site | None, now: datetime) -> str:
    with records.reading() as connection:
        shown = entries(connection, scope)
        named = select(assets).where(assets.c.id.in_({entry.alert.asset for entry in shown if entry.alert.asset}))
        judged = select(func.count()).where(scope.holds(visits), visits.c.status == "ok")
        facts = {
            "still_open": still_open(connection, shown),
            "gaps": not_inspected(connection, scope),
            "patrols": rows(connection, select(patrols).where(scope.holds(patrols)).order_by(patrols.c.at)),
            "judged": connection.scalar(judged),
            "assets": {row["id"]: row for row in rows(connection, named)},
            "histories": {entry.alert.id: alert_log.history(connection, entry.alert.id) for entry in shown},
        }

    damaged: dict[str, str | None] = {}

    def pictures_of(entry: Entry) -> Pictures | None:
        with records.reading() as connection:
            stored = evidence.load(records, connection, entry.evidence or entry.alert.evidence)
            # Evidence from the night has no colour photo. Use the alert's latest one, to help the crew find the part.
            other = (
                stored
                and not stored["photo"]
                and evidence.load(records, connection, evidence.latest_photo(connection, entry.alert.id))
            )
        try:
            return pictures(stored, entry.finding, entry.evidence is not None, other or stored) if stored else None
        except UnreadableError as error:
            damaged[entry.alert.id] = name = entry.evidence or entry.alert.evidence
            logging.getLogger(__name__).warning("the evidence %s is damaged, and is left out: %s", name, error)
            return None

    lines, frames = records.folder and records.folder / RESULTS_FILE, None
    if scope == Scope() and not (facts["patrols"] or facts["judged"]) and lines and lines.is_file():
        with lines.open("rb") as stream:
            frames = sum(1 for _ in stream)
    counts = Counter(entry.finding.grade for entry in shown)
    with ThreadPoolExecutor(default_threads()) as pool:
        more = {
            "pictures": list(pool.map(pictures_of, shown)),
            "scale_bar": scale_bar(),
            "frames": frames,
            "damaged": damaged,
        }
    page = templates(zone_of(site)).get_template("report.html")
    return page.render(
        entries=shown, counts=counts, scope=scope, site=site, now=now, version=__version__, **facts, **more
    )
