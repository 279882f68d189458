"""Taught points: faults by asset, real revisits, and stains against a reference."""

import os
import tempfile
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml
from diagnosis import healthy_scenes, print_shares
from faults import CLASSES, GRADES, can_hold, inject, like_units

from gridpatrol.alignment.reference import Reference
from gridpatrol.chain import Diagnoser, detected, segmented
from gridpatrol.detection.detector import Detection, Detector, DetectorSettings
from gridpatrol.findings import precedence
from gridpatrol.geometry import cover
from gridpatrol.imaging.cameras import Camera, centikelvin
from gridpatrol.imaging.frame import Array, Frame
from gridpatrol.inspection import Inspection
from gridpatrol.inspectors.settings import DiagnosisSettings
from gridpatrol.inspectors.thermal.shapes import unlike
from gridpatrol_sim.oil import marks
from gridpatrol_sim.oil.layer import Layer, noise

Rng = np.random.Generator


def moved(pixels: Array, shift: Any, roll: float = 0, zoom: float = 1) -> tuple[Array, Array]:
    """Another view of the picture. Its border is drawn out into what the first view did not show."""
    height, width = pixels.shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), roll, zoom)
    matrix[:, 2] += shift
    return cv2.warpAffine(pixels, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE), matrix


def another_view(rng: Rng, pixels: Array) -> tuple[Array, Array]:
    return moved(pixels, rng.uniform(-20, 20, 2), rng.uniform(-3, 3), rng.uniform(0.92, 1.08))


def in_view(box: Any, matrix: Array, shape: tuple[int, ...]) -> bool:
    corners = np.array([(x, y, 1) for x in box[::2] for y in box[1::2]]) @ matrix.T
    return bool((corners > -1).all() and (corners < np.add(shape[1::-1], 1)).all())


def taught(folder: Path, reference: Array, camera: str, parts: list[dict[str, Any]]) -> Diagnoser:
    cv2.imwrite(str(folder / "reference.png"), reference, [cv2.IMWRITE_PNG_COMPRESSION, 0])
    point = {"id": "here", "reference": "reference.png", "camera": camera, "parts": parts}
    (folder / "site.yaml").write_text(yaml.safe_dump({"points": [point]}))
    diagnoser = Diagnoser(DiagnosisSettings(site=str(folder / "site.yaml"), point="here"))
    diagnoser.check_point([Camera(camera).kind])
    return diagnoser


def as_parts(units: list[Detection], others: list[Detection]) -> list[dict[str, Any]]:
    """The units make one group. Each part is an asset of its own, numbered from the first unit."""
    listed = [(unit, "group") for unit in units] + [(part, None) for part in others if part not in units]
    return [
        {"asset": str(number), "type": part.label, "box": list(part.box), "group": group}
        for number, (part, group) in enumerate(listed)
    ]


def faults_by_asset(data: Path, split: str, each: int, seed: int, folder: Path) -> Counter[tuple[str, str, str]]:
    """Counts by heating, grade put on, and outcome: the grade given, or that a sister was blamed."""
    rng, scenes, counts = np.random.default_rng(seed), healthy_scenes(data / "substation" / split), Counter[Any]()
    detector = Detector(DetectorSettings())
    for heating in CLASSES:
        targets = [(frame, part, parts) for frame, parts in scenes for part in parts if can_hold(part, parts, heating)]
        for grade in GRADES:
            while sum(count for key, count in counts.items() if key[:2] == (heating, grade)) < each:
                frame, target, parts = targets[rng.integers(len(targets))]
                sisters = sorted(like_units(target, parts), key=lambda sister: unlike(sister.box, target.box))
                units, number = [target, *sisters[:2]], int(rng.integers(2**31))
                sound, case = (
                    inject(np.random.default_rng(number), frame.pixels, target, parts, heating, g)
                    for g in ("normal", grade)
                )
                if not (sound and case):
                    continue
                seen, matrix = another_view(rng, case.celsius.astype(np.float32))
                if not in_view(target.box, matrix, seen.shape) or not any(
                    in_view(unit.box, matrix, seen.shape) for unit in units[1:]
                ):
                    continue
                season = rng.uniform(-10, 10)
                diagnoser = taught(folder, centikelvin(sound.celsius + season), "centikelvin", as_parts(units, parts))
                seen += rng.normal(0, 0.05, seen.shape).astype(np.float32)
                inspection = diagnoser(detected(segmented(Frame("visit", "thermal", seen)), detector))
                given = {finding.asset: finding.grade for finding in reversed(inspection.findings)}
                blamed = any(given.get(str(sister), "normal") in GRADES[1:] for sister in range(1, len(units)))
                counts[heating, grade, "a sister blamed" if blamed else given.get("0", "normal")] += 1
    return counts


