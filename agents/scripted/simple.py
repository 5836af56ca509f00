"""The simple strategies whose scores in the real game are published, kept to calibrate the simulator against.

Three are PySC2's own scripted agents. Like them they read the screen's layers, and break ties by the first pixel in
reading order, because the scores depend on such details.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from agents.scripted.player import ScriptedPlayer
from envs.sc2.interface import FUNCTION_INDEX, Action, Alliance, Interface, Observation, UnitType


class Pixels(NamedTuple):
    """The lit pixels of a batch of screens, in reading order."""

    games: int
    game: np.ndarray  # [pixels]
    points: np.ndarray  # [pixels, 2]: x, y

    @classmethod
    def where(cls, lit: np.ndarray) -> "Pixels":
        game, y, x = np.unravel_index(np.flatnonzero(lit), lit.shape)
        return cls(len(lit), game, np.stack([x, y], axis=1))

    def counts(self) -> np.ndarray:
        return np.bincount(self.game, minlength=self.games)

    def centres(self) -> np.ndarray:
        """Each game's mean pixel, rounded: [B, 2]."""
        sums = [np.bincount(self.game, axis, self.games) for axis in self.points.T]
        return (np.stack(sums, axis=1) / np.maximum(self.counts(), 1)[:, None]).round()

    def cheapest(self, costs: np.ndarray) -> np.ndarray:
        """Each game's first pixel of least cost: [B, 2]."""
        order = np.lexsort((costs, self.game))
        games, firsts = np.unique(self.game[order], return_index=True)
        chosen = np.zeros((self.games, 2), np.int32)
        chosen[games] = self.points[order[firsts]]
        return chosen


def _centre(targets: Pixels, layer: np.ndarray) -> np.ndarray:
    return targets.centres()


def _nearest_to_the_army(targets: Pixels, layer: np.ndarray) -> np.ndarray:
    army = Pixels.where(layer == Alliance.OWN.value).centres()
    return targets.cheapest(np.square(targets.points - army[targets.game]).sum(axis=1))


def _lowest(targets: Pixels, layer: np.ndarray) -> np.ndarray:
    return targets.cheapest(-targets.points[:, 1])


class Strategy(NamedTuple):
    """Select the army, then `order` it to the pixel that `aim` picks among those where `layer` holds `value`."""

    order: str
    layer: str
    value: int
    aim: Callable[[Pixels, np.ndarray], np.ndarray]


STRATEGIES = {
    "MoveToBeacon": Strategy("Move_screen", "player_relative", Alliance.NEUTRAL, _centre),
    "CollectMineralShards": Strategy("Move_screen", "player_relative", Alliance.NEUTRAL, _nearest_to_the_army),
    "DefeatRoaches": Strategy("Attack_screen", "player_relative", Alliance.ENEMY, _lowest),
    # The rule of scripted_agents/scripted.py in roop-pal/Meta-Learning-for-StarCraft-II-Minigames.
    "DefeatZerglingsAndBanelings": Strategy("Attack_screen", "unit_type", UnitType.BANELING, _lowest),
}


class SimplePlayer(ScriptedPlayer):
    """Plays one of `STRATEGIES`."""

    parts = ("screen",)

    def __init__(self, map_name: str, interface: Interface) -> None:
        self._strategy = STRATEGIES[map_name]
        self._offered_layers = interface.screen_layers
        self.screen_layers = (self._strategy.layer,)

    def act(self, observation: Observation) -> np.ndarray:
        strategy, available, screen = self._strategy, observation["available"], observation["screen"]
        # Games made afterwards, from `needs`, show this player's layer first.
        as_offered = screen.shape[1] == len(self._offered_layers)
        layer = screen[:, self._offered_layers.index(strategy.layer) if as_offered else 0]
        targets = Pixels.where(layer == int(strategy.value))
        order, select_army = FUNCTION_INDEX[strategy.order], FUNCTION_INDEX["select_army"]
        can_order = available[:, order] == 1
        ordering = can_order & (targets.counts() > 0)

        actions = np.zeros((len(layer), len(Action)), np.int32)
        actions[~can_order & (available[:, select_army] == 1), Action.FUNCTION] = select_army
        actions[ordering, Action.FUNCTION] = order
        actions[ordering, Action.SCREEN_X : Action.SCREEN_Y + 1] = strategy.aim(targets, layer)[ordering]
        return actions
