"""Holds back some of the disk, so that alerts can still be stored when something else has filled it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

RESERVE_FILE = ".reserve"
MAX_BYTES, MAX_SHARE = 16_000_000, 1 / 8


def fill(folder: Path) -> int:
    """Take as much of the reserve as there is room for. Returns how many bytes it still lacks."""
    wanted, held = MAX_BYTES, 0
    with suppress(OSError), (folder / RESERVE_FILE).open("ab") as file:
        disk, held = shutil.disk_usage(folder), file.tell()
        wanted = min(MAX_BYTES, int(MAX_SHARE * disk.total))
        if (size := min(wanted, held + disk.free)) > held:
            os.posix_fallocate(file.fileno(), 0, size)
            held = size
    return max(wanted - held, 0)


@contextmanager
def lent(folder: Path) -> Iterator[None]:
    """The reserve is free only within this block, or whatever filled the disk would take it too."""
    with suppress(OSError):
        (folder / RESERVE_FILE).unlink()
    try:
        yield
    finally:
        fill(folder)
