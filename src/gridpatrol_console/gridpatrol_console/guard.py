"""Checks every request for an allowed host name, for cross-site origin, and for a login where one is needed."""

import secrets
from collections.abc import Awaitable, Callable, Collection
from typing import Annotated
from urllib.parse import quote, urlsplit

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from pydantic import BaseModel

from gridpatrol_console.context import Console, ConsoleOf
from gridpatrol_console.users import SESSION_SECONDS, TooManyFailuresError

COOKIE = "gridpatrol_session"
LOOPBACK = ("localhost", "127.0.0.1", "::1")
OPEN_PATHS = ("/login", "/api/login", "/style.css")
MAX_BODY = 1_000_000
HEADERS = {
    "content-security-policy": "default-src 'self'; frame-ancestors 'none'; form-action 'self'; base-uri 'none'",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}
router = APIRouter()


def _token(request: Request) -> str:
    return request.headers.get("authorization", "").removeprefix("Bearer ") or request.cookies.get(COOKIE, "")


def _host_name(host: str) -> str | None:
    try:
        return None if set(host) & set("@/?#\\") else urlsplit(f"//{host}").hostname
    except ValueError:
        return None


def _refusal(request: Request, console: Console, hosts: Collection[str]) -> Response | None:
    headers, path = request.headers, request.scope["path"]
    host = headers.get("host", "")
    if _host_name(host) not in hosts:
        return JSONResponse({"detail": "this is not a name of the console: start it with --allow-host NAME"}, 400)
    if request.method not in ("GET", "HEAD"):
        foreign = headers.get("origin", f"//{host}").partition("//")[2].lower() != host.lower()
        if foreign or headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
            return JSONResponse({"detail": "a request from another site is refused"}, 403)
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BODY:
            return JSONResponse({"detail": f"a request must state its length, of at most {MAX_BODY} bytes"}, 413)
    request.state.user = console.users and console.users.of(_token(request))
    if console.users is None:
        return _without_login(request, console)
    if request.state.user or path in OPEN_PATHS:
        return None
    if request.method != "GET" or path.startswith("/api/"):
        return JSONResponse({"detail": "log in first"}, 401, {"www-authenticate": "Bearer"})
    return RedirectResponse(f"/login?to={quote(f'{quote(path)}?{request.url.query}'.rstrip('?'), safe='')}", 303)


def _without_login(request: Request, console: Console) -> Response | None:
    """Anyone on this computer may read, but only whoever started the console has the token that allows changes."""
    if secrets.compare_digest(request.query_params.get("token", "").encode(), console.token.encode()):
        response = RedirectResponse("/", 303)
        response.set_cookie(COOKIE, console.token, httponly=True, samesite="strict")
        return response
    if request.method in ("GET", "HEAD") or secrets.compare_digest(_token(request).encode(), console.token.encode()):
        return None
    why = "to change anything, first open the link that 'gridpatrol serve' printed"
    if request.scope["path"].startswith("/api/"):
        return JSONResponse({"detail": why}, 401, {"www-authenticate": "Bearer"})
    return console.page(request, "refusal.html", 401, why=why)


def guard(console: Console, hosts: Collection[str]) -> Callable[..., Awaitable[Response]]:
    async def check(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        response = _refusal(request, console, hosts) or await answer(request)
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    return check


class Login(BaseModel):
    name: str
    password: str


def _log_in(request: Request, console: Console, login: Login) -> tuple[str | None, int, str]:
    """The session token, or None if the login failed, with the HTTP status and message to use for a failure."""
    address = request.client.host if request.client else ""
    try:
        token = console.users.log_in(login.name, login.password, address) if console.users else None
    except TooManyFailuresError:
        return None, 429, "Too many wrong passwords. Wait five minutes."
    return token, 401, "The name or the password is wrong."


@router.post("/api/login")
def api_login(request: Request, console: ConsoleOf, login: Login) -> Response:
    """Gives a token, to send as `Authorization: Bearer TOKEN`."""
    token, status, why = _log_in(request, console, login)
    return JSONResponse({"token": token}) if token else JSONResponse({"detail": why}, status)


@router.get("/login", include_in_schema=False)
def login_page(request: Request, console: ConsoleOf, to: str = "/") -> Response:
    return console.page(request, "login.html", to=to, fault=None)


@router.post("/login", include_in_schema=False)
def log_in(request: Request, console: ConsoleOf, login: Annotated[Login, Form()], to: str = "/") -> Response:
    token, status, why = _log_in(request, console, login)
    if not token:
        return console.page(request, "login.html", status, to=to, fault=why)
    response = RedirectResponse("/" + to.lstrip("/\\ \t\r\n"), 303)
    response.set_cookie(
        COOKIE, token, SESSION_SECONDS, httponly=True, samesite="lax", secure=request.url.scheme == "https"
    )
    return response


@router.post("/logout", include_in_schema=False)
def log_out(request: Request, console: ConsoleOf) -> Response:
    if console.users:
        console.users.log_out(_token(request))
    return RedirectResponse("/login", 303)
