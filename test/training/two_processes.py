"""Run under torchrun: each process trains, and saves the weights that it ends with."""

import sys
from pathlib import Path

import torch

from gridpatrol_train.job import Job
from gridpatrol_train.trainer import Machine

data, recipe, output = sys.argv[1:]
machine = Machine.join("cpu")
trainer, _ = Job(Path(data), Path(output), recipe, ["augment.flip=0.5"]).train(machine)
state = {"weights": dict(trainer.objective.named_parameters()), "batch": trainer.batches[0][0]}
torch.save(state, Path(output).parent / f"rank{machine.rank}.pt")
