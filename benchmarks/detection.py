"""The shipped models' accuracy, from the lines that `gridpatrol inspect` prints."""

import json
import os
import subprocess
import tempfile
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from gridpatrol.detection.detector import Detection
from gridpatrol.geometry import Box, area, shared_area
from gridpatrol.imaging import palettes
from gridpatrol_train.data.formats import read_held_out
from gridpatrol_train.data.labels import LabelledSet
from gridpatrol_train.scoring import Scores, attempt

DATA = Path(os.environ["GRIDPATROL_DATA"])
# The real leak photos come with another detector's boxes drawn in. These are its boxes on oil.
LEAKS: dict[str, list[Box]] = {
    "00453.jpg": [(0, 468, 594, 798), (981, 235, 1598, 795)],
    "00758.jpg": [(548, 545, 1041, 750)],
    "01830.jpg": [(2, 1077, 522, 1438)],
    "01954.jpg": [(152, 397, 325, 585)],
    "04454.jpg": [(598, 809, 1159, 1003)],
}
# Its boxes on other things, each with its caption.
OTHER_DRAWINGS = {
    "00453.jpg": ((467, 74, 948, 557), (464, 42, 814, 78)),
    "00758.jpg": ((591, 268, 648, 350), (586, 224, 930, 270)),
    "01830.jpg": ((579, 452, 737, 700), (575, 412, 886, 456)),
}
# From the leak photos that gave the renderer no pebbles.
CLEAN_GRAVEL = {"01954.jpg": [(0, 310, 145, 595)], "04454.jpg": [(1170, 940, 1600, 1200), (290, 590, 590, 1200)]}


def inspect(paths: list[Path], *options: str) -> list[dict[str, Any]]:
    printed = subprocess.check_output(["gridpatrol", "inspect", *map(str, paths), "--json", *options])
    return [json.loads(line) for line in printed.splitlines()]


def score(name: str, data: LabelledSet, *options: str, floor: str | None = "0.01") -> None:
    results = inspect([sample.path for sample in data.samples], *options, *(("--min-score", floor) if floor else ()))
    found = {
        r["source"]: [Detection(d["label"], d["score"], tuple(d["box"])) for d in r["detections"]] for r in results
    }
    summary = Scores(attempt(lambda frame: found[frame.source], data, "thermal"), data.classes).summary()
    parts = {
        key: entry["ap50"]
        for key, entry in (summary["classes"] | summary["sizes"]).items()
        if entry["ap50"] is not None
    }
    print(f"{name}: AP50 {summary['ap50']:.3f}, AP50:95 {summary['ap']:.3f}")
    print("   ", ", ".join(f"{key} {value:.2f}" for key, value in parts.items()), flush=True)


def thermal(model: str, scratch: Path) -> None:
    data, options = read_held_out(DATA / "substation/val/equipment.json"), ("--camera", "centikelvin", "--model", model)
    score("temperatures", data, *options)
    score("temperatures, at the default threshold", data, *options, floor=None)
    score("the camera's palette pictures", data.pictured_in(DATA / "substation/val/palette"), *options)
    changes = {
        "twice the resolution": lambda raw: cv2.resize(raw, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC),
        "160 x 120": lambda raw: cv2.resize(raw, (160, 120), interpolation=cv2.INTER_AREA),
        "40 K colder": lambda raw: raw - 4000,
    }
    for name in ("rainbow", "white_hot", "black_hot"):
        changes[f"repainted in {name}"] = lambda raw, name=name: palettes.known()[name].paint(_stretched(raw))
    for name, change in changes.items():
        (scratch / name).mkdir()
        for sample in data.samples:
            cv2.imwrite(
                str(scratch / name / sample.path.name), change(cv2.imread(str(sample.path), cv2.IMREAD_UNCHANGED))
            )
        score(name, data.pictured_in(scratch / name), *options)


def _stretched(raw: np.ndarray) -> np.ndarray:
    low, high = np.quantile(raw, (0.01, 0.99))
    return ((raw - low) / (high - low) * 255).clip(0, 255).astype(np.uint8)


def insulator(model: str, _: Path) -> None:
    data, options = read_held_out(DATA / "insulators/val"), ("--camera", "visible", "--model", model)
    score("real photos", data, *options)
    score("real photos, at the default threshold", data, *options, floor=None)


def oil(model: str, scratch: Path) -> None:
    options = "--camera", "visible", "--model", model
    render = "render-oil", "val", "--data", DATA, "--output", scratch / "rendered", "--count", "300", "--seed", "1"
    subprocess.run(["gridpatrol", *render], check=True)
    score("rendered stains over val photos", read_held_out(scratch / "rendered"), *options)
    val = DATA / "substation/val"
    clean = inspect([val / line for line in (val / "no_oil.txt").read_text().split()], *options)
    judged, alarms = sum(r["status"] == "ok" for r in clean), sum(bool(r["findings"]) for r in clean)
    print(f"real clean val photos: {len(clean)}, of which {judged} judged and {alarms} alarms")
    (scratch / "gravel").mkdir()
    for name, stains in LEAKS.items():
        photo = _without_drawings(cv2.imread(str(DATA / "oil/leaks" / name)), name)
        cv2.imwrite(str(scratch / name), photo)
        for number, (x0, y0, x1, y1) in enumerate(CLEAN_GRAVEL.get(name, [])):
            cv2.imwrite(str(scratch / "gravel" / f"{number}-{name}"), photo[y0:y1, x0:x1])
        boxes = [finding["box"] for finding in inspect([scratch / name], *options)[0]["findings"]]
        on = sum(sum(shared_area(box, stain) for stain in stains) >= 0.5 * area(box) for box in boxes)
        print(f"real leak {name}: {on} boxes mostly on the stain, {len(boxes) - on} elsewhere")
    for name, folder in (("real clean photos", DATA / "oil/clean"), ("real clean gravel", scratch / "gravel")):
        results = inspect([folder], *options)
        print(f"{name}: {sum(bool(r['findings']) for r in results)} alarms in {len(results)}")


def _without_drawings(photo: np.ndarray, name: str) -> np.ndarray:
    """Paint out the drawn boxes with their captions. Those on oil are pink."""
    pink = cv2.inRange(cv2.cvtColor(photo, cv2.COLOR_BGR2HSV), (140, 70, 170), (165, 255, 255))
    side = max(photo.shape) // 45
    mask = cv2.dilate(cv2.morphologyEx(pink, cv2.MORPH_CLOSE, np.ones((side, side))), np.ones((9, 7)))
    if name in OTHER_DRAWINGS:
        for box, thickness in zip(OTHER_DRAWINGS[name], (14, cv2.FILLED), strict=True):
            cv2.rectangle(mask, box[:2], box[2:], (255,), thickness)
    return cv2.inpaint(photo, mask, 3, cv2.INPAINT_TELEA)


if __name__ == "__main__":
    benchmarks = {"thermal": thermal, "insulator": insulator, "oil": oil}
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("which", choices=benchmarks)
    parser.add_argument("--model", help="a file to score in place of the shipped model")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        benchmarks[args.which](args.model or args.which, Path(folder))
