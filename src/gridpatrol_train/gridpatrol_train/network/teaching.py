"""Distillation: a light model learns to imitate larger ones on every picture, labelled or not."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import generalized_box_iou_loss

from gridpatrol.errors import UsageError
from gridpatrol_train.network.model import Lesson, TwoStage
from gridpatrol_train.network.proposers import quality_focal_loss


class Teachers(nn.Module):
    """Computes the distillation losses.

    The teachers are frozen. Only the adapters, which map the student's features to each teacher's, are trained.
    """

    def __init__(self, student: TwoStage, teachers: list[TwoStage]) -> None:
        super().__init__()
        if any(
            not net.proposer.knows_classes or net.trunk.stride != student.trunk.stride for net in (student, *teachers)
        ):
            raise UsageError("a teacher and its student both need 'proposer: points', at the same stride")
        self._teachers = tuple(teacher.eval().requires_grad_(False) for teacher in teachers)
        own = student.trunk.head_channels + student.trunk.deep_channels
        self.adapters = nn.ModuleList(nn.Conv2d(own, teacher.trunk.deep_channels, 1) for teacher in teachers)

    def forward(self, images: Tensor, lesson: Lesson) -> dict[str, Tensor]:
        with torch.no_grad():
            views = [teacher.first_stage(images) for teacher in self._teachers]
            class_scores = [
                teacher.second_stage(features, lesson.regions)[0].softmax(dim=2)
                for teacher, (features, _) in zip(self._teachers, views, strict=True)
            ]
            each = torch.stack([dense.logits.sigmoid() for _, dense in views])
            scores, confidence = each.mean(dim=0), each.amax(dim=3, keepdim=True) + 1e-6
            boxes = (torch.stack([dense.boxes for _, dense in views]) * confidence).sum(dim=0) / confidence.sum(dim=0)
            weight = scores.amax(dim=2).square()
        box = (generalized_box_iou_loss(lesson.dense.boxes, boxes) * weight).sum() / weight.sum().clamp(min=1)
        class_loss = functional.kl_div(
            lesson.logits.log_softmax(dim=2), torch.stack(class_scores).mean(0), reduction="none"
        )
        own = functional.avg_pool2d(lesson.features.for_head, 2)
        own = torch.cat([own, functional.interpolate(lesson.features.deepest, own.shape[2:])], dim=1)
        distances = [
            _cosine_distance(adapter(own), view[0].deepest) for adapter, view in zip(self.adapters, views, strict=True)
        ]
        return {
            "teacher's scores": 4 * quality_focal_loss(lesson.dense.logits, scores).sum() / weight.sum().clamp(min=8),
            "teacher's boxes": 2 * box,
            "teacher's classes": 2 * class_loss.sum(dim=2).mean(),
            "teacher's features": 4 * torch.stack(distances).mean(),
        }


def _cosine_distance(own: Tensor, theirs: Tensor) -> Tensor:
    """Cosine distance between two maps, on the coarser one's grid, with the teacher's channels standardised."""
    size = min(own.shape[2], theirs.shape[2]), min(own.shape[3], theirs.shape[3])
    own, theirs = (functional.interpolate(features.float(), size, mode="bilinear") for features in (own, theirs))
    spread, mean = torch.std_mean(theirs, dim=(0, 2, 3), keepdim=True)
    return 1 - functional.cosine_similarity(own, (theirs - mean) / (spread + 1e-3)).mean()
