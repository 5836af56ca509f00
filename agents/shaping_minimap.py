"""The shaping terms that read the coarse minimap, which only a map whose camera moves has.

Distances are in its cells. With `--fading_steps`, they see the minimap as the network remembers it.
"""

import numpy as np

from envs.sc2.engine import data
from envs.sc2.interface import OVERVIEW_SIZE, Overview
from envs.sc2.spaces import MAPS, WORLD_SIZE
from envs.spec import Observation

_CELL = WORLD_SIZE / OVERVIEW_SIZE
_PLACES = np.arange(OVERVIEW_SIZE, dtype=np.float32) + 0.5
_LEFT, _BOTTOM, _RIGHT, _TOP = (edge / _CELL for edge in MAPS["FindAndDefeatZerglings"].playable)


def _covered(places: np.ndarray, low: float, high: float) -> np.ndarray:
    return np.clip(np.minimum(places - low, high - places) + 0.5, 0, 1)


# Of each cell, the share that is playable. Rows run downward.
_PLAYABLE = np.outer(_covered(OVERVIEW_SIZE - _PLACES, _BOTTOM, _TOP), _covered(_PLACES, _LEFT, _RIGHT))
_ROWS, _COLUMNS = _PLAYABLE.nonzero()
_X, _Y = _PLACES[_COLUMNS], _PLACES[_ROWS]
_REMOTENESS = np.hypot(_X - _X.mean(), _Y - _Y.mean())
_RANGE = float(data.RANGE[data.MARINE]) / _CELL


def camera(observations: Observation, screen_size: int) -> np.ndarray:
    """Minus one for each move of the camera."""
    view = observations["overview"][..., Overview.CAMERA]
    return -1.0 * (view[1:] != view[:-1]).any((-2, -1))


def chase(observations: Observation, screen_size: int) -> np.ndarray:
    """How much nearer our army comes to the nearest enemies, and half as much to each enemy, until it is in range.

    The second part charges for each enemy that is left behind, which would cost a lap of the map later.
    """
    overview = observations["overview"]
    enemies, distances = overview[:-1, :, _ROWS, _COLUMNS, Overview.ENEMY] > 0, _distances(overview)
    gains = -np.diff(np.maximum(distances, _RANGE), axis=0)
    return _mean_of_nearest(gains, enemies, distances[:-1]) + (gains * enemies).sum(-1) / 2


def search(observations: Observation, screen_size: int) -> np.ndarray:
    """How much nearer our army comes to unexplored ground, the near and the remote first. An enemy cuts it to 0.3."""
    overview = observations["overview"]
    explored, enemies = (overview[:-1, :, _ROWS, _COLUMNS, channel] for channel in (Overview.EXPLORED, Overview.ENEMY))
    # Corners come first because the way to the next corner passes the rest. Half a cell reads 127, hence the 254.
    appeal = np.maximum(_PLAYABLE[_ROWS, _COLUMNS] - explored / np.float32(254), 0) ** 2 * _REMOTENESS**6
    distances = _distances(overview)
    return _mean_of_nearest(-np.diff(distances, axis=0), appeal, distances[:-1]) * np.where(enemies.any(-1), 0.3, 1)


def _distances(overview: np.ndarray) -> np.ndarray:
    """[T + 1, B, playable cells]: from the centre of our army."""
    own = overview[..., Overview.OWN].astype(np.float32)
    x, y = (own.sum(across) @ _PLACES / np.maximum(own.sum((-2, -1)), 1) for across in (-2, -1))
    return np.sqrt(np.square(_X - x[..., None]) + np.square(_Y - y[..., None]))


def _mean_of_nearest(gains: np.ndarray, weights: np.ndarray, distances: np.ndarray) -> np.ndarray:
    weights = weights / (1 + distances) ** 7
    return np.vecdot(weights, gains) / (weights.sum(-1) + 1e-20)
