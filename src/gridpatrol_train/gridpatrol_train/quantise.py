"""Quantises convolutions to 8 bits. On a CPU this makes a ResNet about twice as fast, and a MobileNet no faster."""

import logging
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import onnx

from gridpatrol.detection.runtime import load_runtime
from gridpatrol.imaging.frame import Array
from gridpatrol.resources import writing_whole

HEAVY_PARTS = ("/trunk/", "/head/body/", "/proposer/hidden/")
"""The name prefixes of the layers to quantise. Those that output the scores and boxes stay in floating point."""


class _Examples:
    def __init__(self, pictures: list[Array]) -> None:
        self._feeds: Iterator[dict[str, Array]] = ({"image": picture[None]} for picture in pictures)

    def get_next(self) -> dict[str, Array] | None:
        return next(self._feeds, None)


def quantise(source: Path, target: Path, pictures: list[Array]) -> None:
    """Write a quantised copy of a model. `pictures` are prepared inputs, which calibrate each layer's range."""
    runtime = load_runtime()
    from onnxruntime import quantization

    with tempfile.TemporaryDirectory() as scratch:
        folded, result = Path(scratch, "folded.onnx"), Path(scratch, "int8.onnx")
        options = runtime.SessionOptions()
        options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = os.fspath(folded)
        runtime.InferenceSession(source.read_bytes(), options, providers=["CPUExecutionProvider"])
        heavy = [node.name for node in onnx.load(folded).graph.node if node.name.startswith(HEAVY_PARTS)]
        logging.disable(logging.WARNING)
        try:
            quantization.quantize_static(
                folded,
                result,
                _Examples(pictures),
                nodes_to_quantize=heavy,
                op_types_to_quantize=["Conv", "Relu", "Add", "MaxPool", "GlobalAveragePool"],
                per_channel=True,
                # Processors without VNNI would overflow on whole 8-bit weights.
                reduce_range=True,
                activation_type=quantization.QuantType.QUInt8,
            )
        finally:
            logging.disable(logging.NOTSET)
        with writing_whole(target) as stream:
            stream.write(result.read_bytes())
