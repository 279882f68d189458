"""Remembers which robot an output folder belongs to."""

import socket
from contextlib import suppress
from pathlib import Path

from gridpatrol.imaging.frame import printable

NAME_FILE = ".robot"


def robot_name(folder: Path | None, given: str | None = None) -> str:
    """The name given, or else the one last used with this folder, or else the host name.

    The name is stored in the folder, because a container gets a new host name each time that it is created.
    """
    stored = ""
    with suppress(OSError):
        stored = (folder / NAME_FILE).read_text("utf-8", "replace").strip() if folder else ""
    name = printable(given or stored or socket.gethostname())
    if folder and name != stored:
        with suppress(OSError):
            (folder / NAME_FILE).write_text(name, "utf-8")
    return name
