"""MoveToBeacon and CollectMineralShards."""

import numpy as np

from envs.sc2.commands import (
    MOVE,
    SELECT_ARMY,
    SELECT_POINT,
    Game,
    Record,
    click,
    click_on,
    command,
    compiled,
    distances,
    game_at,
    of_type,
)
from envs.sc2.interface import UnitType
from envs.sc2.spaces import CAMERA_WIDTH

_MARINE, _BEACON, _SHARD = UnitType.MARINE.value, UnitType.BEACON.value, UnitType.SHARD.value
# In world units. These and the weights below were fitted to the score by an evolution strategy.
_SWEPT, _CROWD, _QUEUE_WITHIN, _ALREADY_TAKEN = 1.45, 6.0, 4.4, 2.3
_MIDDLE = np.array([12.0, 9.0])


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
    scale = game.screen_size / CAMERA_WIDTH
    points = np.stack((shards["x"], shards["y"]), 1) / scale  # [shards, 2]
    here, there = np.array([marine.x, marine.y]) / scale, np.array([other.x, other.y]) / scale
    gaps, others_gaps = distances(game, shards, marine.x, marine.y), distances(game, shards, other.x, other.y)
    if len(shards) == 1 and others_gaps[0] < gaps[0] - 0.5:
        # The partner will end this wave, so begin the next on the far side of the field.
        x, y = post = _MIDDLE + 0.8 * (_MIDDLE - points[0])
        if np.hypot(x - here[0], y - here[1]) > 1.5 and _needs_order(marine, other, post - here):
            click(game, MOVE, x * scale, y * scale)
        else:
            click_on(game, SELECT_POINT, other)
        return

    appeal = _appeal(points, there, _heading(other))
    first = np.argmin(gaps - appeal - 3.1 * _on_the_way(points, here, 0.0))
    if together or _needs_order(marine, other, points[first] - here):
        click_on(game, MOVE, shards[first])
    elif marine.order_length == 1 and other.order_length > 0 and len(shards) > 1 and gaps[first] < _QUEUE_WITHIN:
        onward = distances(game, shards, shards[first].x, shards[first].y)
        costs = onward - appeal - 4 * _on_the_way(points, points[first], _SWEPT) + 100 * (onward < _ALREADY_TAKEN)
        click_on(game, MOVE, shards[np.argmin(costs)])
        game.action.queued = 1
    else:
        click_on(game, SELECT_POINT, other)


@compiled
def _needs_order(marine: Record, other: Record, way: np.ndarray) -> bool:
    """Whether the Marine is idle or off course. An idle partner goes before a correction, which could dither."""
    cosine = (way * _heading(marine)).sum() / (np.hypot(way[0], way[1]) + 1e-3)
    least = 0.84 if marine.order_length == 1 else 0.68  # `facing` itself is known only to within half a radian
    return marine.order_length == 0 or (other.order_length > 0 and cosine < least)


@compiled
def _heading(marine: Record) -> np.ndarray:
    """A unit vector on the screen, whose y runs downward, or zero for an idle Marine."""
    facing = min(marine.facing + 0.5, (6 + 2 * np.pi) / 2)
    return np.array([np.cos(facing), -np.sin(facing)]) * (marine.order_length > 0)


@compiled
def _appeal(points: np.ndarray, partner: np.ndarray, heading: np.ndarray) -> np.ndarray:
    """High for shards away from the partner and its course, and for lone ones, which would cost a trip later."""
    appeal, middle_x, middle_y = np.empty(len(points)), points[:, 0].mean(), points[:, 1].mean()
    lateness = 1 / (len(points) + 1)
    for index, (x, y) in enumerate(points):
        crowd = 0.0
        for other_x, other_y in points:
            crowd += max(1 - ((other_x - x) ** 2 + (other_y - y) ** 2) / _CROWD**2, 0.0)
        remoteness = np.hypot(x - middle_x, y - middle_y)
        appeal[index] = (0.14 - 1.4 * lateness) * remoteness - 3 * np.sqrt(crowd)
        x, y = x - partner[0], y - partner[1]
        gap = np.sqrt(x * x + y * y)
        ahead = (x * heading[0] + y * heading[1]) / (gap + 0.1)
        appeal[index] += (0.5 + 0.8 * lateness) * gap - 5.6 * ahead / (1 + gap / 4)
    return appeal


@compiled
def _on_the_way(points: np.ndarray, start: np.ndarray, taken: float) -> np.ndarray:
    """How many other shards, beyond `taken`, a walk from `start` to each would pick up. Far ones count less."""
    offsets, counts = points - start, np.zeros(len(points))
    for index, (x, y) in enumerate(offsets):
        length = np.sqrt(x * x + y * y) + 1e-3
        for other, (other_x, other_y) in enumerate(offsets):
            along = min(max((other_x * x + other_y * y) / length, 0.0), length)
            aside = (other_x - along * x / length) ** 2 + (other_y - along * y / length) ** 2
            if aside < _SWEPT**2 and other != index and other_x**2 + other_y**2 >= taken**2:
                counts[index] += 0.92**along
    return counts
