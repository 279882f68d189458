"""Fits the weights by which the segmenter scores a peak: python -m gridpatrol_train.hot_spots LABELS PRESET FILE."""

import json
from argparse import ArgumentParser
from pathlib import Path

import torch
from torch.nn import functional

from gridpatrol.geometry import contains
from gridpatrol.imaging.cameras import Camera
from gridpatrol.imaging.files import read_file
from gridpatrol.inspectors.thermal.spots.peak_map import PeakMap
from gridpatrol.inspectors.thermal.spots.segmenter import segment
from gridpatrol.inspectors.thermal.spots.temperature import candidates
from gridpatrol_train.data.formats import read_splits
from gridpatrol_train.data.labels import LabelledSet

PENALTY = 2.0


def examples(data: LabelledSet, camera: Camera) -> list[tuple[list[float], bool]]:
    """Each box's hottest peak is a positive, and each peak in no box a negative. Lesser peaks in a box are neither."""
    rows = []
    for sample in data.samples:
        frame, _ = segment(next(read_file(sample.path, camera)))
        boxes = sample.boxes_on(*frame.pixels.shape[1::-1])
        found: set[int] = set()
        for candidate in candidates(PeakMap(frame)):
            inside = {number for number, box in enumerate(boxes) if contains(box, candidate.peak)}
            if not inside or inside - found:
                rows.append((candidate.features, bool(inside)))
            found |= inside
    return rows


def fit(rows: list[tuple[list[float], bool]]) -> dict[str, object]:
    """Logistic regression on standardised features, returned for the raw ones."""
    features, marked = (torch.tensor(column, dtype=torch.float64) for column in zip(*rows, strict=True))
    spread, mean = torch.std_mean(features, dim=0)
    spread = spread.clamp(min=1e-6)
    weights = torch.zeros(features.shape[1] + 1, dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.LBFGS([weights], max_iter=500, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        logits = (features - mean) / spread @ weights[1:] + weights[0]
        total = functional.binary_cross_entropy_with_logits(logits, marked, reduction="sum")
        total = total + PENALTY * weights[1:].square().sum()
        torch.autograd.backward(total)
        return total

    optimiser.step(loss)
    raw = weights.detach()[1:] / spread
    bias = float(weights.detach()[0] - raw @ mean)
    return {"weights": [round(weight, 5) for weight in raw.tolist()], "bias": round(bias, 5)}


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    for name in ("labels", "preset", "file"):
        parser.add_argument(name)
    args = parser.parse_args()
    fitted = fit(examples(read_splits(Path(args.labels))[0], Camera(args.preset)))
    Path(args.file).write_text(json.dumps(fitted) + "\n")
