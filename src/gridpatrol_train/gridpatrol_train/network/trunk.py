"""What a trunk gives the proposer and the head."""

from typing import Any, NamedTuple

import torch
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

    def freeze_stem(self) -> None:
        """Stop training the backbone's layers down to stride 4, whose large maps make them the slowest to train."""
        side, was_training = 64, self.training
        fine: list[nn.Module] = []

        def note(layer: nn.Module, _: Any, output: Any) -> None:
            if isinstance(output, Tensor) and output.ndim == 4 and output.shape[2] == output.shape[3] >= side // 4:
                fine.append(layer)

        hooks = [layer.register_forward_hook(note) for layer in self.backbone.modules()]
        with torch.no_grad():
            self.eval()(next(self.parameters()).new_zeros(1, 3, side, side))
        self.train(was_training)
        for hook in hooks:
            hook.remove()
        for layer in fine:
            layer.requires_grad_(False).eval()

    def load_imagenet(self, weights: dict[str, Tensor]) -> None:
        raise NotImplementedError
