"""A training run from start to end: read and check the data, train, export and score."""

import logging
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from gridpatrol.detection.card import Card
from gridpatrol.detection.detector import Detector, DetectorSettings
from gridpatrol.detection.prepare import pad, prepare
from gridpatrol.errors import UsageError
from gridpatrol_train import charts, scoring, weights
from gridpatrol_train.data.check import check
from gridpatrol_train.data.formats import read_held_out, read_splits
from gridpatrol_train.data.labels import Label, LabelledSet, Sample, pictures
from gridpatrol_train.export import export
from gridpatrol_train.network.model import TwoStage
from gridpatrol_train.recipe import Recipe, load_recipe
from gridpatrol_train.trainer import Machine, Trainer

HELD_OUT = 0.15
MODEL_FILE = "model.onnx"
log = logging.getLogger(__name__)


@dataclass
class Job:
    data: Path
    output: Path
    recipe: str | None = None
    changes: list[str] = field(default_factory=list)
    val: Path | None = None
    start_from: str | None = None
    teachers: list[str] = field(default_factory=list)
    also: list[Path] = field(default_factory=list)
    """Folders with other pictures of the labelled views, such as their false-colour copies."""
    unlabelled: list[Path] = field(default_factory=list)
    save_seconds: float = 60

    def load_recipe(self) -> Recipe:
        """Load the recipe. When fine-tuning, the network, input and threshold come from the starting model."""
        if self.start_from is None:
            return load_recipe(self.recipe or "thermal", self.changes)
        card, _ = weights.load_model(self.start_from)
        inherited = card.model_dump(include={"input", "network", "min_score"})
        return load_recipe(self.recipe or "fine-tune", self.changes, inherited)

    def checked_data(self, recipe: Recipe) -> tuple[LabelledSet, LabelledSet]:
        train, val = read_splits(self.data)
        if self.val:
            val = read_held_out(self.val)
        elif val is None:
            # The last pictures are held out, not random ones. Consecutive shots are nearly alike, so a random choice
            # would put near copies in both sets.
            count = math.ceil(len(train.samples) * HELD_OUT)
            log.info("No validation set was given: holding out the last %d pictures", count)
            val = LabelledSet(train.classes, train.samples[-count:])
            train = LabelledSet(train.classes, train.samples[:-count], train.problems)
        if not any(not label.ignore for sample in train.samples for label in sample.labels):
            raise UsageError(f"{self.data} leaves no labelled object to train on")
        if problems := check(train, val, recipe.input.kind):
            raise UsageError("\n  ".join([f"mend these {len(problems)} faults in the data first:", *problems]))
        return train, val

    def train(self, machine: Machine) -> tuple[Trainer, LabelledSet]:
        recipe = self.load_recipe()
        train, val = self.checked_data(recipe)
        card = Card(
            classes=train.classes,
            input=recipe.input,
            min_score=recipe.min_score,
            provisional=recipe.provisional,
            network=recipe.network.model_dump(mode="json"),
        )
        samples = train.samples + [sample for folder in self.also for sample in train.pictured_in(folder).samples]
        samples += self._unlabelled(samples + val.samples)
        teachers = [self._teacher(name, card) for name in self.teachers]
        trainer = Trainer(recipe, card, self._network(recipe, card), samples, self.output, machine, teachers)
        if trainer.step:
            log.info("Resuming at step %d", trainer.step)
        log.info("Training on %d pictures of %s", len(samples), ", ".join(card.classes))
        trainer.run(self.save_seconds)
        log.info("Trained for %d steps in %.1f minutes", trainer.step, trainer.seconds / 60)
        return trainer, val

    def run(self, machine: Machine) -> dict[str, Any] | None:
        """Train, export and score. Of several processes, only the first exports and returns the scores."""
        trainer, val = self.train(machine)
        if machine.rank:
            return None
        charts.write_losses(trainer.history, self.output)
        spec = trainer.card.input
        example = pad(prepare(val.samples[0].frame(spec.kind).pixels, spec)[0], spec)
        export(trainer.averaged, trainer.card, self.output / MODEL_FILE, example)
        return evaluate(str(self.output / MODEL_FILE), val, self.output)

    def _network(self, recipe: Recipe, card: Card) -> TwoStage:
        torch.manual_seed(recipe.schedule.seed)
        model = TwoStage(recipe.network, len(card.classes))
        if (self.output / weights.CHECKPOINT).exists():
            return model
        if self.start_from:
            old, source = weights.load_model(self.start_from)
            weights.transfer(source, old.classes, model, card.classes)
        elif recipe.weights:
            model.trunk.load_imagenet(weights.imagenet(recipe.weights))
        return model

    def _unlabelled(self, labelled: list[Sample]) -> list[Sample]:
        if self.unlabelled and not self.teachers:
            raise UsageError("unlabelled pictures need a --teacher to label them")
        labelled_paths = {sample.path.resolve() for sample in labelled}
        found = (
            path for folder in self.unlabelled for path in pictures(folder) if path.resolve() not in labelled_paths
        )
        return [Sample(path, (Label("", (0, 0, 1, 1), ignore=True),), (1, 1)) for path in found]

    @staticmethod
    def _teacher(name: str, student: Card) -> TwoStage:
        card, teacher = weights.load_model(name)
        if card.classes != student.classes or card.input.kind != student.input.kind:
            raise UsageError(f"the teacher {name} was trained on other classes or another kind of camera")
        return teacher


def evaluate(model: str, data: LabelledSet, folder: Path | None = None) -> dict[str, Any]:
    """Score an exported model, through the same code that `inspect` and the detector node use."""
    detector = Detector(DetectorSettings.model_validate({"model": model, "min_score": scoring.SCORING_THRESHOLD}))
    attempts = scoring.attempt(detector, data, detector.card.input.kind)
    scores = scoring.Scores(attempts, detector.card.classes)
    if folder:
        charts.write_scores(scores, attempts, detector.card, folder)
    return scores.summary()
