"""The first stage: a box and a score at every place of the map."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import generalized_box_iou_loss

from gridpatrol_train.network.boxes import IGNORE, Targets, balanced_sample, decode, encode, iou, take

ANCHOR_SHAPES = (0.5, 1.0, 2.0)
FOREGROUND_IOU, BACKGROUND_IOU = 0.7, 0.3
ANCHOR_SAMPLES = 256
POINTS_PER_OBJECT = 10


class Dense(NamedTuple):
    boxes: Tensor
    """B x N x 4."""
    logits: Tensor
    """B x N x 1 for "an object", or B x N x classes."""
    origins: Tensor
    """The N anchors or points that the boxes start from."""
    offsets: Tensor


def grid_points(features: Tensor, stride: int) -> Tensor:
    """The (x, y) centre of each cell of a map, row by row."""
    rows, columns = (torch.arange(int(side), device=features.device) + 0.5 for side in features.shape[2:])
    return torch.stack(torch.meshgrid(columns, rows, indexing="xy"), dim=-1).reshape(-1, 2) * stride


def _rows(maps: Tensor, width: int) -> Tensor:
    return maps.permute(0, 2, 3, 1).reshape(maps.shape[0], -1, width).float()


class AnchorProposer(nn.Module):
    """Faster R-CNN's proposal network, which both papers use."""

    candidates = 2000
    knows_classes = False

    def __init__(self, channels: int, stride: int, sizes: tuple[float, ...]) -> None:
        super().__init__()
        self.stride = stride
        self.halves = [(size / shape**0.5 / 2, size * shape**0.5 / 2) for size in sizes for shape in ANCHOR_SHAPES]
        hidden = min(channels, 512)
        self.hidden = nn.Conv2d(channels, hidden, 3, padding=1)
        self.score = nn.Conv2d(hidden, len(self.halves), 1)
        self.offset = nn.Conv2d(hidden, 4 * len(self.halves), 1)
        for conv in (self.hidden, self.score, self.offset):
            nn.init.normal_(conv.weight, std=0.01)

    def forward(self, features: Tensor) -> Dense:
        hidden = functional.relu(self.hidden(features))
        points = grid_points(features, self.stride)[:, None]
        halves = points.new_tensor(self.halves)
        anchors = torch.cat([points - halves, points + halves], dim=-1).reshape(1, -1, 4)
        offsets = _rows(self.offset(hidden), 4)
        return Dense(decode(offsets, anchors), _rows(self.score(hidden), 1), anchors, offsets)

    def losses(self, dense: Dense, targets: Targets) -> dict[str, Tensor]:
        anchors = dense.origins.expand_as(dense.boxes)
        positive, negative, matched = match_anchors(anchors, targets)
        index, real = balanced_sample(positive, negative, ANCHOR_SAMPLES, 0.5)
        positive = positive.gather(1, index) & real
        wanted = encode(take(targets.boxes, matched.gather(1, index)), take(anchors, index))
        box = functional.smooth_l1_loss(take(dense.offsets, index), wanted, beta=1 / 9, reduction="none").sum(2)
        logits = take(dense.logits, index)[..., 0]
        score = functional.binary_cross_entropy_with_logits(logits, positive.float(), reduction="none")
        count = real.sum().clamp(min=1)
        return {"proposal score": (score * real).sum() / count, "proposal box": (box * positive).sum() / count}


@torch.no_grad()
def match_anchors(anchors: Tensor, targets: Targets) -> tuple[Tensor, Tensor, Tensor]:
    """Masks of the foreground and background anchors, and the index of each anchor's object.

    An anchor is foreground if its IoU is above 0.7 or it is an object's best anchor, and background below 0.3.
    """
    overlaps = targets.overlaps(anchors)
    best, matched = overlaps.max(dim=2)
    best_for_object = ((overlaps == overlaps.amax(dim=1, keepdim=True)) & (overlaps > 0)).any(dim=2)
    positive = (best > FOREGROUND_IOU) | best_for_object
    return positive, (best < BACKGROUND_IOU) & ~positive & ~targets.ignores(anchors), matched


