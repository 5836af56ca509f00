"""Where a building may stand."""

import math

from envs.sc2.engine import data
from envs.sc2.engine.compiler import compiled
from envs.sc2.engine.state import Game, Units, cells

RESOURCE_CLEARANCE = 3.0  # cells between a Command Center and any resource


@compiled
def snap(value: float, half_size: float) -> float:
    """The nearest centre at which a footprint covers whole cells."""
    return math.floor(value - half_size + 0.5) + half_size


@compiled
def unit_at(game: Game, units: Units, kind: int, x: float, y: float) -> int:
    """The slot of the unit of a kind that stands exactly at a point, or -1."""
    for slot in range(game.slots):
        if units[slot].kind == kind and units[slot].x == x and units[slot].y == y:
            return slot
    return -1


@compiled
def can_place(game: Game, units: Units, kind: int, x: float, y: float) -> bool:
    if kind == data.REFINERY:
        return unit_at(game, units, data.GEYSER, x, y) >= 0 and unit_at(game, units, data.REFINERY, x, y) < 0
    half = data.HALF_WIDTH[kind]
    if min(x - half - game.left, game.right - x - half, y - half - game.bottom, game.top - y - half) < -0.5:
        return False
    for row in range(int(y - half), int(y + half)):
        if game.blocked[row] & cells(int(x - half), int(x + half)):
            return False
    if kind == data.COMMAND_CENTER:
        for slot in range(game.slots):
            other = units[slot]
            if other.kind == data.MINERAL_FIELD or other.kind == data.GEYSER:
                gap_x = abs(other.x - x) - half - data.HALF_WIDTH[other.kind]
                gap_y = abs(other.y - y) - half - data.HALF_HEIGHT[other.kind]
                if max(gap_x, gap_y) < RESOURCE_CLEARANCE and min(gap_x, gap_y) < RESOURCE_CLEARANCE - 1:
                    return False
    return True
