"""Renders the report as self-contained HTML: one file, unless it has too many pictures for a browser."""

import logging
import math
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, func, select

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

VOLUME = 500
"""How many findings are shown in full in one file."""


class Report:
    """The first volume has the summary, which lists every finding. `address` gives the link to a volume's file."""

    def __init__(self, records: Records, scope: Scope, site: Site | None, address: Callable[[int], str]) -> None:
        self._records, self._scope, self._site, self._address = records, scope, site, address
        with records.reading() as connection:
            self._entries = entries(connection, scope)
        self.volumes = range(1, max(math.ceil(len(self._entries) / VOLUME), 1) + 1)

    def render(self, volume: int, now: datetime) -> str:
        first = (volume - 1) * VOLUME
        shown, damaged = self._entries[first : first + VOLUME], set[str]()
        with self._records.reading() as connection:
            named = select(assets).where(assets.c.id.in_({entry.alert.asset for entry in shown if entry.alert.asset}))
            facts = {
                "assets": {row["id"]: row for row in rows(connection, named)},
                "histories": {entry.alert.id: alert_log.history(connection, entry.alert.id) for entry in shown},
                **(self._summary(connection) if volume == 1 else {}),
            }
        with ThreadPoolExecutor(default_threads()) as pool:
            facts["pictures"] = list(pool.map(lambda entry: self._pictures(entry, damaged), shown))

        def link(number: int) -> str:
            own = math.ceil(number / VOLUME)
            return f"{self._address(own) if own != volume else ''}#finding-{number}"

        facts |= {"in_full": shown, "first": first, "link": link, "damaged": damaged, "scale_bar": scale_bar()}
        facts |= {"volume": volume, "volumes": len(self.volumes), "summary_address": self._address(1)}
        page = templates(zone_of(self._site)).get_template("report.html")
        return page.render(scope=self._scope, site=self._site, now=now, version=__version__, **facts)

    def _summary(self, connection: Connection) -> dict[str, Any]:
        scope, folder = self._scope, self._records.folder
        judged = connection.scalar(select(func.count()).where(scope.holds(visits), visits.c.status == "ok"))
        held = rows(connection, select(patrols).where(scope.holds(patrols)).order_by(patrols.c.at))
        frames = None
        if scope == Scope() and not (held or judged) and folder and (folder / RESULTS_FILE).is_file():
            with (folder / RESULTS_FILE).open("rb") as stream:
                frames = sum(1 for _ in stream)
        return {
            "entries": self._entries,
            "counts": Counter(entry.finding.grade for entry in self._entries),
            "still_open": still_open(connection, self._entries),
            "gaps": not_inspected(connection, scope),
            "patrols": held,
            "judged": judged,
            "frames": frames,
        }

    def _pictures(self, entry: Entry, damaged: set[str]) -> Pictures | None:
        """Evidence that cannot be read is added to `damaged`."""
        records, name = self._records, entry.evidence or entry.alert.evidence
        with records.reading() as connection:
            if not (stored := evidence.load(records, connection, name)):
                return None
            # Evidence from the night has no colour photo. Use the alert's latest one, to help the crew find the part.
            with_photo = None if stored["photo"] else evidence.latest_photo(connection, entry.alert.id)
            other = with_photo and evidence.load(records, connection, with_photo)
        try:
            return pictures(stored, entry.finding, entry.evidence is not None, other or stored)
        except UnreadableError as error:
            damaged.add(stored["id"])
            logging.getLogger(__name__).warning("the evidence %s is damaged, and is left out: %s", name, error)
            return None
