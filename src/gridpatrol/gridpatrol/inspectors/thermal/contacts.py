"""Measure: the comparisons of one place, with its taught group and with the peers that the picture gives."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from gridpatrol.geometry import Pixel, contains, window
from gridpatrol.inspectors.thermal.bodies import forgiven
from gridpatrol.inspectors.thermal.details import Heating
from gridpatrol.inspectors.thermal.grading import Reading
from gridpatrol.inspectors.thermal.locate import MOST_SPECIFIC, LocatedPart
from gridpatrol.inspectors.thermal.peers import SLIGHT, are_enough, from_picture, neighbouring, on_sisters, sound
from gridpatrol.inspectors.thermal.places import Place
from gridpatrol.inspectors.thermal.rules import UNIDENTIFIED
from gridpatrol.inspectors.thermal.scene import Comparison, Scene
from gridpatrol.inspectors.thermal.shapes import inner, is_head

CLEARLY_WARMER = 5.0
"""K by which taught sisters must top a guessed T2 to overrule it, where the rise is not slight."""
LIKELY_SCORE, LIKELY_SCORE_ON_CLAMP = 0.27, 0.15
"""A hot spot that scores less is often the sun's. It needs two peers, and a large lead over both."""


def comparisons(scene: Scene, place: Place) -> Iterator[Comparison]:
    """A taught part is read against its group and also as if untaught, so that teaching never hides a fault."""
    taught, detected = scene.taught.owner(place.peak), scene.detected.owner(place.peak)
    if detected and detected.label != MOST_SPECIFIC and scene.peak_map.is_at_edge(place.peak):
        # The heat belongs to something outside the picture, whatever box reaches the edge there.
        detected = None
    part = taught or detected
    if taught and detected and detected.generality < taught.generality and not detected.is_same_as(taught):
        part = detected
    by_group = _against_group(scene, place, taught) if taught else None
    if by_group and (part is taught or not place.spot):
        yield by_group
    if place.spot or not taught or part is not taught:
        for comparison in _against_picture(scene, place, part, detected):
            if not (by_group and _is_refuted(scene, comparison, by_group)):
                yield comparison


def _is_refuted(scene: Scene, guess: Comparison, by_group: Comparison) -> bool:
    """Whether the taught sisters show that a guessed T2 is too cool, because the load warms every phase there."""
    part, sister, guessed = by_group.part, by_group.peer_celsius, guess.reading.t2
    if part is None or sister is None:
        return False
    slight = by_group.reading.t1 - scene.ambient.value < scene.rules.small_rise
    if slight and abs(by_group.reading.t1 - sister) < SLIGHT:
        return True
    # A peer that was taught as the same type of part is no guess, whatever its group.
    other = scene.taught.owner(guess.peer) if guess.peer else None
    if other and other is not part and other.label == part.label == MOST_SPECIFIC:
        return False
    # One sister that is hot itself may be a second fault.
    if not slight and len(part.peers) < 2 and sister - scene.ambient.value >= scene.rules.small_rise:
        return False
    return guessed is None or sister - guessed > (SLIGHT if slight else CLEARLY_WARMER)


def _reading(scene: Scene, place: Place, part: LocatedPart | None, t2: float | None, heating: Heating) -> Reading:
    t0, t1 = scene.ambient.value, scene.peak_map.reading(place.peak)
    label, clipped = part.label if part else UNIDENTIFIED, scene.peak_map.is_clipped(place.peak)
    return Reading(label, part.true_celsius(t1, t0) if part else t1, t2, t0, heating, clipped)


