"""PySC2's functions, checked and carried out for a batch of games."""

import numpy as np

from envs.sc2.engine import data, selection
from envs.sc2.engine.camera import from_minimap, from_screen, move_camera
from envs.sc2.engine.commands import BUILD_REFINERY, GATHER, available_functions, cancel_production, command
from envs.sc2.engine.compiler import kernel
from envs.sc2.engine.state import take_stock
from envs.sc2.interface import FUNCTION_INDEX, Action, used_columns

COLUMNS = used_columns() @ (1 << np.arange(len(Action)))  # by function, as bits
(
    FUNCTION, SCREEN_X, SCREEN_Y, MINIMAP_X, MINIMAP_Y, SCREEN2_X, SCREEN2_Y, QUEUED, CONTROL_GROUP_ACT,
    CONTROL_GROUP_ID, SELECT_POINT_ACT, SELECT_ADD, SELECT_UNIT_ACT, SELECT_UNIT_ID, SELECT_WORKER, BUILD_QUEUE_ID,
) = map(int, Action)  # fmt: skip
NO_OP, MOVE_CAMERA, SELECT_POINT, SELECT_RECT, CONTROL_GROUP, SELECT_UNIT, SELECT_IDLE_WORKER, SELECT_ARMY = range(8)
BUILD_QUEUE = FUNCTION_INDEX["build_queue"]
HARVESTABLE = 1 << data.MINERAL_FIELD | 1 << data.REFINERY


@kernel
def act(
    games: np.ndarray, all_units: np.ndarray, actions: np.ndarray, sizes: np.ndarray, strict: bool, results: np.ndarray
) -> int:
    """Applies `actions` [B, len(Action)] without advancing time, and writes an ActionResult for each into `results`.

    Returns -1, or the flat index of the first value that is refused, in which case no game has changed. Unless
    `strict`, an unavailable function is not refused, and does nothing.
    """
    for index in range(len(games)):
        function = actions[index, FUNCTION]
        if not 0 <= function < sizes[FUNCTION]:
            return index * len(sizes)
        for column in range(1, len(sizes)):
            if (COLUMNS[function] >> column) & 1 and not 0 <= actions[index, column] < sizes[column]:
                return index * len(sizes) + column
        allowed = (
            function <= CONTROL_GROUP or (available_functions(games[index], all_units[index]) >> function) & 1 != 0
        )
        if strict and not allowed:
            return index * len(sizes)
        results[index] = data.SUCCESS if allowed else data.NOT_SUPPORTED

    size = sizes[SCREEN_X]
    for index in range(len(games)):
        game, units, action = games[index], all_units[index], actions[index]
        function, column, row = action[FUNCTION], action[SCREEN_X], action[SCREEN_Y]
        if function == NO_OP or results[index] != data.SUCCESS:
            continue
        x, y = from_minimap(action[MINIMAP_X], action[MINIMAP_Y], sizes[MINIMAP_X])
        if function == MOVE_CAMERA:
            move_camera(game, x, y)
        elif function == SELECT_POINT:
            selection.select_point(game, units, action[SELECT_POINT_ACT], column, row, size)
        elif function == SELECT_RECT:
            column2, row2 = action[SCREEN2_X], action[SCREEN2_Y]
            selection.select_rect(game, units, action[SELECT_ADD], column, row, column2, row2, size)
        elif function == CONTROL_GROUP:
            selection.control_group(game, units, action[CONTROL_GROUP_ACT], action[CONTROL_GROUP_ID])
        elif function == SELECT_UNIT:
            selection.select_unit(game, units, action[SELECT_UNIT_ACT], action[SELECT_UNIT_ID])
        elif function == SELECT_IDLE_WORKER:
            selection.select_idle_worker(game, units, action[SELECT_WORKER])
        elif function == SELECT_ARMY:
            selection.select_army(game, units, action[SELECT_ADD])
        else:
            for own in range(game.own_count):
                unit = units[game.actors[own]]
                unit.chosen = unit.selected
                if function == BUILD_QUEUE and unit.selected:
                    cancel_production(game, unit, action[BUILD_QUEUE_ID])
            if function == BUILD_QUEUE:
                continue
            slot, bit = -1, 1 << function
            if (COLUMNS[function] >> SCREEN_X) & 1:
                x, y = from_screen(game, column, row, size)
                kinds = (
                    HARVESTABLE if bit & GATHER else 1 << data.GEYSER if bit & BUILD_REFINERY else selection.CLICKABLE
                )
                slot = selection.unit_under(game, units, column, row, size, kinds)
            elif not (COLUMNS[function] >> MINIMAP_X) & 1:
                x, y = game.camera_x, game.camera_y  # so that a column which the function does not use is never read
            queued = (COLUMNS[function] >> QUEUED) & 1 != 0 and action[QUEUED] == 1
            results[index] = command(game, units, function, queued, x, y, slot)
            if game.stale:
                take_stock(game, units)
    return -1


@kernel
def act_raw(
    games: np.ndarray, all_units: np.ndarray, function: int, queued: bool, x: float, y: float, slot: int
) -> int:
    """Moves the first game's camera to a world point, or gives a command to its chosen units."""
    game, units = games[0], all_units[0]
    if function == MOVE_CAMERA:
        move_camera(game, x, y)
        return data.SUCCESS
    result = command(game, units, function, queued, x, y, slot)
    take_stock(game, units)
    return result
