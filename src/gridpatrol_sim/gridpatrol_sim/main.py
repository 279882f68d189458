"""Starts the simulated robot."""

from functools import partial

from gridpatrol_nodes.main import run

simulated_robot = partial(run, "node", "SimulatorNode", "gridpatrol_sim")
