"""The whole state of a game, as two NumPy record types, and the functions that add and remove units."""

import math
from typing import Any

import numpy as np

from envs.sc2.engine import data
from envs.sc2.engine.compiler import compiled
from envs.sc2.spaces import CONSTANTS, MAPS, WORLD_SIZE

# NumPy has no static type for a record with named fields.
Game = Any
Unit = Any
Order = Any
Units = np.ndarray


def _fields(dtype: str, names: str) -> list[tuple[str, str]]:
    return [(name, dtype) for name in names.split()]


# A reference to a unit is its slot and its tag: slots are used again, tags are not. Tag 0 refers to nothing.
ORDER = np.dtype(
    [("kind", "i1"), ("product", "i1"), ("slot", "i2"), ("tag", "i4"), ("x", "f4"), ("y", "f4")], align=True
)

UNIT = np.dtype(
    [
        *_fields("f8", "x y radius"),
        ("kind", "u2"),
        *_fields("i2", "alliance order_count"),
        ("groups", "i2"),  # one bit for each control group
        ("tag", "i4"),
        ("next_due", "i4"),  # see `due` below
        ("selected", "?"),
        ("chosen", "?"),  # takes part in the selection or command being carried out
        ("hidden", "?"),  # under fog, or inside a Refinery
        ("solid", "?"),  # collides with other units
        ("firm", "?"),  # cannot be pushed
        ("moving", "?"),
        ("stirred", "?"),  # may overlap another unit
        ("pushed", "?"),  # off the line that it planned
        ("turned", "?"),  # `facing` is behind `heading`
        ("anchored", "?"),  # left `anchor` to chase a target
        ("detouring", "?"),  # heads for `way`, not for the goal
        *_fields("i2", "sliding side stuck"),  # see `movement`
        *_fields("f8", "health built facing cooldown"),  # `built` runs from 0 to 1
        *_fields("i4", "contents cargo cargo_buff assigned ideal"),
        *_fields("i4", "target_slot target_tag windup backswing next_call"),
        *_fields("f8", "heading_x heading_y speed"),
        *_fields("f8", "goal_x goal_y goal_half_width goal_half_height goal_gap"),
        *_fields("f8", "closest normal_x normal_y anchor_x anchor_y"),
        *_fields("f8", "way_x way_y planned_x planned_y"),
        *_fields("i4", "planned_layout sight_cell"),
        *_fields("i4", "work rest"),  # loops spent mining or training; loops left before carrying a load off
        ("busy_until", "i4"),  # the last loop in which a worker has this resource or building site to itself
        ("partner", "i4"),  # the slot of a worker's Command Center, or of a Refinery's geyser
        *_fields("i2", "queue_length supplied"),  # `supplied`: the first in the queue has its supply
        ("memory", ORDER),  # a worker's last resource, or a building's rally point
        ("orders", ORDER, (data.MOST_ORDERS,)),
    ],
    align=True,
)

MISSILE = np.dtype([*_fields("i4", "slot tag shooter_slot shooter_tag loops")], align=True)
MOST_MISSILES = 8  # each of four Roaches has at most one in the air

BODY = np.dtype([*_fields("f4", "x y"), ("slot", "u4")])
MOST_UNITS = max(facts.capacity for facts in MAPS.values())

# A grid is one integer for each row of cells, with bit x for the cell at x.
GAME = np.dtype(
    [
        ("random", "u8"),
        *_fields("f8", "left bottom right top camera_x camera_y"),
        ("widest", "f8"),  # the greatest diameter of a walking unit
        *_fields("i4", "loop episode_loops score last_tag"),
        ("slots", "i4"),  # no unit has this slot or a higher one
        *_fields("i4", "own_count actor_count missile_count"),
        *_fields("i4", "minerals vespene collected_minerals collected_vespene spent_minerals"),
        *_fields("i4", "marines workers food_used food_cap"),
        *_fields("i4", "marines_lost enemies_killed marines_trained"),  # in this loop
        ("layout", "i4"),  # counts changes to `blocked`
        ("over", "?"),
        ("fog", "?"),
        ("stale", "?"),  # units came or went since `take_stock`
        ("casualties", "?"),  # some unit has no health left
        *_fields("f8", " ".join(CONSTANTS)),
        ("due", "i4", (8,)),  # by loop modulo 8, the first slot of a chain of shards that look for a Marine; -1 ends it
        ("cards", "i8", (len(data.FULL_CARDS),)),
        ("actors", "u2", (MOST_UNITS,)),  # slots of own units, then of enemies
        ("missiles", MISSILE, (MOST_MISSILES,)),
        *[(grid, "i8", (WORLD_SIZE,)) for grid in ("visible", "explored", "blocked")],
        ("scratch", "i8", (5, WORLD_SIZE)),
        ("bodies", BODY, (MOST_UNITS,)),  # the actors again, sorted by x
    ],
    align=True,
)


