"""The output folder: results.jsonl and the annotated pictures."""

import fcntl
import itertools
import re
from pathlib import Path, PurePath

import cv2

from gridpatrol.errors import UsageError
from gridpatrol.imaging.sources import RESULTS_FILE
from gridpatrol.inspection import Inspection
from gridpatrol.records.overlay import annotate

PICTURES = "annotated"


class OutputFolder:
    """One run's output. An earlier run's is kept, under earlier/1, earlier/2 and so on."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.count = 0
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self._lock = (self.path / ".lock").open("w")
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._set_earlier_run_aside()
            self._results = (self.path / RESULTS_FILE).open("w", buffering=1)
        except BlockingIOError as error:
            raise UsageError(f"another run is writing to {self.path}: choose another output folder") from error
        except OSError as error:
            raise UsageError(f"cannot write to the output folder {self.path}: {error.strerror}") from error

    def _set_earlier_run_aside(self) -> None:
        results = self.path / RESULTS_FILE
        if not results.exists() or not results.stat().st_size:
            return
        places = (self.path / "earlier" / str(number) for number in itertools.count(1))
        place = next(place for place in places if not place.exists())
        place.mkdir(parents=True)
        for name in (PICTURES, RESULTS_FILE):
            if (self.path / name).exists():
                (self.path / name).rename(place / name)

    def add(self, inspection: Inspection, picture: bool = True) -> Path | None:
        """Write the frame's line and, if asked, its picture, which is numbered as the line is."""
        self._results.write(inspection.line() + "\n")
        self.count += 1
        if not picture or inspection.frame.status == "unreadable":
            return None
        name = re.sub(r"[^\w-]+", "_", PurePath(inspection.frame.source).stem)[:50]
        path = self.path / PICTURES / f"{self.count:06d}-{name}.jpg"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(cv2.imencode(".jpg", annotate(inspection), [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes())
        return path

    def close(self) -> None:
        self._results.close()
        self._lock.close()
