"""Fog of war, in whole cells."""

import math

from envs.sc2.engine import data
from envs.sc2.engine.compiler import compiled
from envs.sc2.engine.state import Game, Units, cells
from envs.sc2.spaces import WORLD_SIZE


@compiled
def update_sight(game: Game, units: Units, redraw: bool) -> None:
    """Hides the enemies that stand in no visible cell. The cells are drawn again when an own unit has changed cell."""
    for index in range(game.own_count):
        unit = units[game.actors[index]]
        cell = int(unit.y) * WORLD_SIZE + int(unit.x)
        redraw |= cell != unit.sight_cell
        unit.sight_cell = cell
    if redraw:
        for row in range(WORLD_SIZE):
            game.visible[row] = 0
        for index in range(game.own_count):
            unit = units[game.actors[index]]
            x, y, sight = int(unit.x), int(unit.y), data.SIGHT[unit.kind] + game.sight_bonus
            for row in range(max(y - int(sight), 0), min(y + int(sight) + 1, WORLD_SIZE)):
                half = int(math.sqrt(sight * sight - (row - y) ** 2))
                game.visible[row] |= cells(max(x - half, 0), min(x + half + 1, WORLD_SIZE - 2))
                game.explored[row] |= game.visible[row]
    for index in range(game.own_count, game.actor_count):
        unit = units[game.actors[index]]
        unit.hidden = (game.visible[int(unit.y)] >> int(unit.x)) & 1 == 0
        unit.selected &= not unit.hidden
