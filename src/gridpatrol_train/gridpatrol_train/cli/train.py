"""Train a detector on labelled pictures, export it and score it."""

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from gridpatrol_train.cli.shared import add_training_arguments, print_scores
from gridpatrol_train.job import MODEL_FILE, Job
from gridpatrol_train.trainer import Machine

log = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    add_training_arguments(parser)
    parser.add_argument(
        "--recipe", help="a shipped recipe's name or a file (default: thermal, or fine-tune with --from)"
    )
    parser.add_argument("--from", dest="start_from", metavar="MODEL", help="fine-tune this model, on any classes")
    parser.add_argument("--steps", type=int, help="short for --set schedule.steps=STEPS")
    parser.add_argument("--minutes", type=float, help="a time budget, which the schedule is shortened to fit")
    parser.add_argument("--teacher", action="append", default=[], metavar="MODEL", help="a larger model to learn from")
    folders = {"also": "other pictures of the labelled views", "unlabelled": "pictures for the teacher to label"}
    for name, text in folders.items():
        parser.add_argument(f"--{name}", action="append", default=[], type=Path, metavar="FOLDER", help=text)
    parser.add_argument("--save-seconds", type=float, default=60, help="time between checkpoints (default: 60)")
    parser.add_argument("--check", action="store_true", help="only check the data")


def run(args: Namespace) -> int:
    short = [f"schedule.{key}={value}" for key in ("steps", "minutes") if (value := getattr(args, key)) is not None]
    job = Job(
        args.data,
        args.output,
        args.recipe,
        args.set + short,
        args.val,
        args.start_from,
        args.teacher,
        args.also,
        args.unlabelled,
        args.save_seconds,
    )
    if args.check:
        train, val = job.checked_data(job.load_recipe())
        print(f"No faults in {len(train.samples)} + {len(val.samples)} pictures of {', '.join(train.classes)}")
    elif scores := job.run(Machine.join(args.device, args.workers)):
        print_scores(scores, args.json)
        log.info("The model is %s; its curves and worst errors lie beside it", args.output / MODEL_FILE)
    return 0
