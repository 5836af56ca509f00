"""Facts about the maps, and the Gymnasium spaces that every backend shares. Imports no Numba."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from envs.errors import UserError, suggest
from envs.sc2.interface import (
    ALL_PARTS,
    FUNCTIONS,
    MINIMAP_LAYERS,
    OVERVIEW_SIZE,
    SCREEN_LAYERS,
    UNIT_TYPES,
    Alliance,
    Interface,
    Overview,
    Player,
    Unit,
    find_map,
)

# Raise this with any change that makes a seed and a sequence of actions give another game.
RULES_VERSION = 1

WORLD_SIZE = 64
CAMERA_WIDTH = 24
LARGEST_SIZE = 1024  # of the screen or the minimap, in pixels


class MapFacts(NamedTuple):
    """What is fixed about a map. Places are in world units, y upward."""

    padding: int  # rows of the unit list
    capacity: int  # units that the simulator has room for; docs/fidelity.md derives both
    episode_loops: int
    playable: tuple[float, float, float, float] = (22, 20, 44, 36)  # left, bottom, right, top
    camera: tuple[float, float] = (33, 25)
    camera_moves: bool = False  # such a map also has fog


_BASE = ((19.936, 18.998, 45.936, 36.998), (32.936, 24.998))
MAPS = {
    "MoveToBeacon": MapFacts(2, 2, 1920),
    "CollectMineralShards": MapFacts(22, 22, 1920),
    "FindAndDefeatZerglings": MapFacts(28, 28, 2880, (10, 12, 54, 44), (32, 25), camera_moves=True),
    "DefeatRoaches": MapFacts(80, 336, 1920),
    "DefeatZerglingsAndBanelings": MapFacts(96, 336, 1920),
    "CollectMineralsAndGas": MapFacts(192, 336, 6720, *_BASE),
    "BuildMarines": MapFacts(236, 236, 14400, *_BASE),
}


class Constant(NamedTuple):
    """A figure that the game's data files do not settle, with the range that the evidence leaves open."""

    value: float
    low: float
    high: float
    meaning: str


CONSTANTS = {
    "shard_reach": Constant(1.6, 1.5, 1.7, "distance from a Marine's centre at which a shard is taken"),
    "formation_size": Constant(5.0, 0.0, 8.0, "widest group that keeps its formation when sent to a point"),
    "scan_bonus": Constant(-0.5, -0.5, 1.0, "added to the range at which a unit picks a target by itself"),
    "help_radius": Constant(4.0, 2.0, 6.0, "reach of a call for help, edge to edge"),
    "chase_distance": Constant(11.0, 8.0, 21.0, "distance at which a unit gives up a target that it picked itself"),
    "return_after_chase": Constant(0.0, 0.0, 1.0, "chance that a unit with no order walks back after a chase"),
    "sight_bonus": Constant(0.5, 0.0, 1.5, "added to sight when it is drawn in whole cells"),
    "camera_margin_x": Constant(7.0, 0.0, 12.0, "how far the camera's centre stays from the playable area's sides"),
    "camera_margin_y": Constant(4.0, 0.0, 8.0, "how far it stays from the top and bottom"),
    "work_reach": Constant(0.1, 0.0, 0.5, "gap over which a worker mines, delivers and builds"),
    "delivery_loops": Constant(24.0, 0.0, 32.0, "time that a worker loses at the Command Center on each trip"),
}


def fitted_constants(overrides: Mapping[str, float] | None = None) -> dict[str, float]:
    """Returns every constant's value, with `overrides` checked against the stated ranges."""
    values = {name: constant.value for name, constant in CONSTANTS.items()}
    for name, value in (overrides or {}).items():
        if name not in CONSTANTS:
            raise UserError(f"Unknown simulator constant {name!r}.{suggest(name, CONSTANTS)}")
        low, high = CONSTANTS[name].low, CONSTANTS[name].high
        if not low <= value <= high:
            raise UserError(f"The simulator constant {name} must be from {low} to {high}, not {value}.")
        values[name] = float(value)
    return values


