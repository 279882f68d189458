"""The charts that training and scoring write to the output folder."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from gridpatrol.detection.card import Card
from gridpatrol.imaging import tone
from gridpatrol.imaging.frame import CameraKind
from gridpatrol_train.mistakes import Pairing, pair_up
from gridpatrol_train.scoring import Attempt, Scores

NOTHING = "(nothing)"
WORST_PICTURES = 12


def write_losses(history: list[dict[str, float]], folder: Path) -> None:
    (folder / "losses.jsonl").write_text("".join(json.dumps(row) + "\n" for row in history))
    figure = Figure(figsize=(8, 5), layout="constrained")
    axes = figure.subplots()
    for name in list(history[0])[2:]:
        axes.plot([row["step"] for row in history], [row[name] for row in history], label=name)
    axes.set(xlabel="step", ylabel="loss", yscale="log")
    axes.legend()
    figure.savefig(folder / "losses.png")


def write_scores(scores: Scores, attempts: list[Attempt], card: Card, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "scores.json").write_text(json.dumps(scores.summary(), indent=1) + "\n")
    pairs = [pair_up(attempt, card.min_score) for attempt in attempts]
    _precision_recall(scores).savefig(folder / "precision_recall.png")
    _confusion([pair for found in pairs for pair in found], scores.classes).savefig(folder / "confusion.png")
    _worst(attempts, pairs, card.input.kind).savefig(folder / "worst.jpg")


def _plain(name: str) -> str:
    return name.replace("$", r"\$")


def _precision_recall(scores: Scores) -> Figure:
    figure = Figure(figsize=(8, 5), layout="constrained")
    axes = figure.subplots()
    for name, curve in scores.curves().items():
        axes.plot(np.linspace(0, 1, len(curve)), curve, label=f"{curve.mean():.2f} {_plain(name)}")
    axes.set(xlabel="recall", ylabel="precision at IoU 0.5", xlim=(0, 1), ylim=(0, 1.02))
    if scores.curves():
        figure.legend(loc="outside right upper", title="AP50")
    return figure


def _confusion(pairs: list[Pairing], classes: list[str]) -> Figure:
    names = [*classes, NOTHING]
    counts = np.zeros((len(names), len(names)), int)
    for pair in pairs:
        row = names.index(pair.label.name if pair.label else NOTHING)
        counts[row, names.index(pair.detection.label if pair.detection else NOTHING)] += 1
    figure = Figure(figsize=(8, 8), layout="constrained")
    axes = figure.subplots()
    axes.imshow(counts / counts.sum(axis=1, keepdims=True).clip(1), cmap="Blues", vmin=0, vmax=1.6)
    for row, column in np.argwhere(counts).tolist():
        axes.text(column, row, str(counts[row, column]), ha="center", va="center")
    axes.set_xticks(range(len(names)), list(map(_plain, names)), rotation=60, ha="right")
    axes.set_yticks(range(len(names)), list(map(_plain, names)))
    axes.set(xlabel="detected as", ylabel="labelled as")
    return figure


def _worst(attempts: list[Attempt], pairs: list[list[Pairing]], kind: CameraKind) -> Figure:
    wrong = [[pair for pair in found if not pair.right] for found in pairs]
    ranked = sorted(zip(attempts, wrong, strict=True), key=lambda entry: -len(entry[1]))
    figure = Figure(figsize=(16, 10), layout="constrained")
    figure.suptitle("The most mistakes. Dashed: a label that was missed. Solid: a wrong detection.")
    for number, (attempt, mistakes) in enumerate(ranked[:WORST_PICTURES], 1):
        axes = figure.add_subplot(3, 4, number)
        pixels = attempt.sample.frame(kind).pixels
        axes.imshow(pixels[..., ::-1] if kind == "visible" else tone.equalise(tone.heat(pixels)), cmap="gray")
        axes.set_title(_plain(attempt.sample.path.name), fontsize=9)
        axes.set_axis_off()
        for pair in mistakes:
            if pair.label:
                _outline(axes, pair.label.box, pair.label.name, "deepskyblue", "--")
            if pair.detection:
                _outline(axes, pair.detection.box, f"{pair.detection.label} {pair.detection.score:.2f}", "orange", "-")
    return figure


def _outline(axes: Any, box: tuple[float, ...], text: str, colour: str, style: str) -> None:
    axes.add_patch(Rectangle((box[0], box[1]), box[2] - box[0], box[3] - box[1], fill=False, ec=colour, ls=style))
    axes.text(box[0], box[1 if style == "-" else 3], _plain(text), color=colour, fontsize=7, clip_on=True)
