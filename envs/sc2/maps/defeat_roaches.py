"""DefeatRoaches: +10 for each Roach and -1 for each Marine. Each cleared wave of four brings five more Marines."""

from envs.sc2.engine.compiler import compiled
from envs.sc2.engine.data import ROACH
from envs.sc2.engine.state import Game, Units, create
from envs.sc2.maps.arena import FIRST_MARINES, draw_anchors, line_up, score_fight


@compiled
def _new_wave(game: Game, units: Units, recruits: int) -> None:
    marine_x, marine_y, x, y = draw_anchors(game)
    for index in range(4):
        create(game, units, ROACH, x, y + index - 1.5)
    line_up(game, units, marine_x, marine_y, recruits)


@compiled
def set_up(game: Game, units: Units) -> None:
    _new_wave(game, units, FIRST_MARINES)


@compiled
def update(game: Game, units: Units) -> None:
    if score_fight(game, 10):
        _new_wave(game, units, 5)
