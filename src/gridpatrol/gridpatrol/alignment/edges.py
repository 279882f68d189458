"""A picture as the directions of its edges, which outlast a change of season, light, palette or contrast."""

import cv2
import numpy as np

from gridpatrol.imaging import tone
from gridpatrol.imaging.frame import Array, Frame, quantiles, sample

SIDE = 320
SATURATION = 3.5
"""An edge counts in full from this many times the picture's usual slope, so a new hot spot is one edge among many."""
BORDER = 0.16
STILL = 0.55


class Edges:
    """Each pixel holds its edge's angle doubled, as two numbers, so that dark on bright equals bright on dark."""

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
        # From a working pixel to the frame's, both counted from their middles.
        steps = np.array([self.width, self.height]) / size
        self.to_frame = np.array([[steps[0], 0, steps[0] / 2 - 0.5], [0, steps[1], steps[1] / 2 - 0.5], [0, 0, 1]])

    def levels(self, ignored: Array | None = None) -> list[Array]:
        """From coarse to fine. What a whole region shares, such as everything being upright, is taken out."""
        fields = [self.field if ignored is None else self.field * ~ignored[..., None]]
        for _ in range(2):
            fields.insert(0, cv2.resize(fields[0], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
        return [cv2.GaussianBlur(field, (5, 5), 0.8) - cv2.blur(field, (9, 9)) for field in fields]

    def overlay(self, other: "Edges") -> Array | None:
        """Where both pictures have the same edges near their border: a colour bar, printed readings or a clock."""
        if not (self.may_have_overlay and other.may_have_overlay) or self.field.shape != other.field.shape:
            return None
        shared = cv2.blur(dot(self.field, other.field), (5, 5))
        still = cv2.dilate((shared > STILL).astype(np.uint8), np.ones((9, 9), np.uint8))
        # Where the middle is still too, the camera has not moved, and the border is as good as the rest.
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
    """The field at each row's x and y, between its pixels."""
    x, y = np.ascontiguousarray(places.T, np.float32)[:, None]
    return np.asarray(cv2.remap(field, x, y, cv2.INTER_LINEAR, borderValue=(beyond,) * 4)[0])


def _brightness(frame: Frame, step: int) -> Array:
    """A palette's own brightness will do, as it need not rise with the heat."""
    if frame.pixels.ndim == 3:
        return cv2.cvtColor(np.ascontiguousarray(frame.pixels[::step, ::step]), cv2.COLOR_BGR2GRAY).astype(np.float32)
    return tone.values(frame, step)
