"""Batched box arithmetic. Shapes never depend on values, so a GPU is not kept waiting and the export is static."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torchvision.ops import nms

IGNORE = -1
PADDING = -2
MAX_LOG_SCALE = math.log(1000 / 16)


class Targets(NamedTuple):
    """The labelled boxes of a batch: B pictures with M boxes each.

    Each label is a class index, IGNORE for a region to learn nothing from, or PADDING for an unused slot.
    """

    boxes: Tensor
    labels: Tensor

    def overlaps(self, boxes: Tensor) -> Tensor:
        """IoU of B x N boxes with each object, B x N x M."""
        return iou(boxes[:, :, None], self.boxes[:, None]) * (self.labels >= 0)[:, None]

    def ignores(self, boxes: Tensor) -> Tensor:
        """Which of B x N boxes lie mostly in a region to ignore."""
        inside = shared(boxes[:, :, None], self.boxes[:, None]) > 0.5 * area(boxes)[..., None]
        return (inside & (self.labels == IGNORE)[:, None]).any(dim=2)


def area(boxes: Tensor) -> Tensor:
    return (boxes[..., 2] - boxes[..., 0]).clamp(min=0) * (boxes[..., 3] - boxes[..., 1]).clamp(min=0)


def shared(a: Tensor, b: Tensor) -> Tensor:
    sides = (torch.minimum(a[..., 2:], b[..., 2:]) - torch.maximum(a[..., :2], b[..., :2])).clamp(min=0)
    return sides[..., 0] * sides[..., 1]


def iou(a: Tensor, b: Tensor) -> Tensor:
    both = shared(a, b)
    return both / (area(a) + area(b) - both + 1e-6)


def take(values: Tensor, index: Tensor) -> Tensor:
    """Rows of B x N x D values, by a B x K index."""
    return values.gather(1, index[..., None].expand(-1, -1, values.shape[2]))


def encode(boxes: Tensor, references: Tensor) -> Tensor:
    """Faster R-CNN's offsets that lead from the references to the boxes."""
    size = (references[..., 2:] - references[..., :2]).clamp(min=1)
    shift = (boxes[..., :2] + boxes[..., 2:] - references[..., :2] - references[..., 2:]) / 2
    return torch.cat([shift / size, ((boxes[..., 2:] - boxes[..., :2]).clamp(min=1) / size).log()], dim=-1)


def decode(offsets: Tensor, references: Tensor) -> Tensor:
    size = (references[..., 2:] - references[..., :2]).clamp(min=1)
    centre = (references[..., :2] + references[..., 2:]) / 2 + offsets[..., :2] * size
    half = offsets[..., 2:].clamp(max=MAX_LOG_SCALE).exp() * size / 2
    return torch.cat([centre - half, centre + half], dim=-1)


def survivors_by_matrix(boxes: Tensor, overlap: float, passes: int = 8) -> Tensor:
    """Non-maximum suppression of B x N ranked boxes by matrix products. Returns 1 for each box that is kept.

    It equals the greedy algorithm for chains of up to `passes` overlapping boxes.
    """
    beats = (iou(boxes[:, :, None], boxes[:, None]) > overlap).triu(1).float()
    alive = boxes.new_ones(boxes.shape[0], 1, boxes.shape[1])
    for _ in range(passes):
        alive = (alive @ beats == 0).float()
    return alive[:, 0]


def strongest(boxes: Tensor, scores: Tensor, overlap: float, count: int, candidates: int) -> tuple[Tensor, Tensor]:
    """The indices of the `count` best boxes after non-maximum suppression, and a mask of which indices are valid."""
    _, ranked = scores.topk(min(candidates, int(scores.shape[1])))
    boxes = take(boxes, ranked)
    order = torch.arange(int(ranked.shape[1]), 0, -1, device=boxes.device, dtype=torch.float32)
    if boxes.is_cuda:
        alive = survivors_by_matrix(boxes, overlap)
    else:
        kept = (nms(boxes[number], order, overlap) for number in range(int(boxes.shape[0])))
        alive = torch.stack([torch.zeros_like(order).scatter(0, index, 1.0) for index in kept])
    rank, chosen = (alive * order).topk(min(count, int(ranked.shape[1])))
    return ranked.gather(1, chosen), rank > 0


def balanced_sample(positive: Tensor, negative: Tensor, count: int, positive_share: float) -> tuple[Tensor, Tensor]:
    """The indices of `count` random entries of each row, and a mask of which indices are valid.

    At most `positive_share` of `count` are positive entries, and the rest are negative ones.
    """
    chance = torch.rand(positive.shape, device=positive.device) * 0.5 + 0.25
    drawn = (chance * positive).topk(min(math.ceil(count * positive_share), positive.shape[1])).indices
    chosen = torch.zeros_like(positive).scatter(1, drawn, True) & positive
    priority, index = (chosen + chance * negative).topk(min(count, positive.shape[1]))
    return index, priority > 0
