"""The output folder's lines and pictures: results.jsonl and annotated/."""

import errno
import fcntl
import itertools
import os
import re
from pathlib import Path, PurePath

from gridpatrol.errors import UsageError
from gridpatrol.imaging.sources import RESULTS_FILE
from gridpatrol.inspection import Inspection
from gridpatrol.reporting.overlay import annotate, jpeg

PICTURES = "annotated"
PREVIOUS_FILE = "results.previous.jsonl"
LIVE_BYTES = 5_000_000


class _Folder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.results = self.path / RESULTS_FILE
        self._lock: int | None = None
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self._lock = os.open(self.path, os.O_RDONLY)
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self.results.touch()
        except BlockingIOError as error:
            self.close()
            raise UsageError(f"another run is writing to {self.path}: choose another output folder") from error
        except OSError as error:
            # A full disk is no error for a live folder, because the robot must still be able to start.
            if not (error.errno in (errno.ENOSPC, errno.EDQUOT) and isinstance(self, LiveFolder)):
                self.close()
                raise UsageError(f"cannot write to the output folder {self.path}: {error.strerror}") from error

    def close(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
        self._lock = None

    def _append(self, inspection: Inspection) -> None:
        with self.results.open("ab", buffering=0) as stream:
            start, line = stream.tell(), f"{inspection.line()}\n".encode()
            if stream.write(line) < len(line):
                stream.truncate(start)
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


class RunFolder(_Folder):
    """The output of one pass over a recording. Earlier output is moved to earlier/1, earlier/2 and so on."""

    def __init__(self, path: str | Path) -> None:
        super().__init__(path)
        self._count = 0
        if self.results.stat().st_size:
            places = (self.path / "earlier" / str(number) for number in itertools.count(1))
            place = next(place for place in places if not place.exists())
            place.mkdir(parents=True)
            for name in (PICTURES, RESULTS_FILE):
                if (self.path / name).exists():
                    (self.path / name).rename(place / name)
            self.results.touch()

    def add(self, inspection: Inspection) -> None:
        """Write the frame's result line and its annotated picture, whose name starts with the line's number."""
        self._append(inspection)
        self._count += 1
        if inspection.frame.status != "unreadable":
            name = re.sub(r"[^\w-]+", "_", PurePath(inspection.frame.source).stem)[:50]
            (self.path / PICTURES).mkdir(exist_ok=True)
            (self.path / PICTURES / f"{self._count:06d}-{name}.jpg").write_bytes(jpeg(annotate(inspection)))


class LiveFolder(_Folder):
    """The output of a live camera. Only the latest result lines are kept, as the database is the lasting record."""

    def add(self, inspection: Inspection) -> None:
        if self.results.exists() and self.results.stat().st_size > LIVE_BYTES:
            self.results.replace(self.path / PREVIOUS_FILE)
        self._append(inspection)
