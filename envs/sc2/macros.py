"""A few discrete choices in place of PySC2's actions, on the two economy maps and on either backend."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from envs.sc2.adapter import Adapter, require_units
from envs.sc2.commands import read_games
from envs.sc2.interface import Observation, require_macros
from envs.sc2.macros_base import SITES
from envs.sc2.macros_rules import FEATURE_SCALES, LARGEST_FEATURE, Macro, Phase, carry_out, describe

__all__ = ["FEATURE_SCALES", "Macro", "Macros", "summarize"]

# Called before each ordinary step with the observation, the actions that answer it, and the episodes' scores so far.
StepHook = Callable[[Observation, np.ndarray, np.ndarray], None]

# What `info` says of a game's ending, and what it says of the other games.
_ENDING_INFO: dict[str, Any] = {"dropped": False, "final_obs": None, "_final_obs": False}


def summarize(observation: Observation, map_name: str, screen_size: int) -> Observation:
    """Turns a batch of ordinary observations into what a player of macros sees."""
    games, _ = read_games(observation, screen_size)
    features = np.empty((len(games.player), len(FEATURE_SCALES)), np.float32)
    available = np.empty((len(games.player), len(Macro)), np.int8)
    describe(games, observation["time_left"], SITES[map_name], features, available)
    return {"features": features, "available": available}


class Macros(Adapter):
    """Plays each `Macro` as three ordinary steps of `envs`, and sums their rewards. An unavailable macro waits.

    A game that ends within a macro waits out the rest of it in its next episode, where waiting earns nothing.
    Set `on_step` to see every ordinary step, as a video must. Saving is offered where the games offer it.
    """

    def __init__(self, envs: Any, on_step: StepHook | None = None) -> None:
        require_macros(envs.map_name)
        require_units(envs, "Macro actions")
        features = spaces.Box(0, LARGEST_FEATURE, (len(FEATURE_SCALES),), np.float32)
        observation_space = spaces.Dict(features=features, available=spaces.MultiBinary(len(Macro)))
        super().__init__(envs, observation_space, spaces.Discrete(len(Macro)))
        self.on_step = on_step
        self.ordinary: Observation = {}  # the games' own latest observation
        self._available = np.zeros((self.num_envs, len(Macro)), np.int8)
        self._scores = np.zeros(self.num_envs)
        if hasattr(envs, "get_state"):
            self.get_state, self.set_state, self.observe = self._get_state, self._set_state, self._observe

    def convert(self, observation: Observation) -> Observation:
        return summarize(observation, self.map_name, self.interface.screen_size)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Observation, dict]:
        observation, info = self.games.reset(seed=seed, options=options)
        self._scores[:] = 0
        return self._look(observation), info

    def step(self, actions: np.ndarray) -> tuple[Observation, np.ndarray, np.ndarray, np.ndarray, dict]:
        if not self.ordinary:
            raise ResetNeeded("Call reset before step.")
        macros = self.check(actions, np.array(len(Macro))).astype(np.int64)
        macros *= self._available[np.arange(self.num_envs), macros]
        rewards = np.zeros(self.num_envs, np.float32)
        terminated, truncated, over = np.zeros((3, self.num_envs), bool)
        observation, info = self.ordinary, dict[str, Any]()
        for phase in Phase:
            games, ordinary_actions = read_games(observation, self.interface.screen_size)
            carry_out(games, macros, phase.value, SITES[self.map_name])
            if self.on_step:
                self.on_step(observation, ordinary_actions, np.where(over, 0, self._scores + rewards))
            observation, earned, step_terminated, step_truncated, step_info = self.games.step(ordinary_actions)
            rewards += earned * ~over
            ended = (step_terminated | step_truncated) & ~over
            if ended.any():
                terminated |= ended & step_terminated
                truncated |= ended & step_truncated
                for name in step_info.keys() & _ENDING_INFO.keys():
                    info[name] = np.where(ended, step_info[name], info.get(name, _ENDING_INFO[name]))
                over |= ended
                macros[over] = Macro.WAIT
                if over.all():
                    break
        self._scores = np.where(over, 0, self._scores + rewards)
        return self._look(observation), rewards, terminated, truncated, self.convert_finals(info)

    def _look(self, observation: Observation) -> Observation:
        summary = self.convert(observation)
        self.ordinary, self._available = observation, summary["available"].copy()
        return summary

    def _observe(self) -> Observation:
        return self._look(self.games.observe())

    def _get_state(self) -> dict[str, np.ndarray]:
        return {**self.games.get_state(), "macro_scores": self._scores.copy()}

    def _set_state(self, state: dict[str, np.ndarray]) -> None:
        self.games.set_state({name: array for name, array in state.items() if name != "macro_scores"})
        self._scores[:] = state["macro_scores"]
        self._observe()
