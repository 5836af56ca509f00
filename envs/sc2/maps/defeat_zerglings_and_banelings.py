"""DefeatZerglingsAndBanelings: +5 for each of ten Zerg and -1 for each Marine. A cleared wave brings four Marines."""

import math

from envs.sc2.engine.compiler import compiled
from envs.sc2.engine.data import BANELING, ZERGLING
from envs.sc2.engine.state import Game, Units, create, uniform
from envs.sc2.maps.arena import FIRST_MARINES, draw_anchors, line_up, score_fight

GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


@compiled
def _new_wave(game: Game, units: Units, recruits: int) -> None:
    marine_x, marine_y, x, y = draw_anchors(game)
    turn = uniform(game, 0.0, math.tau)
    for index in range(
        10
    ):  # all are asked for at one point; a sunflower spiral stands in for how the game spreads them
        angle, radius = turn + index * GOLDEN_ANGLE, 0.47 * math.sqrt(index + 0.5)
        kind = ZERGLING if index < 6 else BANELING
        create(game, units, kind, x + radius * math.cos(angle), y + radius * math.sin(angle))
    line_up(game, units, marine_x, marine_y, recruits)


@compiled
def set_up(game: Game, units: Units) -> None:
    _new_wave(game, units, FIRST_MARINES)


@compiled
def update(game: Game, units: Units) -> None:
    if score_fight(game, 5):
        _new_wave(game, units, 4)
