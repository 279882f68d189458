"""The light trunk: a timm backbone whose stages are fused into one map at stride 8."""

import timm
import torch
from timm.layers import resample_abs_pos_embed
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import Conv2dNormActivation, SqueezeExcitation

from gridpatrol.errors import UsageError
from gridpatrol_train.network.trunk import Features, Trunk
from gridpatrol_train.recipe import NetworkSpec

TOKEN_STRIDE = 32 / 3


class Mixer(nn.Module):
    """A residual 5 x 5 depthwise convolution and a 1 x 1."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.spatial = Conv2dNormActivation(width, width, 5, groups=width, activation_layer=None)
        self.channel = Conv2dNormActivation(width, width, 1, activation_layer=None)

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(features + self.channel(self.spatial(features)))


class FusedTrunk(Trunk):
    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__()
        if not timm.is_model(spec.backbone):
            raise UsageError(f"unknown backbone '{spec.backbone}': name a ResNet or a timm model")
        self.stride = 8
        self.proposal_channels = self.head_channels = width = spec.width
        self._transformer = spec.backbone.startswith("vit_")
        self.backbone = timm.create_model(spec.backbone, num_classes=0, drop_path_rate=0.1)
        if spec.backbone.startswith("mobilenet"):
            # Drop the last stage, which only adds channels for a classifier.
            self.backbone.blocks[-1] = nn.Identity()
        self.backbone.prune_intermediate_layers(1, prune_head=True)
        self.backbone.eval()
        with torch.no_grad():
            fine, *channels = (stage.shape[1] for stage in self._stages(torch.zeros(1, 3, 64, 64)))
        self.backbone.train()
        self.deep_channels = channels[-1]
        self.laterals = nn.ModuleList(
            Conv2dNormActivation(count, width, 1, activation_layer=None) for count in channels
        )
        self.mixers = nn.ModuleList(nn.Sequential(*(Mixer(width) for _ in range(depth))) for depth in (1, 2, 2))
        self.context = SqueezeExcitation(width, width // 4)
        self.detail = None
        if spec.detail and not self._transformer:
            # A strided convolution halves the stride-4 map. Pooling would average away the detail that it is there for.
            self.detail = Conv2dNormActivation(fine, width, 2, stride=2, padding=0, activation_layer=None)
        self.proposal_tower = nn.Sequential(Mixer(width), Mixer(width))

    def _stages(self, image: Tensor) -> list[Tensor]:
        """Four maps, from shallow to deep."""
        if not self._transformer:
            return list(self.backbone.forward_intermediates(image, indices=4, intermediates_only=True))
        # The transformer is run by hand, because timm resamples the position embeddings with a filter that ONNX lacks.
        net, grid = self.backbone, [round(int(side) / TOKEN_STRIDE) for side in image.shape[2:]]
        image = functional.interpolate(image, [side * net.patch_embed.patch_size[0] for side in grid], mode="bilinear")
        tokens = net.patch_embed.proj(image).flatten(2).transpose(1, 2)
        tokens = torch.cat([net.cls_token.expand(int(image.shape[0]), -1, -1), tokens], dim=1)
        tokens = tokens + resample_abs_pos_embed(net.pos_embed, grid, antialias=False)
        stages = []
        for number, block in enumerate(net.blocks, 1):
            tokens = block(tokens)
            if number % (len(net.blocks) // 4) == 0:
                stages.append(net.norm(tokens[:, 1:]).transpose(1, 2).reshape(int(image.shape[0]), -1, *grid))
        return stages

    def forward(self, image: Tensor) -> Features:
        fine, *stages = self._stages(image)
        fused = self.context(self.mixers[2](self.laterals[2](stages[2])))
        fused = self.mixers[1](self.laterals[1](stages[1]) + _resize(fused, stages[1].shape[2:]))
        size = [int(side) // self.stride for side in image.shape[2:]]
        fused = _resize(self.laterals[0](stages[0]), size) + _resize(fused, size)
        fused = self.mixers[0](fused if self.detail is None else fused + self.detail(fine))
        return Features(self.proposal_tower(fused), fused, stages[2])

    def load_imagenet(self, weights: dict[str, Tensor]) -> None:
        own = self.backbone.state_dict()
        if any(key not in weights or weights[key].shape != own[key].shape for key in own if own[key].ndim):
            raise UsageError("these weights are not of this backbone")
        self.backbone.load_state_dict(weights, strict=False)


def _resize(features: Tensor, size: torch.Size | list[int]) -> Tensor:
    old, new = [int(side) for side in features.shape[2:]], [int(side) for side in size]
    if old == new:
        return features
    if new == [2 * side for side in old]:
        doubled: Tensor = functional.interpolate(features, scale_factor=2.0, mode="nearest")
        return doubled.to(features.dtype)
    resized: Tensor = functional.interpolate(features, new, mode="bilinear")
    return resized.to(features.dtype)
