"""The chain's first stage."""

from dataclasses import replace

from gridpatrol.imaging.frame import Frame
from gridpatrol.segmentation.dead_pixels import without_dead_pixels
from gridpatrol.segmentation.false_colour import colour_spots
from gridpatrol.segmentation.spot import HotSpot
from gridpatrol.segmentation.temperature import temperature_spots


def segment(frame: Frame) -> tuple[Frame, list[HotSpot]]:
    """The frame with its dead pixels mended, and its hot spots, the hottest first."""
    if frame.kind != "thermal" or frame.status == "unreadable":
        return frame, []
    if not frame.has_temperatures:
        return frame, colour_spots(frame.pixels)
    frame = replace(frame, pixels=without_dead_pixels(frame.pixels))
    return frame, temperature_spots(frame)
