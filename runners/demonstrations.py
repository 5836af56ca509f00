"""Feeds the loop from recordings instead of games. Memory holds one rollout, however long the recordings are."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from agents.base import Agent
from agents.distributions import certain_summary
from agents.rollout import Rollout
from envs.sc2.interface import Action, used_columns
from envs.spec import Observation
from envs.task import NETWORK_PARTS
from runners.collector import Experience
from runners.recording import Recording

HELD_OUT_EVERY = 10
FILES_PER_ROLLOUT = 8
_QUICK_STEPS, _FULL_STEPS, _CHUNK = 512, 65_536, 256
_NEAR = 0.1  # of a box action's half-range


class Demonstrations:
    """A rollout is a set of short runs of consecutive steps, from random places. Every tenth episode is held out."""

    def __init__(self, agent: Agent, recordings: Sequence[Recording]) -> None:
        self._agent, self._recordings = agent, recordings
        self.names = [recording.task.name for recording in recordings]
        self.backend = "gymnasium" if recordings[0].task.env else recordings[0].task.backend
        self._specs = [recording.task.spec(NETWORK_PARTS[agent.config.network]) for recording in recordings]

    def collect(self) -> Experience:
        started, config = time.perf_counter(), self._agent.config
        rollouts = []
        for task, recording in enumerate(self._recordings):
            episodes = np.delete(recording.episodes, np.s_[::HELD_OUT_EVERY], 0)
            observations, actions, valid = self._draw(
                task, episodes, config.steps, config.envs, self._agent.random_for(task)
            )
            zeros, never = np.zeros(valid.shape, np.float32), np.zeros(valid.shape, bool)
            summary = certain_summary(self._agent.spec, actions.reshape(valid.size, -1)).reshape(*valid.shape, -1)
            advice = {"actions": actions, "log_probs": zeros, "summary": summary}
            observations = {name: np.concatenate([array, array[-1:]]) for name, array in observations.items()}
            memory = self._agent.blank_memory(config.envs)
            rollouts.append(
                Rollout(observations, actions, zeros, zeros, zeros, zeros, never, never, valid, {}, memory, advice)
            )
        return Experience(rollouts, [[] for _ in rollouts], time.perf_counter() - started, 0.0)

    def held_out(self, quickly: bool = False) -> dict[str, float]:
        """How often the student's likeliest action is the recorded one, on a fixed sample of held-out steps."""
        agent, random = self._agent, np.random.default_rng(0)
        length = agent.config.steps if agent.network.memory_width else 1
        hits: dict[str, list[np.ndarray]] = {}
        for task, recording in enumerate(self._recordings):
            episodes = recording.episodes[::HELD_OUT_EVERY]
            steps = _QUICK_STEPS if quickly else min(_FULL_STEPS, int(episodes[:, 2].sum()))
            for _ in range(max(1, steps // (_CHUNK * length))):
                observations, actions, valid = self._draw(task, episodes, length, _CHUNK, random)
                memory = agent.blank_memory(_CHUNK)
                for step in range(length):
                    decision = agent.decide({name: array[step] for name, array in observations.items()}, memory, None)
                    memory = decision.memory
                    for name, matched in self._matches(decision.actions, actions[step]).items():
                        hits.setdefault(name, []).append(matched[valid[step]])
        return {f"held_out/{name}": float(np.concatenate(matched).mean()) for name, matched in hits.items()}

    @staticmethod
    def describe(result: Mapping[str, Any]) -> str:
        function = result.get("held_out_function_accuracy")
        return f"{result['held_out_accuracy']:.1%} of actions match" + (
            "" if function is None else f", and {function:.1%} of functions"
        )

    def get_state(self) -> dict[str, np.ndarray]:
        return {}

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        """What is drawn depends on the agent's counters alone."""

    def close(self) -> None:
        """No file stays open."""

    def _matches(self, ours: np.ndarray, theirs: np.ndarray) -> dict[str, np.ndarray]:
        spec = self._agent.spec
        if spec.action.kind == "box":
            return {"accuracy": (np.abs(ours - theirs) <= _NEAR).all(-1)}
        if not spec.is_minigame:
            return {"accuracy": (ours == theirs).all(-1)}
        # A script that reads the layers may click a pixel beside the one that the unit list gives.
        slack = np.isin(range(len(Action)), range(Action.SCREEN_X, Action.SCREEN2_Y + 1))
        same = (np.abs(ours - theirs) <= slack) | ~used_columns()[theirs[:, Action.FUNCTION]]
        return {"accuracy": same.all(-1), "function_accuracy": same[:, Action.FUNCTION]}

    def _draw(
        self, task: int, episodes: np.ndarray, steps: int, count: int, random: np.random.Generator
    ) -> tuple[Observation, np.ndarray, np.ndarray]:
        """Observations and actions [steps, count, ...], and which of them lie inside their episodes."""
        recording, spec = self._recordings[task], self._specs[task]
        weights = episodes[:, 2] / episodes[:, 2].sum()
        files = episodes[random.choice(len(episodes), FILES_PER_ROLLOUT, p=weights), 0][
            np.arange(count) % FILES_PER_ROLLOUT
        ]
        names = [*(f"observations/{name}" for name in spec.observations), "actions"]
        parts, valid = [], []
        for file, runs in zip(*np.unique(files, return_counts=True), strict=True):
            here = episodes[episodes[:, 0] == file]
            _, first, length = here[random.choice(len(here), runs, p=here[:, 2] / here[:, 2].sum())].T
            # A run may overhang either end of its episode, so that the first and last steps are drawn as often as any.
            offset = random.integers(1 - steps, length)
            starts, ends = first + np.maximum(offset, 0), first + np.minimum(offset + steps, length)
            arrays = recording.read(file, names, list(zip(starts.tolist(), ends.tolist(), strict=True)))
            sizes, step = ends - starts, np.arange(steps)[:, None]
            rows = np.cumsum(sizes) - sizes + np.minimum(step, sizes - 1)  # [steps, runs]
            parts.append({name: array[rows] for name, array in arrays.items()})
            valid.append(step < sizes)
        joined = {name: np.concatenate([part[name] for part in parts], 1) for name in names}
        observations = {
            name: joined[f"observations/{name}"].astype(leaf.array_dtype) for name, leaf in spec.observations.items()
        }
        actions = spec.from_env_actions(joined["actions"].reshape(steps * count, -1)).reshape(steps, count, -1)
        return observations, actions, np.concatenate(valid, 1)
