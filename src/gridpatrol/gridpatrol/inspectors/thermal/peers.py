"""Measure: T2, from a place's peers or else from the equipment round it."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gridpatrol.geometry import Pixel, contains
from gridpatrol.imaging.frame import quantiles
from gridpatrol.inspectors.thermal.grading import SKY_MARGIN
from gridpatrol.inspectors.thermal.locate import MOST_SPECIFIC, LocatedPart
from gridpatrol.inspectors.thermal.places import Place
from gridpatrol.inspectors.thermal.scene import Scene
from gridpatrol.inspectors.thermal.shapes import grown, same_place_in, size

SLIGHT = 3.0
"""K. Sound contacts differ by this much, through their surfaces and what they mirror."""
MIN_SEARCHED_RISE = 4.0
"""K over T0 from which a hot spot's peers are searched for in the picture."""


class Peer(NamedTuple):
    celsius: float
    pixel: Pixel
    part: LocatedPart | None = None


def on_sisters(scene: Scene, peak: Pixel, part: LocatedPart) -> Iterator[Peer]:
    """The same place on each peer. A connector is too small to have places."""
    for peer in part.peers:
        near = None if part.label == MOST_SPECIFIC else same_place_in(peer.box, part.box, peak, scene.taught.margin)
        pixel = next(iter(scene.own_peaks(peer, near)), None) if peer.teaching else scene.hottest(near or peer.box)
        if pixel:
            yield Peer(peer.true_celsius(scene.peak_map.reading(pixel), scene.ambient.value), pixel, peer)


def sound(scene: Scene, peers: Iterable[Peer]) -> list[Peer]:
    """The coolest first, without those that are so cold that they mirror the sky.

    Two clamps that agree are believed over an estimate of T0, which warm ground or steel may have raised.
    """
    ordered = sorted(peers, key=lambda peer: peer.celsius)
    if usable := [peer for peer in ordered if peer.celsius >= scene.ambient.low - SKY_MARGIN]:
        return usable
    clamps = [peer for peer in ordered if peer.part and peer.part.label == MOST_SPECIFIC][-2:]
    return clamps if len(clamps) == 2 and clamps[1].celsius - clamps[0].celsius <= SLIGHT else []


def are_enough(scene: Scene, peers: list[Peer]) -> bool:
    """A single peer that is hot itself may be a second fault."""
    return len(peers) > 1 or any(peer.celsius - scene.ambient.value < scene.rules.small_rise for peer in peers)


def from_picture(scene: Scene, place: Place, detected: LocatedPart | None) -> list[Peer]:
    """The sound peers that the detector and the picture's repetition give, the coolest first."""
    t1 = scene.peak_map.reading(place.peak)
    rise = t1 - scene.ambient.value
    peers = list(on_sisters(scene, place.peak, detected)) if detected else []
    if place.spot and rise >= MIN_SEARCHED_RISE and not are_enough(scene, sound(scene, peers)):
        pixels = map(scene.hottest, scene.repetition.like_places(place.peak, place.box))
        peers += [Peer(scene.peak_map.reading(pixel), pixel) for pixel in pixels if pixel]
    peers = _distinct(scene, place, sound(scene, peers))
    # Warmth that all three phases share comes from the load or the sun, so a cooler look-alike is no peer.
    shared = [peer for peer in peers if abs(t1 - peer.celsius) <= max(SLIGHT, 0.2 * rise)]
    return shared if len(shared) >= 2 else peers


def _distinct(scene: Scene, place: Place, peers: list[Peer]) -> list[Peer]:
    """Two sources often find the same peer, and one may find the place's own heat."""
    near, kept = 4 * scene.taught.margin, list[Peer]()
    for peer in reversed(peers):
        own = contains(place.box, peer.pixel, scene.taught.margin)
        if not own and all(math.dist(peer.pixel, other.pixel) > near for other in kept):
            kept.append(peer)
    return kept[::-1]


def neighbouring(scene: Scene, place: Place) -> float | None:
    """The temperature of the equipment round a place. It is None where there is only sky."""
    ring = scene.ring(grown(place.box, scene.taught.margin), max(*size(place.box), 4 * scene.taught.margin))
    solid = ring[ring >= scene.ambient.low - SKY_MARGIN]
    # In a close-up the fault's own warmth fills much of the ring.
    cool = solid[solid < (scene.peak_map.reading(place.peak) + scene.ambient.value) / 2]
    solid = cool if cool.size > max(0.02 * ring.size, 0.15 * solid.size) else solid
    return round(quantiles(solid, 0.7)[0], 2) if solid.size > 0.02 * ring.size else None
