"""Score an exported model on labelled pictures, as `inspect` and the detector node run it."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from gridpatrol.errors import UsageError
from gridpatrol_train.cli.shared import print_scores
from gridpatrol_train.data.formats import read_held_out
from gridpatrol_train.job import evaluate


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", help="a shipped model's name, or an exported file")
    parser.add_argument(
        "data", type=Path, help="COCO, Pascal VOC or YOLO labels; of several splits, the validation one"
    )
    parser.add_argument("--pictures", type=Path, metavar="FOLDER", help="score on these pictures of the same views")
    parser.add_argument("--output", type=Path, help="a folder for curves, a confusion matrix and the worst errors")
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")


def run(args: Namespace) -> int:
    data = read_held_out(args.data)
    if data.problems:
        raise UsageError("\n  ".join(["mend these faults in the labels first:", *data.problems]))
    print_scores(
        evaluate(args.model, data.pictured_in(args.pictures) if args.pictures else data, args.output), args.json
    )
    return 0
