"""Recorded input of any kind, as one sequence of frames."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import Field

from gridpatrol.errors import UnreadableError, UsageError
from gridpatrol.imaging.bags import BAG_SUFFIXES, Bag, is_bag
from gridpatrol.imaging.cameras import Camera
from gridpatrol.imaging.files import IMAGE_SUFFIXES, TABLE_SUFFIXES, read_file, time_taken
from gridpatrol.imaging.frame import CameraKind, Frame
from gridpatrol.imaging.video import VIDEO_SUFFIXES, read_video
from gridpatrol.resources import Strict

SUFFIXES = IMAGE_SUFFIXES | TABLE_SUFFIXES | VIDEO_SUFFIXES | BAG_SUFFIXES
RESULTS_FILE = "results.jsonl"
EARLIEST_STAMP = 1e9
"""An earlier stamp, before 2001, counts from the start of a simulator or a camera."""


class TopicSettings(Strict):
    """Which of a bag's topics to read. A bag with one image topic needs neither."""

    thermal_topic: str | None = Field(None, description="the thermal camera's image topic")
    visible_topic: str | None = Field(None, description="the colour camera's image topic")


class Recording:
    """Files, folders, videos and bags, in the order given. Folders are read in natural order, with subfolders."""

    def __init__(self, paths: Sequence[str | Path], camera: Camera, topics: TopicSettings | None = None) -> None:
        self.camera = camera
        self._topics = topics or TopicSettings()
        self._inputs: list[Path | Bag | Frame] = []
        for path in (Path(path).expanduser() for path in paths):
            if not path.exists():
                raise UsageError(f"no such file or folder: {path}")
            found = list(self._find(path))
            if not found:
                raise UsageError(f"{path} holds no images, tables, videos or bags")
            self._inputs += found

    @property
    def kinds(self) -> set[CameraKind]:
        """The branches of the chain that these frames need."""
        bags = [item for item in self._inputs if isinstance(item, Bag)]
        kinds = {camera.kind for bag in bags for camera in bag.cameras.values()}
        return kinds if len(bags) == len(self._inputs) else kinds | {self.camera.kind}

    @property
    def count(self) -> int | None:
        """About how many frames there are, where that is known without reading them."""
        if any(isinstance(item, Path) and item.suffix.lower() in VIDEO_SUFFIXES for item in self._inputs):
            return None
        return sum(item.count if isinstance(item, Bag) else 1 for item in self._inputs)

    def __iter__(self) -> Iterator[Frame]:
        return (frame for frame, _ in self.with_headers())

    def with_headers(self) -> Iterator[tuple[Frame, Any]]:
        """Each frame with the header that a bag stored for it, or None."""
        for item in self._inputs:
            if isinstance(item, Frame):
                yield item, None
                continue
            try:
                if isinstance(item, Bag):
                    saved = time_taken(item.path)
                    for frame, header in item:
                        stamp = header.stamp.sec + header.stamp.nanosec / 1e9 if header else 0
                        yield replace(frame, taken=stamp if stamp > EARLIEST_STAMP else saved), header
                else:
                    saved = time_taken(item)
                    yield from ((replace(frame, taken=saved), None) for frame in self._frames(item))
            except UnreadableError as error:
                yield Frame.unreadable(str(item.path if isinstance(item, Bag) else item), self.camera.kind, error), None

    def _frames(self, path: Path) -> Iterator[Frame]:
        if path.suffix.lower() not in VIDEO_SUFFIXES:
            return read_file(path, self.camera)
        pictures = enumerate(read_video(str(path), self.camera))
        return (self.camera.frame(f"{path}#{number}", picture) for number, picture in pictures)

    def _find(self, path: Path) -> Iterator[Path | Bag | Frame]:
        try:
            if is_bag(path):
                yield Bag(path, self.camera, self._topics.thermal_topic, self._topics.visible_topic)
            elif path.is_dir():
                for child in sorted(path.iterdir(), key=natural_order):
                    if _is_input(child):
                        yield from self._find(child)
            else:
                yield path
        except (UnreadableError, OSError) as error:
            yield Frame.unreadable(str(path), self.camera.kind, error)


def natural_order(path: Path) -> list[tuple[int, str]]:
    """Sorts frame2 before frame10."""
    return [(int(digits or -1), text) for digits, text in re.findall(r"([0-9]*)([^0-9]*)", path.name)]


def _is_input(path: Path) -> bool:
    """Hidden files, our own output folders and links back up the tree are not."""
    if path.name.startswith("."):
        return False
    if path.is_dir():
        loops = path.is_symlink() and path.parent.resolve().is_relative_to(path.resolve())
        return not loops and not (path / RESULTS_FILE).exists()
    return path.suffix.lower() in SUFFIXES
