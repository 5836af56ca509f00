"""Gathering minerals and gas."""

import math

from envs.sc2.engine import data
from envs.sc2.engine.compiler import compiled
from envs.sc2.engine.movement import approach
from envs.sc2.engine.orders import current_order, finish_order, write_order
from envs.sc2.engine.state import Game, Unit, Units, distance, exists, remove

MINERAL_LOAD, MINING_LOOPS, MINING_PAUSE = 5, round(2.786 * data.SECOND), round(0.5 * data.SECOND)
GAS_LOAD, GAS_LOOPS = 4, round(1.981 * data.SECOND)
SEARCH_RADIUS = 10.0


@compiled
def _nearest_center(game: Game, units: Units, x: float, y: float) -> int:
    """The slot of the nearest finished Command Center, or -1."""
    least, best = math.inf, -1
    for index in range(game.own_count):
        center = units[game.actors[index]]
        if center.kind == data.COMMAND_CENTER and center.built == 1 and distance(center, x, y) < least:
            least, best = distance(center, x, y), game.actors[index]
    return best


@compiled
def count_harvesters(game: Game, units: Units) -> None:
    """Sets `assigned` on each mineral field and Refinery."""
    for slot in range(game.slots):
        units[slot].assigned = 0
    for index in range(game.own_count):
        worker = units[game.actors[index]]
        kind = current_order(worker)
        if kind == data.GATHER or kind == data.RETURN:
            source = worker.orders[0] if kind == data.GATHER else worker.memory
            if exists(units, source.slot, source.tag):
                units[source.slot].assigned += 1


@compiled
def _change_field(game: Game, units: Units, worker: Unit, crowd: int) -> bool:
    """Sends the worker to the least worked field near its own, if that has fewer than `crowd` workers."""
    order = worker.orders[0]
    least, best = float(crowd), -1
    for slot in range(game.slots):
        field = units[slot]
        if field.kind == data.MINERAL_FIELD:
            away = distance(field, order.x, order.y)
            if away <= SEARCH_RADIUS and field.assigned + away / 100 < least:
                least, best = field.assigned + away / 100, slot
    if best >= 0:
        write_order(order, data.GATHER, units[best].x, units[best].y, best, units[best].tag)
    return best >= 0


@compiled
def gather(game: Game, units: Units, worker: Unit) -> None:
    order = worker.orders[0]
    source = units[order.slot]
    if not exists(units, order.slot, order.tag) or source.contents == 0:
        worker.work, worker.hidden = 0, False
        count_harvesters(game, units)
        if order.product == data.REFINERY or not _change_field(game, units, worker, data.MOST_SUPPLY):
            finish_order(game, worker)
        return
    gas = source.kind == data.REFINERY
    order.product = source.kind
    buff = data.CARRYING_GAS if gas else data.CARRYING_MINERALS
    if worker.work == 0:
        if not approach(worker, source.x, source.y, source.kind, worker.radius + game.work_reach):
            worker.rest = 1  # it will look round once, on arrival
            return
        arriving, worker.rest = worker.rest > 0, 0
        if source.built < 1:
            return
        if worker.cargo_buff != buff and source.busy_until >= game.loop:
            if arriving and not gas:
                count_harvesters(game, units)
                _change_field(game, units, worker, source.assigned - 1)
            return
    if worker.cargo_buff != buff:
        worker.work += 1
        worker.hidden, source.busy_until = gas, game.loop + 1
        if worker.work < (GAS_LOOPS if gas else MINING_LOOPS):
            return
        worker.cargo, worker.cargo_buff = min(GAS_LOAD if gas else MINERAL_LOAD, source.contents), buff
        worker.work, worker.hidden, worker.rest = 0, False, 0 if gas else MINING_PAUSE
        source.contents -= worker.cargo
        source.busy_until = game.loop
        if gas:
            units[source.partner].contents = source.contents
        elif source.contents == 0:
            remove(game, source)
    write_order(worker.memory, data.GATHER, order.x, order.y, order.slot, order.tag)
    worker.memory.product = order.product
    if worker.order_count > 1:
        finish_order(game, worker)
    else:
        order.kind, order.tag = data.RETURN, 0


@compiled
def deliver(game: Game, units: Units, worker: Unit) -> None:
    """Takes the load to a Command Center, then goes back for more."""
    if worker.rest > 0:
        worker.rest -= 1
        return
    order = worker.orders[0]
    if not exists(units, order.slot, order.tag):
        slot = _nearest_center(game, units, worker.x, worker.y)
        if slot < 0 or worker.cargo == 0:
            finish_order(game, worker)
            return
        write_order(order, data.RETURN, units[slot].x, units[slot].y, slot, units[slot].tag)
    if not approach(worker, order.x, order.y, data.COMMAND_CENTER, worker.radius + game.work_reach):
        return
    worker.work += 1
    if worker.work <= game.delivery_loops:
        return
    if worker.cargo_buff == data.CARRYING_GAS:
        game.vespene += worker.cargo
        game.collected_vespene += worker.cargo
    else:
        game.minerals += worker.cargo
        game.collected_minerals += worker.cargo
    worker.cargo = worker.cargo_buff = worker.work = 0
    if worker.order_count > 1:
        finish_order(game, worker)
    else:
        source = worker.memory
        write_order(order, data.GATHER, source.x, source.y, source.slot, source.tag)
        order.product = source.product
