"""DefeatRoaches and DefeatZerglingsAndBanelings.

Both maps snowball: a wave won cheaply leaves a larger army for the next. So a small army opens with a trick that costs
time and saves Marines, and a large one attacks at once.
"""

import numpy as np

from envs.sc2.commands import (
    ATTACK,
    MOVE,
    SELECT_ARMY,
    SELECT_POINT,
    Game,
    click,
    click_on,
    command,
    compiled,
    distances,
    from_centre,
    game_at,
    of_type,
)
from envs.sc2.interface import UnitType
from envs.sc2.spaces import CAMERA_WIDTH

_MARINE, _ROACH = UnitType.MARINE.value, UnitType.ROACH.value
_ZERGLING, _BANELING = UnitType.ZERGLING.value, UnitType.BANELING.value
_ROACHES_PER_WAVE = _BANELINGS_PER_WAVE = 4
_ATTACKING = 4  # as `order_id_0`
_MIDDLE_X, _MIDDLE_Y = 12.0, 9.0  # of the arena, in world units from the screen's top left


@compiled
def defeat_roaches(games: Game) -> None:
    for index in range(len(games.player)):
        game = game_at(games, index)
        marines, roaches = of_type(game, _MARINE), of_type(game, _ROACH)
        if len(marines) and len(roaches) and _has_army(game, marines):
            unhurt = len(roaches) == _ROACHES_PER_WAVE and roaches["health_ratio"].min() == 255
            if not (unhurt and len(marines) <= 12 and _lure(game, marines, roaches)):
                _focus_fire(game, marines, roaches, 18.0)


@compiled
def defeat_zerglings_and_banelings(games: Game) -> None:
    for index in range(len(games.player)):
        game = game_at(games, index)
        marines, banelings, zerglings = of_type(game, _MARINE), of_type(game, _BANELING), of_type(game, _ZERGLING)
        if len(banelings) == _BANELINGS_PER_WAVE and 1 < len(marines) < 16 and _send_bait(game, marines, banelings):
            continue
        if len(marines) and _has_army(game, marines):
            if len(banelings):
                _shoot_in_turn(game, marines, banelings)
            elif len(zerglings):
                _focus_fire(game, marines, zerglings, 10.0)


@compiled
def _has_army(game: Game, marines: np.ndarray) -> bool:
    """Whether every Marine is selected. If not, selects them."""
    return marines["is_selected"].min() > 0 or not command(game, SELECT_ARMY)


@compiled
def _focus_fire(game: Game, marines: np.ndarray, enemies: np.ndarray, health_per_distance: float) -> None:
    """Attacks one enemy that is both weak and near."""
    costs = from_centre(game, enemies, marines) + enemies["health"] / health_per_distance
    click_on(game, ATTACK, enemies[np.argmin(costs)])


@compiled
def _lure(game: Game, marines: np.ndarray, roaches: np.ndarray) -> bool:
    """Walks past one end of the Roaches' line without firing, then backs off, so that the Roach there follows alone.

    Returns False once it is time to shoot.
    """
    scale = game.screen_size / CAMERA_WIDTH
    army_x, army_y = (marines["x"].mean() + 0.5) / scale, (marines["y"].mean() + 0.5) / scale
    line_x, line_y = (roaches["x"].mean() + 0.5) / scale, (roaches["y"].mean() + 0.5) / scale
    home = 1 if army_x > line_x else -1
    end = 1 if army_y + 0.45 * (_MIDDLE_Y - line_y) > line_y else -1  # the nearer end, or the one with more room
    gap = min([distances(game, marines, roach.x, roach.y).min() for roach in roaches])
    drawn_out = (roaches["x"].max() - roaches["x"].min()) / scale
    if gap > 5.6 - (drawn_out == 0) * 0.6 / scale:  # until a Roach stirs, allow for positions being whole pixels
        last = roaches[np.argmax(end * roaches["y"])]
        return click(game, MOVE, float(last.x), last.y + 4.3 * end * scale)
    has_room = home * (army_x - _MIDDLE_X) < 7
    if drawn_out < 2.8 and has_room:
        return click(game, MOVE, (_MIDDLE_X + 10.5 * home) * scale, (_MIDDLE_Y + 5.7 * end) * scale)
    return False


@compiled
def _send_bait(game: Game, marines: np.ndarray, banelings: np.ndarray) -> bool:
    """The foremost Marine goes ahead, so that Banelings spend themselves on him. Returns False once he is close."""
    gaps = from_centre(game, marines, banelings)
    if gaps.min() < 5.5:
        return False
    if marines["is_selected"].sum() == 1:
        return click_on(game, MOVE, banelings[np.argmin(from_centre(game, banelings, marines))])
    return click_on(game, SELECT_POINT, marines[np.argmin(gaps)])


@compiled
def _shoot_in_turn(game: Game, marines: np.ndarray, banelings: np.ndarray) -> None:
    """Attacks the nearest Baneling and queues the next, since one dies faster than a new order can be given."""
    orders = (marines["order_length"] * (marines["order_id_0"] == _ATTACKING)).min()
    if orders < min(2, len(banelings)):
        gaps = from_centre(game, banelings, marines)
        if orders:
            gaps[np.argmin(gaps)] = np.inf
        if click_on(game, ATTACK, banelings[np.argmin(gaps)]):
            game.action.queued = orders
