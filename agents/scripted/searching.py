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
# These and the weights below were fitted to the score by an evolution strategy.
_LAP_X, _LAP_Y = 6.9, 2.6  # the half axes of the ellipse that the Marines follow, which the edges cut short
_LOOK_AHEAD = 0.36  # radians along it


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
def _destination(overview: np.ndarray) -> tuple[float, float]:
    """Just past a near Zergling; failing that, onward round the lap, bending towards unexplored ground."""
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
                remoteness = 0.54 * _length(column - _MIDDLE_X, row - _MIDDLE_Y) + 0.18 * off_lap
                behind = (column - _MIDDLE_X) * (y - _MIDDLE_Y) - (row - _MIDDLE_Y) * (x - _MIDDLE_X)
                behind /= _length(x - _MIDDLE_X, y - _MIDDLE_Y) + 0.5
                cost = _length(column - x, row - y) - remoteness - 0.68 * behind - 100
            else:
                explored = cell[Overview.EXPLORED.value] / (255 if _LEFT < column < _RIGHT else 127)
                cost = off_lap + 3.4 * min(explored, 1.0)
            if cost < least:
                least, best = cost, (column, row)
    column, row = best
    return _aside(column, row, min(_length(column - x, row - y), 1.0) if least < -50 else 0.0)


@compiled
def _aside(column: int, row: int, share: float) -> tuple[float, float]:
    """A point ahead of the cell and nearer the lap. Marines shoot from a distance, so they can cut the corner."""
    out_x, out_y = (column - _MIDDLE_X) / _LAP_X, (row - _MIDDLE_Y) / _LAP_Y
    radius = _length(out_x, out_y)
    onward, outward = share * 0.53 / radius, share * (0.83 - 0.53 * radius) / radius
    return column + outward * out_x - onward * out_y, row + outward * out_y + onward * out_x


@compiled
def _length(x: float, y: float) -> float:
    return np.sqrt(x * x + y * y)
