"""CollectMineralShards: +1 for each shard that one of two Marines picks up. When all 20 are gone, 20 more appear."""

from envs.sc2.engine.compiler import compiled
from envs.sc2.engine.data import MARINE, SHARD
from envs.sc2.engine.state import Game, Units, clearance, create, distance, remove, uniform

SHARDS, SPACING, WORTH = 20, 0.9375, 100
PERIOD = 8  # a shard looks for a Marine once in this many loops


@compiled
def _scatter(game: Game, units: Units) -> None:
    for phase in range(PERIOD):
        game.due[phase] = -1
    placed = 0
    while placed < SHARDS:
        x, y = uniform(game, 23.0, 43.0), uniform(game, 21.0, 35.0)
        if clearance(game, units, MARINE, x, y) >= 2 and clearance(game, units, SHARD, x, y) >= SPACING:
            slot, phase = create(game, units, SHARD, x, y), int(uniform(game, 0.0, 1.0) * PERIOD)
            units[slot].next_due, game.due[phase] = game.due[phase], slot
            placed += 1


@compiled
def set_up(game: Game, units: Units) -> None:
    for _ in range(2):
        create(game, units, MARINE, uniform(game, game.left, game.right), uniform(game, game.bottom, game.top))
    _scatter(game, units)


@compiled
def update(game: Game, units: Units) -> None:
    slot, taken = game.due[game.loop % PERIOD], 0
    while slot >= 0:
        shard = units[slot]
        slot = shard.next_due
        if shard.kind == SHARD:
            for index in range(game.own_count):
                if distance(units[game.actors[index]], shard.x, shard.y) <= game.shard_reach:
                    remove(game, shard)
                    taken += 1
                    break
    if taken:
        game.score += taken
        game.minerals = game.collected_minerals = game.score * WORTH
        if game.score % SHARDS == 0:
            _scatter(game, units)
