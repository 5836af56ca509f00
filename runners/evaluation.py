"""Scores a player without changing it."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from gymnasium.vector import VectorEnv

from agents.players import Player
from envs.batch import Batch, Episode, Step
from envs.errors import UserError
from envs.spec import Observation
from envs.task import Task
from runners.collector import forget, game_seed
from runners.loop import as_batch

LONGEST_EPISODE = 200_000  # steps; Atari's own limit is 27,000
_EVALUATION = 7  # keeps these games and samples apart from those of training with the same seed


class Evaluation(NamedTuple):
    backend: str
    episodes: list[Episode]

    @property
    def mean(self) -> float:
        return float(np.mean([episode.reward for episode in self.episodes]))

    def summary(self) -> dict:
        """`ci95` is the half-width of the mean's 95% confidence interval. One episode has no spread."""
        rewards = np.array([episode.reward for episode in self.episodes])
        spread = float(rewards.std(ddof=1)) if len(rewards) > 1 else None
        return {
            "backend": self.backend,
            "episodes": len(rewards),
            "mean": self.mean,
            "std": spread,
            "min": float(rewards.min()),
            "max": float(rewards.max()),
            "ci95": None if spread is None else _t_quantile(len(rewards) - 1) * spread / math.sqrt(len(rewards)),
            "mean_length": float(np.mean([episode.length for episode in self.episodes])),
        }


def score(
    player: Player,
    envs: Batch | VectorEnv,
    episodes: int = 100,
    *,
    seed: int = 0,
    greedy: bool | None = None,
    watch: Callable[[Observation, np.ndarray, Step], None] | None = None,
) -> Evaluation:
    """Each game plays a fixed number of episodes, since taking the first to finish would favour short ones."""
    if episodes < 1:
        raise UserError(f"--episodes must be at least 1, not {episodes}.")
    batch = as_batch(envs)
    greedy = getattr(player, "acts_greedily", False) if greedy is None else greedy
    random = None if greedy else np.random.default_rng([seed, _EVALUATION])
    wanted = quotas(episodes, batch.count)
    observation, memory = batch.reset(game_seed(seed, _EVALUATION)), player.blank_memory(batch.count)
    finished: list[Episode] = []
    waited = 0
    while len(finished) < episodes:
        if (waited := waited + 1) > LONGEST_EPISODE:
            raise UserError(
                f"An episode of {batch.name} has not ended in {LONGEST_EPISODE:,} steps. Give the env a time limit."
            )
        decision = player.decide(observation, memory, random)
        step = batch.step(decision.actions)
        if watch:
            watch(observation, decision.actions, step)
        observation, memory = step.observation, forget(decision.memory, step.terminated | step.truncated)
        for episode in step.episodes:
            if wanted[episode.env]:
                wanted[episode.env] -= 1
                finished.append(episode)
                waited = 0
    return Evaluation(batch.backend, sorted(finished, key=lambda episode: episode.env))


def quotas(episodes: int, games: int) -> np.ndarray:
    return episodes // games + (np.arange(games) < episodes % games)


def game_count(task: Task, episodes: int, network: str | None = None) -> int:
    """How many games to evaluate side by side, such that all play about as many episodes."""
    most = 256 if task.map and network != "fullyconv" else 32
    most = 2 if task.backend == "sc2" else most
    return math.ceil(episodes / math.ceil(episodes / most))


def _t_quantile(degrees: int) -> float:
    """Student's t at 97.5%: exact for the first few, then Fisher's expansion about the normal quantile."""
    if degrees <= 4:
        return (12.706, 4.303, 3.182, 2.776)[degrees - 1]
    return 1.95996 + 2.3723 / degrees + 2.8225 / degrees**2 + 2.5558 / degrees**3
