"""False-colour palettes, and the way back from a colour to its place on one."""

import functools
from pathlib import Path

import cv2
import numpy as np

from gridpatrol.errors import UsageError
from gridpatrol.imaging.frame import Array, sample
from gridpatrol.resources import CONFIG, read_yaml

OPENCV_MAPS = {
    "jet": cv2.COLORMAP_JET,
    "turbo": cv2.COLORMAP_TURBO,
    "inferno": cv2.COLORMAP_INFERNO,
    "hot": cv2.COLORMAP_HOT,
}
RAINBOWS = ("rainbow", "rainbow_hc", "jet", "turbo")
"""Palettes in which brighter does not mean hotter."""
OFF_PALETTE = 60.0
CELL_BITS = 2


class Palette:
    """256 BGR colours, from cold to hot."""

    def __init__(self, colours: Array) -> None:
        places = np.linspace(0, 255, len(colours))
        ramps = [np.interp(np.arange(256), places, channel) for channel in colours.T]
        self.colours = np.stack(ramps, axis=1).round().astype(np.uint8)

    def paint(self, grey: Array) -> Array:
        return cv2.applyColorMap(grey, self.colours[:, None])

    def nearest(self, colours: Array) -> tuple[Array, Array]:
        """For each of N colours, the nearest level (0 to 255) and the distance to it."""
        distance, level = cv2.batchDistance(colours.astype(np.float32), self.colours.astype(np.float32), -1, K=1)
        return level[:, 0], distance[:, 0]

    @functools.cached_property
    def _table(self) -> tuple[Array, Array]:
        side = 256 >> CELL_BITS
        level, distance = self.nearest(np.indices((side,) * 3).reshape(3, -1).T * (255 / (side - 1)))
        place = (level / 255).astype(np.float32)
        return place, np.where(distance < OFF_PALETTE, place, np.float32(np.nan))

    def levels(self, picture: Array, strict: bool = True) -> Array:
        """Each pixel's place from 0 to 1. With `strict`, a colour far from the palette, as of a logo, is NaN."""
        colours: Array = picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)
        blue, green, red = (channel.astype(np.int32) for channel in cv2.split(colours >> CELL_BITS))
        bits = 8 - CELL_BITS
        levels: Array = self._table[strict].take((blue << bits | green) << bits | red)
        return levels


@functools.cache
def known() -> dict[str, Palette]:
    listed = {
        name: Palette(np.frombuffer(bytes.fromhex(colours), np.uint8).reshape(-1, 3)[:, ::-1])
        for name, colours in read_yaml(CONFIG / "palettes.yaml").items()
    }
    ramp = np.arange(256, dtype=np.uint8)[None]
    return listed | {name: Palette(cv2.applyColorMap(ramp, code)[0]) for name, code in OPENCV_MAPS.items()}


def load(name: str) -> Palette:
    """A palette by name, or from a picture of a colour bar that is hot at its top or at its right."""
    if name in known():
        return known()[name]
    bar = cv2.imread(name) if Path(name).is_file() else None
    if bar is None:
        raise UsageError(f"unknown palette '{name}': give a picture of the colour bar, or one of {', '.join(known())}")
    return Palette(np.median(bar, axis=1)[::-1] if bar.shape[0] > bar.shape[1] else np.median(bar, axis=0))


def recognise(picture: Array) -> str:
    """The name of the known palette that is nearest to a BGR picture's colours."""
    colours = sample(picture, 100)
    return min(known(), key=lambda name: float(known()[name].nearest(colours)[1].mean()))


def brightness_or_level(picture: Array) -> Array:
    """A false-colour picture as one channel from 0 to 255 in which more is hotter."""
    name = recognise(picture)
    if name in RAINBOWS:
        return known()[name].levels(picture, strict=False) * 255
    return cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
