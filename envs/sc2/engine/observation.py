"""The unit list, the panels and the mask: what PySC2 would make of the game's messages."""

import math

import numpy as np

from envs.sc2.engine import data
from envs.sc2.engine.camera import as_sent, is_on_screen, to_screen
from envs.sc2.engine.commands import BUILD_QUEUE, available_functions
from envs.sc2.engine.compiler import compiled, kernel
from envs.sc2.engine.harvest import SEARCH_RADIUS, count_harvesters
from envs.sc2.engine.orders import current_order
from envs.sc2.engine.state import Game, Unit, Units, distance
from envs.sc2.interface import Player
from envs.sc2.interface import Unit as Column
from envs.sc2.spaces import CAMERA_WIDTH

WORKERS_PER_FIELD, WORKERS_PER_REFINERY = 2, 3


@compiled
def percent(share: float) -> int:
    return int(as_sent(share) * 100)


@compiled
def health_ratio(unit: Unit) -> int:
    return int(as_sent(unit.health) / data.HEALTH[unit.kind] * 255)


@compiled
def _count_saturation(game: Game, units: Units) -> None:
    """Sets the workers that each Command Center and Refinery has, and could use."""
    count_harvesters(game, units)
    for index in range(game.own_count):
        unit = units[game.actors[index]]
        unit.ideal = WORKERS_PER_REFINERY if unit.kind == data.REFINERY and unit.built == 1 and unit.contents else 0
        for slot in range(game.slots if unit.kind == data.COMMAND_CENTER and unit.built == 1 else 0):
            field = units[slot]
            if field.kind == data.MINERAL_FIELD and distance(unit, field.x, field.y) <= SEARCH_RADIUS:
                unit.assigned += field.assigned
                unit.ideal += WORKERS_PER_FIELD


@kernel
def refresh(games: np.ndarray, all_units: np.ndarray) -> None:
    """Works out what only an observer needs: facings, and counts of harvesters."""
    for index in range(len(games)):
        game, units = games[index], all_units[index]
        if game.layout > 0:
            _count_saturation(game, units)
        for actor in range(game.actor_count):
            unit = units[game.actors[actor]]
            if unit.turned:
                angle = math.atan2(unit.heading_y, unit.heading_x)
                unit.facing, unit.turned = angle + math.tau * (angle < 0), False


@kernel
def list_units(game: Game, units: Units, size: int, rows: np.ndarray) -> int:
    """Fills rows of zeros with the units on the screen, as far as they go. Returns how many it filled."""
    count = 0
    for slot in range(game.slots):
        unit = units[slot]
        if count == len(rows) or not is_on_screen(game, unit):
            continue
        row = rows[count]
        count += 1
        x, y = to_screen(game, unit, size)
        row[Column.UNIT_TYPE.value], row[Column.ALLIANCE.value] = data.TYPE_ID[unit.kind], unit.alliance
        row[Column.X.value], row[Column.Y.value] = math.floor(x), math.floor(y)
        row[Column.RADIUS.value] = int(unit.radius * (size / CAMERA_WIDTH))
        row[Column.HEALTH.value], row[Column.HEALTH_RATIO.value] = int(as_sent(unit.health)), health_ratio(unit)
        row[Column.IS_SELECTED.value], row[Column.BUILD_PROGRESS.value] = unit.selected, percent(unit.built)
        row[Column.FACING.value] = int(as_sent(unit.facing))
        contents = Column.MINERAL_CONTENTS.value if unit.kind == data.MINERAL_FIELD else Column.VESPENE_CONTENTS.value
        row[contents] = unit.contents
        if unit.alliance != data.OWN:
            continue
        row[Column.WEAPON_COOLDOWN.value] = int(as_sent(max(unit.cooldown, 0.0)))
        row[Column.ASSIGNED_HARVESTERS.value], row[Column.IDEAL_HARVESTERS.value] = unit.assigned, unit.ideal
        row[Column.BUFF_ID_0.value] = unit.cargo_buff
        kind, length = current_order(unit), unit.order_count
        if unit.queue_length > 0:
            length, function = unit.queue_length, data.MAKE_RAW_FUNCTION[data.TRAINS[unit.kind]]
            row[Column.ORDER_PROGRESS_0.value] = percent(unit.work / data.BUILD_TIME[data.TRAINS[unit.kind]])
        elif kind == data.BUILD:
            function = data.MAKE_RAW_FUNCTION[unit.orders[0].product]
        elif kind == data.IDLE and unit.target_tag != 0:  # a target that it picked itself shows as an order
            length, function = 1, data.ORDER_RAW_FUNCTION[data.ATTACK]
        else:
            function = data.ORDER_RAW_FUNCTION[kind]
        row[Column.ORDER_LENGTH.value], row[Column.ORDER_ID_0.value] = length, function
    return count


