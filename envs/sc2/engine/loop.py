"""The game loop. It is compiled once for each map, so that a map pays only for the mechanics that it uses."""

import functools
import importlib
import re
import types
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from envs.sc2.engine import data
from envs.sc2.engine.behaviour import find_busy, run_orders
from envs.sc2.engine.combat import bury, fly_missiles
from envs.sc2.engine.compiler import kernel
from envs.sc2.engine.economy import run_economy
from envs.sc2.engine.movement import move_units, separate_units
from envs.sc2.engine.paths import route_units
from envs.sc2.engine.sight import update_sight
from envs.sc2.engine.state import cells, clear_units, take_stock
from envs.sc2.spaces import MAPS, WORLD_SIZE

# `rules_for` binds these for each map.
rules: Any = None
ECONOMY = FOG = False
CAMERA_X = CAMERA_Y = 0.0

# Without fog, the game shows this rectangle as visible, whatever the playable area.
LIT_LEFT, LIT_BOTTOM, LIT_RIGHT, LIT_TOP = 22, 20, 44, 36


def _restart(games: np.ndarray, all_units: np.ndarray) -> None:
    """Begins a new episode in each game that is over. Its random stream and its tags run on."""
    for index in range(len(games)):
        game, units = games[index], all_units[index]
        if not game.over:
            continue
        clear_units(game, units)
        game.loop = game.score = game.layout = 0
        game.minerals = game.vespene = game.collected_minerals = game.collected_vespene = game.spent_minerals = 0
        game.camera_x, game.camera_y, game.over = CAMERA_X, CAMERA_Y, False
        for row in range(WORLD_SIZE):
            lit = cells(LIT_LEFT, LIT_RIGHT) if not FOG and LIT_BOTTOM <= row < LIT_TOP else 0
            game.visible[row] = game.explored[row] = lit
        rules.set_up(game, units)
        take_stock(game, units)
        if FOG:
            update_sight(game, units, True)


def _advance(
    games: np.ndarray, all_units: np.ndarray, loops: int, rewards: np.ndarray, over: np.ndarray, room: np.ndarray
) -> int:
    """Runs each game for `loops` or to its end. Writes PySC2's reward and whether it is over; returns how many are."""
    ended = 0
    for index in range(len(games)):
        game, units = games[index], all_units[index]
        score, first_step = game.score, game.loop == 0
        busy = room[: find_busy(game, units, room)]
        for _ in range(loops):
            if game.over:
                break
            game.loop += 1
            game.marines_lost = game.enemies_killed = game.marines_trained = 0
            run_orders(game, units, busy)
            if ECONOMY:
                run_economy(game, units, busy)
                route_units(game, units, busy)
            move_units(game, units, busy)
            if game.actor_count > 1:
                separate_units(game, units)
            if game.missile_count > 0:
                fly_missiles(game, units)
            if game.casualties:
                bury(game, units)
            changed = game.stale
            if game.stale:
                take_stock(game, units)
            rules.update(game, units)
            changed |= game.stale
            if game.stale:
                take_stock(game, units)
            if changed:
                busy = room[: find_busy(game, units, room)]
            if FOG:
                update_sight(game, units, game.marines_lost > 0)
            game.over |= game.loop >= game.episode_loops
        rewards[index] = 0 if first_step else game.score - score  # PySC2 forces the first reward to 0
        over[index] = game.over
        ended += game.over
    return ended


class Rules(NamedTuple):
    restart: Callable[..., None]
    advance: Callable[..., int]
    cards: np.ndarray


@functools.cache
def rules_for(map_name: str) -> Rules:
    """Binds the loop to the map's module in `envs.sc2.maps`, which has the map's name in snake case."""
    module = importlib.import_module("envs.sc2.maps." + re.sub("(?<=.)(?=[A-Z])", "_", map_name).lower())
    facts = MAPS[map_name]
    camera_x, camera_y = np.array(facts.camera, np.float32).tolist()
    bound = {"rules": module, "ECONOMY": getattr(module, "ECONOMY", False), "FOG": facts.camera_moves}

    def bind(template: Callable[..., Any]) -> Callable[..., Any]:
        # Globals, because Numba cannot find a closure over compiled functions in its cache again.
        function = types.FunctionType(
            template.__code__, globals() | bound | {"CAMERA_X": camera_x, "CAMERA_Y": camera_y}
        )
        function.__qualname__ = f"{template.__name__}_{map_name}"
        return kernel(function)

    run = bind(_advance)

    def advance(games: np.ndarray, units: np.ndarray, loops: int, rewards: np.ndarray, over: np.ndarray) -> int:
        return run(games, units, loops, rewards, over, np.empty(facts.capacity, np.uint16))  # it cannot allocate

    return Rules(bind(_restart), advance, getattr(module, "CARDS", data.FULL_CARDS))
