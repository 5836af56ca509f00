"""MoveToBeacon and CollectMineralShards."""

import numpy as np

from envs.sc2.commands import (
    MOVE,
    SELECT_ARMY,
    SELECT_POINT,
    Game,
    Record,
    click_on,
    command,
    compiled,
    distances,
    from_centre,
    game_at,
    of_type,
)
from envs.sc2.interface import UnitType

_MARINE, _BEACON, _SHARD = UnitType.MARINE.value, UnitType.BEACON.value, UnitType.SHARD.value
_SHARD_REACH = 1.6  # world units
_OFF_COURSE = 0.9  # radians; `facing` itself is known only to within 0.5


@compiled
def move_to_beacon(games: Game) -> None:
    for index in range(len(games.player)):
        game = game_at(games, index)
        for beacon in of_type(game, _BEACON):
            if not click_on(game, MOVE, beacon):
                command(game, SELECT_ARMY)


@compiled
def collect_mineral_shards(games: Game) -> None:
    for index in range(len(games.player)):
        _collect(game_at(games, index))


@compiled
def _collect(game: Game) -> None:
    """Steers the Marines in turn. Each gets a shard to walk to, and one more to last until its next turn."""
    marines, shards = of_type(game, _MARINE), of_type(game, _SHARD)
    if len(marines) == 0 or len(shards) == 0:
        return
    left, right = marines[0], marines[-1]
    together = left.x == right.x and left.y == right.y  # no click can tell them apart
    if not game.available[MOVE] or (left.is_selected and right.is_selected and not together):
        click_on(game, SELECT_POINT, left)
        return
    marine, other = (left, right) if left.is_selected else (right, left)

    # Prefer shards far from the other Marine, which splits the field, and outliers, which would cost a trip later.
    appeal = 0.8 * distances(game, shards, other.x, other.y) + 0.5 * from_centre(game, shards, shards)
    shard = shards[np.argmin(distances(game, shards, marine.x, marine.y) - appeal)]
    if marine.order_length == 0 or _is_off_course(marine, shard) or together:
        click_on(game, MOVE, shard)
    elif marine.order_length == 1 and other.order_length > 0 and len(shards) > 1:
        onward = distances(game, shards, shard.x, shard.y)
        click_on(game, MOVE, shards[np.argmin(onward - appeal + 100 * (onward < _SHARD_REACH))])
        game.action.queued = 1
    else:
        click_on(game, SELECT_POINT, other)


@compiled
def _is_off_course(marine: Record, target: Record) -> bool:
    bearing = np.arctan2(float(marine.y - target.y), float(target.x - marine.x))  # the screen's y runs downward
    facing = min(marine.facing + 0.5, (6 + 2 * np.pi) / 2)
    return np.cos(bearing - facing) < np.cos(_OFF_COURSE)
