"""CollectMineralsAndGas: +1 for each unit of minerals or gas delivered, from two lines of fields and four geysers."""

from envs.sc2.engine.compiler import compiled
from envs.sc2.engine.data import GEYSER
from envs.sc2.engine.state import Game, Units, create
from envs.sc2.maps.base import add_base, add_fields

ECONOMY = True
GEYSER_GAS = 2000


@compiled
def set_up(game: Game, units: Units) -> None:
    add_fields(game, units, False)
    add_fields(game, units, True)
    for x in (26.5, 39.5):
        for y in (20.5, 34.5):
            units[create(game, units, GEYSER, x, y)].contents = GEYSER_GAS
    add_base(game, units)


@compiled
def update(game: Game, units: Units) -> None:
    game.score = game.collected_minerals + game.collected_vespene
