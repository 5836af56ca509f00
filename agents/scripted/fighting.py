"""DefeatRoaches and DefeatZerglingsAndBanelings."""

import numpy as np

from envs.sc2.commands import (
    ATTACK,
    MOVE,
    SELECT_ARMY,
    SELECT_POINT,
    Game,
    click_on,
    command,
    compiled,
    from_centre,
    game_at,
    of_type,
)
from envs.sc2.interface import UnitType

_MARINE, _ROACH = UnitType.MARINE.value, UnitType.ROACH.value
_ZERGLING, _BANELING = UnitType.ZERGLING.value, UnitType.BANELING.value


@compiled
def defeat_roaches(games: Game) -> None:
    for index in range(len(games.player)):
        game = game_at(games, index)
        _focus_fire(game, of_type(game, _MARINE), of_type(game, _ROACH), 30.0)


@compiled
def defeat_zerglings_and_banelings(games: Game) -> None:
    for index in range(len(games.player)):
        game = game_at(games, index)
        marines, banelings = of_type(game, _MARINE), of_type(game, _BANELING)
        if len(banelings) > 2 and len(marines) > 1:
            _send_bait(game, marines, banelings)
        else:
            _focus_fire(game, marines, banelings if len(banelings) else of_type(game, _ZERGLING), 10.0)


@compiled
def _focus_fire(game: Game, marines: np.ndarray, enemies: np.ndarray, health_per_distance: float) -> None:
    """The whole army attacks one enemy that is both weak and near."""
    if len(marines) == 0 or len(enemies) == 0:
        return
    if marines["is_selected"].min() == 0:
        command(game, SELECT_ARMY)
    else:
        costs = from_centre(game, enemies, marines) + enemies["health"] / health_per_distance
        click_on(game, ATTACK, enemies[np.argmin(costs)])


@compiled
def _send_bait(game: Game, marines: np.ndarray, banelings: np.ndarray) -> None:
    """One Marine walks into the Banelings, so that they spend themselves on him."""
    if marines["is_selected"].sum() == 1:
        click_on(game, MOVE, banelings[np.argmin(from_centre(game, banelings, banelings))])
    else:
        click_on(game, SELECT_POINT, marines[np.argmin(from_centre(game, marines, banelings))])
