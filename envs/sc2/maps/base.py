"""What the two economy maps share: a Command Center, twelve SCVs and a line of mineral fields."""

import numpy as np

from envs.sc2.engine.compiler import compiled
from envs.sc2.engine.data import COMMAND_CENTER, MINERAL_FIELD, SCV
from envs.sc2.engine.paths import free_spot
from envs.sc2.engine.state import Game, Units, create, uniform

FIELDS = np.array([(25, 32.5), (24, 31.5), (24, 29.5), (23, 28.5), (23, 26.5), (24, 25.5), (24, 23.5), (25, 22.5)])
FIELD_MINERALS = 1500
MIRROR = 66.0  # the right side's x is this, less the left side's


@compiled
def add_fields(game: Game, units: Units, mirrored: bool) -> None:
    for index in range(len(FIELDS)):
        x = MIRROR - FIELDS[index, 0] if mirrored else FIELDS[index, 0]
        units[create(game, units, MINERAL_FIELD, x, FIELDS[index, 1])].contents = FIELD_MINERALS


@compiled
def add_base(game: Game, units: Units) -> None:
    """The SCVs stand to one side of where the map asks for the Command Center, which is not quite where it lands."""
    game.minerals = 50
    create(game, units, COMMAND_CENTER, 30.5, 27.5)
    side = 1 if uniform(game, 0.0, 1.0) < 0.5 else -1
    for index in range(12):
        x, y = free_spot(game, 29.825 + side * (3.5 + index // 6), 28.008 + index % 6 - 2.5)
        create(game, units, SCV, x, y)
