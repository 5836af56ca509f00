"""Collects the next rollout while the agent learns from this one."""

import contextlib
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from agents.base import Agent
from agents.checkpoint import grouped, under
from agents.rollout import Rollout
from envs.batch import Episode
from runners.collector import Experience, Source


class Overlap:
    """Wraps a source whose games are played by `actor`, which is `agent.actor()`.

    The actor's weights are always exactly one update old, so a run does not depend on which thread is the faster.
    """

    def __init__(self, source: Source, agent: Agent, actor: Agent) -> None:
        self._source, self._agent, self._actor = source, agent, actor
        self.names, self.backend, agent.has_teacher = source.names, source.backend, actor.has_teacher
        self._pool = ThreadPoolExecutor(1)
        self._waiting: Experience | None = None

    def collect(self) -> Experience:
        experience, self._waiting = self._waiting, None
        if experience is None:
            self._catch_up(0, 0)
            experience = self._source.collect()
        return experience

    @contextlib.contextmanager
    def collecting_after(self, experience: Experience) -> Iterator[None]:
        """The games move only within this block, so between updates they are safe to read and to save."""
        self._catch_up(1, sum(rollout.env_steps for rollout in experience.rollouts))
        future = self._pool.submit(self._source.collect)
        try:
            yield
        finally:
            future.exception()  # waits
        self._waiting = future.result()

    def get_state(self) -> dict[str, np.ndarray]:
        state = self._source.get_state()
        if state and self._waiting:
            for task, (rollout, episodes) in enumerate(zip(*self._waiting[:2], strict=True)):
                arrays = _flatten(rollout._asdict() | {"episodes": np.array(episodes, np.float64)})
                state |= grouped(f"waiting/{task}", arrays)
        return state

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        self._source.set_state(state)
        if under("waiting", state):
            tasks = [under(f"waiting/{task}", state) for task in range(len(self.names))]
            episodes = [
                [Episode(int(env), reward, int(length)) for env, reward, length in arrays["episodes"].tolist()]
                for arrays in tasks
            ]
            self._waiting = Experience([_rollout(arrays) for arrays in tasks], episodes, 0.0, 0.0)

    def close(self) -> None:
        self._pool.shutdown()

    def _catch_up(self, updates: int, env_steps: int) -> None:
        """The counters, which set schedules and random streams, are those that the coming update will leave."""
        self._actor.refresh()
        self._actor.updates, self._actor.env_steps = self._agent.updates + updates, self._agent.env_steps + env_steps


def _flatten(nest: Mapping[Any, Any]) -> dict[str, np.ndarray]:
    arrays: dict[str, np.ndarray] = {}
    for name, value in nest.items():
        if value is not None:
            arrays |= grouped(str(name), _flatten(value)) if isinstance(value, dict) else {name: value}
    return arrays


def _rollout(arrays: Mapping[str, np.ndarray]) -> Rollout:
    finals = under("final_observations", arrays)
    fields: dict[str, Any] = {name: arrays.get(name, under(name, arrays) or None) for name in Rollout._fields}
    steps = sorted({int(name.partition("/")[0]) for name in finals})
    fields["final_observations"] = {step: under(str(step), finals) for step in steps}
    return Rollout(**fields)
