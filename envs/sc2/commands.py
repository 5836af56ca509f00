"""Reading an observation and writing an action from compiled code, for the macros and the scripted players.

Rows are viewed as records, so that a script says `unit.health` and `action.function`. Scripts see units only through
`of_type`, whose order is fixed by what the units look like: no script can depend on the order of the unit list.
"""

import contextlib
import hashlib
from collections.abc import Callable, Iterable
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numba
import numpy as np

from envs.sc2.interface import FUNCTION_INDEX, Action, Observation, Player, Unit
from envs.sc2.spaces import CAMERA_WIDTH

Record = Any  # one row of a record array, whose fields no type checker knows

SELECT_POINT = FUNCTION_INDEX["select_point"]
SELECT_ARMY = FUNCTION_INDEX["select_army"]
MOVE = FUNCTION_INDEX["Move_screen"]
ATTACK = FUNCTION_INDEX["Attack_screen"]

F = TypeVar("F", bound=Callable[..., Any])
_SHARED = [Path(__file__).with_name(f"{name}.py") for name in ("interface", "spaces", "commands", "macros_base")]
_SHARED_SOURCE = hashlib.sha256(b"".join(file.read_bytes() for file in _SHARED)).digest()


def compiled(function: F) -> F:
    """Compiles a script's function, with a disk cache where one can be written. Unlike the engine, it may allocate."""
    dispatcher: Any = numba.njit(function, nogil=True, error_model="numpy")
    if dispatcher is not function:  # NUMBA_DISABLE_JIT leaves it as it is
        with contextlib.suppress(RuntimeError):
            dispatcher.enable_caching()
            # Numba watches only the function's own file, and would keep stale copies of what it calls elsewhere.
            index = dispatcher._cache._cache_file
            index._source_stamp = (index._source_stamp, _SHARED_SOURCE)
    return dispatcher


def _record_type(columns: Iterable[IntEnum], dtype: type) -> np.dtype:
    return np.dtype([(column.name.lower(), dtype) for column in columns])


_UNIT, _PLAYER, _ACTION = _record_type(Unit, np.int16), _record_type(Player, np.int32), _record_type(Action, np.int32)


class Game(NamedTuple):
    """One game's observation, and the action being written for it. With a batch axis in front, a batch of them."""

    units: np.ndarray  # [padding] records of `Unit`
    sorted_units: np.ndarray  # room for `of_type`: a record taken from a temporary array would outlive its memory
    player: Record
    available: np.ndarray
    action: Record  # starts as no_op
    screen_size: int


def read_games(observation: Observation, screen_size: int) -> tuple[Game, np.ndarray]:
    """Returns the batch as records, and the int32 [B, len(Action)] array that its actions are written to."""
    actions = np.zeros((len(observation["player"]), len(Action)), np.int32)
    units = np.ascontiguousarray(observation["units"], np.int16).view(_UNIT)[..., 0]
    player = np.ascontiguousarray(observation["player"], np.int32).view(_PLAYER)[..., 0]
    available = np.ascontiguousarray(observation["available"], np.int8)
    return Game(units, np.empty_like(units), player, available, actions.view(_ACTION)[..., 0], screen_size), actions


@numba.njit(inline="always")  # a compiled function cannot return records
def game_at(games: Game, index: int) -> Game:
    units, room = games.units[index], games.sorted_units[index]
    return Game(units, room, games.player[index], games.available[index], games.action[index], games.screen_size)


@compiled
def _rank(unit: Record) -> tuple[int, ...]:
    """Left to right, then by all else that the scripts read and that can differ between units on one pixel."""
    return (
        unit.x, unit.y, unit.is_selected, unit.health, unit.order_length, unit.order_id_0, unit.facing,
        unit.weapon_cooldown, unit.buff_id_0, unit.build_progress, unit.mineral_contents,
    )  # fmt: skip


@compiled
def of_type(game: Game, unit_type: int) -> np.ndarray:
    """The units of one type, from left to right."""
    first = 0
    for unit in game.units:
        if unit.unit_type == 0:
            break
        first += unit.unit_type < unit_type
    found, count = game.sorted_units[first:], 0
    for unit in game.units:
        if unit.unit_type == 0:
            break
        if unit.unit_type == unit_type:
            place = count
            while place and _rank(unit) < _rank(found[place - 1]):
                found[place] = found[place - 1]
                place -= 1
            found[place] = unit
            count += 1
    return found[:count]


@compiled
def distances(game: Game, units: np.ndarray, x: float, y: float) -> np.ndarray:
    """From a point in pixels to each unit, in world units."""
    lengths = np.empty(len(units))
    for index, unit in enumerate(units):
        lengths[index] = np.sqrt((unit.x - x) ** 2 + (unit.y - y) ** 2) * CAMERA_WIDTH / game.screen_size
    return lengths


@compiled
def from_centre(game: Game, units: np.ndarray, group: np.ndarray) -> np.ndarray:
    """From the mean position of `group` to each unit, in world units."""
    return distances(game, units, group["x"].mean(), group["y"].mean())


@compiled
def command(game: Game, function: int) -> bool:
    """Chooses `function` if it is available, and says whether it was."""
    if game.available[function]:
        game.action.function = function
    return game.available[function] != 0


@compiled
def click(game: Game, function: int, x: float, y: float) -> bool:
    """Like `command`, at the screen's pixel nearest to (x, y)."""
    if not command(game, function):
        return False
    game.action.screen_x = min(max(round(x), 0), game.screen_size - 1)
    game.action.screen_y = min(max(round(y), 0), game.screen_size - 1)
    return True


@compiled
def click_on(game: Game, function: int, unit: Record) -> bool:
    return click(game, function, float(unit.x), float(unit.y))
