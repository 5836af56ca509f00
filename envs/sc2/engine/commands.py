"""Command cards, and the commands on them. A command goes to the units marked as `chosen`."""

import math

import numpy as np

from envs.sc2.engine import data
from envs.sc2.engine.compiler import compiled
from envs.sc2.engine.data import functions
from envs.sc2.engine.orders import give_order, write_order
from envs.sc2.engine.paths import free_spot
from envs.sc2.engine.placement import can_place, snap
from envs.sc2.engine.state import Game, Unit, Units, clamp, distance, pay, remove
from envs.sc2.interface import FUNCTIONS

ALWAYS = functions("no_op", "move_camera", "select_point", "select_rect", "select_control_group")
SELECT_UNIT, SELECT_IDLE_WORKER = functions("select_unit"), functions("select_idle_worker")
SELECT_ARMY, BUILD_QUEUE = functions("select_army"), functions("build_queue")
SMART, RALLY, TRAIN, LIFT = functions("Smart"), functions("Rally"), functions("Train"), functions("Lift")
CANCEL, CANCEL_LAST = functions("Cancel_quick"), functions("Cancel_Last")
GATHER, RETURN, BUILD = functions("Harvest_Gather"), functions("Harvest_Return"), functions("Build")
BUILD_BARRACKS, BUILD_REFINERY = functions("Build_Barracks"), functions("Build_Refinery")
UNMODELLED = functions(*[function.name for function in FUNCTIONS if not function.modelled])
CANCEL_REFUND = 0.75


def _by_function(**values: int) -> np.ndarray:
    return np.array([sum(values[key] for key in values if function.name.startswith(key)) for function in FUNCTIONS])


ORDER = _by_function(Attack=data.ATTACK, Move=data.MOVE, Patrol=data.PATROL, Hold=data.HOLD, Harvest_Return=data.RETURN)
PRODUCT = _by_function(
    Build_Barracks=data.BARRACKS,
    Build_CommandCenter=data.COMMAND_CENTER,
    Build_Refinery=data.REFINERY,
    Build_SupplyDepot=data.SUPPLY_DEPOT,
    Train_Marine=data.MARINE,
    Train_SCV=data.SCV,
)
PRICE = data.COST[PRODUCT] + _by_function(Build_EngineeringBay=125)
PRICED = np.flatnonzero(PRICE)
UNIT_PRICE = int(data.COST[data.MARINE])  # an SCV costs the same


@compiled
def card(game: Game, unit: Unit) -> int:
    """The functions that a unit could carry out now, given the minerals and a Depot."""
    offered = game.cards[unit.kind]
    if unit.kind <= data.SCV:
        return offered if unit.cargo > 0 else offered & ~RETURN
    if unit.built < 1:
        return offered & (CANCEL | RALLY)
    offered &= ~CANCEL & ~(LIFT if unit.queue_length > 0 else CANCEL_LAST)
    if unit.queue_length == data.MOST_IN_PRODUCTION or (unit.queue_length == 0 and game.food_used >= game.food_cap):
        offered &= ~TRAIN
    return offered


@compiled
def affordable(game: Game, units: Units, offered: int) -> int:
    """Those of a set of functions whose price and requirement are met."""
    if offered & (BUILD | TRAIN):
        for index in range(len(PRICED)):
            if game.minerals < PRICE[PRICED[index]]:
                offered &= ~(1 << PRICED[index])
    if offered & BUILD_BARRACKS:
        for index in range(game.own_count):
            if units[game.actors[index]].kind == data.SUPPLY_DEPOT and units[game.actors[index]].built == 1:
                return offered
    return offered & ~BUILD_BARRACKS


@compiled
def available_functions(game: Game, units: Units) -> int:
    """PySC2's `available_actions`, as bits. A mixed selection shows the card of its leading kind."""
    available, offered, leader, count, queued = ALWAYS, 0, data.SHARD, 0, 0
    for index in range(game.own_count):
        unit = units[game.actors[index]]
        if unit.kind == data.SCV and unit.order_count == 0:
            available |= SELECT_IDLE_WORKER
        if unit.selected:
            count += 1
            queued = unit.queue_length
            if unit.kind < leader:
                leader, offered = unit.kind, 0
            if unit.kind == leader:
                offered |= card(game, unit)
    available |= SELECT_UNIT if count > 1 else BUILD_QUEUE if queued > 0 else 0
    available |= SELECT_ARMY if game.marines > 0 else 0
    if game.fog and game.loop == 0:  # the real map's first observation lacks the Marines' commands
        return available
    return available | affordable(game, units, offered)


@compiled
def cancel_production(game: Game, building: Unit, place: int) -> None:
    if place < building.queue_length:
        building.queue_length -= 1
        pay(game, -UNIT_PRICE)
        if place == 0:
            game.food_used -= building.supplied
            building.work = building.supplied = 0


@compiled
def _pick_one(game: Game, units: Units, bit: int, x: float, y: float) -> int:
    """The slot of the chosen unit best placed for a command that only one carries out."""
    least, best = math.inf, -1
    for index in range(game.own_count):
        unit = units[game.actors[index]]
        if unit.chosen:
            if bit & BUILD:
                cost = distance(unit, x, y) + 100 * unit.hidden
                for place in range(unit.order_count):
                    cost += 1000 * (unit.orders[place].kind == data.BUILD)
            else:
                cost = unit.queue_length * (1.0 if bit & TRAIN else -1.0)
            if cost < least:
                least, best = cost, game.actors[index]
    return best


