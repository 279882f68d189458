"""Train each variant of one of the papers' ablations with equal steps, over several seeds, and compare them."""

import json
import statistics
from argparse import ArgumentParser, Namespace
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import torch
from rich.console import Console
from rich.table import Table
from torch.utils.flop_counter import FlopCounterMode

from gridpatrol.resources import CONFIG, Strict, locate, read_yaml, validate
from gridpatrol_train import scoring
from gridpatrol_train.cli.shared import add_training_arguments
from gridpatrol_train.job import Job
from gridpatrol_train.trainer import Machine

SCORES_FILE = "scores.json"


class Study(Strict):
    recipe: str
    shared: list[str]
    variants: dict[str, list[str]]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("study", help="rfcn (the thermal paper's), stems (the oil paper's), or a file")
    add_training_arguments(parser)
    parser.add_argument("--seeds", type=int, default=2, help="runs of each variant, to show the noise (default: 2)")
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time (default: 1)")


def run(args: Namespace) -> int:
    path = locate("study", args.study, CONFIG / "studies", ".yaml")
    study = validate(Study, read_yaml(path), path)
    with ProcessPoolExecutor(args.jobs, get_context("spawn")) as pool:
        runs: dict[str, list[Any]] = {name: [] for name in study.variants}
        for seed in range(args.seeds):
            for name, own in study.variants.items():
                changes = [*study.shared, *own, *args.set, f"schedule.seed={seed}"]
                job = Job(args.data, args.output / f"{name}-{seed}", study.recipe, changes, args.val)
                runs[name].append(pool.submit(_score, job, args.device, args.workers))
        results = {name: [future.result() for future in futures] for name, futures in runs.items()}
    if args.json:
        for name, scores in results.items():
            print(json.dumps({"variant": name, "runs": scores}))
    else:
        _print_table(results)
    return 0


def _score(job: Job, device: str, workers: int | None) -> dict[str, Any]:
    trainer, val = job.train(Machine.join(device, workers))
    card, model = trainer.card, trainer.averaged
    attempts = scoring.attempt(scoring.in_torch(model, card), val, card.input.kind)
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        model(model.offset_scale.new_zeros(1, card.input.height, card.input.width, card.input.channels))
    scores = scoring.Scores(attempts, card.classes).summary()
    scores |= {"gflop": round(counter.get_total_flops() / 1e9, 1), "steps": trainer.step}
    (job.output / SCORES_FILE).write_text(json.dumps(scores) + "\n")
    return scores


def _print_table(results: dict[str, list[dict[str, Any]]]) -> None:
    table = Table("variant", "AP50", "each seed", *scoring.SIZES, "GFLOP", box=None)
    for name, runs in results.items():
        columns = [[run["ap50"] for run in runs], *([run["sizes"][s]["ap50"] for run in runs] for s in scoring.SIZES)]
        overall, *by_size = ("-" if None in values else f"{statistics.mean(values):.3f}" for values in columns)
        table.add_row(name, overall, " ".join(map(str, columns[0])), *by_size, str(runs[0]["gflop"]))
    Console(markup=False).print(table)
    if all(len(runs) > 1 for runs in results.values()):
        variance = statistics.mean(
            statistics.variance(run["ap50"] for run in runs) / len(runs) for runs in results.values()
        )
        print(f"A difference under {2 * (2 * variance) ** 0.5:.3f} (two standard errors, from the seeds) is noise.")
