"""Splits a run's games into shares that play at once, and joins what they collect."""

import itertools
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from agents.checkpoint import grouped, under
from agents.rollout import Rollout
from runners.collector import Experience, Games


class Threads:
    """The source that plays each share in a thread. Neither the simulator nor a graph holds Python's lock."""

    def __init__(self, parts: Sequence[Games]) -> None:
        self._parts, self._pool = parts, ThreadPoolExecutor(len(parts))
        self._shares = share_games(sum(part.collectors[0].batch.count for part in parts), len(parts))
        self.names, self.backend = parts[0].names, parts[0].backend

    def collect(self) -> Experience:
        started = time.perf_counter()
        collected = list(self._pool.map(Games.collect, self._parts))
        return join_experience(collected, self._shares, time.perf_counter() - started)

    def get_state(self) -> dict[str, np.ndarray]:
        states = [grouped(f"thread-{index}", part.get_state()) for index, part in enumerate(self._parts)]
        return {name: array for state in states for name, array in state.items()}

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        for index, part in enumerate(self._parts):
            part.set_state(under(f"thread-{index}", state))

    def close(self) -> None:
        self._pool.shutdown()


def share_games(games: int, shares: int) -> list[range]:
    """Each share's games, as columns of the learner's rollout."""
    edges = [games * index // shares for index in range(shares + 1)]
    return [range(*pair) for pair in itertools.pairwise(edges)]


def join_rollouts(parts: Sequence[Rollout]) -> Rollout:
    """Sets rollouts side by side, in new arrays: those from the object store are read-only."""

    def join(values: Sequence[Any], axis: int) -> Any:
        if isinstance(values[0], dict):
            return {name: join([value[name] for value in values], axis) for name in values[0]}
        return None if values[0] is None else np.concatenate(values, axis)

    def final(part: Rollout, step: int) -> dict[str, np.ndarray]:
        """Where no game was cut off, the next observations stand in, as they do within one batch."""
        return part.final_observations.get(step) or {name: each[step + 1] for name, each in part.observations.items()}

    cut_steps = sorted({step for part in parts for step in part.final_observations})
    return Rollout(
        **{
            name: join([getattr(part, name) for part in parts], 0 if name == "memory" else 1)
            for name in Rollout._fields
            if name != "final_observations"
        },
        final_observations={step: join([final(part, step) for part in parts], 0) for step in cut_steps},
    )


def join_experience(parts: Sequence[Experience], shares: Sequence[range], seconds: float) -> Experience:
    """Of the `seconds` that the learner waited, all but the slowest share's games count as acting."""
    tasks, env_seconds = range(len(parts[0].rollouts)), max(part.env_seconds for part in parts)
    episodes = [
        [
            episode._replace(env=games[episode.env])
            for part, games in zip(parts, shares, strict=True)
            for episode in part.episodes[task]
        ]
        for task in tasks
    ]
    rollouts = [join_rollouts([part.rollouts[task] for part in parts]) for task in tasks]
    return Experience(rollouts, episodes, env_seconds, seconds - env_seconds)
