"""What the pages and the API share: the records, the site file as it now is, and the templates."""

import getpass
import secrets
import threading
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request
from fastapi.responses import HTMLResponse

from gridpatrol.alignment.points import TaughtPoints
from gridpatrol.chain import Diagnoser
from gridpatrol.errors import UsageError
from gridpatrol.inspectors.settings import DiagnosisSettings
from gridpatrol.patrol.planner import Planner
from gridpatrol.reporting.display import templates, zone_of
from gridpatrol.site.model import Site
from gridpatrol.storage.alert_log import utc_now
from gridpatrol.storage.database import Records
from gridpatrol_console.users import Users


class Console:
    def __init__(self, records: Records, site: Path | None, rules: str, users: Users | None) -> None:
        self.records, self.site_path, self.users, self._rules = records, site, users, rules
        self.token = secrets.token_urlsafe(24)
        """Without a file of users, only a request that carries this may change anything."""
        self.site_fault: str | None = None
        self._lock, self._changed = threading.Lock(), 0
        self._load()
        self.zone = zone_of(self.site)
        self.templates = templates(self.zone, "gridpatrol_console")
        self.style = self.templates.get_template("style.css").render()

    def _load(self) -> None:
        self._changed = self.site_path.stat().st_mtime_ns if self.site_path else 0
        diagnoser = Diagnoser(DiagnosisSettings(site=self.site_path and str(self.site_path), rules=self._rules))
        self.planner = Planner(diagnoser.points.site) if diagnoser.points else None
        self.diagnoser, self.site_fault = diagnoser, None

    def refresh(self) -> None:
        """Reload the site file if it has changed. If it has an error, report that and keep the last good version."""
        with self._lock:
            try:
                if self.site_path and self.site_path.stat().st_mtime_ns != self._changed:
                    self._load()
            except (UsageError, OSError) as error:
                self.site_fault = str(error)

    @property
    def site(self) -> Site | None:
        return self.diagnoser.points.site if self.diagnoser.points else None

    @property
    def points(self) -> TaughtPoints:
        if self.diagnoser.points is None:
            raise HTTPException(404, "this needs the site file: start the console with --site FILE")
        return self.diagnoser.points

    def page(self, request: Request, name: str, status: int = 200, **facts: Any) -> HTMLResponse:
        user = getattr(request.state, "user", None)
        allowed = user or not self.users
        shared = {
            "user": user,
            "guest": not allowed,
            "login_name": getpass.getuser(),
            "now": utc_now(),
            "path": request.url.path,
        }
        shared |= {"site": self.site if allowed else None, "site_fault": allowed and self.site_fault}
        return HTMLResponse(self.templates.get_template(name).render(shared | facts), status)


def _console(request: Request) -> Console:
    console: Console = request.app.state.console
    console.refresh()
    return console


ConsoleOf = Annotated[Console, Depends(_console)]
