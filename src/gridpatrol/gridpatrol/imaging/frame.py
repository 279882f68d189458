"""One picture, on its way through the chain."""

import functools
import math
import os
from dataclasses import dataclass
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
CameraKind = Literal["thermal", "visible"]
Status = Literal["ok", "unmeasured", "unreadable"]

MAX_PIXELS = 100_000_000
MIN_SIDE = 8
NEIGHBOURS = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)


@dataclass(frozen=True, eq=False)
class Frame:
    """A thermal frame whose status is `ok` holds float32 °C, with NaN where a pixel has no reading.

    Any other frame holds a picture: BGR bytes, or one channel in which more is hotter.
    """

    source: str
    kind: CameraKind
    pixels: Array
    status: Status = "ok"
    reason: str | None = None
    ceiling: float = math.inf
    """The temperature at which the camera clips."""
    raw: Array | None = None
    """The camera's own counts or false colours, where the temperatures were made from those."""
    painted: bool = False
    """The temperatures were read off false colours, among which a colour bar may be."""
    taken: float | None = None
    """Seconds since 1970, where a recording tells."""
    air: float | None = None
    """The air temperature that somebody entered in the camera, where its file tells."""
    dead_pixels: tuple[int, ...] = ()
    """Faulty pixels of the sensor, as indices into the flattened frame. `pixels` keeps what they read."""

    @functools.cached_property
    def mended(self) -> Array:
        """The pixels to measure on: each dead one has the value of its warmest neighbour."""
        if not self.dead_pixels:
            return self.pixels
        mended = self.pixels.copy()
        known = np.nan_to_num(self.pixels, nan=float(np.nanmin(self.pixels)))
        mended.put(self.dead_pixels, cv2.dilate(known, NEIGHBOURS).take(self.dead_pixels))
        return mended

    @property
    def has_temperatures(self) -> bool:
        return self.kind == "thermal" and self.status == "ok"

    @classmethod
    def unreadable(cls, source: str, kind: CameraKind, reason: object) -> "Frame":
        return cls(source, kind, np.zeros((0, 0), np.uint8), "unreadable", " ".join(str(reason).split()))


def printable(text: str) -> str:
    """A file's name need not be UTF-8, but what is printed or sent in a message must."""
    return os.fsencode(text).decode(errors="replace")


def sample(pixels: Array, count: int = 8000) -> Array:
    """About `count` pixels from an even grid, for statistics whose cost does not grow with the frame."""
    step = max(round(math.sqrt(pixels.shape[0] * pixels.shape[1] / count)), 1)
    return pixels[step // 2 :: step, step // 2 :: step].reshape(-1, *pixels.shape[2:])


def square(side: int) -> Array:
    """A kernel for OpenCV's morphology."""
    return np.ones((side, side), np.uint8)


def quantiles(values: Array, *shares: float) -> list[float]:
    """Nearest-rank quantiles of the finite values, or NaN where there are none."""
    ordered = np.sort(values[np.isfinite(values)])
    return [float(ordered[round(share * (ordered.size - 1))]) if ordered.size else math.nan for share in shares]
