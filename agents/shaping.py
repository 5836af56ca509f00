"""Rewards that guide learning on the minigames, from what the player sees. No score ever includes them.

Each term takes observations [T + 1, B, ...] and the screen's size, and gives a reward [T, B] for each step between.
"""

from collections.abc import Callable

import numpy as np

from envs.sc2.interface import Alliance, Overview, Player, Unit, UnitType
from envs.spec import Observation

_DEPOT_SUPPLY, _BARRACKS_WORTH = 8, 3


def spread(observations: Observation, screen_size: int) -> np.ndarray:
    """How far apart our units stand: from 0 on one spot to 1 at a sixth of the screen from their centre."""
    units = observations["units"][1:]
    own = units[..., Unit.ALLIANCE] == Alliance.OWN.value
    shares = own / np.maximum(own.sum(-1, keepdims=True), 1).astype(np.float32)
    places = (units[..., axis].astype(np.float32) for axis in (Unit.X, Unit.Y))
    variance = sum(np.vecdot(shares, place**2) - np.vecdot(shares, place) ** 2 for place in places)
    return np.minimum(np.sqrt(np.maximum(variance, 0)) * (6 / screen_size), 1)


def scouting(observations: Observation, screen_size: int) -> np.ndarray:
    """Cells of the minimap's overview that come into sight."""
    if "overview" not in observations:
        return np.zeros(observations["player"][1:].shape[:2])
    visible = observations["overview"][..., Overview.EXPLORED].sum((-2, -1), np.int32)
    return np.diff(visible, axis=0) / 255


def growth(observations: Observation, screen_size: int) -> np.ndarray:
    """The rise in workers that harvest, supply in use, supply that is about to be needed, and Barracks."""
    units, player = observations["units"], observations["player"]
    kinds, used = units[..., Unit.UNIT_TYPE], player[..., Player.FOOD_USED]
    rising = (kinds == UnitType.SUPPLY_DEPOT.value) & (units[..., Unit.BUILD_PROGRESS] < 100)
    supply = np.minimum(player[..., Player.FOOD_CAP] + _DEPOT_SUPPLY * rising.sum(-1), used + _DEPOT_SUPPLY)
    barracks = (kinds == UnitType.BARRACKS.value).sum(-1)
    worth = units[..., Unit.ASSIGNED_HARVESTERS].sum(-1) + (used + supply) / 2 + _BARRACKS_WORTH * barracks
    return np.diff(worth, axis=0)


def health(observations: Observation, screen_size: int) -> np.ndarray:
    """Hundreds of health that the enemies on the screen lose, less what our units lose."""
    units = observations["units"]
    losses = [
        np.maximum(-np.diff((units[..., Unit.HEALTH] * (units[..., Unit.ALLIANCE] == side.value)).sum(-1), axis=0), 0)
        for side in (Alliance.ENEMY, Alliance.OWN)
    ]
    return (losses[0] - losses[1]) / 100


# By the setting that weighs each.
TERMS: dict[str, Callable[[Observation, int], np.ndarray]] = {
    "spread_reward": spread,
    "scouting_reward": scouting,
    "growth_reward": growth,
    "health_reward": health,
}
