"""Targets, weapons and deaths."""

import math

from envs.sc2.engine import data
from envs.sc2.engine.compiler import compiled
from envs.sc2.engine.movement import ARRIVED, approach
from envs.sc2.engine.orders import drop_orders
from envs.sc2.engine.state import MOST_MISSILES, Game, Unit, Units, distance, exists, remove, uniform

RANGE_SLOP = 1.0  # how far a target may get beyond range once the attack has begun
LEAST_DAMAGE = 0.5
MISSILE_SPEED = 18.75 / data.SECOND
ROACH_MELEE_RANGE = 0.5
BLAST_RADIUS = 2.2
CALL_PERIOD = 32
LEASH = 21.0
TURN_PER_LOOP = math.radians(1000 / data.SECOND)


@compiled
def gap_between(unit: Unit, other: Unit) -> float:
    """The distance from a walking unit's edge to another unit's edge or footprint."""
    if data.HALF_WIDTH[other.kind] == 0:
        return distance(unit, other.x, other.y) - unit.radius - other.radius
    x = max(abs(unit.x - other.x) - data.HALF_WIDTH[other.kind], 0.0)
    y = max(abs(unit.y - other.y) - data.HALF_HEIGHT[other.kind], 0.0)
    return math.sqrt(x * x + y * y) - unit.radius


@compiled
def pick_target(game: Game, units: Units, unit: Unit, holding: bool) -> bool:
    """Keeps a target that is in range, else takes the nearest one in scan range, else keeps up the chase."""
    if unit.target_tag != 0:
        target = units[unit.target_slot]
        if not exists(units, unit.target_slot, unit.target_tag) or target.alliance == unit.alliance or target.hidden:
            unit.target_tag = 0
        elif gap_between(unit, target) <= data.RANGE[unit.kind]:
            return True
        elif (
            holding
            or distance(unit, target.x, target.y) > game.chase_distance
            or (unit.anchored and distance(unit, unit.anchor_x, unit.anchor_y) > LEASH)
        ):
            unit.target_tag = 0
    reach = unit.radius + (data.RANGE[unit.kind] if holding else data.SCAN_RANGE[unit.kind] + game.scan_bonus)
    own = unit.alliance == data.OWN
    for index in range(game.own_count if own else 0, game.actor_count if own else game.own_count):
        other = units[game.actors[index]]
        square = (other.x - unit.x) ** 2 + (other.y - unit.y) ** 2
        if square <= (reach + other.radius) ** 2 and other.health > 0 and not other.hidden:
            reach = math.sqrt(square) - other.radius
            unit.target_slot, unit.target_tag = game.actors[index], other.tag
    return unit.target_tag != 0


@compiled
def engage(game: Game, unit: Unit, target: Unit) -> None:
    """Closes in on the target, and begins an attack when the weapon is ready."""
    kind = unit.kind
    if gap_between(unit, target) > data.RANGE[kind] + 2 * ARRIVED:
        if unit.backswing == 0:
            gap = unit.radius + data.RANGE[kind] if data.HALF_WIDTH[target.kind] > 0 else 0.0
            approach(unit, target.x, target.y, target.kind, gap)
        return
    unit.firm = True
    if unit.cooldown <= 0:
        length = max(distance(unit, target.x, target.y), ARRIVED)
        x, y = (target.x - unit.x) / length, (target.y - unit.y) / length
        cosine = x * unit.heading_x + y * unit.heading_y
        turning = (cosine < math.cos(TURN_PER_LOOP)) + (cosine < math.cos(2 * TURN_PER_LOOP))
        unit.heading_x, unit.heading_y, unit.turned = x, y, True
        unit.windup = 1 + (turning + math.ceil(data.DAMAGE_POINT[kind]) if kind != data.BANELING else 0)
        unit.cooldown += data.COOLDOWN[kind] + turning + uniform(game, -1.0, 2.0)


@compiled
def hurt(game: Game, units: Units, victim: Unit, damage: float, slot: int, tag: int) -> None:
    """Lands one hit from the unit with that slot and tag. The victim calls its neighbours to help."""
    victim.health -= max(damage - data.ARMOR[victim.kind], LEAST_DAMAGE)
    if victim.health <= 0:
        game.casualties = True
    if not exists(units, slot, tag) or units[slot].alliance == victim.alliance:
        return
    if victim.target_tag == 0:
        victim.target_slot, victim.target_tag = slot, tag
    if game.loop >= victim.next_call:
        victim.next_call = game.loop + CALL_PERIOD
        for index in range(game.actor_count):
            ally = units[game.actors[index]]
            if ally.alliance == victim.alliance and ally.target_tag == 0:  # noqa: SIM102 - the cheap test first
                if gap_between(victim, ally) <= game.help_radius:
                    ally.target_slot, ally.target_tag = slot, tag


@compiled
def strike(game: Game, units: Units, slot: int) -> None:
    """The damage point of an attack: a hit, a missile or a Baneling's end."""
    unit = units[slot]
    target = units[unit.target_slot]
    gap = gap_between(unit, target)
    if not exists(units, unit.target_slot, unit.target_tag) or gap > data.RANGE[unit.kind] + RANGE_SLOP:
        unit.cooldown = 0.0
        return
    unit.backswing = int(data.BACKSWING[unit.kind])
    if unit.kind == data.BANELING:
        unit.health, game.casualties = 0.0, True
    elif unit.kind == data.ROACH and gap > ROACH_MELEE_RANGE and game.missile_count < MOST_MISSILES:
        missile = game.missiles[game.missile_count]
        game.missile_count += 1
        missile.slot, missile.tag = unit.target_slot, unit.target_tag
        missile.shooter_slot, missile.shooter_tag = slot, unit.tag
        missile.loops = 1 + math.ceil(gap / MISSILE_SPEED)
    else:
        hurt(game, units, target, data.DAMAGE[unit.kind], slot, unit.tag)


@compiled
def fly_missiles(game: Game, units: Units) -> None:
    for index in range(game.missile_count - 1, -1, -1):
        missile = game.missiles[index]
        missile.loops -= 1
        if missile.loops == 0:
            if exists(units, missile.slot, missile.tag):
                damage = data.DAMAGE[data.ROACH]
                hurt(game, units, units[missile.slot], damage, missile.shooter_slot, missile.shooter_tag)
            game.missile_count -= 1
            game.missiles[index] = game.missiles[game.missile_count]


@compiled
def bury(game: Game, units: Units) -> None:
    """Removes the dead. Enemies go first, because a Baneling explodes however it died."""
    for index in range(game.actor_count - 1, -1, -1):
        unit = units[game.actors[index]]
        if unit.health > 0:
            continue
        if unit.kind == data.BANELING:
            for own_index in range(game.own_count):
                victim = units[game.actors[own_index]]
                if distance(unit, victim.x, victim.y) <= BLAST_RADIUS + victim.radius:
                    victim.health -= data.BLAST_DAMAGE[victim.kind]
        game.enemies_killed += unit.alliance == data.ENEMY
        game.marines_lost += unit.kind == data.MARINE
        drop_orders(game, unit, 0, unit.order_count)
        remove(game, unit)
    game.casualties = False
