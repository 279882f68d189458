"""The web application."""

from collections.abc import Collection
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from gridpatrol import __version__
from gridpatrol.errors import RecordsError, UsageError
from gridpatrol_console import api, guard, pages
from gridpatrol_console.context import Console


def make_app(console: Console, hosts: Collection[str]) -> FastAPI:
    # FastAPI's documentation pages are turned off, because they load their scripts from the internet.
    app = FastAPI(
        title="gridpatrol", version=__version__, openapi_url="/api/openapi.json", docs_url=None, redoc_url=None
    )
    app.state.console = console
    app.middleware("http")(guard.guard(console, hosts))
    for router in (guard.router, api.router, pages.router):
        app.include_router(router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static"), follow_symlink=True))

    def refuse(request: Request, error: Exception) -> Response:
        status, why = 503 if isinstance(error, RecordsError | OSError) else 422, str(error)
        if isinstance(error, HTTPException):
            status, why = error.status_code, error.detail
        elif isinstance(error, RequestValidationError):
            why = "; ".join(f"{problem['loc'][-1]}: {problem['msg']}" for problem in error.errors())
        if request.url.path.startswith("/api/"):
            return JSONResponse({"detail": why}, status)
        return console.page(request, "refusal.html", status, why=why)

    for kind in (HTTPException, RequestValidationError, UsageError, OSError):
        app.add_exception_handler(kind, refuse)
    return app
