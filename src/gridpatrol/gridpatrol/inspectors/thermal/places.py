"""Measure: which places of a frame are read."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from gridpatrol.geometry import Box, Pixel, contains, union, window
from gridpatrol.hot_spot import HotSpot
from gridpatrol.imaging.frame import quantiles
from gridpatrol.inspectors.thermal.locate import MOST_SPECIFIC, LocatedPart
from gridpatrol.inspectors.thermal.rules import UNIDENTIFIED
from gridpatrol.inspectors.thermal.scene import Scene
from gridpatrol.inspectors.thermal.shapes import grown, inner, is_lying

PEAKS_OF_A_UNIT = 3
MIN_LEAD = 3.0


@dataclass(eq=False)
class Place:
    peak: Pixel
    box: Box
    """The heat that belongs to the peak."""
    spot: HotSpot | None = None
    """None where the segmenter saw nothing, and the place is read for its temperature or because it is taught."""


def find_places(scene: Scene, spots: list[HotSpot]) -> list[Place]:
    """The hot spots first. Then what the segmenter cannot know of: the parts' own peaks, and their limits."""
    places = [Place(spot.peak, spot.box, spot) for spot in spots]
    _cover_heat(scene, places)
    own = [peak for part in scene.taught.parts for peak in _taught_peaks(scene, part)]
    own += [peak for part in scene.detected.parts for peak in _peak_above_ts(scene, part)]
    known = {place.peak for place in places}
    return places + [Place(peak, _pixel_box(peak)) for peak in dict.fromkeys(own) if peak not in known]


def _pixel_box(pixel: Pixel) -> Box:
    return pixel[0], pixel[1], pixel[0] + 1, pixel[1] + 1


def _cover_heat(scene: Scene, places: list[Place]) -> None:
    """Gives every pixel that is clipped, or at or above the Ts of an unidentified part, to one place."""
    peak_map = scene.peak_map
    floor = min(scene.rules.part(UNIDENTIFIED).ts, peak_map.ceiling) - 0.005
    if peak_map.cells.max() < floor:
        return
    hot = cv2.morphologyEx((peak_map.cells >= floor).view(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    count, regions, sizes, _ = cv2.connectedComponentsWithStats(hot)
    holders = {int(regions[p.peak[1] // peak_map.step, p.peak[0] // peak_map.step]): p for p in reversed(places)}
    for region in range(1, count):
        x, y, width, height = sizes[region, :4].tolist()
        box, cells = peak_map.box(x, y, width, height), np.s_[y : y + height, x : x + width]
        right, down = cv2.minMaxLoc(peak_map.cells[cells], (regions[cells] == region).view(np.uint8))[3]
        peak = peak_map.pixel((x + right, y + down))
        holder = holders.get(region) or next((place for place in places if contains(place.box, peak)), None)
        if holder and peak_map.reading(holder.peak) >= peak_map.reading(peak):
            holder.box = union(holder.box, box)
        else:
            places.append(Place(peak, box))


def _taught_peaks(scene: Scene, part: LocatedPart) -> list[Pixel]:
    return scene.own_peaks(part)[: 1 if part.label == MOST_SPECIFIC else PEAKS_OF_A_UNIT]


def _peak_above_ts(scene: Scene, part: LocatedPart) -> Iterator[Pixel]:
    """Only the middle of a detected box is read, as its rim holds whatever stands behind the part.

    The foot of a standing unit is left out too, because a tank or the ground warms it.
    """
    middle, values = inner(part.box, 0.25, 0.1), scene.peak_map.values
    if not is_lying(part.box):
        middle = *middle[:3], (middle[1] + middle[3]) / 2
    patch = values[window(grown(middle, scene.detected.margin))]
    if not patch.size or patch.max() < part.limits.ts:
        return
    # Where the part is mostly cooler, a peak that is no warmer than the surroundings shows what stands behind it.
    behind = scene.around(part.box, 0.95)[0] if quantiles(patch, 0.5)[0] < part.limits.ts else -np.inf
    for peak in scene.own_peaks(part, middle)[:1]:
        if values[peak[::-1]] >= part.limits.ts and not values[peak[::-1]] < behind + MIN_LEAD:
            yield peak
