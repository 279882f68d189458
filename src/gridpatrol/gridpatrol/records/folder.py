"""The output folder: results.jsonl and the annotated pictures."""

import fcntl
import itertools
import re
from datetime import UTC, datetime
from pathlib import Path, PurePath

import cv2

from gridpatrol.errors import UsageError
from gridpatrol.imaging.sources import RESULTS_FILE
from gridpatrol.inspection import Inspection
from gridpatrol.records.overlay import annotate

PICTURES = "annotated"
ALERTS_FILE = "alerts.jsonl"
PREVIOUS_FILE = "results.previous.jsonl"
LIVE_BYTES = 100_000_000


class _Folder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.results = self.path / RESULTS_FILE
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self._lock = (self.path / ".lock").open("w")
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self.results.touch()
        except BlockingIOError as error:
            raise UsageError(f"another run is writing to {self.path}: choose another output folder") from error
        except OSError as error:
            raise UsageError(f"cannot write to the output folder {self.path}: {error.strerror}") from error

    def close(self) -> None:
        self._lock.close()

    def _draw(self, inspection: Inspection, name: str) -> Path:
        path = self.path / PICTURES / f"{name}.jpg"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(cv2.imencode(".jpg", annotate(inspection), [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes())
        return path


def _append(path: Path, line: str) -> None:
    with path.open("a") as stream:
        stream.write(line + "\n")


class RunFolder(_Folder):
    """One pass over a recording. An earlier run's output is kept, under earlier/1, earlier/2 and so on."""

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

    def add(self, inspection: Inspection, alerted: bool = False) -> Path | None:
        """Write every frame's line and its picture, which is numbered as the line is."""
        _append(self.results, inspection.line())
        self._count += 1
        if inspection.frame.status == "unreadable":
            return None
        name = re.sub(r"[^\w-]+", "_", PurePath(inspection.frame.source).stem)[:50]
        return self._draw(inspection, f"{self._count:06d}-{name}")


class LiveFolder(_Folder):
    """A camera that never ends. Frames that raised an alert are kept for good; of the others, the latest."""

    def add(self, inspection: Inspection, alerted: bool = False) -> Path | None:
        line = inspection.line()
        if self.results.exists() and self.results.stat().st_size > LIVE_BYTES:
            self.results.replace(self.path / PREVIOUS_FILE)
        _append(self.results, line)
        if not alerted:
            return None
        _append(self.path / ALERTS_FILE, line)
        return self._draw(inspection, f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}Z-{inspection.frame.kind}")
