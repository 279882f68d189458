"""Write a model as one ONNX file with its classes, input preparation and thresholds, checked against torch."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from gridpatrol.detection.card import Card
from gridpatrol.resources import validate
from gridpatrol_train.export import export
from gridpatrol_train.weights import load_model


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", help="a training run's folder, a checkpoint, or an exported model")
    parser.add_argument("--output", type=Path, required=True, metavar="FILE.onnx")
    parser.add_argument("--min-score", type=float, help="the model's default threshold")
    parser.add_argument("--size", type=int, nargs=2, metavar=("WIDTH", "HEIGHT"), help="another input size")


def run(args: Namespace) -> int:
    card, model = load_model(args.model)
    content = card.model_dump()
    if args.min_score is not None:
        content["min_score"] = args.min_score
    if args.size:
        content["input"]["width"], content["input"]["height"] = args.size
    export(model, validate(Card, content, "options"), args.output)
    print(args.output)
    return 0
