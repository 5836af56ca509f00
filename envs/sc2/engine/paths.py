"""Finding a way round buildings: a breadth-first flood over the grid, a whole row of cells at a time."""

import math

import numpy as np

from envs.sc2.engine.compiler import compiled
from envs.sc2.engine.movement import ARRIVED, is_blocked, offset_to_goal
from envs.sc2.engine.orders import finish_order
from envs.sc2.engine.state import Game, Unit, Units, cells, clamp, distance

# Rows of `game.scratch`. The first three hold the cells whose number of steps from the seeds is 0, 1 and 2 modulo 3,
# which is enough to tell, of two neighbours, which is the nearer.
REACHED, OPEN = 3, 4
LINE_STEP = 0.3


@compiled
def cell_of(game: Game, x: float, y: float) -> tuple[int, int]:
    """The nearest cell that lies in the playable area."""
    return int(clamp(x, game.left + 0.5, game.right - 0.5)), int(clamp(y, game.bottom + 0.5, game.top - 0.5))


@compiled
def _begin_flood(game: Game) -> tuple[int, int]:
    """Clears the scratch grids, and returns the range of playable rows."""
    low, high = int(game.bottom + 0.5), int(game.top + 0.5)
    playable = cells(int(game.left + 0.5), int(game.right + 0.5))
    for row in range(low - 1, high + 1):
        for grid in range(OPEN):
            game.scratch[grid, row] = 0
        game.scratch[OPEN, row] = playable & ~game.blocked[row] if low <= row < high else 0
    return low, high


@compiled
def _nearest_cell(game: Game, grid: int, x: float, y: float) -> tuple[float, float]:
    """The centre of the cell of a scratch grid that is nearest to a point."""
    least, best_x, best_y = math.inf, x, y
    for row in range(int(game.bottom + 0.5), int(game.top + 0.5)):
        if (row + 0.5 - y) ** 2 < least:
            for column in range(int(game.left + 0.5), int(game.right + 0.5)):
                square = (column + 0.5 - x) ** 2 + (row + 0.5 - y) ** 2
                if square < least and (game.scratch[grid, row] >> column) & 1:
                    least, best_x, best_y = square, column + 0.5, row + 0.5
    return best_x, best_y


@compiled
def free_spot(game: Game, x: float, y: float) -> tuple[float, float]:
    """The point itself if a unit can stand there, else the centre of the nearest open cell."""
    x, y = clamp(x, game.left, game.right), clamp(y, game.bottom, game.top)
    if not is_blocked(game, x, y):
        return x, y
    _begin_flood(game)
    return _nearest_cell(game, OPEN, x, y)


@compiled
def _flood(game: Game, x: float, y: float, half_width: float, half_height: float, column: int, row: int) -> int:
    """Counts the steps from a point, or from the sides of a footprint, to a cell. Returns -1 if there is no way."""
    low, high = _begin_flood(game)
    grids = game.scratch
    if half_width == 0:
        seed_column, seed_row = cell_of(game, x, y)
        grids[0, seed_row] = (1 << seed_column) & grids[OPEN, seed_row]
    else:
        for line in range(max(int(y - half_height) - 1, low), min(int(y + half_height) + 1, high)):
            reach = half_width + (abs(line + 0.5 - y) < half_height)
            grids[0, line] = cells(int(x - reach), int(x + reach)) & grids[OPEN, line]
    first, last, steps = high, low, 0  # the rows that the flood has reached
    for line in range(low, high):
        if grids[0, line]:
            grids[REACHED, line], first, last = grids[0, line], min(first, line), line
    while (grids[REACHED, row] >> column) & 1 == 0:
        steps += 1
        ring, below, grew = steps % 3, 0, 0
        for line in range(max(first - steps, low, 0), min(last + steps + 1, high)):
            here = grids[REACHED, line]
            new = (here << 1 | here >> 1 | below | grids[REACHED, line + 1]) & grids[OPEN, line] & ~here
            grids[ring, line] |= new
            grids[REACHED, line] = here | new
            below, grew = here, grew | new
        if grew == 0:
            return -1
    return steps


