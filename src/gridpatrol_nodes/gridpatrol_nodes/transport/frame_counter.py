"""What became of each camera's frames, over all stages and over restarts of any of them."""

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

COUNTS_FILE = "frames.json"


def passed_over(last: int, number: int) -> int:
    """How many messages lie between two of a publisher's. It counts from 1, and anew if restarted; 0 is unknown."""
    return number - 1 - (last if number > last else 0) if last and number else 0


class FrameCount(BaseModel):
    processed: int = 0
    dropped: int = 0
    last: int = 0


COUNTS = TypeAdapter(dict[str, FrameCount])


class FrameCounter:
    """It goes by the camera's own numbering, so frames that were lost with a dead node are counted too."""

    def __init__(self, folder: Path) -> None:
        self._path, self._saved = folder / COUNTS_FILE, b""
        self._counts: dict[str, FrameCount] = {}
        with suppress(OSError, ValueError):
            self._counts = COUNTS.validate_json(self._path.read_bytes())

    def add(self, kind: str, number: int) -> None:
        count = self._counts.setdefault(kind, FrameCount())
        count.processed += 1
        count.dropped += passed_over(count.last, number)
        count.last = number

    def figures(self) -> dict[str, int]:
        names = "processed", "dropped"
        return {f"{kind} {name}": getattr(count, name) for kind, count in self._counts.items() for name in names}

    def save(self) -> None:
        """After a kill, the frames since the last call count as dropped. A full disk is reported with the records."""
        if (content := COUNTS.dump_json(self._counts)) != self._saved:
            with suppress(OSError):
                draft = self._path.with_name(f".{COUNTS_FILE}.draft")
                draft.write_bytes(content)
                draft.replace(self._path)
                self._saved = content
