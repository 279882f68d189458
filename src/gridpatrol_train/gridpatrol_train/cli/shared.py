"""Options and output that several of the commands have in common."""

import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table


def add_training_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", type=Path, help="a COCO file, or a folder of COCO, Pascal VOC or YOLO labels")
    parser.add_argument("--val", type=Path, help="labels to score on; by default DATA's own split, or its last 15 %%")
    parser.add_argument("--output", type=Path, required=True, help="the run's folder; a run found there is resumed")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="change the recipe")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--workers", type=int, help="processes that prepare batches; by default none on the CPU")
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")


def print_scores(scores: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(scores))
        return
    table = Table("", "AP50", "AP50:95", box=None)
    sizes = [(f"{size} objects", entry) for size, entry in scores["sizes"].items()]
    for name, entry in [*scores["classes"].items(), *sizes, ("all", scores)]:
        table.add_row(name, *("-" if entry[key] is None else f"{entry[key]:.3f}" for key in ("ap50", "ap")))
    Console(markup=False, emoji=False).print(table)
