"""Walking and collisions. An order only sets a goal; all units then move together, once a loop."""

import math

import numpy as np

from envs.sc2.engine import data
from envs.sc2.engine.compiler import compiled
from envs.sc2.engine.state import Game, Unit, Units, clamp, uniform

ARRIVED = 1e-3
SLIDE_LOOPS = 6  # a unit keeps to one side of an obstacle for this long after touching it, and veers for the first two
LONGEST_PUSH = 0.25
TOLERATED_OVERLAP = 0.01
FAR_AWAY = 100.0  # units that collide with nothing are sorted as if they stood in a row out here


@compiled
def offset_to_goal(unit: Unit) -> tuple[float, float]:
    """From the unit to the nearest point of its goal, which is a rectangle."""
    x, y = unit.goal_x - unit.x, unit.goal_y - unit.y
    half_width, half_height = unit.goal_half_width, unit.goal_half_height
    return x - clamp(x, -half_width, half_width), y - clamp(y, -half_height, half_height)


@compiled
def approach(unit: Unit, x: float, y: float, kind: int, gap: float) -> bool:
    """Heads for the footprint that `kind` has at a point, or for the point itself. True once within `gap` of it."""
    unit.goal_x, unit.goal_y, unit.goal_gap = x, y, gap
    unit.goal_half_width, unit.goal_half_height = data.HALF_WIDTH[kind], data.HALF_HEIGHT[kind]
    x, y = offset_to_goal(unit)
    unit.moving = x * x + y * y > (gap + ARRIVED) ** 2
    return not unit.moving


@compiled
def is_blocked(game: Game, x: float, y: float) -> bool:
    """The playable area begins a hair short of a cell's edge. That sliver counts as part of the cell beside it."""
    return (game.blocked[int(max(y, game.bottom + 0.5))] >> int(max(x, game.left + 0.5))) & 1 != 0


@compiled
def shift(game: Game, unit: Unit, x: float, y: float) -> None:
    """Displaces a unit, unless that would put it on a footprint."""
    x, y = clamp(unit.x + x, game.left, game.right), clamp(unit.y + y, game.bottom, game.top)
    if not is_blocked(game, x, y):
        unit.x, unit.y, unit.pushed = x, y, True


@compiled
def move_units(game: Game, units: Units, busy: np.ndarray) -> None:
    for slot in busy:
        unit = units[slot]
        if not unit.moving:
            unit.speed = 0.0
            continue
        x, y = (unit.way_x - unit.x, unit.way_y - unit.y) if unit.detouring else offset_to_goal(unit)
        length = math.sqrt(x * x + y * y)
        left = length if unit.detouring else length - unit.goal_gap
        if left <= 0:
            continue
        x, y = x * (1 / length), y * (1 / length)
        acceleration = data.ACCELERATION[unit.kind]
        speed = data.SPEED[unit.kind]
        if acceleration < speed:  # a worker gathers speed, loses it in a sharp turn, and brakes for its last goal
            speed = min(speed, unit.speed * max(x * unit.heading_x + y * unit.heading_y, 0.0) + acceleration)
            if not unit.detouring:
                speed = min(speed, math.sqrt(2 * acceleration * left))
        unit.speed, unit.heading_x, unit.heading_y = speed, x, y
        unit.turned = unit.stirred = True
        step = min(speed, left)
        if unit.sliding > 0:
            unit.sliding -= 1
            if unit.sliding >= SLIDE_LOOPS - 2 and x * unit.normal_x + y * unit.normal_y < 0:
                shift(game, unit, -unit.normal_y * unit.side * step, unit.normal_x * unit.side * step)
                continue
        unit.x, unit.y = (
            clamp(unit.x + x * step, game.left, game.right),
            clamp(unit.y + y * step, game.bottom, game.top),
        )


@compiled
def _readiness(unit: Unit, other: Unit) -> float:
    """How readily `unit` gives way to `other`. Idle units make room for their own side, and for nobody else."""
    if unit.firm:
        return 1e-6
    if unit.moving:
        return 1.0
    return 4.0 if unit.alliance == other.alliance else 1e-6


@compiled
def _push(game: Game, unit: Unit, x: float, y: float, depth: float, share: float) -> None:
    """Moves a unit its share of the way out of an overlap, along the direction (x, y)."""
    if share > 0.01:
        shift(game, unit, x * depth * share, y * depth * share)
        unit.stirred = True
    if unit.moving and share > 0.99:  # the other will not budge, so walk round it
        if unit.sliding == 0:
            unit.side = 1 if x * unit.heading_y - y * unit.heading_x >= 0 else -1
        unit.normal_x, unit.normal_y, unit.sliding = x, y, SLIDE_LOOPS


@compiled
def _collide(game: Game, unit: Unit, other: Unit) -> None:
    x, y, reach = unit.x - other.x, unit.y - other.y, unit.radius + other.radius
    if x * x + y * y >= (reach - TOLERATED_OVERLAP) ** 2:
        return
    length = math.sqrt(x * x + y * y)
    depth = min(reach - length, LONGEST_PUSH)
    if length < ARRIVED:
        angle = uniform(game, 0.0, math.tau)
        x, y, length = math.cos(angle), math.sin(angle), 1.0
    readiness = _readiness(unit, other)
    share = readiness / (readiness + _readiness(other, unit))
    x, y = x / length, y / length
    _push(game, unit, x, y, depth, share)
    _push(game, other, -x, -y, depth, 1 - share)


@compiled
def separate_units(game: Game, units: Units) -> None:
    """Pushes overlapping units apart. Two can overlap only if one of them has been stirred since the last check.

    Units are sorted by x, so that only near pairs are compared. The order is kept from loop to loop, which makes
    sorting it again nearly free.
    """
    bodies, count = game.bodies, game.actor_count
    left, right = math.inf, -math.inf  # around the stirred units
    for index in range(count):
        slot = bodies[index].slot
        unit = units[slot]
        x, y = (unit.x, unit.y) if unit.solid else (FAR_AWAY + 2.0 * slot, 0.0)
        if unit.stirred & unit.solid:
            left, right = min(left, x), max(right, x)
        unit.stirred = False
        while index > 0 and bodies[index - 1].x > x:
            bodies[index] = bodies[index - 1]
            index -= 1
        bodies[index].x, bodies[index].y, bodies[index].slot = x, y, slot
    left, right = left - game.widest, right + TOLERATED_OVERLAP  # bodies round x to 32 bits
    for index in range(count):
        body = bodies[index]
        if body.x > right:
            break
        if body.x < left:
            continue
        for other_index in range(index + 1, count):
            other = bodies[other_index]
            x, y = other.x - body.x, other.y - body.y
            if x >= game.widest:
                break
            if x * x + y * y < (game.widest - TOLERATED_OVERLAP) ** 2:
                _collide(game, units[body.slot], units[other.slot])
                if units[other.slot].stirred:
                    right = max(right, other.x)