@compiled
def _order_for(units: Units, unit: Unit, function: int, slot: int) -> int:
    """The kind of order that a function aimed at the unit in `slot`, or at the ground (-1), means for `unit`."""
    bit = 1 << function
    if not bit & (SMART | RALLY | GATHER):
        return ORDER[function]
    if slot >= 0:
        target = units[slot]
        if target.alliance == data.ENEMY:
            return data.ATTACK
        if unit.kind == data.SCV and target.built < 1 and not bit & GATHER:
            return data.BUILD
        if unit.kind == data.SCV or unit.kind == data.COMMAND_CENTER:
            if target.kind == data.MINERAL_FIELD or target.kind == data.REFINERY:
                return data.GATHER
            if target.kind == data.COMMAND_CENTER and unit.cargo > 0 and bit & SMART:
                return data.RETURN
    return data.IDLE if bit & GATHER else data.MOVE


@compiled
def _order_group(game: Game, units: Units, function: int, queued: bool, x: float, y: float, slot: int) -> int:
    """Gives every chosen unit its order. A compact group keeps its shape when sent to a point outside itself."""
    tag = 0
    if slot >= 0:
        target = units[slot]
        x, y, tag = target.x, target.y, target.tag
        if target.kind == data.SHARD or ORDER[function] == data.PATROL:
            tag = 0
        if target.alliance == data.NEUTRAL and ORDER[function] == data.ATTACK:
            tag = 0
    left, right, bottom, top = math.inf, -math.inf, math.inf, -math.inf
    for index in range(game.own_count):
        unit = units[game.actors[index]]
        if unit.chosen:
            left, right, bottom, top = min(left, unit.x), max(right, unit.x), min(bottom, unit.y), max(top, unit.y)
    compact = max(right - left, top - bottom) <= game.formation_size
    in_formation = tag == 0 and compact and not (left <= x <= right and bottom <= y <= top)

    result = data.ERROR
    for index in range(game.own_count):
        unit = units[game.actors[index]]
        if not unit.chosen:
            continue
        kind = _order_for(units, unit, function, slot)
        if (1 << function) & RALLY:
            write_order(unit.memory, data.IDLE if unit.tag == tag else kind, x, y, max(slot, 0), tag)
            result = data.SUCCESS
            continue
        if unit.tag == tag or (kind == data.IDLE and (1 << function) & GATHER):
            continue
        to_x, to_y = x, y
        if in_formation:
            to_x, to_y = x + unit.x - (left + right) / 2, y + unit.y - (bottom + top) / 2
        if tag == 0:
            to_x, to_y = free_spot(game, to_x, to_y)
        from_x, from_y, patrolling = unit.x, unit.y, False
        if queued and unit.order_count > 0:
            last = unit.orders[unit.order_count - 1]
            patrolling = last.kind == data.PATROL
            if last.kind != data.HOLD:
                from_x, from_y = last.x, last.y
        if not give_order(game, unit, queued, kind, to_x, to_y, max(slot, 0), tag):
            result = data.QUEUE_IS_FULL
            continue
        result = data.SUCCESS
        if kind == data.PATROL and not patrolling:
            give_order(game, unit, True, kind, from_x, from_y, 0, 0)
        elif kind == data.BUILD:
            unit.orders[unit.order_count - 1].product = units[slot].kind
    return result


@compiled
def command(game: Game, units: Units, function: int, queued: bool, x: float, y: float, slot: int) -> int:
    """Carries out a function aimed at the unit in `slot`, or at a point if that is -1. Returns an ActionResult."""
    bit, able = 1 << function, 0
    for index in range(game.own_count):
        unit = units[game.actors[index]]
        unit.chosen &= card(game, unit) & bit != 0
        able += unit.chosen
    if able == 0:
        return data.NOT_SUPPORTED
    if affordable(game, units, bit) == 0:
        return data.NOT_ENOUGH_MINERALS if game.minerals < PRICE[function] else data.NOT_SUPPORTED
    if bit & UNMODELLED:
        return data.SUCCESS
    if not bit & (BUILD | TRAIN | CANCEL | CANCEL_LAST):
        x, y = clamp(x, game.left, game.right), clamp(y, game.bottom, game.top)
        return _order_group(game, units, function, queued, x, y, slot)

    unit = units[_pick_one(game, units, bit, x, y)]
    if bit & BUILD:
        kind = PRODUCT[function]
        if kind == data.REFINERY and slot >= 0:
            x, y = units[slot].x, units[slot].y
        x, y = snap(x, data.HALF_WIDTH[kind]), snap(y, data.HALF_HEIGHT[kind])
        if not can_place(game, units, kind, x, y):
            return data.CANT_BUILD_LOCATION_INVALID
        if not give_order(game, unit, queued, data.BUILD, x, y, 0, 0):
            return data.QUEUE_IS_FULL
        unit.orders[unit.order_count - 1].product = kind
    elif bit & TRAIN:
        unit.queue_length += 1
    elif bit & CANCEL_LAST:
        cancel_production(game, unit, unit.queue_length - 1)
    else:
        pay(game, -int(data.COST[unit.kind] * CANCEL_REFUND))
        remove(game, unit)
    pay(game, PRICE[function])
    return data.SUCCESS
