"""Render labelled scenes with oil stains, as a COCO data set for `gridpatrol train`."""

import functools
import json
import os
from argparse import ArgumentParser, Namespace
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import cv2
from tqdm import tqdm

from gridpatrol.detection.coco import Picture, coco_document
from gridpatrol.errors import UsageError
from gridpatrol_sim.oil.photos import Photos
from gridpatrol_sim.oil.scene import SIZE, SURFACES, render_scene

_photos = functools.cache(Photos)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "photos", help="the oil-free photos to build on: train, val, or a file like config/oil/train.yaml"
    )
    parser.add_argument("--data", type=Path, required=True, help="the folder that those photos' paths start from")
    parser.add_argument("--output", type=Path, required=True, help="a new folder")
    parser.add_argument("--count", type=int, default=1000, help="scenes to render (default: 1000)")
    parser.add_argument("--seed", type=int, default=0, help="use another for validation than for training")


def run(args: Namespace) -> int:
    _photos(args.photos, args.data)
    if args.output.exists() and any(args.output.iterdir()):
        raise UsageError(f"{args.output} is not empty")
    args.output.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(len(os.sched_getaffinity(0)), get_context("spawn"), _one_thread) as pool:
        rendered = pool.map(functools.partial(_render, args), range(args.count), chunksize=8)
        pictures = list(tqdm(rendered, total=args.count, unit="scene", disable=None))
    document = coco_document(pictures, SURFACES)
    document["info"] = {"description": "Oil stains rendered by gridpatrol"}
    for label in document["annotations"]:
        label["iscrowd"] = int(label.pop("score") == 0)
    (args.output / "labels.json").write_text(json.dumps(document))
    return 0


def _render(args: Namespace, number: int) -> Picture:
    photo, stains = render_scene(_photos(args.photos, args.data), args.seed, number)
    name = f"{args.seed}-{number:06d}.jpg"
    (args.output / name).write_bytes(cv2.imencode(".jpg", photo, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes())
    return name, SIZE, stains


def _one_thread() -> None:
    cv2.setNumThreads(1)
