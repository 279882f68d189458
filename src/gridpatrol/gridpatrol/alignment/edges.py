"""Describes a picture by its edge directions, which change little with season, light, palette or contrast."""

import cv2
import numpy as np

from gridpatrol.imaging import tone
from gridpatrol.imaging.frame import Array, Frame, quantiles, sample

SIDE = 320
SATURATION = 3.5
"""An edge's weight levels off at this multiple of the picture's median gradient.

A new hot spot has very strong edges, and would otherwise outweigh the rest of the picture.
"""
BORDER = 0.16
STILL = 0.55


class Edges:
    """The edge directions of a frame, at a working size of SIDE pixels.

    Each pixel holds the cosine and sine of twice its edge's angle, weighted by the edge's strength. Doubling the angle
    makes an edge from dark to bright equal to one from bright to dark.
    """

    def __init__(self, frame: Frame) -> None:
        self.height, self.width = frame.pixels.shape[:2]
        factor = SIDE / max(self.height, self.width)
        size = max(round(self.width * factor / 4), 4) * 4, max(round(self.height * factor / 4), 4) * 4
        values = _brightness(frame, max(int(0.5 / factor), 1))
        values = cv2.resize(values, size, interpolation=cv2.INTER_AREA if factor < 1 else cv2.INTER_LINEAR)
        values = cv2.GaussianBlur(values, (5, 5), 0.8)
        across, down = (cv2.Sobel(values, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
        energy = across * across + down * down
        usual, strong = quantiles(sample(energy, 3000), 0.5, 0.95)
        weight = 1 / (energy + np.float32(max(SATURATION**2 * usual, 0.002 * strong, 1e-9)))
        self.field: Array = np.dstack([(across * across - down * down) * weight, 2 * across * down * weight])
        self.may_have_overlay = frame.pixels.dtype == np.uint8 or frame.painted
        # This matrix maps working pixels to the frame's pixels. Both have their coordinates at the pixel's centre.
        steps = np.array([self.width, self.height]) / size
        self.to_frame = np.array([[steps[0], 0, steps[0] / 2 - 0.5], [0, steps[1], steps[1] / 2 - 0.5], [0, 0, 1]])

    def levels(self, ignored: Array | None = None) -> list[Array]:
        """The edge field at three sizes, from coarse to fine, with the `ignored` pixels set to zero.

        The local mean is subtracted, so that a direction common to a whole region, such as the vertical, does not count
        as a match.
        """
        fields = [self.field if ignored is None else self.field * ~ignored[..., None]]
        for _ in range(2):
            fields.insert(0, cv2.resize(fields[0], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
        return [cv2.GaussianBlur(field, (5, 5), 0.8) - cv2.blur(field, (9, 9)) for field in fields]

    def overlay(self, other: "Edges") -> Array | None:
        """A mask of what the camera draws on both pictures, such as a colour bar, readings or a clock, or None.

        It is found as edges near the border that are in the same place in both.
        """
        if not (self.may_have_overlay and other.may_have_overlay) or self.field.shape != other.field.shape:
            return None
        shared = cv2.blur(dot(self.field, other.field), (5, 5))
        still = cv2.dilate((shared > STILL).astype(np.uint8), np.ones((9, 9), np.uint8))
        # If the middle matches too, the camera has not moved. The border then shows the scene and need not be masked.
        down, across = (round(BORDER * side) for side in still.shape)
        middle = still[down:-down, across:-across]
        if middle.mean() > 0.5 * still.mean():
            return None
        middle[:] = 0
        return still.astype(bool)


def dot(a: Array, b: Array) -> Array:
    product: Array = a[..., 0] * b[..., 0] + a[..., 1] * b[..., 1]
    return product


def sampled(field: Array, places: Array, beyond: float = 0) -> Array:
    """The field interpolated at each (x, y) row of `places`. Places outside the field get the value `beyond`."""
    x, y = np.ascontiguousarray(places.T, np.float32)[:, None]
    return np.asarray(cv2.remap(field, x, y, cv2.INTER_LINEAR, borderValue=(beyond,) * 4)[0])


def _brightness(frame: Frame, step: int) -> Array:
    """One value a pixel.

    A false-colour picture is simply made grey, as its edges do not depend on the palette's order.
    """
    if frame.pixels.ndim == 3:
        return cv2.cvtColor(np.ascontiguousarray(frame.pixels[::step, ::step]), cv2.COLOR_BGR2GRAY).astype(np.float32)
    return tone.values(frame, step)
