"""Rewards that guide learning on the minigames, from what the player sees. No score ever includes them.

Each term takes observations [T + 1, B, ...] and the screen's size, and gives a reward [T, B] for each step between.
"""

from dataclasses import dataclass

import numpy as np

from agents.base import Agent
from agents.config import AgentConfig
from agents.rollout import Rollout
from agents.shaping_minimap import camera, chase, search
from envs.errors import UserError
from envs.fields import setting
from envs.sc2.engine import data
from envs.sc2.interface import Action, Alliance, Player, Unit, UnitType
from envs.spec import Observation, Spec

_DEPOT_SUPPLY = 8
_SUPPLY_IN_HAND = 10  # a Depot is worth starting below 6 spare supply


@dataclass(frozen=True, kw_only=True)
class ShapingConfig(AgentConfig):
    split_reward: float = setting(0.0, "Training reward per step for steering units apart.", least=0)
    search_reward: float = setting(0.0, "Training reward for walking towards unexplored ground.", least=0)
    chase_reward: float = setting(0.0, "Training reward for walking towards the minimap's enemies.", least=0)
    camera_reward: float = setting(0.0, "Training penalty for each move of the camera.", least=0)
    growth_reward: float = setting(0.0, "Training reward per worker put to work, and per supply used.", least=0)
    barracks_reward: float = setting(0.0, "Training reward for building Barracks and keeping them busy.", least=0)
    health_reward: float = setting(0.0, "Training reward per 100 health dealt, less that taken.", least=0)
    flank_reward: float = setting(0.0, "Training reward for coming at the enemies from one end.", least=0)
    shaping_final: float = setting(1.0, "Share of those rewards that is left at the horizon.", least=0, most=1)

    def check(self, spec: Spec) -> None:
        for name in _TERMS:
            if getattr(self, name) and not (spec.is_minigame and self.network == "units"):
                raise UserError(f"--{name} needs a map's full actions and the units network.")


def split(observations: Observation, screen_size: int) -> np.ndarray:
    """While only some of our units are selected, their distance from the rest: 1 at a quarter of the screen."""
    units = observations["units"][1:]
    own, selected = units[..., Unit.ALLIANCE] == Alliance.OWN.value, units[..., Unit.IS_SELECTED] > 0
    first, second = (group / np.maximum(group.sum(-1, keepdims=True), 1) for group in (own & selected, own & ~selected))
    gap = np.hypot(*(np.vecdot(first - second, units[..., axis]) for axis in (Unit.X, Unit.Y)))
    return np.minimum(gap * (4 / screen_size), 1) * (first.any(-1) & second.any(-1))


def growth(observations: Observation, screen_size: int) -> np.ndarray:
    """The rise in workers at work and in supply used, and how much nearer the spare supply comes to what is needed."""
    units, player = observations["units"], observations["player"]
    depots, barracks = (_builders(units, kind) for kind in (data.SUPPLY_DEPOT, data.BARRACKS))
    used = player[..., Player.FOOD_USED]
    spare = player[..., Player.FOOD_CAP] + _DEPOT_SUPPLY * depots - used
    workers = units[..., Unit.ASSIGNED_HARVESTERS].sum(-1) + depots + barracks
    return np.diff(workers + used - np.abs(spare - _SUPPLY_IN_HAND) / 2, axis=0)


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


def flank(observations: Observation, screen_size: int) -> np.ndarray:
    """The rise in how much nearer our army is to the nearest enemy than to the average one, while none is hurt.

    That lead counts as 1 from a fifth of the screen on.
    """
    units = observations["units"]
    own, enemy = (units[..., Unit.ALLIANCE] == side.value for side in (Alliance.OWN, Alliance.ENEMY))
    army, enemies = (group / np.maximum(group.sum(-1, keepdims=True), 1) for group in (own, enemy))
    gaps = np.hypot(*(units[..., axis] - np.vecdot(army, units[..., axis])[..., None] for axis in (Unit.X, Unit.Y)))
    lead = np.vecdot(enemies, gaps) - np.where(enemy, gaps, gaps.max(-1, keepdims=True)).min(-1)
    opening = own.any(-1) & enemy.any(-1) & ~(enemy & (units[..., Unit.HEALTH_RATIO] < 255)).any(-1)
    return np.diff(np.minimum(lead * (5 / screen_size), 1), axis=0) * (opening[:-1] & opening[1:])


_ON_MINIMAP = (search, chase, camera)
_TERMS = {f"{term.__name__}_reward": term for term in (split, growth, barracks, health, flank, *_ON_MINIMAP)}


def shaped(rollout: Rollout, agent: Agent) -> Rollout:
    """The rollout with the terms that the agent's `ShapingConfig` asks for added to its rewards."""
    config = agent.config
    left = 1 - config.progress(agent.env_steps) * (1 - config.shaping_final)
    weights = {term: left * getattr(config, name) for name, term in _TERMS.items() if getattr(config, name)}
    if not weights:
        return rollout
    seen, size = agent.as_remembered(rollout), agent.spec.action.sizes[Action.SCREEN_X]
    extra = sum(
        weight * term(seen, size) for term, weight in weights.items() if "overview" in seen or term not in _ON_MINIMAP
    )
    # What follows an ending is the next episode, which the last action did not bring about.
    return rollout._replace(rewards=(rollout.rewards + extra * ~rollout.ended).astype(np.float32))