@compiled
def _fill_panel(game: Game, units: Units, rows: np.ndarray) -> None:
    """Type, alliance, health, shields, energy, transport slots and percent built, sorted by kind."""
    count = 0
    for kind in range(1, len(data.TYPE_ID)):
        for slot in range(game.slots):
            unit = units[slot]
            if unit.selected and unit.kind == kind and count < len(rows):
                rows[count, 0], rows[count, 1] = data.TYPE_ID[kind], unit.alliance
                rows[count, 2] = int(as_sent(unit.health))
                rows[count, 6] = percent(unit.built) if unit.built < 1 else 0  # the panel has no bar once it is done
                count += 1


@kernel
def observe(
    games: np.ndarray,
    all_units: np.ndarray,
    size: int,
    player: np.ndarray,
    available: np.ndarray,
    time_left: np.ndarray,
    unit_list: np.ndarray,
    selection: np.ndarray,
    selection_panel: np.ndarray,
    control_groups: np.ndarray,
    production: np.ndarray,
) -> None:
    """Fills arrays of zeros, batch first. From `unit_list` on, an array of length 0 is a part that nobody asked for."""
    if len(unit_list):
        refresh(games, all_units)
    for index in range(len(games)):
        game, units = games[index], all_units[index]
        functions = available_functions(game, units)
        for function in range(available.shape[1]):
            available[index, function] = (functions >> function) & 1
        time_left[index, 0] = game.episode_loops - game.loop
        row = player[index]
        row[Player.PLAYER_ID.value], row[Player.MINERALS.value] = 1, game.minerals
        row[Player.VESPENE.value], row[Player.FOOD_WORKERS.value] = game.vespene, game.workers
        row[Player.FOOD_USED.value], row[Player.FOOD_CAP.value] = game.food_used, game.food_cap
        row[Player.FOOD_ARMY.value] = row[Player.ARMY_COUNT.value] = game.marines
        for own in range(game.own_count):
            unit = units[game.actors[own]]
            row[Player.IDLE_WORKER_COUNT.value] += unit.kind == data.SCV and unit.order_count == 0
            if len(production) and functions & BUILD_QUEUE and unit.selected:
                for place in range(unit.queue_length):
                    production[index, place, 0] = data.TYPE_ID[data.TRAINS[unit.kind]]
                production[index, 0, 1] = percent(unit.work / data.BUILD_TIME[data.TRAINS[unit.kind]])
            for group in range(control_groups.shape[1] if len(control_groups) and unit.groups else 0):
                if (unit.groups >> group) & 1:
                    leader = control_groups[index, group, 0]  # its kind, until all are counted
                    control_groups[index, group, 0] = unit.kind if leader == 0 else min(leader, unit.kind)
                    control_groups[index, group, 1] += 1
        for group in range(control_groups.shape[1] if len(control_groups) else 0):
            control_groups[index, group, 0] = data.TYPE_ID[control_groups[index, group, 0]]
        for slot in range(game.slots if len(selection) else 0):
            if units[slot].selected:
                selection[index, units[slot].kind - 1] += 1
        if len(unit_list):
            list_units(game, units, size, unit_list[index])
        if len(selection_panel):
            _fill_panel(game, units, selection_panel[index])
