"""The two-stage detector. R-FCN and FRRNet differ only in the parts that it is given."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from gridpatrol_train.network.boxes import Targets, balanced_sample, decode, encode, strongest, take
from gridpatrol_train.network.fused import FusedTrunk
from gridpatrol_train.network.heads import VotingHead, conv5_head, mlp_head
from gridpatrol_train.network.proposers import AnchorProposer, Dense, PointProposer
from gridpatrol_train.network.resnet import ResNetTrunk
from gridpatrol_train.network.trunk import Features, Trunk
from gridpatrol_train.recipe import NetworkSpec

PROPOSAL_OVERLAP = 0.7
OHEM_OVERLAP = 0.7
OBJECT_IOU = 0.5
OFFSET_SCALE = (0.1, 0.1, 0.2, 0.2)
IMAGENET = (0.485, 0.229), (0.456, 0.224), (0.406, 0.225)
"""The mean and the standard deviation of red, green and blue."""


class Lesson(NamedTuple):
    """The result of one training pass: its losses, and the outputs that distillation compares with a teacher's."""

    losses: dict[str, Tensor]
    features: Features
    dense: Dense
    regions: Tensor
    logits: Tensor


class TwoStage(nn.Module):
    offset_scale: Tensor

    def __init__(self, spec: NetworkSpec, classes: int) -> None:
        super().__init__()
        self.spec = spec
        self.trunk: Trunk = ResNetTrunk(spec) if spec.is_resnet else FusedTrunk(spec)
        trunk = self.trunk
        self.proposer: AnchorProposer | PointProposer = (
            AnchorProposer(trunk.proposal_channels, trunk.stride, spec.anchor_sizes)
            if spec.proposer == "anchors"
            else PointProposer(trunk.proposal_channels, trunk.stride, classes)
        )
        shape = trunk.head_channels, trunk.stride, classes, spec.bins
        self.head: nn.Module
        if spec.head == "conv5":
            self.head = conv5_head(trunk.backbone.layer4, *shape)
        else:
            self.head = VotingHead(*shape) if spec.head == "rfcn" else mlp_head(*shape)
        self.register_buffer("offset_scale", torch.tensor(OFFSET_SCALE), persistent=False)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """From B x H x W x C bytes (grey or BGR) to B x R x 4 boxes and B x R x classes scores."""
        features, dense = self.first_stage(images)
        regions, index, real = self._propose(dense, images, self.spec.proposals)
        logits, offsets = self.second_stage(features, regions)
        scores = logits.softmax(dim=2)[..., 1:]
        if self.proposer.knows_classes:
            scores = (scores * take(dense.logits, index).sigmoid()).sqrt()
        return decode(offsets * self.offset_scale, regions), scores * real[..., None]

    def first_stage(self, images: Tensor) -> tuple[Features, Dense]:
        given = images.permute(0, 3, 1, 2).float()
        # Each colour plane is normalised separately, because OpenVINO is slow to broadcast one grey plane to three.
        colours = given.split(1, dim=1)[::-1] if int(given.shape[1]) == 3 else [given] * 3
        planes = [(plane - 255 * mean) * (1 / 255 / std) for plane, (mean, std) in zip(colours, IMAGENET, strict=True)]
        features = self.trunk(torch.cat(planes, dim=1).contiguous(memory_format=torch.channels_last))
        return features, self.proposer(features.for_proposals)

    def second_stage(self, features: Features, regions: Tensor) -> tuple[Tensor, Tensor]:
        outputs = self.head(features.for_head, regions)
        return outputs[..., :-4], outputs[..., -4:]

    @torch.no_grad()
    def _propose(self, dense: Dense, images: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
        limits = dense.boxes.new_tensor([int(images.shape[2]), int(images.shape[1])] * 2)
        boxes = torch.minimum(dense.boxes.clamp(min=0), limits)
        with torch.autocast(images.device.type, enabled=False):
            index, real = strongest(boxes, dense.logits.amax(dim=2), PROPOSAL_OVERLAP, count, self.proposer.candidates)
        return take(boxes, index), index, real

    def learn(self, images: Tensor, targets: Targets) -> Lesson:
        features, dense = self.first_stage(images)
        regions, _, real = self._propose(dense, images, max(self.spec.proposals, 2 * self.spec.samples))
        # Add the labelled boxes, slightly displaced, as proposals, so that the head sees foreground from the first
        # step.
        nudged = decode(torch.randn_like(targets.boxes) * self.offset_scale * 0.6, targets.boxes)
        regions, real = torch.cat([regions, nudged], dim=1), torch.cat([real, targets.labels >= 0], dim=1)
        best, matched = targets.overlaps(regions).max(dim=2)
        positive = real & (best >= OBJECT_IOU)
        counted = positive | (real & ~targets.ignores(regions))
        if not self.spec.ohem:
            index, sampled = balanced_sample(positive, counted & ~positive, self.spec.samples, 0.25)
            regions, matched = take(regions, index), matched.gather(1, index)
            positive, counted = positive.gather(1, index) & sampled, sampled
        logits, offsets = self.second_stage(features, regions)
        labels = (targets.labels.gather(1, matched) + 1) * positive
        wanted = encode(take(targets.boxes, matched), regions) / self.offset_scale
        score = functional.cross_entropy(logits.transpose(1, 2), labels, reduction="none")
        box = functional.smooth_l1_loss(offsets, wanted, beta=0.5, reduction="none").sum(dim=2) * positive * 0.5
        if self.spec.ohem:
            counted = hardest(regions, score + box, counted, self.spec.samples)
        count = counted.sum().clamp(min=1)
        losses = {"class": (score * counted).sum() / count, "box": (box * counted).sum() / count}
        return Lesson(self.proposer.losses(dense, targets) | losses, features, dense, regions, logits)


@torch.no_grad()
def hardest(regions: Tensor, losses: Tensor, allowed: Tensor, count: int) -> Tensor:
    """Online hard example mining: a mask of the `count` allowed regions with the highest loss, without near copies."""
    index, real = strongest(regions, losses.masked_fill(~allowed, -1), OHEM_OVERLAP, count, regions.shape[1])
    return torch.zeros_like(allowed).scatter(1, index, real) & allowed
