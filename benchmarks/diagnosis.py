"""The thermal diagnosis with default options: on real frames as they are, and with injected faults."""

import functools
import json
import os
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import yaml
from faults import CLASSES, CONDITIONS, GRADES, Case, can_hold, hot_clamp, inject

from gridpatrol.chain import Diagnoser, detected, segmented
from gridpatrol.detection.detector import Detection, Detector, DetectorSettings
from gridpatrol.findings import SEVERITY, Finding
from gridpatrol.geometry import Box, contains, cover, iou
from gridpatrol.imaging.cameras import Camera
from gridpatrol.imaging.frame import Array, Frame
from gridpatrol.imaging.sources import Recording
from gridpatrol.inspection import Inspection

Inspect = Callable[[Array], Inspection]
UNMARKED = Path(__file__).with_name("unmarked_faults.yaml")
OTHER_VIEWS: dict[str, Callable[[Array], Array]] = {
    "shifted by 4 pixels": lambda celsius: np.pad(celsius, ((0, 0), (4, 0)), "edge")[:, :-4],
    "mirrored": np.fliplr,
}


def inspecting(detector: Detector, diagnoser: Diagnoser) -> Inspect:
    return lambda celsius: diagnoser(detected(segmented(_frame(celsius)), detector))


def _frame(celsius: Array) -> Frame:
    return Frame("frame", "thermal", np.ascontiguousarray(celsius, np.float32))


def read_boxes(path: Path) -> dict[str, list[Detection]]:
    coco = json.loads(path.read_bytes())
    names = {category["id"]: category["name"] for category in coco["categories"]}
    boxes: dict[int, list[Detection]] = {image["id"]: [] for image in coco["images"]}
    for label in coco["annotations"]:
        x, y, width, height = label["bbox"]
        if not label.get("iscrowd"):
            boxes[label["image_id"]].append(Detection(names[label["category_id"]], 1, (x, y, x + width, y + height)))
    return {Path(image["file_name"]).name: boxes[image["id"]] for image in coco["images"]}


@functools.cache
def _unmarked(folder: Path) -> dict[str, list[Box]]:
    return yaml.safe_load(UNMARKED.read_bytes())[folder.name]


def healthy_scenes(folder: Path) -> list[tuple[Frame, list[Detection]]]:
    """The frames that have labelled equipment and no hot spot, marked or not."""
    marked, labelled = read_boxes(folder / "hot_spots.json"), read_boxes(folder / "equipment.json")
    frames = {Path(frame.source).name: frame for frame in Recording([folder / "thermal"], Camera("centikelvin"))}
    healthy = (name for name in frames if name in labelled and not marked[name] and name not in _unmarked(folder))
    return [(frames[name], labelled[name]) for name in healthy]


def is_right(finding: Finding, faults: list[Box]) -> bool:
    if finding.peak:
        return any(contains(box, finding.peak, 2) for box in faults)
    return finding.label != "transformer" and any(cover(box, finding.box) > 0.6 for box in faults)


def as_they_are(folder: Path, inspect: Inspect) -> dict[str, tuple[int, int]]:
    """Each figure as a count and its total."""
    marked, unmarked = read_boxes(folder / "hot_spots.json"), _unmarked(folder)
    outcomes: dict[str, list[float]] = {}

    def count(name: str, *values: float) -> None:
        outcomes.setdefault(name, []).extend(values)

    for frame in Recording([folder / "thermal"], Camera("centikelvin")):
        inspection, name = inspect(frame.pixels), Path(frame.source).name
        marks, peaks = [mark.box for mark in marked[name]], [spot.peak for spot in inspection.hot_spots]
        count("marked hot spots found", *(any(contains(box, peak) for peak in peaks) for box in marks))
        count("hot spots outside the marks, and frames", sum(not any(contains(b, p) for b in marks) for p in peaks))
        wrong = [not is_right(finding, marks + unmarked.get(name, [])) for finding in inspection.findings]
        firm = [not finding.provisional and finding.grade != "unknown" for finding in inspection.findings]
        count("wrong findings", *wrong)
        count("wrong and firm findings", *np.logical_and(wrong, firm))
        for words, view in OTHER_VIEWS.items():
            grades = {inspection.grade, inspect(view(frame.pixels)).grade}
            if grades != {"normal"}:
                count(f"frames with a finding whose grade changes when {words}", len(grades) > 1)
    return {name: (int(sum(values)), len(values)) for name, values in outcomes.items()}


