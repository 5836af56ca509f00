"""What every scripted player offers, and the random one."""

from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np

from envs.sc2.interface import Action, Interface, Observation


class ScriptedPlayer(ABC):
    """A policy that does not learn. `parts` and `screen_layers` name what it needs to be shown."""

    parts: tuple[str, ...] = ()
    screen_layers: tuple[str, ...] = ()

    @abstractmethod
    def act(self, observation: Observation) -> np.ndarray:
        """Returns an available action for each game: int32 [B, len(Action)], or [B] when playing macros."""

    def needs(self, interface: Interface) -> Interface:
        """Returns `interface` cut down to what this player reads, which is the fastest way to play it."""
        return replace(interface, parts=self.parts, screen_layers=self.screen_layers or interface.screen_layers)


def choose_available(available: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Draws one index for each row of the mask `available` [B, n], uniformly among its ones."""
    seen_so_far = available.cumsum(axis=1, dtype=np.int8)
    rank = (random.random(len(available)) * seen_so_far[:, -1]).astype(np.int8)
    return (seen_so_far > rank[:, None]).argmax(axis=1).astype(np.int32)


class RandomPlayer(ScriptedPlayer):
    """PySC2's random agent: uniform over the available functions, then over each argument."""

    def __init__(self, interface: Interface, seed: int = 0) -> None:
        self._sizes = interface.action_sizes
        self._random = np.random.default_rng(seed)

    def act(self, observation: Observation) -> np.ndarray:
        available = observation["available"]
        actions = (self._random.random((len(available), len(Action))) * self._sizes).astype(np.int32)
        actions[:, Action.FUNCTION] = choose_available(available, self._random)
        return actions


class RandomMacroPlayer(ScriptedPlayer):
    """Uniform over the available macros."""

    parts = ("units",)

    def __init__(self, seed: int = 0) -> None:
        self._random = np.random.default_rng(seed)

    def act(self, observation: Observation) -> np.ndarray:
        return choose_available(observation["available"], self._random)
