"""BuildMarines: +1 for each Marine trained. The command cards hold little more than that takes."""

import numpy as np

from envs.sc2.engine import data
from envs.sc2.engine.compiler import compiled
from envs.sc2.engine.orders import give_order
from envs.sc2.engine.placement import unit_at
from envs.sc2.engine.state import Game, Units
from envs.sc2.maps.base import add_base, add_fields

ECONOMY = True
CARDS = np.zeros_like(data.FULL_CARDS)
CARDS[data.MARINE] = data.FULL_CARDS[data.MARINE]
CARDS[data.SCV] = data.functions("Harvest", "Build_SupplyDepot", "Build_Barracks")
CARDS[data.COMMAND_CENTER] = data.functions("Train_SCV", "Rally_Workers")
CARDS[data.BARRACKS] = data.functions("Train_Marine")


@compiled
def set_up(game: Game, units: Units) -> None:
    add_fields(game, units, False)
    add_base(game, units)
    field = unit_at(game, units, data.MINERAL_FIELD, 23.0, 26.5)
    for slot in range(game.slots):
        if units[slot].kind == data.SCV:
            give_order(game, units[slot], False, data.GATHER, units[field].x, units[field].y, field, units[field].tag)


@compiled
def update(game: Game, units: Units) -> None:
    game.score += game.marines_trained
