"""The thermal diagnosis on real frames, as they are and with injected faults."""

import json
import os
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from faults import CLASSES, GRADES, Case, can_hold, inject

from gridpatrol.chain import Diagnoser, detected, inspect, segmented
from gridpatrol.detection.detector import Detection, Detector, DetectorSettings
from gridpatrol.geometry import contains, iou
from gridpatrol.imaging.cameras import Camera
from gridpatrol.imaging.frame import Frame
from gridpatrol.imaging.sources import Recording
from gridpatrol.inspection import Inspection
from gridpatrol.inspectors.settings import RobotContext


def read_boxes(path: Path) -> dict[str, list[Detection]]:
    coco = json.loads(path.read_bytes())
    names = {category["id"]: category["name"] for category in coco["categories"]}
    boxes: dict[int, list[Detection]] = {image["id"]: [] for image in coco["images"]}
    for label in coco["annotations"]:
        x, y, width, height = label["bbox"]
        if not label.get("iscrowd"):
            boxes[label["image_id"]].append(Detection(names[label["category_id"]], 1, (x, y, x + width, y + height)))
    return {Path(image["file_name"]).name: boxes[image["id"]] for image in coco["images"]}


def healthy_scenes(folder: Path) -> list[tuple[Frame, list[Detection]]]:
    """The frames that have labelled equipment and no marked hot spot."""
    marked, labelled = read_boxes(folder / "hot_spots.json"), read_boxes(folder / "equipment.json")
    frames = {Path(frame.source).name: frame for frame in Recording([folder / "thermal"], Camera("centikelvin"))}
    return [(frame, labelled[name]) for name, frame in frames.items() if name in labelled and not marked[name]]


def as_they_are(inspections: list[Inspection], marked: dict[str, list[Detection]]) -> dict[str, float]:
    """Shares of the marked hot spots found, and of the unmarked frames with findings; stray peaks a frame."""
    found = stray = 0
    unmarked = []
    for inspection in inspections:
        boxes = [spot.box for spot in marked[Path(inspection.frame.source).name]]
        peaks = [spot.peak for spot in inspection.hot_spots]
        found += sum(any(contains(box, peak) for peak in peaks) for box in boxes)
        stray += sum(not any(contains(box, peak) for box in boxes) for peak in peaks)
        if not boxes:
            unmarked.append(inspection.findings)
    return {
        "marked hot spots found": found / sum(map(len, marked.values())),
        "peaks outside them, a frame": stray / len(inspections),
        "unmarked frames with a firm finding": np.mean([any(not f.provisional for f in each) for each in unmarked]),
        "unmarked frames with any finding": np.mean([bool(each) for each in unmarked]),
    }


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
    args = parser.parse_args()
    folder = Path(os.environ["GRIDPATROL_DATA"], "substation", args.split)
    frames = list(Recording([folder / "thermal"], Camera("centikelvin")))
    marked = read_boxes(folder / "hot_spots.json")
    detector, diagnoser = Detector(DetectorSettings(model=args.model)), Diagnoser()
    print(f"{len(frames)} real frames, as they are")
    for name, value in as_they_are([inspect(frame, detector, diagnoser) for frame in frames], marked).items():
        print(f"  {name}: {value:.3f}")
    counts: dict[str, Counter[tuple[str, str, str]]] = {"labelled": Counter(), "detector's": Counter()}
    for case, parts in cases(healthy_scenes(folder), args.each, args.seed):
        start = segmented(Frame("injected", "thermal", case.celsius.astype(np.float32)))
        for boxes, inspection in zip(
            counts, (replace(start, detections=parts), detected(start, detector)), strict=True
        ):
            counts[boxes][
                case.heating, case.grade, grade_given(case, diagnoser(inspection, context=RobotContext(case.ambient)))
            ] += 1
    for boxes, count in counts.items():
        print(f"Injected faults, with the {boxes} boxes (rows: injected; columns: found)")
        print_confusion(count)


if __name__ == "__main__":
    main()
