"""FindAndDefeatZerglings: +1 for each of 25 Zerglings under fog and -1 for each Marine. Then 25 more appear."""

import math

from envs.sc2.engine.compiler import compiled
from envs.sc2.engine.data import MARINE, ZERGLING
from envs.sc2.engine.state import Game, Units, clearance, create, uniform
from envs.sc2.maps.arena import score_fight

CENTRE_X, CENTRE_Y = 32.0, 28.0
ZERGLINGS, SPACING = 25, 5.0
MOST_DRAWS = 1000  # earlier Zerglings can leave no spot free; the spacing is then let go


@compiled
def _first_spot(game: Game, index: int) -> tuple[float, float]:
    """Two Zerglings stand near the edge of the opening view, and the rest beyond it."""
    if index < 2:
        angle = uniform(game, 0.0, math.tau)
        radius = uniform(game, 8.0, 9.0) if index == 0 else math.sqrt(uniform(game, 7.5**2, 9.5**2))
        return CENTRE_X + radius * math.cos(angle), CENTRE_Y + radius * math.sin(angle)
    while True:
        x, y = uniform(game, 11.0, 53.0), uniform(game, 13.0, 43.0)
        if math.hypot(x - CENTRE_X, y - CENTRE_Y) >= 10.5:
            return x, y


@compiled
def _later_spot(game: Game, units: Units) -> tuple[float, float]:
    while True:
        x, y = uniform(game, game.left, game.right), uniform(game, game.bottom, game.top)
        if clearance(game, units, MARINE, x, y) >= 9:
            return x, y


@compiled
def _scatter(game: Game, units: Units) -> None:
    for index in range(ZERGLINGS):
        for draw in range(MOST_DRAWS + 1):
            x, y = _first_spot(game, index) if game.loop == 0 else _later_spot(game, units)
            if draw == MOST_DRAWS or clearance(game, units, ZERGLING, x, y) >= SPACING:
                create(game, units, ZERGLING, x, y)
                break


@compiled
def set_up(game: Game, units: Units) -> None:
    for degrees in (90, 210, 330):
        angle = math.radians(degrees)
        units[create(game, units, MARINE, CENTRE_X + math.cos(angle), CENTRE_Y + math.sin(angle))].selected = True
    _scatter(game, units)


@compiled
def update(game: Game, units: Units) -> None:
    if score_fight(game, 1):
        _scatter(game, units)
