"""MoveToBeacon: +1 each time the Marine reaches the beacon, which then moves."""

import math

from envs.sc2.engine.compiler import compiled
from envs.sc2.engine.data import BEACON, MARINE
from envs.sc2.engine.state import Game, Unit, Units, create, distance, uniform

REACH = 1.25


@compiled
def _move_beacon(game: Game, marine: Unit, beacon: Unit) -> None:
    """Anywhere away from the edges, 4 or more from the map's centre and 5 or more from the Marine."""
    while True:
        beacon.x, beacon.y = uniform(game, 23.5, 42.5), uniform(game, 21.5, 34.5)
        if math.hypot(beacon.x - 33, beacon.y - 28) >= 4 and distance(marine, beacon.x, beacon.y) >= 5:
            return


@compiled
def set_up(game: Game, units: Units) -> None:
    create(game, units, MARINE, uniform(game, game.left, game.right), uniform(game, game.bottom, game.top))
    create(game, units, BEACON, 0.0, 0.0)
    _move_beacon(game, units[0], units[1])


@compiled
def update(game: Game, units: Units) -> None:
    marine, beacon = units[0], units[1]
    if distance(marine, beacon.x, beacon.y) <= REACH:
        game.score += 1
        _move_beacon(game, marine, beacon)
