"""A unit's queue of orders."""

import math

from envs.sc2.engine import data
from envs.sc2.engine.compiler import compiled
from envs.sc2.engine.state import Game, Order, Unit, pay


@compiled
def current_order(unit: Unit) -> int:
    return unit.orders[0].kind if unit.order_count > 0 else data.IDLE


@compiled
def write_order(order: Order, kind: int, x: float, y: float, slot: int, tag: int) -> None:
    order.kind, order.product, order.x, order.y, order.slot, order.tag = kind, data.NOTHING, x, y, slot, tag


@compiled
def drop_orders(game: Game, unit: Unit, start: int, stop: int) -> None:
    """Takes a stretch out of the queue. A building that was paid for and not begun is refunded."""
    orders = unit.orders
    for index in range(start, stop):
        if orders[index].kind == data.BUILD and orders[index].tag == 0:
            pay(game, -data.COST[orders[index].product])
    for index in range(stop, unit.order_count):
        orders[index - stop + start] = orders[index]
    unit.order_count -= stop - start
    if start == 0:
        unit.work = unit.rest = unit.stuck = unit.backswing = 0
        unit.stirred |= not unit.solid  # a worker may have stopped inside another unit
        unit.closest, unit.anchored, unit.hidden, unit.solid = math.inf, False, False, True


@compiled
def finish_order(game: Game, unit: Unit) -> None:
    drop_orders(game, unit, 0, min(unit.order_count, 1))


@compiled
def give_order(game: Game, unit: Unit, queued: bool, kind: int, x: float, y: float, slot: int, tag: int) -> bool:
    """Replaces the unit's orders, or appends to them. IDLE stops the unit. Returns False if the queue is full."""
    if not queued or unit.order_count == 0:
        if tag != 0 and current_order(unit) == kind and unit.orders[0].tag == tag:
            drop_orders(game, unit, 1, unit.order_count)  # told to do what it is doing, it carries on
            return True
        drop_orders(game, unit, 0, unit.order_count)
        # A shot that has begun survives an order that would allow it. One that is called off costs no cooldown.
        if unit.windup == 0 or kind != data.ATTACK or (tag != 0 and tag != unit.target_tag):
            if unit.windup > 0:
                unit.cooldown = 0.0
            unit.windup = unit.target_tag = 0
    if kind == data.IDLE:
        return True
    if unit.order_count == data.MOST_ORDERS:
        return False
    write_order(unit.orders[unit.order_count], kind, x, y, slot, tag)
    unit.order_count += 1
    return True