@compiled
def uniform(game: Game, low: float, high: float) -> float:
    """The next number of the game's own stream (SplitMix64)."""
    game.random += np.uint64(0x9E3779B97F4A7C15)
    bits = (game.random ^ (game.random >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return low + (high - low) * ((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@compiled
def clamp(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value


@compiled
def distance(unit: Unit, x: float, y: float) -> float:
    return math.sqrt((unit.x - x) ** 2 + (unit.y - y) ** 2)


@compiled
def exists(units: Units, slot: int, tag: int) -> bool:
    return tag != 0 and units[slot].tag == tag and units[slot].health > 0


@compiled
def cells(start: int, stop: int) -> int:
    """The cells of a grid's row from `start` up to, but not including, `stop`."""
    return (1 << stop) - (1 << start)


@compiled
def flip_footprint(game: Game, unit: Unit) -> None:
    """Blocks the cells under a building or resource that has come, or frees those under one that has gone."""
    half_width, half_height = data.HALF_WIDTH[unit.kind], data.HALF_HEIGHT[unit.kind]
    if half_width > 0 and unit.kind != data.REFINERY:  # its geyser blocks the same cells
        for row in range(int(unit.y - half_height), int(unit.y + half_height)):
            game.blocked[row] ^= cells(int(unit.x - half_width), int(unit.x + half_width))
        game.layout += 1


@compiled
def create(game: Game, units: Units, kind: int, x: float, y: float) -> int:
    """Adds a finished unit and returns its slot. The map's capacity must leave room for it."""
    slot = 0
    while slot < game.slots and units[slot].kind != data.NOTHING:
        slot += 1
    if slot == len(units):
        raise OverflowError("The map has more units than its capacity in envs.sc2.spaces.MAPS.")
    if slot == game.slots:
        game.slots += 1
    units[slot] = _EMPTY[0]
    unit = units[slot]
    game.last_tag += 1
    unit.kind, unit.alliance, unit.tag = kind, data.ALLIANCE[kind], game.last_tag
    unit.x, unit.y = clamp(x, game.left, game.right), clamp(y, game.bottom, game.top)
    unit.radius, unit.health, unit.built = data.RADIUS[kind], data.HEALTH[kind], 1.0
    unit.heading_y, unit.facing = -1.0, 1.5 * math.pi
    unit.solid = unit.stirred = data.SPEED[kind] > 0
    flip_footprint(game, unit)
    game.stale = True
    return slot


_EMPTY = np.zeros(1, UNIT)


@compiled
def remove(game: Game, unit: Unit) -> None:
    flip_footprint(game, unit)
    unit.kind = unit.alliance = unit.tag = unit.groups = 0
    unit.selected = False
    game.stale = True


@compiled
def take_stock(game: Game, units: Units) -> None:
    """Lists the units that act, and counts supply."""
    while game.slots > 0 and units[game.slots - 1].kind == data.NOTHING:
        game.slots -= 1
    count = marines = workers = in_production = supply = 0
    for slot in range(game.slots):
        unit = units[slot]
        if unit.alliance == data.OWN:
            game.actors[count] = slot
            count += 1
            marines += unit.kind == data.MARINE
            workers += unit.kind == data.SCV
            in_production += unit.supplied
            supply += data.SUPPLY_GIVEN[unit.kind] * (unit.built == 1)
    game.own_count = count
    for slot in range(game.slots):
        if units[slot].alliance == data.ENEMY:
            game.actors[count] = slot
            count += 1
    game.widest = 0.0
    for index in range(count):
        game.bodies[index].slot = game.actors[index]
        if units[game.actors[index]].kind <= data.ROACH:
            game.widest = max(game.widest, 2 * units[game.actors[index]].radius)
    game.actor_count, game.marines, game.workers = count, marines, workers
    game.food_used, game.food_cap = marines + workers + in_production, min(supply, data.MOST_SUPPLY)
    game.stale = False


@compiled
def clear_units(game: Game, units: Units) -> None:
    """Removes every unit and missile."""
    for slot in range(game.slots):
        remove(game, units[slot])
    game.slots = game.missile_count = 0


@compiled
def clearance(game: Game, units: Units, kind: int, x: float, y: float) -> float:
    """The distance from a point to the nearest unit of a kind."""
    least = math.inf
    for slot in range(game.slots):
        if units[slot].kind == kind:
            least = min(least, (units[slot].x - x) ** 2 + (units[slot].y - y) ** 2)
    return math.sqrt(least)


@compiled
def pay(game: Game, minerals: int) -> None:
    """Spends minerals. A negative sum is a refund."""
    game.minerals -= minerals
    game.spent_minerals += minerals
