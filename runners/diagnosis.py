"""What --debug and --profile add to a run's logs."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from agents.base import Agent
from agents.lazy import tf
from envs.finite import count_not_finite
from runners.loop import Report

if TYPE_CHECKING:
    from agents.session_log import EventLog

MOST_DIMENSIONS = 128  # of one vector, that each get their own curves
_WARM_UPDATES, _PROFILED_UPDATES = 3, 5


def log_health(log: "EventLog", agent: Agent, report: Report) -> None:
    rollout = report.rollouts[0]
    observations = {name: array[0] for name, array in rollout.observations.items()}
    tensors = {f"weights/{name}": variable.numpy() for name, variable in agent.network.variables.items()}
    tensors |= {f"outputs/{name}": output for name, output in agent.network.layer_outputs(observations).items()}
    vectors = {f"observations/{name}": array for name, array in rollout.observations.items() if array.ndim <= 3}
    for name, array in (vectors | {"actions": rollout.actions}).items():
        columns = array.reshape(array.shape[0] * array.shape[1], -1).T[:MOST_DIMENSIONS]
        tensors |= {f"{name}/{dimension}": column for dimension, column in enumerate(columns)}
    for name, tensor in tensors.items():
        values = np.asarray(tensor, np.float64).ravel()
        finite = values[np.isfinite(values)]
        health: dict = count_not_finite(values)
        if finite.size:
            health |= {"min": finite.min(), "max": finite.max(), "mean": finite.mean(), "std": finite.std()}
        log.scalars(report.env_steps, {f"{name}/{statistic}": value for statistic, value in health.items()})
        log.histogram(report.env_steps, name, values)


def profiled(reports: Iterator[Report], folder: Path) -> Iterator[Report]:
    """Traces a few updates, once the first have compiled their graphs."""
    yield from itertools.islice(reports, _WARM_UPDATES)
    tf.profiler.experimental.start(str(folder))
    try:
        yield from itertools.islice(reports, _PROFILED_UPDATES)
    finally:
        tf.profiler.experimental.stop()
    yield from reports