def one_phase_off(data: Path, split: str, folder: Path) -> Counter[str]:
    """The view moves so that a unit stands where its sister stood, and that unit's clamp or head is at 140 °C."""
    counts, rng = Counter[str](), np.random.default_rng(0)
    for frame, parts in healthy_scenes(data / "substation" / split):
        for label in sorted({part.label for part in parts}):
            target = next(part for part in parts if part.label == label)
            for sister in like_units(target, parts)[:2]:
                here, there = (np.add(unit.box[:2], unit.box[2:]) / 2 for unit in (target, sister))
                hot = frame.pixels.copy()
                cv2.circle(hot, here.astype(int).tolist(), 3, (140,), -1)
                seen = moved(hot, there - here)[0] + rng.normal(0, 0.05, hot.shape).astype(np.float32)
                diagnoser = taught(folder, centikelvin(frame.pixels), "centikelvin", as_parts([target, sister], []))
                inspection = diagnoser(segmented(Frame("visit", "thermal", seen)))
                named = {finding.asset for finding in inspection.findings if precedence(finding)[2] > 130}
                counts["unmeasured" if inspection.off_point else "right" if named == {"0"} else "wrong"] += 1
    return counts


def revisits(data: Path, every: int = 1, overlays: Path | None = None) -> dict[str, tuple[int, int]]:
    """Each figure as a count and its total. `every` thins out the pairs from different points."""
    landmarks = yaml.safe_load(Path(__file__).with_name("landmarks.yaml").read_bytes())
    paths = {f"{path.parent.name}/{path.name}": path for path in sorted(data.glob("revisits/*/*.jpg"))}
    frames = {name: Camera("agc").frame(name, cv2.imread(str(path))) for name, path in paths.items()}
    outcomes: dict[str, list[bool]] = {"visits accepted": [], "other points accepted": [], "landmarks within 10 px": []}
    for count, first in enumerate(name for name in frames if name.endswith("/01.jpg")):
        reference = Reference(frames[first])
        for number, (name, frame) in enumerate(frames.items()):
            own = paths[name].parent == paths[first].parent
            if name == first or not (own or (count + number) % every == 0):
                continue
            alignment = reference.align(frame)
            outcomes["visits accepted" if own else "other points accepted"].append(not alignment.refusal)
            if own and name in landmarks and not alignment.refusal:
                boxes = [alignment.place((x - 10, y - 10, x + 10, y + 10)).box for x, y in landmarks[first]]
                errors = np.hypot(*(np.reshape(boxes, (-1, 2, 2)).mean(axis=1) - landmarks[name]).T)
                outcomes["landmarks within 10 px"].append(bool(errors.max() <= 10))
            if own and overlays:
                old, new = (cv2.equalizeHist(cv2.cvtColor(frames[n].pixels, cv2.COLOR_BGR2GRAY)) for n in (first, name))
                laid = cv2.merge([new, new, cv2.warpAffine(old, alignment.matrix, new.shape[::-1])])
                cv2.imwrite(
                    str(overlays / f"{name.replace('/', '-')[:-4]}{'-refused' * bool(alignment.refusal)}.jpg"), laid
                )
    return {name: (sum(each), len(each)) for name, each in outcomes.items()}


def _stain(rng: Rng, photo: Array) -> tuple[Layer, Any] | None:
    """Oil on the lower two thirds of the photo, where it is light enough to show, and its box."""
    layer = Layer.opaque(photo / np.float32(255))
    width, height = rng.integers(45, 150), rng.integers(40, 120)
    x, y = rng.integers((50, 160), (590 - width, 435 - height))
    rng.choice([marks.pool, marks.streaks])(rng, layer, "ground", (x, y, x + width, y + height))
    if not layer.stains:
        return None
    x, y, width, height = cv2.boundingRect((layer.stains[0][1] > 0.4).astype(np.uint8))
    return layer, (x, y, x + width, y + height)


