"""torchvision's ResNets, as the two papers use them."""

import torchvision
from torch import Tensor, nn
from torchvision.models.resnet import BasicBlock

from gridpatrol.errors import UsageError
from gridpatrol_train.network.trunk import Features, Trunk
from gridpatrol_train.recipe import NetworkSpec, Stem

STRIDES: dict[Stem, int] = {"plain": 16, "a": 8, "b": 4, "c": 4}


class ResNetTrunk(Trunk):
    """Proposals come from conv4. R-FCN reads a dilated conv5; Faster R-CNN runs conv5 on each proposal."""

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__()
        self.backbone = net = torchvision.models.get_model(spec.backbone)
        self.deep_channels = net.fc.in_features
        self.proposal_channels = self.deep_channels // 2
        self.stride = STRIDES[spec.stem]
        del net.fc
        _change_stem(net, spec.stem)
        if not spec.shortcuts:
            _remove_shortcuts(net)
        self.reduce: nn.Module | None = None
        self.head_channels = self.proposal_channels
        if spec.head != "conv5":
            _dilate(net.layer4)
            self.reduce = nn.Sequential(nn.Conv2d(self.deep_channels, spec.width, 1), nn.ReLU(inplace=True))
            self.head_channels = spec.width
        else:
            self.deep_channels = self.proposal_channels

    def forward(self, image: Tensor) -> Features:
        net = self.backbone
        stem = net.maxpool(net.relu(net.bn1(net.conv1(image))))
        conv4 = net.layer3(net.layer2(net.layer1(stem)))
        if self.reduce is None:
            return Features(conv4, conv4, conv4)
        conv5 = net.layer4(conv4)
        return Features(conv4, self.reduce(conv5), conv5)

    def load_imagenet(self, weights: dict[str, Tensor]) -> None:
        """Load ImageNet weights.

        Blocks that the weights lack, as when a ResNet-101 starts from a ResNet-50, begin as the identity.
        """
        own = self.backbone.state_dict()
        new_stem = "conv1.weight" not in own
        usable = {key: value for key, value in weights.items() if key in own and not (new_stem and key[:3] == "bn1")}
        if "layer4.0.conv1.weight" not in usable or any(own[key].shape != usable[key].shape for key in usable):
            raise UsageError("these weights are not of a ResNet with this backbone's kind of block")
        self.backbone.load_state_dict(usable, strict=False)
        for name, block in self.backbone.named_modules():
            if name.startswith("layer") and name.count(".") == 1 and f"{name}.conv1.weight" not in usable:
                nn.init.zeros_((block.bn2 if isinstance(block, BasicBlock) else block.bn3).weight)


def _change_stem(net: nn.Module, stem: Stem) -> None:
    """Apply one of the oil paper's stems.

    Stem a gives the first convolution stride 1. Stem b also removes the max-pooling. Stem c also replaces the 7 x 7
    convolution with three 3 x 3 ones.
    """
    if stem != "plain":
        net.conv1 = nn.Conv2d(3, 64, 7, stride=1, padding=3, bias=False)
    if stem in ("b", "c"):
        net.maxpool = nn.Identity()
    if stem == "c":
        first = (torchvision.ops.Conv2dNormActivation(channels, 64) for channels in (3, 64))
        net.conv1 = nn.Sequential(*first, nn.Conv2d(64, 64, 3, padding=1, bias=False))


def _dilate(conv5: nn.Module) -> None:
    """Remove conv5's stride, so that it keeps conv4's resolution. Dilation preserves the receptive field."""
    for conv in conv5.modules():
        if isinstance(conv, nn.Conv2d):
            if conv.stride == (1, 1) and conv.kernel_size == (3, 3):
                conv.dilation = conv.padding = (2, 2)
            conv.stride = (1, 1)


class _NoShortcut(nn.Module):
    def forward(self, features: Tensor) -> Tensor:
        return features.new_zeros(())


def _remove_shortcuts(net: nn.Module) -> None:
    for block in [module for module in net.modules() if hasattr(module, "downsample")]:
        block.downsample = _NoShortcut()
