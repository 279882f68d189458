"""The second stage: class scores (background first) and box offsets for each proposal."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import roi_align

SAMPLES_PER_SIDE = 2


def position_sensitive_pool(maps: Tensor, boxes: Tensor, bins: int) -> Tensor:
    """Pool bin (i, j) of each box from the maps of position (i, j) alone.

    `maps` is B x (bins * bins * C) x H x W, ordered by position, and `boxes` is B x R x 4 in the maps' cells.
    The result is B x R x C x (bins * bins). torchvision's operator for this cannot be exported.
    """
    batch, _, height, width = (int(side) for side in maps.shape)
    positions, count, side = bins * bins, int(boxes.shape[1]), SAMPLES_PER_SIDE
    steps = (torch.arange(bins * side, device=maps.device) + 0.5) / (bins * side)
    shares = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), dim=-1)
    shares = shares.reshape(bins, side, bins, side, 2).transpose(1, 2).reshape(1, positions, 1, side * side, 2)
    corners = (boxes * boxes.new_tensor([2 / width, 2 / height] * 2) - 1)[:, None, :, None]
    grid = corners[..., :2] + shares * (corners[..., 2:] - corners[..., :2])
    sampled = functional.grid_sample(
        maps.float().reshape(batch * positions, -1, height, width),
        grid.reshape(batch * positions, count, side * side, 2),
        padding_mode="border",
        align_corners=False,
    )
    return sampled.mean(dim=3).reshape(batch, positions, -1, count).permute(0, 3, 2, 1)


def vote(pooled: Tensor) -> Tensor:
    """R-FCN's voting: the mean over all bins."""
    return pooled.mean(dim=3)


class VotingHead(nn.Module):
    """R-FCN: k x k x (C + 1) score maps and k x k x 4 box maps. No layer runs on a single proposal."""

    def __init__(self, channels: int, stride: int, classes: int, bins: int) -> None:
        super().__init__()
        self.stride, self.bins = stride, bins
        self.maps = nn.Conv2d(channels, bins * bins * (classes + 1 + 4), 1)
        nn.init.normal_(self.maps.weight, std=0.01)

    def forward(self, features: Tensor, boxes: Tensor) -> Tensor:
        return vote(position_sensitive_pool(self.maps(features), boxes / self.stride, self.bins))


class RegionHead(nn.Module):
    """Faster R-CNN: crop each proposal from the map, and run `body` on the crop."""

    def __init__(self, body: nn.Module, channels: int, stride: int, classes: int, bins: int) -> None:
        super().__init__()
        self.body, self.stride, self.bins = body, stride, bins
        self.verdict = nn.Linear(channels, classes + 1 + 4)
        nn.init.normal_(self.verdict.weight, std=0.005)

    def forward(self, features: Tensor, boxes: Tensor) -> Tensor:
        batch, count = int(boxes.shape[0]), int(boxes.shape[1])
        owners = torch.arange(batch, device=boxes.device, dtype=boxes.dtype).reshape(-1, 1, 1).expand(-1, count, 1)
        regions = torch.cat([owners, boxes], dim=2).reshape(-1, 5)
        crops = roi_align(features.float(), regions, self.bins, 1 / self.stride, SAMPLES_PER_SIDE, aligned=True)
        verdicts: Tensor = self.verdict(self.body(crops))
        return verdicts.reshape(batch, count, -1).float()


def conv5_head(conv5: nn.Module, channels: int, stride: int, classes: int, bins: int) -> RegionHead:
    """The oil paper's head: the ResNet's last stage and its average pooling, run on each proposal."""
    return RegionHead(nn.Sequential(conv5, nn.AdaptiveAvgPool2d(1), nn.Flatten()), 2 * channels, stride, classes, bins)


def mlp_head(channels: int, stride: int, classes: int, bins: int) -> RegionHead:
    hidden = 256
    layers = nn.Linear(channels * bins * bins, hidden), nn.ReLU(), nn.Linear(hidden, hidden), nn.ReLU()
    return RegionHead(nn.Sequential(nn.Flatten(), *layers), hidden, stride, classes, bins)
