"""The detected parts of one frame: which holds a pixel, which are alike, and what they read."""

import math

import numpy as np

from gridpatrol.detection.detector import Detection
from gridpatrol.geometry import Box, Pixel, area, centre, contains, cover, window
from gridpatrol.imaging.frame import Array

MOST_SPECIFIC = "connector"
MARGIN = 0.01
"""How far outside its box a part still reaches, as a share of the frame's width."""
PEERS = 2
PEER_SIZE_RATIO = 2.0
BODY_SIZE_RATIO = 1.5
MAX_OVERLAP = 0.4
SAME_PLACE = 0.2
HEAD = 0.25
BANDS = 3
MIN_BODY_PIXELS = 10


def size(box: Box) -> tuple[float, float]:
    return max(box[2] - box[0], 1e-3), max(box[3] - box[1], 1e-3)


def place_in(box: Box, point: Pixel) -> tuple[float, float]:
    """The point in shares of the box's width and height."""
    width, height = size(box)
    return min(max((point[0] + 0.5 - box[0]) / width, 0), 1), min(max((point[1] + 0.5 - box[1]) / height, 0), 1)


def is_head(box: Box, point: Pixel) -> bool:
    """The terminal end: the top of a standing unit, and either end of a lying one."""
    (width, height), (across, down) = size(box), place_in(box, point)
    return down < HEAD if width < 1.5 * height else not HEAD < across < 1 - HEAD


def same_place_in(peer: Box, box: Box, point: Pixel, margin: float) -> Box:
    """The region of the peer that answers to this point of the box."""
    (across, down), (width, height) = place_in(box, point), size(peer)
    x, y = peer[0] + across * width, peer[1] + down * height
    reach = SAME_PLACE * max(math.sqrt(width * height), 4 * margin)
    return max(x - reach, peer[0]), max(y - reach, peer[1]), min(x + reach, peer[2]), min(y + reach, peer[3])


def unlike(a: Box, b: Box) -> float:
    """The larger ratio of the widths or of the heights."""
    (width, height), (other_width, other_height) = size(a), size(b)
    return max(width / other_width, other_width / width, height / other_height, other_height / height)


class Parts:
    def __init__(self, detections: list[Detection], values: Array) -> None:
        self.values = values
        self.margin = MARGIN * values.shape[1]
        self.all = sorted(detections, key=lambda part: (part.label != MOST_SPECIFIC, area(part.box)))
        self._boxes = np.array([part.box for part in self.all]).reshape(-1, 4)
        self._profiles: dict[Detection, list[float] | None] = {}

    def owners(self, points: list[Pixel]) -> list[Detection | None]:
        """The most specific part at each point: a connector before all, and otherwise the smallest."""
        if not self.all or not points:
            return [None] * len(points)
        centres = np.array(points)[:, None] + 0.5
        outside = np.maximum(self._boxes[:, :2] - centres, centres - self._boxes[:, 2:]).max(axis=2)
        # A connector's box is small and loosely placed, so it also claims a near miss.
        reach = np.array([self.margin * (part.label == MOST_SPECIFIC) for part in self.all])
        rank = np.where(outside <= 0, 0, np.where(outside <= reach, 0.5, np.where(outside <= self.margin, 4, np.inf)))
        rank += reach == 0
        return [self.all[best] if row[best] < np.inf else None for row, best in zip(rank, rank.argmin(1), strict=True)]

    def peers(self, part: Detection, ratio: float = PEER_SIZE_RATIO) -> list[Detection]:
        """The other phases: parts of this class and about this size, the most alike first."""
        alike = [
            other
            for other in self.all
            if other.label == part.label and unlike(part.box, other.box) <= ratio
            if cover(part.box, other.box) < MAX_OVERLAP
        ]
        if len(alike) <= PEERS:
            return alike
        mount = self._mount(part)

        def distance(other: Detection) -> float:
            other_mount = self._mount(other)
            moved = abs(mount[1] - other_mount[1]) if mount[0] == other_mount[0] else 1
            return math.log(unlike(part.box, other.box)) + moved + abs(part.box[1] - other.box[1]) / len(self.values)

        return sorted(alike, key=distance)[:PEERS]

    def _mount(self, part: Detection) -> tuple[str, float]:
        """The class of the unit that a part sits on, and how far down it."""
        middle = centre(part.box)
        for unit in self.all:
            if unit.label != part.label and area(unit.box) > area(part.box) and contains(unit.box, middle, self.margin):
                return unit.label, place_in(unit.box, middle)[1]
        return "", 0

    def same_place(self, part: Detection, point: Pixel) -> list[float]:
        """The hottest pixel near that place on each peer. A connector is too small to have places."""
        readings = []
        for peer in self.peers(part):
            near = peer.box if part.label == MOST_SPECIFIC else same_place_in(peer.box, part.box, point, self.margin)
            patch = self.values[window(near)]
            if np.isfinite(patch).any():
                readings.append(round(float(np.nanmax(patch)), 2))
        return readings

    def profile(self, part: Detection) -> list[float] | None:
        """The body's temperature in bands along its length, without its ends. None if it is too small to read."""
        if part not in self._profiles:
            self._profiles[part] = self._read_profile(part.box)
        return self._profiles[part]

    def _read_profile(self, box: Box) -> list[float] | None:
        patch = self.values[window(box)]
        lying = patch.shape[1] >= 1.5 * patch.shape[0]
        patch = patch.T if lying else patch
        length, width = patch.shape
        if width < MIN_BODY_PIXELS or length < MIN_BODY_PIXELS:
            return None
        start, band = round(0.3 * length), round(0.45 * length / BANDS)
        body = patch[start : start + BANDS * band, width // 4 : width - width // 4 : max(width // 24, 1)]
        ordered = np.sort(body.reshape(BANDS, -1), axis=1)
        # Sky shows between the sheds and beside a leaning unit, so the body is the warmer part of each band.
        profile: list[float] = ordered[:, int(0.6 * ordered.shape[1])].tolist()
        return profile if all(map(math.isfinite, profile)) else None
