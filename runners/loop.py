"""The one training loop: collect, update, yield a report. Display, logs and checkpoints consume the reports."""

import contextlib
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector import VectorEnv

from agents.base import Agent
from agents.players import Player
from agents.rollout import Rollout
from envs.batch import Batch, Episode
from envs.errors import UserError
from envs.finite import NotFiniteError
from runners.collector import Games, Source
from runners.overlap import Overlap
from runners.shares import Threads

SCORE_WINDOW = 100


class Report(NamedTuple):
    """One update."""

    env_steps: int  # over the agent's whole life
    updates: int
    score: float | None  # the mean of `scores`, once every task has one
    scores: dict[str, float]  # per task, the mean reward of its latest episodes
    backend: str
    episodes: dict[str, list[Episode]]  # per task, those that this rollout finished
    metrics: dict[str, float]
    seconds: dict[str, float]  # spent in "env", "acting" and "learning"
    rollouts: list[Rollout]  # valid until the next report


class Scoreboard:
    """Each task's latest episodes. The window holds at least one per game, as games that end early end first."""

    def __init__(self, names: Sequence[str], games: int) -> None:
        self._rewards: dict[str, deque[float]] = {name: deque(maxlen=max(SCORE_WINDOW, games)) for name in names}
        self.scores: dict[str, float] = {}

    def add(self, name: str, rewards: Sequence[float]) -> None:
        if len(rewards):
            self._rewards[name].extend(rewards)
            self.scores = {name: sum(latest) / len(latest) for name, latest in self._rewards.items() if latest}

    def fill(self, scores: Mapping[str, float]) -> None:
        for name, score in scores.items():
            self.add(name, [score] * (self._rewards[name].maxlen or 0))

    @property
    def score(self) -> float | None:
        return sum(self.scores.values()) / len(self.scores) if len(self.scores) == len(self._rewards) else None

    @property
    def is_full(self) -> bool:
        return all(len(latest) == latest.maxlen for latest in self._rewards.values())

    def get_state(self) -> dict[str, np.ndarray]:
        return {name: np.array(latest, np.float64) for name, latest in self._rewards.items()}

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        for name, rewards in state.items():
            self.add(name, rewards.tolist())


def as_batch(envs: Batch | VectorEnv, name: str = "task") -> Batch:
    return envs if isinstance(envs, Batch) else Batch(envs, name)


def play_here(
    agent: Agent, shares: Sequence[Sequence[Batch]], teachers: Sequence[Player | None], cleanup: contextlib.ExitStack
) -> Source:
    """The source of games in this process. Each share has one batch per task, and a thread to itself."""
    actor = agent.actor() if agent.config.overlap else agent
    parts = [Games(actor, share, teachers, index * len(share)) for index, share in enumerate(shares)]
    source: Source = parts[0] if len(parts) == 1 else cleanup.enter_context(contextlib.closing(Threads(parts)))
    return source if actor is agent else cleanup.enter_context(contextlib.closing(Overlap(source, agent, actor)))


def train(
    agent: Agent,
    envs: Batch | VectorEnv | Sequence[Batch | VectorEnv] | Source,
    total_steps: int | None = None,
    *,
    teachers: Sequence[Player | None] = (),
    scoreboard: Scoreboard | None = None,
) -> Iterator[Report]:
    """Trains on one task or several, until the agent has lived `total_steps` env steps or the caller stops."""
    source: Any = envs
    with contextlib.ExitStack() as cleanup:
        if not hasattr(envs, "collect"):
            batches = [
                as_batch(each, f"task {index}" if index else "task")
                for index, each in enumerate(envs if isinstance(envs, Sequence) else [source])
            ]
            for batch in batches:
                if not agent.spec.same_spaces(batch.spec):
                    raise UserError(f"The agent was made for {agent.spec}, but {batch.name} has {batch.spec}.")
            source = play_here(agent, [batches], teachers, cleanup)
        yield from _updates(agent, source, total_steps, scoreboard or Scoreboard(source.names, agent.config.envs))


def _updates(agent: Agent, source: Source, total_steps: int | None, board: Scoreboard) -> Iterator[Report]:
    while total_steps is None or agent.env_steps < total_steps:
        try:
            experience = source.collect()
            with source.collecting_after(experience) if isinstance(source, Overlap) else contextlib.nullcontext():
                started = time.perf_counter()
                metrics = agent.learn(experience.rollouts)
                learning = time.perf_counter() - started
        except NotFiniteError as error:
            raise NotFiniteError(f"{error} in the update after env step {agent.env_steps:,}.") from None
        seconds = {"env": experience.env_seconds, "acting": experience.acting_seconds, "learning": learning}
        episodes = dict(zip(source.names, experience.episodes, strict=True))
        for name, finished in episodes.items():
            board.add(name, [episode.reward for episode in finished])
        yield Report(
            agent.env_steps, agent.updates, board.score, board.scores, source.backend, episodes, metrics, seconds,
            experience.rollouts,
        )  # fmt: skip
