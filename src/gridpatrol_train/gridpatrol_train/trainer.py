"""The training loop: seeded, resumable, within a time budget, on one process or many."""

import copy
import ctypes
import hashlib
import math
import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import torch
from torch import Tensor, distributed, nn
from torch.utils.data import DataLoader
from tqdm import tqdm

from gridpatrol.detection.card import Card
from gridpatrol.detection.runtime import has_bfloat16
from gridpatrol.errors import UsageError
from gridpatrol.resources import writing_whole
from gridpatrol_train.data.batches import Batches
from gridpatrol_train.data.labels import Sample
from gridpatrol_train.network import depthwise
from gridpatrol_train.network.boxes import Targets
from gridpatrol_train.network.model import TwoStage
from gridpatrol_train.network.teaching import Teachers
from gridpatrol_train.recipe import Recipe
from gridpatrol_train.weights import CHECKPOINT, read_checkpoint

WARM_UP = 0.04
MAX_GRADIENT = 10.0
LOG_STEPS = 10
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4


@dataclass(frozen=True)
class Machine:
    """Where this process trains. `torchrun` sets the ranks."""

    device: torch.device
    rank: int = 0
    processes: int = 1
    workers: int = 0

    @classmethod
    def join(cls, device: str, workers: int | None = None) -> "Machine":
        if device == "cuda" and not torch.cuda.is_available():
            raise UsageError("torch finds no CUDA device: leave --device out to train on the CPU")
        place = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0))) if device == "cuda" else torch.device("cpu")
        processes = int(os.environ.get("WORLD_SIZE", 1))
        if device == "cuda":
            torch.cuda.set_device(place)
        else:
            _keep_freed_memory()
        if processes > 1 and not distributed.is_initialized():
            distributed.init_process_group("nccl" if device == "cuda" else "gloo")
        if workers is None:
            workers = min(len(os.sched_getaffinity(0)) // processes, 8) if device == "cuda" else 0
        return cls(place, int(os.environ.get("RANK", 0)), processes, workers)

    @property
    def in_bfloat16(self) -> bool:
        if self.device.type == "cuda":
            return bool(torch.cuda.is_bf16_supported(including_emulation=False))
        return has_bfloat16()


class _Objective(nn.Module):
    """Everything that has trainable weights, as the one module that DistributedDataParallel wraps."""

    def __init__(self, model: TwoStage, teachers: list[TwoStage]) -> None:
        super().__init__()
        self.model = model
        self.teachers = Teachers(model, teachers) if teachers else None

    def forward(self, images: Tensor, targets: Targets) -> dict[str, Tensor]:
        lesson = self.model.learn(images, targets)
        return lesson.losses | (self.teachers(images, lesson) if self.teachers else {})


class Trainer:
    def __init__(
        self,
        recipe: Recipe,
        card: Card,
        model: TwoStage,
        samples: list[Sample],
        folder: Path,
        machine: Machine,
        teachers: list[TwoStage] | None = None,
    ) -> None:
        self.recipe, self.card, self.folder, self.machine = recipe, card, folder, machine
        self.batches = Batches(recipe, card.classes, samples, machine.rank)
        self.objective = _Objective(model, teachers or []).train()
        for module in (self.objective, *(teachers or [])):
            module.to(machine.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.averaged = copy.deepcopy(model).eval().requires_grad_(False)
        if recipe.schedule.freeze_stem:
            model.trunk.freeze_stem()
        if recipe.schedule.freeze_norm:
            model.trunk.backbone.eval()
        if machine.device.type == "cpu" and machine.in_bfloat16:
            depthwise.speed_up(model)
        self.optimiser = self._optimiser()
        self.step, self.seconds, self.progress = 0, 0.0, 0.0
        self.history: list[dict[str, float]] = []
        described = repr([(sample.path.name, sample.labels) for sample in samples]) + recipe.model_dump_json()
        self._identity = hashlib.sha256(described.encode()).hexdigest()
        if (folder / CHECKPOINT).exists():
            self._resume(read_checkpoint(folder / CHECKPOINT))

    def _optimiser(self) -> torch.optim.Optimizer:
        schedule = self.recipe.schedule
        pretrained = set(self.objective.model.trunk.backbone.parameters())
        groups = [
            {
                "params": [p for p in self.objective.parameters() if (p in pretrained, p.ndim > 1) == (old, decays)],
                "peak": schedule.rate * (schedule.backbone_rate if old else 1),
                "weight_decay": schedule.decay * decays,
            }
            for old in (True, False)
            for decays in (True, False)
        ]
        if schedule.optimiser == "sgd":
            return torch.optim.SGD(groups, momentum=0.9)
        return torch.optim.AdamW(groups, fused=True)

    def run(self, save_seconds: float = 60) -> TwoStage:
        """Train to the end of the schedule, and return the averaged weights."""
        schedule, machine = self.recipe.schedule, self.machine
        objective: nn.Module = self.objective
        if machine.processes > 1:
            objective = nn.parallel.DistributedDataParallel(objective, find_unused_parameters=True)
        loader = DataLoader(
            self.batches,
            batch_size=None,
            sampler=range(self.step, schedule.steps) if self.progress < 1 else [],
            num_workers=machine.workers,
            pin_memory=machine.device.type == "cuda",
            worker_init_fn=_one_thread,
        )
        pairs = zip(self.averaged.state_dict().values(), self.objective.model.state_dict().values(), strict=True)
        averages, currents = map(list, zip(*(pair for pair in pairs if pair[0].is_floating_point()), strict=True))
        started, saved = None, time.monotonic()
        recent: list[dict[str, Tensor]] = []
        quiet = True if machine.rank else None
        with tqdm(total=schedule.steps, initial=self.step, unit="step", desc="training", disable=quiet) as bar:
            for batch in loader:
                recent.append(self._learn(objective, *(part.to(machine.device, non_blocking=True) for part in batch)))
                self.step += 1
                # The moving average of the weights covers about the last twentieth of the steps so far.
                torch._foreach_lerp_(averages, currents, min(20 / self.step, 1))
                # The clock starts after the first step. Otherwise start-up could use up the warm-up of a short time
                # budget.
                started = started or time.monotonic() - self.seconds
                self._advance(time.monotonic() - started)
                bar.update()
                if self.step % LOG_STEPS == 0 or self.progress >= 1:
                    bar.set_postfix(loss=f"{self._log(recent):.3f}")
                if self.progress >= 1 or time.monotonic() - saved > save_seconds:
                    self._save()
                    saved = time.monotonic()
                if self.progress >= 1:
                    break
        return self.averaged

    def _learn(self, objective: nn.Module, images: Tensor, boxes: Tensor, labels: Tensor) -> dict[str, Tensor]:
        torch.manual_seed(hash((self.recipe.schedule.seed, self.machine.rank, self.step)))
        share = min(self.progress / WARM_UP + 0.01, 1) * (0.01 + 0.99 * math.cos(self.progress * math.pi / 2) ** 2)
        for group in self.optimiser.param_groups:
            group["lr"] = group["peak"] * share
        with torch.autocast(self.machine.device.type, torch.bfloat16, enabled=self.machine.in_bfloat16):
            losses = objective(images, Targets(boxes, labels))
        self.optimiser.zero_grad()
        torch.autograd.backward(torch.stack(list(losses.values())).sum())
        nn.utils.clip_grad_norm_(self.objective.parameters(), MAX_GRADIENT)
        self.optimiser.step()
        return {name: loss.detach() for name, loss in losses.items()}

    def _advance(self, seconds: float) -> None:
        """Update the progress: the share of the steps or of the time budget that is used, whichever is larger.

        All processes use the first one's clock, so that they stop at the same step.
        """
        schedule = self.recipe.schedule
        if self.machine.processes > 1:
            clock = torch.tensor(seconds, device=self.machine.device)
            distributed.broadcast(clock, 0)
            seconds = float(clock)
        self.seconds = seconds
        self.progress = max(self.step / schedule.steps, seconds / 60 / (schedule.minutes or math.inf))

    def _log(self, recent: list[dict[str, Tensor]]) -> float:
        means = {name: float(torch.stack([losses[name] for losses in recent]).mean()) for name in recent[0]}
        recent.clear()
        if not math.isfinite(sum(means.values())):
            raise UsageError(f"the loss is no longer a number at step {self.step}: lower schedule.rate")
        self.history.append({"step": self.step, "seconds": self.seconds} | means)
        return sum(means.values())

    def _save(self) -> None:
        if self.machine.rank:
            return
        state = {
            "card": self.card.model_dump(mode="json"),
            "identity": self._identity,
            "averaged": self.averaged.state_dict(),
            "current": self.objective.state_dict(),
            "optimiser": self.optimiser.state_dict(),
            "position": (self.step, self.seconds, self.progress),
            "history": self.history,
        }
        self.folder.mkdir(parents=True, exist_ok=True)
        with writing_whole(self.folder / CHECKPOINT) as stream:
            torch.save(state, stream)

    def _resume(self, state: dict[str, Any]) -> None:
        if state["identity"] != self._identity or state["current"].keys() != self.objective.state_dict().keys():
            raise UsageError(f"{self.folder} holds a run with another recipe or other data: choose another --output")
        self.averaged.load_state_dict(state["averaged"])
        self.objective.load_state_dict(state["current"])
        self.optimiser.load_state_dict(state["optimiser"])
        self.step, self.seconds, self.progress = state["position"]
        self.history = state["history"]


def _keep_freed_memory() -> None:
    """Make the C library keep freed memory for reuse.

    By default it returns each step's tensors to the kernel, and a third of the training time goes to page faults.
    """
    libc = ctypes.CDLL(None)
    libc.mallopt(M_MMAP_MAX, 0)
    libc.mallopt(M_TRIM_THRESHOLD, -1)


def _one_thread(_: int) -> None:
    cv2.setNumThreads(0)
