"""FindAndDefeatZerglings, played on the minimap alone: the camera never moves."""

import numpy as np

from agents.scripted.player import ScriptedPlayer
from envs.sc2.commands import SELECT_ARMY, compiled
from envs.sc2.interface import (
    FUNCTION_INDEX,
    OVERVIEW_SIZE,
    UNIT_TYPES,
    Action,
    Interface,
    Observation,
    Overview,
    Player,
    UnitType,
)

_ATTACK_MINIMAP = FUNCTION_INDEX["Attack_minimap"]

# In cells of `overview`. The playable area covers rows 5 to 12, columns 3 to 12, and half of columns 2 and 13.
_TOP, _BOTTOM, _LEFT, _RIGHT = 5, 12, 2, 13
_MIDDLE_X, _MIDDLE_Y = (_LEFT + _RIGHT) / 2, (_TOP + _BOTTOM) / 2
_LAP_X, _LAP_Y = 4.75, 2.85  # the half axes of an ellipse from which the Marines see nearly everything
_LOOK_AHEAD = 0.5  # radians along it


class SearchPlayer(ScriptedPlayer):
    """Attack-moves the whole army in laps of the map."""

    parts = ("selection", "overview")

    def __init__(self, interface: Interface) -> None:
        self._pixels_per_cell = interface.minimap_size / OVERVIEW_SIZE

    def act(self, observation: Observation) -> np.ndarray:
        available = observation["available"] == 1
        selected = observation["selection"][:, UNIT_TYPES.index(UnitType.MARINE)]
        ready = available[:, _ATTACK_MINIMAP] & (selected >= observation["player"][:, Player.ARMY_COUNT])
        cells = _destinations(np.ascontiguousarray(observation["overview"]))

        actions = np.zeros((len(ready), len(Action)), np.int32)
        actions[:, Action.FUNCTION] = np.where(ready, _ATTACK_MINIMAP, SELECT_ARMY * available[:, SELECT_ARMY])
        actions[ready, Action.MINIMAP_X : Action.MINIMAP_Y + 1] = (cells[ready] + 0.5) * self._pixels_per_cell
        return actions


@compiled
def _destinations(overviews: np.ndarray) -> np.ndarray:
    cells = np.empty((len(overviews), 2))
    for index in range(len(overviews)):
        cells[index, 0], cells[index, 1] = _destination(overviews[index])
    return cells


@compiled
def _destination(overview: np.ndarray) -> tuple[int, int]:
    """The nearest cell that shows a Zergling; failing that, onward round the lap, bending towards unexplored ground."""
    weight = x = y = 1e-9
    for row in range(OVERVIEW_SIZE):
        for column in range(OVERVIEW_SIZE):
            share = float(overview[row, column, Overview.OWN.value])
            weight, x, y = weight + share, x + share * column, y + share * row
    x, y = x / weight, y / weight
    angle = np.arctan2((y - _MIDDLE_Y) / _LAP_Y, (x - _MIDDLE_X) / _LAP_X) + _LOOK_AHEAD
    ahead_x, ahead_y = _MIDDLE_X + _LAP_X * np.cos(angle), _MIDDLE_Y + _LAP_Y * np.sin(angle)

    least, best = np.inf, (0, 0)
    for row in range(_TOP, _BOTTOM + 1):
        for column in range(_LEFT, _RIGHT + 1):
            cell = overview[row, column]
            off_lap = _length(column - ahead_x, row - ahead_y)
            if cell[Overview.ENEMY.value]:
                # Those outside and behind go first, as the rest of the lap passes the others anyway.
                remoteness = 0.55 * _length(column - _MIDDLE_X, row - _MIDDLE_Y) + 0.13 * off_lap
                cost = _length(column - x, row - y) - remoteness - 100
            else:
                explored = cell[Overview.EXPLORED.value] / (255 if _LEFT < column < _RIGHT else 127)
                cost = off_lap + 4 * min(explored, 1.0)
            if cost < least:
                least, best = cost, (column, row)
    return best


@compiled
def _length(x: float, y: float) -> float:
    return np.sqrt(x * x + y * y)
