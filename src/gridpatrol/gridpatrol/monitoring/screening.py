"""Keeps poor samples out of trends. It never touches a finding."""

import cv2
import numpy as np

from gridpatrol.imaging import tone
from gridpatrol.imaging.frame import Array, CameraKind, Frame, sample
from gridpatrol.imaging.quality import WORKING_SIDE, sharpness

MIN_THERMAL_SHARPNESS = 0.21


class FrozenFrameCheck:
    def __init__(self) -> None:
        self._before: dict[CameraKind, Array] = {}

    def is_frozen(self, frame: Frame) -> bool:
        """A sensor's noise never repeats. Call this for every frame."""
        before, self._before[frame.kind] = self._before.get(frame.kind), sample(frame.pixels, 1000)
        return before is not None and np.array_equal(before, self._before[frame.kind], equal_nan=True)


def is_blurred(frame: Frame) -> bool:
    """Blur spreads a hot spot, which then reads too low. A blurred photo is already `unmeasured`."""
    if not frame.has_temperatures:
        return False
    values = tone.heat(frame.pixels)
    if (factor := WORKING_SIDE / max(values.shape)) < 1:
        values = cv2.resize(values, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
    grey = tone.equalise(values)
    return sharpness(grey, cv2.blur(grey, (5, 5))) < MIN_THERMAL_SHARPNESS
