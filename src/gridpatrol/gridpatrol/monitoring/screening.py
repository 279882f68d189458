"""Recognises frozen and blurred frames, so that their readings stay out of trends. Findings are not affected."""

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
        """Whether the frame equals the previous one of its kind. Call this for every frame.

        A working sensor's noise never repeats, so equal frames mean that the camera has frozen.
        """
        before, self._before[frame.kind] = self._before.get(frame.kind), sample(frame.pixels, 1000)
        return before is not None and np.array_equal(before, self._before[frame.kind], equal_nan=True)


def is_blurred(frame: Frame) -> bool:
    """Whether a thermogram is blurred. Blur spreads a hot spot, which then reads too low.

    Colour photos are not tested here, because a blurred one already has the status `unmeasured`.
    """
    if not frame.has_temperatures:
        return False
    values = tone.heat(frame.pixels)
    if (factor := WORKING_SIDE / max(values.shape)) < 1:
        values = cv2.resize(values, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
    grey = tone.equalise(values)
    return sharpness(grey, cv2.blur(grey, (5, 5))) < MIN_THERMAL_SHARPNESS
