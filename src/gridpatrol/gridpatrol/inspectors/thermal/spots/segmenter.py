"""The chain's first stage."""

from gridpatrol.hot_spot import HotSpot
from gridpatrol.imaging.frame import Frame
from gridpatrol.inspectors.thermal.spots.dead_pixels import without_noise
from gridpatrol.inspectors.thermal.spots.false_colour import colour_spots
from gridpatrol.inspectors.thermal.spots.temperature import temperature_spots


def segment(frame: Frame) -> tuple[Frame, list[HotSpot]]:
    """The frame with its noisy pixels marked, and its hot spots, the hottest first."""
    if frame.kind != "thermal" or frame.status == "unreadable":
        return frame, []
    if not frame.has_temperatures:
        return frame, colour_spots(frame.pixels)
    frame = without_noise(frame)
    return frame, temperature_spots(frame)
