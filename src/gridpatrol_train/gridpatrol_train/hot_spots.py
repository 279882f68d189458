"""Fits the weights by which the segmenter scores a peak: python -m gridpatrol_train.hot_spots LABELS PRESET FILE."""

import json
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional

from gridpatrol.geometry import Box, contains
from gridpatrol.imaging.cameras import Camera
from gridpatrol.imaging.files import read_file
from gridpatrol.imaging.frame import Array, Frame
from gridpatrol.inspectors.thermal.spots.dead_pixels import without_noise
from gridpatrol.inspectors.thermal.spots.peak_map import PeakMap
from gridpatrol.inspectors.thermal.spots.temperature import candidates
from gridpatrol.resources import read_yaml
from gridpatrol_train.data.formats import read_splits

HIDDEN, NETWORKS, PENALTY, VIEWS = 12, 5, 3e-4, 16
Example = tuple[list[float], bool]


def views(rng: np.random.Generator, celsius: Array) -> Iterator[tuple[Array, Array]]:
    """The frame, and then crops of it in other weather. Each comes with the 2 x 2 scale and offset of its boxes."""
    height, width = celsius.shape
    yield celsius, np.array([[1.0, 1], [0, 0]])
    for _ in range(VIEWS - 1):
        zoom = rng.uniform(1, 1.1) if rng.random() < 0.6 else rng.uniform(1.1, 2)
        scale, offset = np.array([zoom, zoom]), -rng.random(2) * (zoom - 1) * (width, height)
        if rng.random() < 0.5:
            scale[0], offset[0] = -zoom, width - offset[0]
        matrix = np.c_[np.diag(scale), offset + (scale - 1) / 2]
        seen = cv2.warpAffine(celsius, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
        if rng.random() < 0.25:
            # Sunlit ground, which is hotter than many a fault.
            horizon = int(rng.uniform(0.7, 0.92) * height)
            texture = cv2.GaussianBlur(rng.normal(0, rng.uniform(4, 20), (height - horizon, width)), (0, 0), 2)
            seen[horizon:] = np.quantile(seen, 0.8) + rng.uniform(5, 35) + texture
        # A lighter load gives the same picture with less contrast.
        contrast = rng.uniform(0.8, 1.25) if rng.random() < 0.6 else rng.uniform(0.2, 0.8)
        yield seen * np.float32(contrast), np.array([scale, offset])


def examples(
    rng: np.random.Generator, celsius: Array, marked: Sequence[Box], ignored: Sequence[Box]
) -> Iterator[Example]:
    """Each mark's hottest peak is a positive, and each peak in no box a negative. Lesser peaks in a box are neither."""
    for seen, (scale, offset) in views(rng, celsius):
        found: set[int] = set()
        for candidate in candidates(PeakMap(without_noise(Frame("", "thermal", seen)))):
            x, y = ((np.add(candidate.peak, 0.5) - offset) / scale).astype(int).tolist()
            inside = {number for number, box in enumerate(marked) if contains(box, (x, y))}
            # The pasted ground may cover a mark.
            covered = inside and candidate.peak[1] > 0.7 * len(seen) and candidate.contrast < 3
            if not covered and (inside - found or not (inside or any(contains(box, (x, y)) for box in ignored))):
                yield candidate.features, bool(inside)
            found |= inside


def fit(rows: list[Example]) -> dict[str, object]:
    """The mean of several networks, as one wider network. With so few marks, a single one depends much on its seed."""
    hidden, hidden_bias, output, bias = zip(*(_fit_one(rows, seed) for seed in range(NETWORKS)), strict=True)
    weights = {
        "hidden": torch.cat(hidden, dim=1),
        "hidden_bias": torch.cat(hidden_bias),
        "output": torch.cat(output) / NETWORKS,
        "bias": torch.stack(bias).mean(),
    }
    return {name: value.detach().double().round(decimals=4).tolist() for name, value in weights.items()}


def _fit_one(rows: list[Example], seed: int) -> tuple[torch.Tensor, ...]:
    """A network of one hidden layer on standardised features, returned for the raw ones."""
    torch.manual_seed(seed)
    features, marked = (torch.tensor(column, dtype=torch.float32) for column in zip(*rows, strict=True))
    spread, mean = torch.std_mean(features, dim=0)
    spread = spread.clamp(min=1e-6)
    hidden, output = nn.Linear(features.shape[1], HIDDEN), nn.Linear(HIDDEN, 1)
    optimiser = torch.optim.LBFGS(
        [*hidden.parameters(), *output.parameters()], max_iter=300, line_search_fn="strong_wolfe"
    )

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        logits = output(hidden((features - mean) / spread).tanh())[:, 0]
        total = functional.binary_cross_entropy_with_logits(logits, marked)
        total = total + PENALTY * (hidden.weight.square().sum() + output.weight.square().sum())
        torch.autograd.backward(total)
        return total

    optimiser.step(loss)
    raw = (hidden.weight / spread).T
    return raw, hidden.bias - mean @ raw, output.weight[0], output.bias[0]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    for name in ("labels", "preset", "file"):
        parser.add_argument(name)
    parser.add_argument(
        "--unmarked", type=Path, help="a YAML file whose key 'train' gives boxes to ignore, by file name"
    )
    args, rng = parser.parse_args(), np.random.default_rng(0)
    unmarked = read_yaml(args.unmarked)["train"] if args.unmarked else {}
    rows: list[Example] = []
    for sample in read_splits(Path(args.labels))[0].samples:
        celsius = next(read_file(sample.path, Camera(args.preset))).pixels
        marked = list(sample.boxes_on(*celsius.shape[::-1]))
        rows += examples(rng, celsius, marked, unmarked.get(sample.path.name, []))
    Path(args.file).write_text(json.dumps(fit(rows)) + "\n")


if __name__ == "__main__":
    main()
