"""Places on a part, found from its box."""

import math

from gridpatrol.geometry import Box, Pixel

HEAD = 0.25
SAME_PLACE = 0.2


def size(box: Box) -> tuple[float, float]:
    return max(box[2] - box[0], 1e-3), max(box[3] - box[1], 1e-3)


def is_lying(box: Box) -> bool:
    width, height = size(box)
    return width >= 1.5 * height


def inner(box: Box, across: float, down: float) -> Box:
    """The box without these shares of its width and height on each side."""
    width, height = size(box)
    return box[0] + across * width, box[1] + down * height, box[2] - across * width, box[3] - down * height


def grown(box: Box, margin: float) -> Box:
    return box[0] - margin, box[1] - margin, box[2] + margin, box[3] + margin


def place_in(box: Box, pixel: Pixel) -> tuple[float, float]:
    """The pixel in shares of the box's width and height."""
    width, height = size(box)
    return min(max((pixel[0] + 0.5 - box[0]) / width, 0), 1), min(max((pixel[1] + 0.5 - box[1]) / height, 0), 1)


def is_head(box: Box, pixel: Pixel) -> bool:
    """Whether the pixel is at the terminal end: the top of a standing unit, or either end of a lying one."""
    across, down = place_in(box, pixel)
    return not HEAD < across < 1 - HEAD if is_lying(box) else down < HEAD


def same_place_in(peer: Box, box: Box, pixel: Pixel, margin: float) -> Box:
    """The region of the peer that corresponds to this pixel of the box."""
    (across, down), (width, height) = place_in(box, pixel), size(peer)
    x, y = peer[0] + across * width, peer[1] + down * height
    reach = SAME_PLACE * max(math.sqrt(width * height), 4 * margin)
    return max(x - reach, peer[0]), max(y - reach, peer[1]), min(x + reach, peer[2]), min(y + reach, peer[3])


def unlike(a: Box, b: Box) -> float:
    """The larger ratio of the widths or of the heights."""
    (width, height), (other_width, other_height) = size(a), size(b)
    return max(width / other_width, other_width / width, height / other_height, other_height / height)
