"""Loads ImageNet backbones, exported models and checkpoints, in ways that cannot run code from the file."""

import json
import logging
import pickle
from pathlib import Path
from typing import Any

import onnx
import torch
from google.protobuf.message import DecodeError
from huggingface_hub import hf_hub_download
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from gridpatrol.detection.card import METADATA_KEY, Card
from gridpatrol.errors import UsageError
from gridpatrol.resources import MODELS, locate, validate
from gridpatrol_train.network.model import TwoStage
from gridpatrol_train.recipe import NetworkSpec

CHECKPOINT = "checkpoint.pt"
HALF_SUFFIX = ".half"
log = logging.getLogger(__name__)


def imagenet(sources: list[str]) -> dict[str, Tensor]:
    """Load weights from the first source that is available: a Hugging Face name, a folder or a .safetensors file."""
    for source in sources:
        path = Path(source).expanduser()
        try:
            if not path.exists():
                log.info("Taking ImageNet weights from huggingface.co/%s, under the licence stated there", source)
                path = Path(hf_hub_download(source, "model.safetensors"))
            return load_file(path / "model.safetensors" if path.is_dir() else path)
        except (OSError, ValueError, SafetensorError) as error:
            log.warning("The weights %s cannot be had (%s)", source, type(error).__name__)
    raise UsageError(f"none of the weights {', '.join(sources)} can be had: give a folder with --set weights=[FOLDER]")


def read_checkpoint(path: Path) -> dict[str, Any]:
    try:
        state: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
        state["card"]
    except (OSError, RuntimeError, EOFError, LookupError, TypeError, pickle.UnpicklingError) as error:
        raise UsageError(f"{path} is not a gridpatrol checkpoint") from error
    return state


def load_model(name: str) -> tuple[Card, TwoStage]:
    """A shipped model, an exported file, a checkpoint, or the folder of a training run."""
    path = Path(name) / CHECKPOINT if (Path(name) / CHECKPOINT).is_file() else locate("model", name, MODELS, ".onnx")
    if path.suffix == ".pt":
        state = read_checkpoint(path)
        stored, weights = state["card"], state["averaged"]
    else:
        stored, weights = _read_onnx(path)
    card = validate(Card, stored, path)
    model = TwoStage(validate(NetworkSpec, card.network, path), len(card.classes))
    missing = set(model.load_state_dict(weights, strict=False).missing_keys)
    # A layer with two names is exported under only one, so missing weights are found by their storage, not by name.
    loaded = {value.data_ptr() for key, value in model.state_dict().items() if key not in missing}
    if any(value.ndim and value.data_ptr() not in loaded for value in model.state_dict().values()):
        raise UsageError(f"{path} lacks some of its network's weights")
    return card, model.eval()


def averaged(names: list[str]) -> tuple[Card, TwoStage]:
    """Average the weights of a model and of models fine-tuned from it, and return them with the last one's card.

    The average overfits less than any one of them.
    """
    loaded = list(map(load_model, names))
    card, model = loaded[-1]
    if any((other.classes, other.network) != (card.classes, card.network) for other, _ in loaded):
        raise UsageError("only models of the same network and classes can be averaged")
    states = [each.state_dict() for _, each in loaded]
    means = {
        key: torch.stack([state[key] for state in states]).mean(0) for key, value in states[0].items() if value.ndim
    }
    model.load_state_dict(means, strict=False)
    # If any of the models is provisional, so is their average.
    return card.model_copy(update={"provisional": any(other.provisional for other, _ in loaded)}), model


def _read_onnx(path: Path) -> tuple[Any, dict[str, Tensor]]:
    try:
        proto = onnx.load(path, load_external_data=False)
        stored = json.loads({entry.key: entry.value for entry in proto.metadata_props}[METADATA_KEY])
    except (DecodeError, KeyError, ValueError) as error:
        raise UsageError(f"{path} is not a gridpatrol model") from error
    weights = {
        tensor.name.removesuffix(HALF_SUFFIX): torch.from_numpy(onnx.numpy_helper.to_array(tensor).copy())
        for tensor in proto.graph.initializer
        if tensor.data_location != onnx.TensorProto.EXTERNAL
    }
    # The exporter stores equal tensors once, and gives the other names through Identity nodes.
    twins = (node for node in proto.graph.node if node.op_type == "Identity" and node.input[0] in weights)
    return stored, weights | {node.output[0]: weights[node.input[0]] for node in twins}


def transfer(source: TwoStage, old: list[str], target: TwoStage, new: list[str]) -> None:
    """Copy the weights of `source`, whose classes are `old`, to `target`, whose classes are `new`.

    Classes in both lists keep their output weights. New classes keep their random initial ones.
    """
    weights = target.state_dict()
    pairs = [(new.index(name), old.index(name)) for name in new if name in old]
    # A head's outputs are the background, the classes and four offsets, once for each position.
    in_head = [(0, 0), *((to + 1, start + 1) for to, start in pairs), *((-n, -n) for n in range(1, 5))]
    for key, value in source.state_dict().items():
        if key.startswith(("head.maps.", "head.verdict.")):
            rows, groups = in_head, len(value) // (len(old) + 5)
        elif key.startswith("proposer.score.") and source.proposer.knows_classes:
            rows, groups = pairs, 1
        elif key in weights and weights[key].shape == value.shape:
            weights[key].copy_(value)
            continue
        else:
            raise UsageError("the network's settings cannot be changed when fine-tuning")
        for to, start in rows:
            weights[key].unflatten(0, (groups, -1))[:, to] = value.unflatten(0, (groups, -1))[:, start]
