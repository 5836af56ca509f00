"""One loop of a base: workers, construction and production."""

import numpy as np

from envs.sc2.engine import data
from envs.sc2.engine.compiler import compiled
from envs.sc2.engine.harvest import deliver, gather
from envs.sc2.engine.movement import approach, is_blocked
from envs.sc2.engine.orders import current_order, finish_order, give_order
from envs.sc2.engine.paths import free_spot
from envs.sc2.engine.placement import can_place, unit_at
from envs.sc2.engine.state import Game, Unit, Units, clamp, create, exists

STARTING_HEALTH = 0.1  # of a building, as a share of its full health


@compiled
def _break_ground(game: Game, units: Units, worker: Unit) -> None:
    """Starts the building that the worker has reached, and moves units off its footprint."""
    order = worker.orders[0]
    order.slot = create(game, units, order.product, order.x, order.y)
    building = units[order.slot]
    order.tag, building.built = building.tag, 0.0
    building.health *= STARTING_HEALTH
    if building.kind == data.REFINERY:
        building.partner = unit_at(game, units, data.GEYSER, building.x, building.y)
        building.contents = units[building.partner].contents
    for slot in range(game.slots):
        unit = units[slot]
        if data.SPEED[unit.kind] > 0 and is_blocked(game, unit.x, unit.y):
            unit.x, unit.y = free_spot(game, unit.x, unit.y)
            unit.stirred = True


@compiled
def _build(game: Game, units: Units, worker: Unit) -> None:
    order = worker.orders[0]
    building, kind = units[order.slot], order.product
    if order.tag != 0 and not (exists(units, order.slot, order.tag) and building.built < 1):
        finish_order(game, worker)
        return
    if worker.work == 0 and not approach(worker, order.x, order.y, kind, worker.radius + game.work_reach):
        return
    if order.tag == 0:
        if can_place(game, units, kind, order.x, order.y):
            _break_ground(game, units, worker)
            worker.work = 1
        else:
            finish_order(game, worker)
        return
    if worker.work == 0 and building.busy_until >= game.loop:  # another worker has the job
        finish_order(game, worker)
        return
    worker.work, worker.solid, building.busy_until = 1, False, game.loop + 1
    building.work += 1
    building.built = building.work / data.BUILD_TIME[kind]
    growth = data.HEALTH[kind] * (1 - STARTING_HEALTH) / data.BUILD_TIME[kind]
    building.health = min(building.health + growth + 1e-9, data.HEALTH[kind])  # rounding must not leave it short
    if building.built == 1:
        building.work, building.busy_until, game.stale = 0, 0, True
        slot = order.slot
        finish_order(game, worker)
        if kind == data.REFINERY and worker.order_count == 0:
            give_order(game, worker, False, data.GATHER, building.x, building.y, slot, building.tag)


@compiled
def _train(game: Game, units: Units, building: Unit) -> None:
    """Works on the first unit of the queue once there is supply for it. It comes out on the rally point's side."""
    if not building.supplied:
        if game.food_used >= game.food_cap:
            return
        building.supplied = 1
        game.food_used += 1
    kind = data.TRAINS[building.kind]
    building.work += 1
    if building.work < data.BUILD_TIME[kind]:
        return
    building.work = building.supplied = 0
    building.queue_length -= 1
    rally, reach = building.memory, data.HALF_WIDTH[building.kind] + data.RADIUS[kind]
    x, y = (rally.x - building.x, rally.y - building.y) if rally.kind != data.IDLE else (0.0, -reach)
    x, y = free_spot(game, building.x + clamp(x, -reach, reach), building.y + clamp(y, -reach, reach))
    unit = units[create(game, units, kind, x, y)]
    give_order(game, unit, False, rally.kind, rally.x, rally.y, rally.slot, rally.tag)
    game.marines_trained += kind == data.MARINE


@compiled
def run_economy(game: Game, units: Units, busy: np.ndarray) -> None:
    for slot in busy:
        unit = units[slot]
        kind = current_order(unit)
        if unit.health <= 0:
            continue
        if kind == data.GATHER:
            unit.solid = False
            gather(game, units, unit)
        elif kind == data.RETURN:
            unit.solid = False
            deliver(game, units, unit)
        elif kind == data.BUILD:
            _build(game, units, unit)
        elif unit.queue_length > 0:
            _train(game, units, unit)