def check_interface(interface: Interface) -> None:
    """Refuses sizes, parts and layers that no backend can give."""
    for name in ("screen_size", "minimap_size"):
        if not 1 <= getattr(interface, name) <= LARGEST_SIZE:
            raise UserError(f"{name} must be from 1 to {LARGEST_SIZE}, not {getattr(interface, name)}.")
    if interface.step_mul < 1:
        raise UserError(f"step_mul must be 1 or more, not {interface.step_mul}.")
    for what, asked, known in (
        ("observation part", interface.parts, ALL_PARTS),
        ("screen layer", interface.screen_layers, SCREEN_LAYERS),
        ("minimap layer", interface.minimap_layers, MINIMAP_LAYERS),
    ):
        for name in asked:
            if name not in known:
                raise UserError(f"Unknown {what} {name!r}.{suggest(name, known)}")


def observation_space(map_name: str, interface: Interface) -> spaces.Dict:
    """The space of one game's observation; `envs.sc2.interface` describes its keys."""
    check_interface(interface)
    facts = MAPS[find_map(map_name)]
    screen, minimap, most = interface.screen_size, interface.minimap_size, np.iinfo(np.int16).max
    always: dict[str, spaces.Space] = {
        "player": spaces.Box(0, np.iinfo(np.int32).max, (len(Player),), np.int32),
        "available": spaces.Box(0, 1, (len(FUNCTIONS),), np.int8),
        "time_left": spaces.Box(0, facts.episode_loops, (1,), np.int32),
    }
    optional: dict[str, tuple[int, int, tuple[int, ...], Any]] = {
        "units": (-most, most, (facts.padding, len(Unit)), np.int16),
        "selection": (0, most, (len(UNIT_TYPES),), np.int16),
        "selection_panel": (0, most, (facts.padding, 7), np.int16),
        "control_groups": (0, most, (10, 2), np.int16),
        "production": (0, most, (5, 2), np.int16),
        "overview": (0, 255, (OVERVIEW_SIZE, OVERVIEW_SIZE, len(Overview)), np.uint8),
        "screen": (0, most, (len(interface.screen_layers), screen, screen), np.int16),
        "minimap": (0, most, (len(interface.minimap_layers), minimap, minimap), np.int16),
    }
    if not facts.camera_moves:
        del optional["overview"]
    return spaces.Dict(always | {key: spaces.Box(*box) for key, box in optional.items() if key in interface.parts})


def action_space(interface: Interface) -> spaces.MultiDiscrete:
    """The space of one game's action, with the columns of `Action`."""
    return spaces.MultiDiscrete(interface.action_sizes)


def fit_units(rows: np.ndarray, padding: int) -> np.ndarray:
    """Cuts a unit list [units, len(Unit)] down to `padding` rows, in the same order. The player's last ones go first.

    A list overflows only with a large army, of which a few matter less than any enemy or resource.
    """
    ranked = np.argsort(rows[:, Unit.ALLIANCE] == Alliance.OWN, kind="stable")
    return rows[np.sort(ranked[:padding])]


OVERVIEW_LAYERS = ("visibility_map", "camera", "player_relative")


def overview(visibility_map: np.ndarray, camera: np.ndarray, player_relative: np.ndarray) -> np.ndarray:
    """Pools three minimap layers, each [..., size, size], into `overview` [..., 16, 16, len(Overview)]."""
    own, enemy = player_relative == Alliance.OWN, player_relative == Alliance.ENEMY
    states = np.stack([visibility_map > 0, visibility_map == 2, camera > 0, own, enemy], axis=-1)
    size = camera.shape[-1]
    starts = np.arange(OVERVIEW_SIZE) * size // OVERVIEW_SIZE
    widths = np.maximum(np.diff(starts, append=size), 1)  # below size 16, neighbouring cells repeat a pixel
    counts = np.add.reduceat(np.add.reduceat(states, starts, axis=-3, dtype=np.int32), starts, axis=-2)
    return (counts * 255 // np.outer(widths, widths)[..., None]).astype(np.uint8)