def _against_group(scene: Scene, place: Place, part: LocatedPart) -> Comparison:
    on_body = part.limits.heating == "voltage" and not is_head(part.box, place.peak)
    heating: Heating = "voltage" if on_body else "current"
    peers = list(on_sisters(scene, place.peak, part))
    peer = next(iter(sound(scene, peers)), None)
    if peer is None and not scene.ambient.estimated:
        # Against a measured T0, grading sees that this peer mirrors the sky, and asks for a check.
        peer = max(peers, key=lambda each: each.celsius, default=None)
    reading = _reading(scene, place, part, peer and peer.celsius, heating)
    if peer is None or peer.part is None:
        # Without a peer, only a hot spot is suspect for its rise: the rest may be sunshine.
        return Comparison(reading, part, place.peak, compared=_is_likely(place, part))
    standing = _at_teaching(scene, part, place.peak) - _at_teaching(scene, peer.part, peer.pixel)
    t2, likely = peer.celsius, _is_likely(place, part)
    changed = not reading.t1 - t2 - standing < SLIGHT
    if on_body:
        # Single pixels of sound bodies differ by more than their limits, so only a hot spot counts there.
        t2 = round(t2 + max(forgiven(np.array([[standing]])).item(), 0), 2)
        compared = likely and (changed or reading.t1 - peer.celsius >= 2 * SLIGHT)
    else:
        # A slight or diffuse difference that was there at teaching comes from the sky, or from what stands behind.
        compared = changed or (likely and reading.t1 - reading.t0 >= scene.rules.small_rise)
    reading = Reading(reading.label, reading.t1, t2, reading.t0, heating, reading.clipped, taught=True)
    return Comparison(reading, part, place.peak, peer.pixel, compared=compared, peer_celsius=peer.celsius)


def _at_teaching(scene: Scene, part: LocatedPart, pixel: Pixel) -> float:
    """What the reference read about this pixel of a part. It is NaN where that is unknown, or is not to count."""
    if not (scene.as_taught and part.teaching and part.teaching.point.frame.has_temperatures):
        return math.nan
    x, y = (cv2.invertAffineTransform(part.teaching.matrix) @ (*pixel, 1)).tolist()
    near = part.teaching.point.frame.pixels[window((x - 1, y - 1, x + 2, y + 2))]
    then = float(near.max()) if near.size else math.nan
    return part.true_celsius(then, scene.ambient.value) if math.isfinite(then) else then


def _against_picture(
    scene: Scene, place: Place, part: LocatedPart | None, detected: LocatedPart | None
) -> Iterator[Comparison]:
    """`part` gives the limits. The peers come from the detector and from the picture's repetition."""
    t1 = scene.peak_map.reading(place.peak)
    rise = t1 - scene.ambient.value
    on_clamp = bool(part and part.label == MOST_SPECIFIC)
    likely = _is_likely(place, part)
    peers = from_picture(scene, place, detected)
    if peers:
        peer = peers[0]
        slight = rise < scene.rules.small_rise
        clear = (on_clamp or len(peers) > 1) and not slight and t1 - peers[-1].celsius >= 2 * SLIGHT
        compared = likely or bool(place.spot and clear and _stands_out(scene, place))
        # Single pixels of sound bodies differ by more than the limits for voltage heating.
        heating = _heating(part, place.peak) if t1 - peer.celsius >= 2 * SLIGHT else "current"
        t2 = part.true_celsius(peer.celsius, scene.ambient.value) if part else peer.celsius
        yield Comparison(_reading(scene, place, part, t2, heating), part, place.peak, peer.pixel, compared=compared)
        if are_enough(scene, peers):
            return
    neighbours = neighbouring(scene, place) if likely else None
    if neighbours is None:
        yield Comparison(_reading(scene, place, part, None, "current"), part, place.peak, compared=likely)
    else:
        t2 = part.true_celsius(neighbours, scene.ambient.value) if part else neighbours
        yield Comparison(_reading(scene, place, part, t2, "current"), part, place.peak, like_for_like=False)


def _is_likely(place: Place, part: LocatedPart | None) -> bool:
    on_clamp = part is not None and part.label == MOST_SPECIFIC
    return place.spot is not None and place.spot.score >= (LIKELY_SCORE_ON_CLAMP if on_clamp else LIKELY_SCORE)


def _stands_out(scene: Scene, place: Place) -> bool:
    """Sunlit ground that shows through a part's box is no warmer than the ground beside it."""
    return scene.peak_map.reading(place.peak) - scene.around(place.box, 0.95)[0] >= SLIGHT


def _heating(part: LocatedPart | None, peak: Pixel) -> Heating:
    """Heat on the rim or at the end of a unit's box is most often a contact that the detector has not boxed."""
    if part and not is_head(part.box, peak) and contains(inner(part.box, 0.25, 0.15), peak):
        return part.limits.heating
    return "current"