class PointProposer(nn.Module):
    """An anchor-free proposer, which predicts one box at each point of the map.

    Its score for each class estimates how well the box fits, so that few proposals are needed.
    """

    candidates = 500
    knows_classes = True

    def __init__(self, channels: int, stride: int, classes: int) -> None:
        super().__init__()
        self.stride = stride
        self.score = nn.Conv2d(channels, classes, 1)
        self.reach = nn.Conv2d(channels, 4, 1)
        for conv, bias in ((self.score, -math.log(99)), (self.reach, 1.0)):
            nn.init.normal_(conv.weight, std=0.01)
            conv.bias = nn.Parameter(torch.full((conv.out_channels,), bias))

    def forward(self, features: Tensor) -> Dense:
        points = grid_points(features, self.stride)[None]
        # The offsets are log distances, which need more precision than bfloat16 has.
        with torch.autocast(features.device.type, enabled=False):
            offsets = _rows(self.reach(features.float()), 4)
        reach = (offsets.clamp(max=6).exp() - 0.5) * self.stride
        boxes = torch.cat([points - reach[..., :2], points + reach[..., 2:]], dim=-1)
        return Dense(boxes, _rows(self.score(features), self.score.out_channels), points, offsets)

    def losses(self, dense: Dense, targets: Targets) -> dict[str, Tensor]:
        weight, fit, matched, ignored = self._assign(dense, targets)
        labels = targets.labels.gather(1, matched).clamp(min=0)
        wanted = torch.zeros_like(dense.logits).scatter(2, labels[..., None], (weight * fit)[..., None])
        score = (quality_focal_loss(dense.logits, wanted).sum(2) * ~ignored).sum() / wanted.sum().clamp(min=8)
        box = generalized_box_iou_loss(dense.boxes, take(targets.boxes, matched)) * weight
        return {"proposal score": score, "proposal box": 2 * box.sum() / weight.sum().clamp(min=1)}

    @torch.no_grad()
    def _assign(self, dense: Dense, targets: Targets) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Assign to each object the points inside it that already predict it best, preferring those near its middle.

        Returns four values for each point: its weight, the best IoU that any point reaches on its object, that object's
        index, and whether the point is ignored.
        """
        boxes = targets.boxes[:, :, None]
        half = ((boxes[..., 2:] - boxes[..., :2]) / 2).clamp(min=0.6 * self.stride)
        away = (dense.origins[:, None] - (boxes[..., :2] + boxes[..., 2:]) / 2).abs() / half
        inside = away.amax(dim=3) < 1
        overlaps = iou(dense.boxes[:, None], boxes).clamp(min=1e-3)
        scores = take(dense.logits.transpose(1, 2), targets.labels.clamp(min=0)).sigmoid()
        merit = (scores + 1e-4).sqrt() * overlaps**4 * (-away.square().sum(3)).exp()
        merit = merit * (inside & (targets.labels >= 0)[..., None])
        cut = merit.topk(min(POINTS_PER_OBJECT, merit.shape[2])).values[..., -1:]
        chosen = (merit >= cut) & (merit > 0)
        matched = (overlaps * chosen).argmax(dim=1)
        chosen &= torch.zeros_like(chosen).scatter(1, matched[:, None], True)
        merit = merit * chosen
        weight = (merit / merit.amax(dim=2, keepdim=True).clamp(min=1e-30)).amax(dim=1)
        fit = (overlaps * chosen).amax(dim=2).gather(1, matched)
        ignored = (inside & (targets.labels == IGNORE)[..., None]).any(dim=1) & (weight == 0)
        return weight, fit, matched, ignored


def quality_focal_loss(logits: Tensor, wanted: Tensor) -> Tensor:
    """Cross-entropy against soft targets, weighted by the squared error so that good predictions count little."""
    entropy = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
    return entropy * (logits.sigmoid() - wanted).square()
