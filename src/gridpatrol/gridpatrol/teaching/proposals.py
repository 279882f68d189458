"""A first guess at a point's parts, from the detector's boxes: which are sister phases, and of which asset."""

import string
from collections.abc import Callable
from typing import Any

from gridpatrol.detection.detector import Detection
from gridpatrol.geometry import centre, cover, gap
from gridpatrol.inspectors.thermal.locate import MAX_OVERLAP, MOST_SPECIFIC, PEER_SIZE_RATIO
from gridpatrol.inspectors.thermal.shapes import place_in, size, unlike

PHASES = 3
SISTER_SIZE_RATIO = 1.7
SAME_SEAT = 0.3


def _sisters(parts: list[Detection]) -> list[list[Detection]]:
    """Like parts at about one height, from left to right, at most three to a group."""
    rows: list[list[Detection]] = []
    for part in sorted(parts, key=lambda part: centre(part.box)):
        for row in rows:
            last = row[-1]
            level = abs(centre(last.box)[1] - centre(part.box)[1]) < 1.5 * size(part.box)[1]
            alike = last.label == part.label and unlike(last.box, part.box) <= SISTER_SIZE_RATIO
            if alike and level and cover(last.box, part.box) < MAX_OVERLAP:
                row.append(part)
                break
        else:
            rows.append([part])
    groups = []
    for row in rows:
        # Six clamps in a row are two to a phase, whereas six units are two sets of three.
        if row[0].label == MOST_SPECIFIC and len(row) % PHASES == 0:
            groups += [row[start :: len(row) // PHASES] for start in range(len(row) // PHASES)]
        else:
            groups += [row[start : start + PHASES] for start in range(0, len(row), PHASES)]
    return groups


def propose(detections: list[Detection], point: str) -> list[dict[str, Any]]:
    """Entries for the site file. Assets get stand-in names, and phases are lettered from the left."""
    entries: dict[Detection, dict[str, Any]] = {}
    numbers: dict[str, int] = {}

    def fresh(stem: str) -> str:
        numbers[stem] = numbers.get(stem, 0) + 1
        return f"{stem}{numbers[stem]}"

    def enter(group: list[Detection], hosts: dict[Detection, Detection]) -> None:
        label = group[0].label
        asset = "" if hosts else f"{point}-{fresh(''.join(word[0] for word in label.split('_')).upper())}"
        name = fresh(f"{label}s-") if len(group) > 1 else None
        for letter, part in zip(string.ascii_uppercase, group, strict=False):
            owner = entries[hosts[part]] if hosts else {"asset": asset, "phase": letter if name else None}
            box = [round(edge) for edge in part.box]
            entries[part] = {"asset": owner["asset"], "phase": owner["phase"], "type": label, "box": box, "group": name}

    units = [part for part in detections if part.label != MOST_SPECIFIC and min(size(part.box)) >= 2]
    for group in _sisters(units):
        enter(group, {})
    clamps = [part for part in detections if part.label == MOST_SPECIFIC and min(size(part.box)) >= 2]
    hosts = {}
    for clamp in clamps:
        near = [unit for unit in units if gap(unit.box, clamp.box) < size(clamp.box)[0] / 2]
        if near:
            hosts[clamp] = min(near, key=lambda unit: abs(centre(unit.box)[0] - centre(clamp.box)[0]))
    seats: list[list[Detection]] = []
    for clamp in sorted(hosts, key=lambda clamp: centre(clamp.box)):
        host = hosts[clamp]
        for seat in seats:
            other = hosts[seat[0]]
            places = place_in(host.box, centre(clamp.box)), place_in(other.box, centre(seat[0].box))
            same = max(abs(mine - theirs) for mine, theirs in zip(*places, strict=True)) < SAME_SEAT
            if same and entries[host]["asset"] == entries[other]["asset"] and host not in map(hosts.get, seat):
                seat.append(clamp)
                break
        else:
            seats.append([clamp])
    for seat in seats:
        enter(seat, hosts)
    for group in _sisters([clamp for clamp in clamps if clamp not in hosts]):
        enter(group, {})
    _group_the_rest(entries, fresh)
    return list(entries.values())


def _group_the_rest(entries: dict[Detection, dict[str, Any]], fresh: Callable[[str], str]) -> None:
    """Phases also stand one above or behind another. A part without a group joins the most alike part that it can."""
    for part, entry in entries.items():
        if entry["group"]:
            continue
        ratio = PEER_SIZE_RATIO if part.label == MOST_SPECIFIC else SISTER_SIZE_RATIO
        apart = (other for other in entries if other.label == part.label and cover(other.box, part.box) < MAX_OVERLAP)
        alike = [other for other in apart if unlike(other.box, part.box) <= ratio]
        if alike:
            sister = entries[min(alike, key=lambda other: (bool(entries[other]["group"]), unlike(other.box, part.box)))]
            entry["group"] = sister["group"] = sister["group"] or fresh(f"{part.label}s-")
