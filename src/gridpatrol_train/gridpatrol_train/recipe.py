"""A recipe: the network, its input and how it is trained."""

from collections.abc import Iterable
from typing import Any, Literal

import yaml
from pydantic import Field, model_validator

from gridpatrol.detection.card import Input
from gridpatrol.errors import UsageError
from gridpatrol.resources import CONFIG, Strict, merge, read_extending, validate

Stem = Literal["plain", "a", "b", "c"]


class NetworkSpec(Strict):
    backbone: str = Field(pattern=r"^[a-z0-9_]+$", description="resnet18 to resnet152, or the name of a timm model")
    stem: Stem = Field("plain", description="a ResNet's stem: plain, or the oil paper's a, b or c")
    shortcuts: bool = Field(True, description="false takes a ResNet's shortcuts away, for the ablation")
    width: int = Field(80, ge=8, le=2048, description="channels of the map that the head reads")
    detail: bool = Field(False, description="fold a timm backbone's stride-4 map in, losing no pixel")
    proposer: Literal["anchors", "points"] = Field("points", description="the paper's nine anchors, or one box a point")
    anchor_sizes: tuple[float, ...] = Field((32, 64, 128), description="anchor sides in pixels, each at three shapes")
    proposals: int = Field(64, ge=1, le=2000, description="proposals that the head judges")
    head: Literal["rfcn", "conv5", "mlp"] = Field("rfcn", description="R-FCN's voting, or a Faster R-CNN head")
    bins: int = Field(3, ge=1, le=14, description="k: each proposal is pooled in k x k bins")
    ohem: bool = Field(True, description="learn from the hardest proposals, not from a random sample")
    samples: int = Field(64, ge=1, description="proposals of each picture that the head learns from")

    @property
    def is_resnet(self) -> bool:
        return self.backbone in {f"resnet{depth}" for depth in (18, 34, 50, 101, 152)}

    @model_validator(mode="after")
    def _fits(self) -> "NetworkSpec":
        if not self.is_resnet and (self.head == "conv5" or self.stem != "plain" or not self.shortcuts):
            raise ValueError("the conv5 head, the stems and 'shortcuts' need a ResNet backbone")
        return self


class Augmentation(Strict):
    crop: tuple[int, int] | None = Field(None, description="width and height to train on; by default the input's")
    scale: tuple[float, float] = Field((0.6, 1.6), description="range of zoom")
    rotation: float = Field(6, ge=0, description="largest turn, in degrees")
    shift: float = Field(0.2, ge=0, description="largest shift, as a share of the crop")
    flip: float = Field(0.5, ge=0, le=1, description="chance of a left-right flip")
    upend: float = Field(0, ge=0, le=1, description="chance of a quarter, half or three-quarter turn")
    light: float = Field(1, ge=0, description="strength of changes to brightness, contrast, colour, focus and noise")
    mosaic: float = Field(0.5, ge=0, le=1, description="chance of four pictures in one")
    paste: float = Field(0.3, ge=0, le=1, description="chance of pasting in an object with its surroundings")
    blend: float = Field(0, ge=0, le=1, description="chance of laying two pictures over each other")
    balance: float = Field(0.5, ge=0, le=1, description="0 draws pictures evenly; 1 draws each class equally often")


class Schedule(Strict):
    steps: int = Field(3000, ge=1, description="optimiser steps")
    minutes: float | None = Field(None, gt=0, description="time budget; the schedule is shortened to end within it")
    batch: int = Field(8, ge=1, description="pictures in a step, for each process")
    optimiser: Literal["adamw", "sgd"] = Field("adamw", description="adamw or sgd")
    rate: float = Field(0.001, gt=0, description="peak learning rate")
    backbone_rate: float = Field(0.5, ge=0, description="the backbone's rate, as a share of that")
    decay: float = Field(0.05, ge=0, description="weight decay")
    freeze_norm: bool = Field(False, description="keep the backbone's batch statistics, for small batches")
    freeze_stem: bool = Field(False, description="leave the layers down to stride 4 as they are: a quarter faster")
    seed: int = Field(0, ge=0, description="seed of the weights and of every picture drawn")


class Recipe(Strict):
    input: Input = Input()
    network: NetworkSpec
    weights: list[str] = Field([], description="ImageNet weights: hub names or folders; the first to be had is used")
    augment: Augmentation = Augmentation()
    schedule: Schedule = Schedule()
    min_score: float = Field(0.4, ge=0, le=1, description="the exported model's default threshold")
    provisional: bool = Field(False, description="mark the model's findings as provisional")

    @property
    def crop(self) -> tuple[int, int]:
        return self.augment.crop or (self.input.width, self.input.height)

    @model_validator(mode="after")
    def _crop_fits(self) -> "Recipe":
        if any(side < 32 or side % 32 for side in self.crop):
            raise ValueError("augment.crop must be in multiples of 32")
        return self


def load_recipe(name: str, changes: Iterable[str] = (), base: dict[str, Any] | None = None) -> Recipe:
    """Read a recipe, override it with `base`, and then apply changes such as 'schedule.steps=100'."""
    content = merge(read_extending("recipe", name, CONFIG / "recipes"), base or {})
    for change in changes:
        keys, equals, text = change.partition("=")
        try:
            value = yaml.safe_load(text)
        except yaml.YAMLError:
            equals = ""
        if not equals:
            raise UsageError(f"'{change}' is not KEY=VALUE, as in schedule.steps=100")
        for key in reversed(keys.split(".")):
            value = {key: value}
        content = merge(content, value)
    return validate(Recipe, content, f"recipe {name}")
