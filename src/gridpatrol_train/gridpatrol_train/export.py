"""One ONNX file that holds a network, its classes, its input preparation and its thresholds."""

import copy
import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch

from gridpatrol.detection.card import METADATA_KEY, Card
from gridpatrol.detection.runtime import OnnxNetwork
from gridpatrol.errors import UsageError
from gridpatrol.imaging.frame import Array
from gridpatrol_train.network.model import TwoStage
from gridpatrol_train.weights import HALF_SUFFIX

OPSET = 17
BOX_TOLERANCE, SCORE_TOLERANCE = 0.5, 0.005


def export(model: TwoStage, card: Card, path: Path, example: Array | None = None) -> None:
    """Write the file, and keep it only if ONNX Runtime gives torch's answers on `example`, a prepared picture."""
    model = copy.deepcopy(model).cpu().eval().to(memory_format=torch.contiguous_format)
    halved = set()
    for name, weight in model.named_parameters(remove_duplicate=False):
        if weight.ndim > 1:
            weight.data = weight.data.half().float()
            halved.add(name)
    shape = card.input.height, card.input.width, card.input.channels
    image = torch.from_numpy(np.random.default_rng(0).integers(0, 256, shape, np.uint8) if example is None else example)
    stream = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        boxes, scores = (output[0].numpy() for output in model(image[None]))
        # Constant folding is off so that batch norms and weight names are kept, which lets the file be fine-tuned.
        torch.onnx.export(
            model,
            (image[None],),
            stream,  # type: ignore[arg-type]
            input_names=["image"],
            output_names=["boxes", "scores"],
            opset_version=OPSET,
            do_constant_folding=False,
            dynamo=False,
        )
    proto = onnx.load_from_string(stream.getvalue())
    _store_as_half(proto, halved)
    onnx.helper.set_model_props(proto, {METADATA_KEY: card.model_dump_json()})
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    try:
        draft.write_bytes(proto.SerializeToString())
        actual = OnnxNetwork(draft)(image.numpy())
        if agreement(boxes, scores, *actual) < 0.9:
            raise UsageError(f"{path} was not written: ONNX Runtime and torch disagree on this network")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def agreement(boxes: Array, scores: Array, other_boxes: Array, other_scores: Array) -> float:
    """The share of the first output's proposals that the second also has.

    Order is ignored, because rounding may swap proposals whose scores are nearly equal.
    """
    same_box = np.abs(boxes[:, None] - other_boxes).max(axis=2) < BOX_TOLERANCE
    same_scores = np.abs(scores[:, None] - other_scores).max(axis=2) < SCORE_TOLERANCE
    return float(((same_box & same_scores).any(axis=1) | (scores.max(axis=1) == 0)).mean())


def _store_as_half(proto: onnx.ModelProto, names: set[str]) -> None:
    """Store these weights as float16, which halves the file. A Cast node restores float32 when the model is loaded."""
    for tensor in proto.graph.initializer:
        if (name := tensor.name) in names:
            half = onnx.numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(onnx.numpy_helper.from_array(half, name + HALF_SUFFIX))
            proto.graph.node.insert(0, onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))
