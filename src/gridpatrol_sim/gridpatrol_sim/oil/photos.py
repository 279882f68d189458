"""The real photos that scenes are built from."""

import functools
from pathlib import Path

import cv2
import numpy as np

from gridpatrol.errors import UsageError
from gridpatrol.imaging.files import IMAGE_SUFFIXES, decode
from gridpatrol.imaging.frame import Array
from gridpatrol.resources import CONFIG, Strict, read_extending, validate
from gridpatrol_sim.oil.ground import photographed_bed
from gridpatrol_sim.oil.marks import Place


class PhotoList(Strict):
    backgrounds: list[str]
    others: list[str] = []
    pebbles: dict[str, Place] = {}
    surfaces: dict[str, list[tuple[str, Place]]] = {}


class Photos:
    def __init__(self, name: str, folder: Path) -> None:
        listed = validate(PhotoList, read_extending("photo list", name, CONFIG / "oil"), name)
        self.backgrounds = [path for entry in listed.backgrounds for path in _expand(folder / entry)]
        self.others = [path for entry in listed.others for path in _expand(folder / entry)] or self.backgrounds
        self.surfaces = [(folder / path, places) for path, places in listed.surfaces.items()]
        self.beds = [
            photographed_bed(_read(folder / path)[y0:y1, x0:x1] / np.float32(255))
            for path, (x0, y0, x1, y1) in listed.pebbles.items()
        ]
        if not self.backgrounds:
            raise UsageError(f"the photo list '{name}' names no background")


def _expand(path: Path) -> list[Path]:
    if path.is_dir():
        return sorted(child for child in path.iterdir() if child.suffix.lower() in IMAGE_SUFFIXES)
    return [path.parent / line for line in path.read_text(encoding="utf-8-sig").splitlines() if line.strip()]


@functools.lru_cache(300)
def _read(path: Path) -> Array:
    pixels = decode(path.read_bytes())
    return pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR)


def load(path: Path, size: tuple[int, int] | None = None) -> Array:
    """Read a photo as BGR values from 0 to 1, resized if `size` is given."""
    photo: Array = (_read(path) if size is None else cv2.resize(_read(path), size)) / np.float32(255)
    return photo