def _visit(rng: Rng, layer: Layer) -> tuple[Frame, Array]:
    """Under another exposure, contrast, colour balance and fall of light, and from another view."""
    light = (
        rng.uniform(0.65, 1.25)
        * rng.uniform(0.92, 1.08, 3)
        * (1 + 0.04 * noise(rng, layer.alpha.shape, 400))[..., None]
    )
    colour = 255 * (layer.colour.clip(0, 1) ** rng.uniform(0.8, 1.25) * light) + rng.normal(0, 2, layer.colour.shape)
    seen, matrix = another_view(rng, colour.clip(0, 255).astype(np.uint8))
    return Camera("visible").frame("visit", cv2.imdecode(cv2.imencode(".jpg", seen)[1], cv2.IMREAD_COLOR)), matrix


def _stain_cases(rng: Rng, photo: Array) -> Iterator[tuple[str, Array, Layer, Any]]:
    """The kind of case, its reference, its scene, and the box of the stain to find."""
    for _ in range(2):
        if stained := _stain(rng, photo):
            yield "new stain", photo, *stained
    if stained := _stain(rng, photo):
        yield "old stain", cv2.convertScaleAbs(stained[0].colour.clip(0, 1), alpha=255), stained[0], None
    clean, shaded, wet = (Layer.opaque(photo / np.float32(255)) for _ in range(3))
    marks.shadow(rng, shaded, np.fliplr(photo) / np.float32(255))
    wet.colour[int(rng.uniform(200, 360)) :] *= np.float32(rng.uniform(0.6, 0.85))
    yield from ((name, photo, layer, None) for name, layer in (("unchanged", clean), ("shadow", shaded), ("rain", wet)))


def stains(
    data: Path, split: str, every: int, seed: int, folder: Path, detector: Detector | None
) -> dict[str, tuple[int, int]]:
    """For each kind of case, how many raised an oil finding (on the stain, where there is one), and of how many."""
    rng, place, outcomes = np.random.default_rng(seed), data / "substation" / split, dict[str, list[bool]]()
    for name in (place / "no_oil.txt").read_text().split()[::every]:
        for kind, reference, layer, box in _stain_cases(rng, cv2.imread(str(place / name))):
            frame, matrix = _visit(rng, layer)
            start = detected(Inspection(frame), detector) if detector else Inspection(frame)
            inspection = taught(folder, reference, "visible", [])(start)
            found = [finding.box for finding in inspection.findings if finding.kind == "oil"]
            if box:
                box = tuple((np.c_[np.reshape(box, (2, 2)), (1, 1)] @ matrix.T).ravel())
                found = [each for each in found if cover(each, box) > 0.5]
            outcomes.setdefault(kind, []).append(bool(found))
    return {name: (sum(each), len(each)) for name, each in outcomes.items()}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["faults", "phases", "revisits", "stains"])
    parser.add_argument("--split", default="val", choices=["train", "val"])
    parser.add_argument("--each", type=int, default=40, help="faults of each heating type and grade")
    parser.add_argument("--every", type=int, default=1, help="take every Nth photo, or pair from different points")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--overlays", type=Path, help="a folder for each revisit laid over its reference")
    parser.add_argument("--without-detector", action="store_true", help="find stains by the reference alone")
    args, data = parser.parse_args(), Path(os.environ["GRIDPATROL_DATA"])
    with tempfile.TemporaryDirectory() as scratch:
        if args.what == "faults":
            counts = faults_by_asset(data, args.split, args.each, args.seed, Path(scratch))
            print_shares({"right": (sum(n for (_, put, given), n in counts.items() if put == given), counts.total())})
            for (heating, put, given), count in sorted(counts.items()):
                print(f"  {heating}, {put}: {given} {count}\n" * (put != given), end="")
        elif args.what == "phases":
            print(dict(one_phase_off(data, args.split, Path(scratch))))
        elif args.what == "revisits":
            print_shares(revisits(data, args.every, args.overlays))
        else:
            detector = None if args.without_detector else Detector(DetectorSettings(), "visible")
            print_shares(stains(data, args.split, args.every, args.seed, Path(scratch), detector))


if __name__ == "__main__":
    main()