def hot_clamps(
    scenes: list[tuple[Frame, list[Detection]]], inspect: Inspect, count: int, seed: int
) -> dict[str, tuple[int, int]]:
    """How many are graded at least as high as the rule table asks, under each condition."""
    targets = [(frame, part, parts) for frame, parts in scenes for part in parts if part.label == "connector"]
    targets = [target for target in targets if can_hold(target[1], target[2], "current")]
    shares = {}
    for condition in CONDITIONS:
        rng, outcomes = np.random.default_rng(seed), list[bool]()
        while len(outcomes) < count:
            frame, target, parts = targets[rng.integers(len(targets))]
            if case := hot_clamp(rng, frame.pixels, target, parts, condition):
                outcomes.append(SEVERITY[grade_given(case, inspect(case.celsius))] >= SEVERITY[case.grade])
        shares[condition] = sum(outcomes), count
    return shares


def print_shares(shares: dict[str, tuple[int, int]]) -> None:
    for name, (count, total) in shares.items():
        print(f"  {name}: {count} of {total}, {count / max(total, 1):.1%}")


def cases(scenes: list[tuple[Frame, list[Detection]]], each: int, seed: int) -> Iterator[tuple[Case, list[Detection]]]:
    """`each` cases of every heating type and grade, healthy controls included."""
    rng = np.random.default_rng(seed)
    for heating in CLASSES:
        targets = [(frame, part, parts) for frame, parts in scenes for part in parts if can_hold(part, parts, heating)]
        for grade in GRADES:
            made = 0
            while made < each:
                frame, target, parts = targets[rng.integers(len(targets))]
                if case := inject(rng, frame.pixels, target, parts, heating, grade):
                    made += 1
                    yield case, parts


def grade_given(case: Case, inspection: Inspection) -> str:
    """The worst grade among the findings that mark the fault's place: by their peak, or else by their box."""
    target = case.target.box

    def marks(peak: tuple[int, int] | None, box: tuple[float, float, float, float]) -> bool:
        if peak is not None and np.hypot(*np.subtract(peak, case.place)) <= 6:
            return True
        return iou(box, target) >= 0.5 and (case.heating != "current" or case.grade == "normal")

    return next((finding.grade for finding in inspection.findings if marks(finding.peak, finding.box)), "normal")


def print_confusion(counts: Counter[tuple[str, str, str]]) -> None:
    right = sum(count for (_, truth, given), count in counts.items() if truth == given)
    print(f"  right in place and grade: {right / counts.total():.1%} of {counts.total()}")
    columns = (*GRADES, "unknown")
    for heating in CLASSES:
        share = sum(counts[heating, grade, grade] for grade in GRADES) * len(CLASSES) / counts.total()
        print(f"  {f'{heating}, {share:.1%}':24}" + "".join(f"{grade:>10}" for grade in columns))
        for truth in GRADES:
            print(f"    {truth:22}" + "".join(f"{counts[heating, truth, given]:10}" for given in columns))


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--split", default="val", choices=["train", "val"])
    parser.add_argument("--each", type=int, default=50, help="cases of each heating type and grade")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--model", default="thermal")
    parser.add_argument("--only", choices=["real", "clamps", "injected"])
    parser.add_argument("--labelled-boxes", action="store_true", help="inject with the labels in place of the detector")
    args = parser.parse_args()
    folder, diagnoser = Path(os.environ["GRIDPATROL_DATA"], "substation", args.split), Diagnoser()
    inspect = inspecting(Detector(DetectorSettings(model=args.model)), diagnoser)
    if args.only in (None, "real"):
        print("Real frames, as they are")
        print_shares(as_they_are(folder, inspect))
    if args.only in (None, "clamps"):
        print("Injected hot clamps that are graded high enough")
        print_shares(hot_clamps(healthy_scenes(folder), inspect, 3 * args.each, args.seed))
    if args.only in (None, "injected"):
        counts = Counter[tuple[str, str, str]]()
        for case, parts in cases(healthy_scenes(folder), args.each, args.seed):
            if args.labelled_boxes:
                inspection = diagnoser(replace(segmented(_frame(case.celsius)), detections=parts))
            else:
                inspection = inspect(case.celsius)
            counts[case.heating, case.grade, grade_given(case, inspection)] += 1
        print("Injected faults (rows: injected; columns: found)")
        print_confusion(counts)


if __name__ == "__main__":
    main()
