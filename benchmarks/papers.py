"""The papers' networks, exported, against themselves in eager torch. Their weights are untrained."""

import tempfile
from argparse import ArgumentParser
from pathlib import Path

import numpy as np
import torch
from timing import timed
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone

from gridpatrol.detection.card import Card
from gridpatrol.detection.runtime import Bfloat16Network, OnnxNetwork, has_bfloat16
from gridpatrol_train.export import export
from gridpatrol_train.network.model import TwoStage
from gridpatrol_train.quantise import quantise
from gridpatrol_train.recipe import load_recipe

REPEATS = {"rfcn101": 5, "frrnet101-c": 1}


def compare(name: str, folder: Path) -> None:
    recipe = load_recipe(name)
    spec, model = recipe.input, TwoStage(recipe.network, 6).eval()
    image = np.random.default_rng(0).integers(0, 256, (1, spec.height, spec.width, spec.channels), np.uint8)
    # Untrained, a deep ResNet's values grow beyond half precision unless its blocks start small.
    for key, weight in model.named_parameters():
        weight.data *= 0.1 if key.endswith("bn3.weight") else 1
    export(model, Card(classes=list("abcdef"), input=spec, network={}), folder / "float32.onnx", image[0])
    quantise(folder / "float32.onnx", folder / "int8.onnx", [image[0]])
    timed(f"{name}: eager torch", model, [torch.from_numpy(image)] * REPEATS[name])
    for kind in ("float32", "int8"):
        for runtime in (OnnxNetwork, Bfloat16Network)[: 1 + has_bfloat16()]:
            timed(
                f"{name}: {kind} file, {runtime.__name__}", runtime(folder / f"{kind}.onnx"), [*image] * REPEATS[name]
            )
    backbone = resnet_fpn_backbone(backbone_name="resnet101", weights=None)
    peer = FasterRCNN(backbone, 7, min_size=spec.height, max_size=spec.width, rpn_post_nms_top_n_test=300).eval()
    timed("  torchvision's Faster R-CNN ResNet-101 at that size", peer, [[torch.rand(3, spec.height, spec.width)]] * 3)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=REPEATS)
    with torch.no_grad(), tempfile.TemporaryDirectory() as folder:
        for name in parser.parse_args().only or REPEATS:
            compare(name, Path(folder))


if __name__ == "__main__":
    main()
