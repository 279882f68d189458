"""Write a model as one ONNX file with its classes, input preparation and thresholds, checked against torch."""

import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

from gridpatrol.detection.card import Card
from gridpatrol.detection.prepare import pad, prepare
from gridpatrol.errors import UsageError
from gridpatrol.imaging.frame import Array
from gridpatrol.resources import validate
from gridpatrol_train.data.labels import Sample, pictures
from gridpatrol_train.export import export
from gridpatrol_train.quantise import quantise
from gridpatrol_train.weights import averaged

EXAMPLES = 32


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "models",
        nargs="+",
        metavar="MODEL",
        help="a run's folder, a checkpoint or an exported model; several are averaged",
    )
    parser.add_argument("--output", type=Path, required=True, metavar="FILE.onnx")
    parser.add_argument("--min-score", type=float, help="the model's default threshold")
    parser.add_argument("--size", type=int, nargs=2, metavar=("WIDTH", "HEIGHT"), help="another input size")
    parser.add_argument(
        "--int8", type=Path, metavar="FOLDER", help="compute in 8 bits, with ranges from these pictures"
    )


def run(args: Namespace) -> int:
    card, model = averaged(args.models)
    content = card.model_dump()
    if args.min_score is not None:
        content["min_score"] = args.min_score
    if args.size:
        content["input"]["width"], content["input"]["height"] = args.size
    card = validate(Card, content, "options")
    if args.int8:
        examples = _examples(args.int8, card)
        with tempfile.TemporaryDirectory() as scratch:
            export(model, card, Path(scratch, "float.onnx"), examples[0])
            args.output.parent.mkdir(parents=True, exist_ok=True)
            quantise(Path(scratch, "float.onnx"), args.output, examples)
    else:
        export(model, card, args.output)
    print(args.output)
    return 0


def _examples(folder: Path, card: Card) -> list[Array]:
    paths = list(pictures(folder))
    if not paths:
        raise UsageError(f"{folder} holds no pictures")
    frames = (Sample(path, ()).frame(card.input.kind) for path in paths[:: -(-len(paths) // EXAMPLES)])
    return [pad(prepare(frame.pixels, card.input)[0], card.input) for frame in frames]
