"""Rewards that guide learning on the minigames, from what the player sees. No score ever includes them.

Each term takes observations [T + 1, B, ...] and the screen's size, and gives a reward [T, B] for each step between.
"""

from collections.abc import Callable

import numpy as np

from envs.sc2.engine import data
from envs.sc2.interface import Alliance, Overview, Player, Unit, UnitType
from envs.spec import Observation

_DEPOT_SUPPLY = 8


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
    """The rise in workers at work, in supply used, and in supply to spare. More spare than a Depot gives counts against."""
    units, player = observations["units"], observations["player"]
    depots, barracks = (_builders(units, kind) for kind in (data.SUPPLY_DEPOT, data.BARRACKS))
    used = player[..., Player.FOOD_USED]
    spare = player[..., Player.FOOD_CAP] + _DEPOT_SUPPLY * depots - used
    workers = units[..., Unit.ASSIGNED_HARVESTERS].sum(-1) + depots + barracks
    return np.diff(workers + used - np.abs(spare - _DEPOT_SUPPLY - 2) / 2, axis=0)


def barracks(observations: Observation, screen_size: int) -> np.ndarray:
    """The rise in the square root of the Barracks built or being built, and a little for each that is training."""
    units = observations["units"]
    built = (units[..., Unit.UNIT_TYPE] == UnitType.BARRACKS.value) & (units[..., Unit.BUILD_PROGRESS] == 100)
    training = (built & (units[..., Unit.ORDER_LENGTH] > 0)).sum(-1)
    return np.diff(np.sqrt(built.sum(-1) + _builders(units, data.BARRACKS)), axis=0) + training[1:] / 200


def _builders(units: np.ndarray, kind: int) -> np.ndarray:
    """Counting orders, not sites, rewards the order at once, and takes that back if the site is abandoned."""
    return (units[..., Unit.ORDER_ID_0] == data.MAKE_RAW_FUNCTION[kind]).sum(-1)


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
    "barracks_reward": barracks,
    "health_reward": health,
}
