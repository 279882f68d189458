"""Who may log in: a file of names with salted scrypt hashes."""

import hashlib
import hmac
import secrets
import threading
import time
import unicodedata
from collections import deque
from pathlib import Path

import yaml

from gridpatrol.errors import UsageError
from gridpatrol.resources import read_yaml, writing_whole

MIN_PASSWORD = 10
SESSION_SECONDS = 12 * 3600
FAILURES, FAILURE_SECONDS = 10, 300
DUMMY_HASH = f"scrypt:{'0' * 32}:"
"""Stands in for an unknown user's hash, so that a wrong name takes as long to refuse as a wrong password."""


def _hashed(password: str, salt: str) -> str:
    plain = unicodedata.normalize("NFKC", password).encode(errors="replace")
    return f"scrypt:{salt}:{hashlib.scrypt(plain, salt=salt.encode(), n=2**15, r=8, p=3, maxmem=2**26).hex()}"


def _read(path: Path) -> dict[str, str]:
    content = {str(name): str(stored) for name, stored in read_yaml(path, secret=True).items()}
    if not all(stored.startswith("scrypt:") and stored.count(":") == 2 for stored in content.values()):
        raise UsageError(f"{path} is not a file of users: make one with 'gridpatrol add-user'")
    return content


def add_user(path: Path, name: str, password: str) -> None:
    if len(password) < MIN_PASSWORD or not name.strip() or ":" in name:
        raise UsageError(f"a user needs a name without a colon, and a password of at least {MIN_PASSWORD} characters")
    content = (_read(path) if path.exists() else {}) | {name: _hashed(password, secrets.token_hex(16))}
    with writing_whole(path, 0o600) as stream:
        yaml.safe_dump(content, stream, encoding="utf-8", allow_unicode=True)


class TooManyFailuresError(Exception):
    pass


class Users:
    """Logins and their sessions.

    The file of users is read at each request, so removing a user or changing a password ends their sessions.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        _read(path)
        self._sessions: dict[str, tuple[str, str, float]] = {}
        self._failures: deque[tuple[str, float]] = deque(maxlen=10_000)
        self._lock = threading.Lock()

    def log_in(self, name: str, password: str, address: str) -> str | None:
        """Start a session and return its token, or None if the name or password is wrong."""
        with self._lock:
            now, stored = time.monotonic(), _read(self._path).get(name, DUMMY_HASH)
            if sum(each == address and now - at < FAILURE_SECONDS for each, at in self._failures) >= FAILURES:
                raise TooManyFailuresError
            if not hmac.compare_digest(_hashed(password, stored.split(":")[1]), stored):
                self._failures.append((address, now))
                return None
            token = secrets.token_urlsafe(32)
            live = {key: session for key, session in self._sessions.items() if session[2] > now}
            self._sessions = live | {token: (name, stored, now + SESSION_SECONDS)}
            return token

    def of(self, token: str) -> str | None:
        name, stored, until = self._sessions.get(token, ("", "", 0))
        return name if until > time.monotonic() and _read(self._path).get(name) == stored else None

    def log_out(self, token: str) -> None:
        with self._lock:
            self._sessions.pop(token, None)
