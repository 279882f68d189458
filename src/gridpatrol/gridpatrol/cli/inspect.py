"""Find and grade defects in image files, folders, videos and rosbags, without ROS."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from contextlib import ExitStack, closing
from pathlib import Path

import cv2

from gridpatrol.chain import Diagnoser, inspect_all
from gridpatrol.cli.options import add_settings, read_settings
from gridpatrol.detection.coco import Picture, coco_document
from gridpatrol.detection.detector import Detector, DetectorSettings
from gridpatrol.detection.runtime import default_threads
from gridpatrol.errors import UsageError
from gridpatrol.imaging.cameras import Camera, CameraSettings
from gridpatrol.imaging.sources import Recording, TopicSettings
from gridpatrol.inspection import Inspection
from gridpatrol.inspectors.settings import DiagnosisSettings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", metavar="PATH", help="an image, a table, a video, a bag, or a folder of them"
    )
    parser.add_argument("--output", type=Path, metavar="DIR", help="write the results, pictures and records here")
    parser.add_argument("--delivery", metavar="FILE", help="with --output: send new alerts to this file's receivers")
    parser.add_argument("--json", action="store_true", help="print one JSON object a frame")
    parser.add_argument("--coco", type=Path, metavar="FILE", help="write the detections as COCO labels, to a new file")
    add_settings(parser, "camera", CameraSettings)
    add_settings(parser, "bags", TopicSettings)
    add_settings(parser, "detector", DetectorSettings)
    add_settings(parser, "diagnosis", DiagnosisSettings)


def run(args: Namespace) -> int:
    recording = Recording(args.paths, Camera(read_settings(args, CameraSettings)), read_settings(args, TopicSettings))
    diagnoser = Diagnoser(read_settings(args, DiagnosisSettings), recording.camera)
    diagnoser.check_point(recording.kinds)
    settings = read_settings(args, DetectorSettings)
    workers = 1
    if recording.count != 1:
        workers, settings = settings.threads or default_threads(), settings.model_copy(update={"threads": 1})
        cv2.setNumThreads(1)
    # With two cameras in a bag, --model and --min-score are the thermal one's.
    general = settings.model_copy(update={"model": None, "min_score": None})
    kinds = sorted(recording.kinds)
    detectors = {kind: Detector(settings if kind == kinds[0] else general, kind, workers) for kind in kinds}
    if args.coco and (args.coco.exists() or not args.coco.parent.is_dir()):
        raise UsageError(f"--coco needs a new file in a folder that exists, so that no labels are lost: {args.coco}")
    if args.delivery and not args.output:
        raise UsageError("--delivery needs --output, for the outbox")
    pictures: list[Picture] = []
    unreadable = False
    with ExitStack() as stack:
        folder = table = None
        if args.output:
            from gridpatrol.recording.batch import BatchRecorder

            folder = stack.enter_context(closing(BatchRecorder(args.output, delivery=args.delivery)))
        if not args.json:
            from gridpatrol.cli.table import FindingsTable

            table = stack.enter_context(closing(FindingsTable()))
        inspections = inspect_all(recording, detectors, diagnoser, workers)
        for inspection in _with_progress(inspections, None if args.json and sys.stdout.isatty() else recording):
            frame = inspection.frame
            unreadable |= frame.status == "unreadable"
            if folder:
                folder.add(inspection)
            if table:
                table.add(inspection)
            else:
                print(inspection.line(), flush=True)
            if args.coco and frame.status != "unreadable":
                name = str(Path(frame.source).absolute()).removeprefix(f"{args.coco.absolute().parent}/")
                pictures.append((name, (frame.pixels.shape[1], frame.pixels.shape[0]), inspection.detections))
        for fault in folder.deliver() if folder else ():
            print(f"gridpatrol inspect: not delivered yet, and 'gridpatrol sync' tries again: {fault}", file=sys.stderr)
    if args.coco:
        classes = list(dict.fromkeys(name for detector in detectors.values() for name in detector.card.classes))
        args.coco.write_text(json.dumps(coco_document(pictures, classes)))
    return int(unreadable)


def _with_progress(inspections: Iterable[Inspection], recording: Recording | None) -> Iterable[Inspection]:
    if recording is None or not sys.stderr.isatty():
        return inspections
    from tqdm import tqdm

    bar: Iterable[Inspection] = tqdm(inspections, total=recording.count, unit="frame", leave=False, delay=0.3)
    return bar
