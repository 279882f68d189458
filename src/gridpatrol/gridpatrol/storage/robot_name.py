"""Whose records a folder holds."""

import socket
from contextlib import suppress
from pathlib import Path

from gridpatrol.imaging.frame import printable

NAME_FILE = ".robot"


def robot_name(folder: Path | None, given: str | None = None) -> str:
    """The name given, or else the one last used here. A container gets a new host name each time that it is made."""
    stored = ""
    with suppress(OSError):
        stored = (folder / NAME_FILE).read_text("utf-8", "replace").strip() if folder else ""
    name = printable(given or stored or socket.gethostname())
    if folder and name != stored:
        with suppress(OSError):
            (folder / NAME_FILE).write_text(name, "utf-8")
    return name
