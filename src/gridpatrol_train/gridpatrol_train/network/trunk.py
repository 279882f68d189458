"""What a trunk gives the proposer and the head."""

from typing import Any, NamedTuple

from torch import Tensor, nn


class Features(NamedTuple):
    for_proposals: Tensor
    for_head: Tensor
    deepest: Tensor
    """The backbone's last map, which a student learns to imitate."""


class Trunk(nn.Module):
    backbone: Any
    """The part that has ImageNet weights."""
    stride: int
    proposal_channels: int
    head_channels: int
    deep_channels: int

    def load_imagenet(self, weights: dict[str, Tensor]) -> None:
        raise NotImplementedError
