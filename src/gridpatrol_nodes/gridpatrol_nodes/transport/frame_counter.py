"""Counts each camera's processed and dropped frames, over the whole chain and across restarts of its nodes."""

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

COUNTS_FILE = "frames.json"


def passed_over(last: int, number: int) -> int:
    """How many messages were skipped between two sequence numbers of one publisher.

    Numbers start at 1, and start again if the publisher restarts. 0 means that the number is unknown.
    """
    return number - 1 - (last if number > last else 0) if last and number else 0


class FrameCount(BaseModel):
    processed: int = 0
    dropped: int = 0
    last: int = 0


COUNTS = TypeAdapter(dict[str, FrameCount])


class FrameCounter:
    """Counts frames by the camera's own sequence numbers, so those lost while a node was down count as dropped."""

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
        """Write the counts to their file. If the process is killed, frames since the last call count as dropped.

        Write errors are ignored here, because the records already report a full disk.
        """
        if (content := COUNTS.dump_json(self._counts)) != self._saved:
            with suppress(OSError):
                draft = self._path.with_name(f".{COUNTS_FILE}.draft")
                draft.write_bytes(content)
                draft.replace(self._path)
                self._saved = content
