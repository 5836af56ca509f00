"""What each walking unit does in one loop: follow its order, or look after itself."""

import math

import numpy as np

from envs.sc2.engine import data
from envs.sc2.engine.combat import engage, pick_target, strike
from envs.sc2.engine.compiler import compiled
from envs.sc2.engine.movement import approach
from envs.sc2.engine.orders import current_order, finish_order
from envs.sc2.engine.state import Game, Unit, Units, distance, exists, uniform

FOLLOWING_GAP = 0.25
PATIENCE = 6  # loops without headway that a unit puts up with, for each world unit still to go


@compiled
def _walk(unit: Unit, x: float, y: float) -> bool:
    """Heads for a point. True on arrival, or when a crowd lets the unit no nearer."""
    if approach(unit, x, y, data.NOTHING, 0.0):
        return True
    left = distance(unit, x, y)
    if left < unit.closest - 0.02 or unit.detouring:
        unit.closest, unit.stuck = left, 0
    else:
        unit.stuck += 1
    unit.moving = unit.stuck <= PATIENCE * (left + 0.5)
    return not unit.moving


@compiled
def _pursue(game: Game, units: Units, unit: Unit) -> bool:
    """Carries out an order to attack or follow a unit. True when the order is over."""
    order = unit.orders[0]
    target = units[order.slot]
    if not exists(units, order.slot, order.tag):
        return True
    if target.hidden:  # go on to where it was last seen
        order.tag = unit.target_tag = 0
        return False
    order.x, order.y = target.x, target.y
    if order.kind == data.ATTACK:
        unit.target_slot, unit.target_tag = order.slot, order.tag
        engage(game, unit, target)
        return False
    walks = data.SPEED[target.kind] > 0
    gap = unit.radius + FOLLOWING_GAP + (target.radius if walks else 0.0)
    return approach(unit, target.x, target.y, target.kind, gap) and (not walks or unit.order_count > 1)


@compiled
def _turn_back(game: Game, unit: Unit) -> None:
    """At the end of a patrol's leg, sends that leg to the back of the queue."""
    x, y = unit.orders[0].x, unit.orders[0].y
    finish_order(game, unit)
    if current_order(unit) == data.PATROL:
        unit.orders[unit.order_count] = unit.orders[0]
        unit.orders[unit.order_count].x, unit.orders[unit.order_count].y = x, y
        unit.order_count += 1


@compiled
def find_busy(game: Game, units: Units, room: np.ndarray) -> int:
    """Writes the slots of the actors that are not at rest to `room`, and returns how many they are.

    With no enemy on the map, only the player's next action can rouse the others, so a standing army needs no turns.
    A map whose `update` gives an order sets `game.stale`, which has this list made again.
    """
    count, hostile = 0, game.actor_count > game.own_count
    for index in range(game.actor_count):
        unit = units[game.actors[index]]
        occupied = unit.order_count | unit.queue_length | unit.target_tag | unit.windup | unit.backswing
        settling = unit.anchored | unit.moving | unit.firm | (unit.speed > 0) | (unit.cooldown > 0)
        room[count] = game.actors[index]
        count += hostile | (occupied != 0) | settling
    return count


@compiled
def run_orders(game: Game, units: Units, busy: np.ndarray) -> None:
    """Lets every busy unit act. In a fight the order of turns is random, as it is in the game."""
    count, hostile = len(busy), game.actor_count > game.own_count
    index, direction = 0, 1
    left, right, bottom, top = math.inf, -math.inf, math.inf, -math.inf  # around the own units
    if hostile:
        for own in range(game.own_count):
            unit = units[game.actors[own]]
            left, right, bottom, top = min(left, unit.x), max(right, unit.x), min(bottom, unit.y), max(top, unit.y)
        draw = int(uniform(game, 0.0, 2.0 * count))
        index, direction = draw >> 1, 1 if draw & 1 else -1
    for _ in range(count):
        index += direction
        index = 0 if index >= count else count - 1 if index < 0 else index
        slot = busy[index]
        unit = units[slot]
        if unit.kind > data.ROACH or unit.health <= 0:
            continue
        unit.moving, unit.firm = False, unit.windup > 0
        if unit.alliance == data.ENEMY:
            unit.health = min(unit.health + data.REGENERATION[unit.kind], data.HEALTH[unit.kind])
        if unit.cooldown > 0:
            unit.cooldown -= 1
        if unit.backswing > 0:
            unit.backswing -= 1
        # Most units, most of the time, have nothing to do and nobody near.
        if (unit.order_count | unit.target_tag | unit.windup | unit.anchored) == 0:
            away = max(left - unit.x, unit.x - right, bottom - unit.y, unit.y - top)
            if away > data.SCAN_RANGE[unit.kind] + game.scan_bonus + game.widest:
                continue

        # An order that ends takes no time: the next begins in the same loop.
        for _attempt in range(2 if unit.windup == 0 else 0):
            kind, order = current_order(unit), unit.orders[0]
            if kind >= data.GATHER:
                break
            if kind != data.IDLE and order.tag != 0:
                done = _pursue(game, units, unit)
            elif kind != data.MOVE and hostile and pick_target(game, units, unit, kind == data.HOLD):
                if kind == data.IDLE and not unit.anchored and uniform(game, 0.0, 1.0) < game.return_after_chase:
                    unit.anchored, unit.anchor_x, unit.anchor_y = True, unit.x, unit.y
                unit.closest = math.inf
                engage(game, unit, units[unit.target_slot])
                break
            else:
                unit.target_tag = 0
                if kind == data.IDLE:
                    unit.anchored = unit.anchored and not _walk(unit, unit.anchor_x, unit.anchor_y)
                    break
                unit.firm = kind == data.HOLD
                done = unit.order_count > 1 if kind == data.HOLD else _walk(unit, order.x, order.y)
            if not done:
                break
            unit.target_tag = 0
            if kind == data.PATROL:
                _turn_back(game, unit)
            else:
                finish_order(game, unit)

        if unit.windup > 0:
            unit.windup -= 1
            if unit.windup == 0:
                strike(game, units, slot)
