"""Timing one piece of work on many inputs."""

import statistics
import time
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np


def milliseconds(work: Callable[[Any], object], inputs: Iterable[Any]) -> list[float]:
    times = []
    for each in inputs:
        start = time.perf_counter()
        work(each)
        times.append(1000 * (time.perf_counter() - start))
    return times


def timed(name: str, work: Callable[[Any], object], inputs: Iterable[Any] = range(5)) -> None:
    times = milliseconds(work, inputs)
    middle, mean, worst = statistics.median(times), statistics.fmean(times), np.quantile(times, 0.99)
    print(f"{name:62}median {middle:9.2f}   mean {mean:9.2f}   99 % {worst:9.2f} ms", flush=True)