@compiled
def _is_clear(game: Game, unit: Unit, x: float, y: float, short: float) -> bool:
    """Whether the unit can walk straight along the offset (x, y), stopping `short` of its end."""
    length = math.sqrt(x * x + y * y)
    count = int((length - short) / LINE_STEP) + 1
    if length <= short:
        return True
    scale = (length - short) / (length * count)
    x, y, at_x, at_y = x * scale, y * scale, unit.x, unit.y
    for _ in range(count):
        at_x, at_y = at_x + x, at_y + y
        if is_blocked(game, at_x, at_y):
            return False
    return True


@compiled
def _plan(game: Game, unit: Unit) -> bool:
    """Chooses between the straight line and a waypoint. False if the unit is as near its goal as it can get."""
    unit.planned_x, unit.planned_y, unit.planned_layout, unit.detouring = unit.goal_x, unit.goal_y, game.layout, False
    unit.pushed = False
    x, y = offset_to_goal(unit)
    if _is_clear(game, unit, x, y, unit.goal_gap):
        return True
    column, row = cell_of(game, unit.x, unit.y)
    start_x, start_y = free_spot(game, column + 0.5, row + 0.5)  # it may be cutting a corner
    column, row = cell_of(game, start_x, start_y)
    goal_x, goal_y = unit.goal_x, unit.goal_y
    steps = _flood(game, goal_x, goal_y, unit.goal_half_width, unit.goal_half_height, column, row)
    if steps < 0:
        _flood(game, start_x, start_y, 0.0, 0.0, 0, row)  # column 0 is never reached, so this finds all that can be
        goal_x, goal_y = _nearest_cell(game, REACHED, goal_x, goal_y)
        steps = _flood(game, goal_x, goal_y, 0.0, 0.0, column, row)
        if steps <= 0:
            return False
    unit.way_x, unit.way_y = column + 0.5, row + 0.5
    for step in range(steps - 1, -1, -1):  # go down the flood for as long as the cells are in plain view
        least, next_column, next_row = math.inf, column, row
        for side in range(4):
            near_column, near_row = column + (side == 0) - (side == 1), row + (side == 2) - (side == 3)
            square = (near_column + 0.5 - goal_x) ** 2 + (near_row + 0.5 - goal_y) ** 2
            if square < least and (game.scratch[step % 3, near_row] >> near_column) & 1:
                least, next_column, next_row = square, near_column, near_row
        column, row = next_column, next_row
        if step & 1 and step < steps - 2:  # further on, every second cell is enough to look at
            continue
        if step < steps - 1 and not _is_clear(game, unit, column + 0.5 - unit.x, row + 0.5 - unit.y, 0.0):
            break
        unit.way_x, unit.way_y = column + 0.5, row + 0.5
    unit.detouring = distance(unit, unit.way_x, unit.way_y) > ARRIVED
    return True


@compiled
def route_units(game: Game, units: Units, busy: np.ndarray) -> None:
    """Plans again for each walker whose goal or surroundings changed, that met its waypoint or was pushed off line."""
    for slot in busy:
        unit = units[slot]
        if not unit.moving:
            unit.planned_layout = -1
            continue
        if (
            unit.planned_layout != game.layout
            or abs(unit.goal_x - unit.planned_x) + abs(unit.goal_y - unit.planned_y) > 0.25
            or (unit.detouring and distance(unit, unit.way_x, unit.way_y) < 0.2)
            or (unit.pushed and is_blocked(game, unit.x + unit.heading_x * 0.2, unit.y + unit.heading_y * 0.2))
        ) and not _plan(game, unit):
            unit.moving, unit.planned_layout = False, -1
            finish_order(game, unit)
