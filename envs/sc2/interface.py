"""What a policy sees and does in a minigame, whichever backend plays. Needs NumPy alone.

An action is one row of integers, with the columns of `Action`. The function's column is an index into `FUNCTIONS`,
and the function reads only the columns of its own arguments. An observation is a dict of arrays, batch first:

| Key | Shape | Type | Holds |
|---|---|---|---|
| `player` | [11] | int32 | PySC2's `player`; columns in `Player` |
| `available` | [len(FUNCTIONS)] | int8 | 1 where the function is in PySC2's `available_actions` |
| `time_left` | [1] | int32 | game loops until the map's timer ends |
| `units` | [padding, len(Unit)] | int16 | columns of PySC2's `feature_units`; real rows first, then rows of zeros |
| `selection` | [len(UNIT_TYPES)] | int16 | how many units of each type the selection panel shows |
| `selection_panel` | [padding, 7] | int16 | PySC2's `single_select` or `multi_select`, then rows of zeros |
| `control_groups` | [10, 2] | int16 | each group's leader type and count |
| `production` | [5, 2] | int16 | PySC2's `build_queue`: unit type and percent done |
| `overview` | [16, 16, len(Overview)] | uint8 | the minimap, pooled: the share of pixels in each state, 0 to 255 |
| `screen` | [layers, size, size] | int16 | the chosen screen layers, indexed (layer, y, x) |
| `minimap` | [layers, size, size] | int16 | the chosen minimap layers, likewise |

The first three are always there. The rest come when `Interface.parts` names them, and `overview` only on a map whose
camera moves.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from envs.errors import UserError, suggest

Observation = dict[str, np.ndarray]

MAP_NAMES = (
    "MoveToBeacon",
    "CollectMineralShards",
    "FindAndDefeatZerglings",
    "DefeatRoaches",
    "DefeatZerglingsAndBanelings",
    "CollectMineralsAndGas",
    "BuildMarines",
)
MACRO_MAPS = ("CollectMineralsAndGas", "BuildMarines")


def find_map(name: str) -> str:
    """Returns the map's proper name, whatever the letter case of `name`."""
    for known in MAP_NAMES:
        if known.lower() == name.strip().lower():
            return known
    raise UserError(f"Unknown map {name!r}." + (suggest(name, MAP_NAMES) or f" The maps are {', '.join(MAP_NAMES)}."))


def require_macros(map_name: str) -> None:
    if map_name not in MACRO_MAPS:
        raise UserError(f"{map_name} has no macro actions; {' and '.join(MACRO_MAPS)} do.")


class UnitType(IntEnum):
    """The game's ids of every unit type that the maps can show."""

    MARINE = 48
    SCV = 45
    ZERGLING = 105
    BANELING = 9
    ROACH = 110
    COMMAND_CENTER = 18
    SUPPLY_DEPOT = 19
    BARRACKS = 21
    REFINERY = 20
    MINERAL_FIELD = 341
    GEYSER = 342
    BEACON = 317
    SHARD = 1680


UNIT_TYPES = tuple(UnitType)


class Alliance(IntEnum):
    """PySC2's `player_relative`."""

    OWN = 1
    NEUTRAL = 3
    ENEMY = 4


class Unit(IntEnum):
    """Columns of `units`, each with the name, units and rounding of that column of PySC2's `feature_units`."""

    UNIT_TYPE = 0
    ALLIANCE = 1
    X = 2  # screen pixels; may lie just outside the screen when only the unit's edge shows
    Y = 3
    RADIUS = 4
    HEALTH = 5
    HEALTH_RATIO = 6  # 0 to 255
    IS_SELECTED = 7
    BUILD_PROGRESS = 8  # percent
    WEAPON_COOLDOWN = 9  # game loops
    ORDER_LENGTH = 10
    ORDER_ID_0 = 11  # an id of PySC2's RAW_FUNCTIONS
    ORDER_PROGRESS_0 = 12  # percent
    FACING = 13  # whole radians
    ASSIGNED_HARVESTERS = 14
    IDEAL_HARVESTERS = 15
    MINERAL_CONTENTS = 16
    VESPENE_CONTENTS = 17
    BUFF_ID_0 = 18  # not 0 while a worker carries something


class Player(IntEnum):
    """Columns of `player`."""

    PLAYER_ID = 0
    MINERALS = 1
    VESPENE = 2
    FOOD_USED = 3
    FOOD_CAP = 4
    FOOD_ARMY = 5
    FOOD_WORKERS = 6
    IDLE_WORKER_COUNT = 7
    ARMY_COUNT = 8
    WARP_GATE_COUNT = 9
    LARVA_COUNT = 10


class Overview(IntEnum):
    """Channels of `overview`, indexed (y, x, channel)."""

    EXPLORED = 0
    VISIBLE = 1
    CAMERA = 2
    OWN = 3
    ENEMY = 4


OVERVIEW_SIZE = 16


class Action(IntEnum):
    """Columns of an action. A point takes two: x, then y."""

    FUNCTION = 0
    SCREEN_X = 1
    SCREEN_Y = 2
    MINIMAP_X = 3
    MINIMAP_Y = 4
    SCREEN2_X = 5
    SCREEN2_Y = 6
    QUEUED = 7
    CONTROL_GROUP_ACT = 8
    CONTROL_GROUP_ID = 9
    SELECT_POINT_ACT = 10
    SELECT_ADD = 11
    SELECT_UNIT_ACT = 12
    SELECT_UNIT_ID = 13
    SELECT_WORKER = 14
    BUILD_QUEUE_ID = 15


POINT_ARGUMENTS = {"screen": Action.SCREEN_X, "minimap": Action.MINIMAP_X, "screen2": Action.SCREEN2_X}
ARGUMENT_SIZES = {
    "queued": 2,
    "control_group_act": 5,
    "control_group_id": 10,
    "select_point_act": 4,
    "select_add": 2,
    "select_unit_act": 4,
    "select_unit_id": 500,
    "select_worker": 4,
    "build_queue_id": 10,
}
# Where each argument starts in an action.
ARGUMENT_COLUMNS: dict[str, int] = {**POINT_ARGUMENTS, **{name: Action[name.upper()] for name in ARGUMENT_SIZES}}


def columns_of(argument: str) -> slice:
    """The columns of an action that an argument fills."""
    return slice(ARGUMENT_COLUMNS[argument], ARGUMENT_COLUMNS[argument] + (2 if argument in POINT_ARGUMENTS else 1))


class Function(NamedTuple):
    """One of PySC2's `FUNCTIONS`. One that is not `modelled` is offered as in the real game, and has no effect."""

    id: int
    name: str
    arguments: tuple[str, ...] = ()
    modelled: bool = True


_QUICK, _SCREEN, _MINIMAP = ("queued",), ("queued", "screen"), ("queued", "minimap")

# Saved weights and recordings index this table, so it only ever grows at the end.
FUNCTIONS = (
    Function(0, "no_op"),
    Function(1, "move_camera", ("minimap",)),
    Function(2, "select_point", ("select_point_act", "screen")),
    Function(3, "select_rect", ("select_add", "screen", "screen2")),
    Function(4, "select_control_group", ("control_group_act", "control_group_id")),
    Function(5, "select_unit", ("select_unit_act", "select_unit_id")),
    Function(6, "select_idle_worker", ("select_worker",)),
    Function(7, "select_army", ("select_add",)),
    Function(11, "build_queue", ("build_queue_id",)),
    Function(12, "Attack_screen", _SCREEN),
    Function(13, "Attack_minimap", _MINIMAP),
    Function(42, "Build_Barracks_screen", _SCREEN),
    Function(44, "Build_CommandCenter_screen", _SCREEN),
    Function(50, "Build_EngineeringBay_screen", _SCREEN, modelled=False),
    Function(79, "Build_Refinery_screen", _SCREEN),
    Function(91, "Build_SupplyDepot_screen", _SCREEN),
    Function(140, "Cancel_quick", _QUICK),
    Function(168, "Cancel_Last_quick", _QUICK),
    Function(220, "Effect_Repair_screen", _SCREEN, modelled=False),
    Function(221, "Effect_Repair_autocast", modelled=False),
    Function(230, "Effect_Spray_screen", _SCREEN, modelled=False),
    Function(264, "Harvest_Gather_screen", _SCREEN),
    Function(269, "Harvest_Return_quick", _QUICK),
    Function(274, "HoldPosition_quick", _QUICK),
    Function(281, "Lift_quick", _QUICK, modelled=False),
    Function(294, "LoadAll_quick", _QUICK, modelled=False),
    Function(331, "Move_screen", _SCREEN),
    Function(332, "Move_minimap", _MINIMAP),
    Function(333, "Patrol_screen", _SCREEN),
    Function(334, "Patrol_minimap", _MINIMAP),
    Function(335, "Rally_Units_screen", _SCREEN),
    Function(336, "Rally_Units_minimap", _MINIMAP),
    Function(343, "Rally_Workers_screen", _SCREEN),
    Function(344, "Rally_Workers_minimap", _MINIMAP),
    Function(451, "Smart_screen", _SCREEN),
    Function(452, "Smart_minimap", _MINIMAP),
    Function(453, "Stop_quick", _QUICK),
    Function(477, "Train_Marine_quick", _QUICK),
    Function(490, "Train_SCV_quick", _QUICK),
    Function(549, "Effect_Spray_minimap", _MINIMAP, modelled=False),
)
FUNCTION_INDEX = {function.name: index for index, function in enumerate(FUNCTIONS)}


def used_columns() -> np.ndarray:
    """bool [len(FUNCTIONS), len(Action)]: the columns that each function reads, its own among them."""
    used = np.zeros((len(FUNCTIONS), len(Action)), bool)
    used[:, Action.FUNCTION] = True
    for row, function in zip(used, FUNCTIONS, strict=True):
        for argument in function.arguments:
            row[columns_of(argument)] = True
    return used


SCREEN_LAYERS = (
    "height_map", "visibility_map", "creep", "power", "player_id", "player_relative", "unit_type", "selected",
    "unit_hit_points", "unit_hit_points_ratio", "unit_energy", "unit_energy_ratio", "unit_shields",
    "unit_shields_ratio", "unit_density", "unit_density_aa", "effects", "hallucinations", "cloaked", "blip", "buffs",
    "buff_duration", "active", "build_progress", "pathable", "buildable", "placeholder",
)  # fmt: skip
MINIMAP_LAYERS = (
    "height_map", "visibility_map", "creep", "camera", "player_id", "player_relative", "selected", "unit_type",
    "alerts", "pathable", "buildable",
)  # fmt: skip

UNIT_PARTS = ("units", "selection", "control_groups", "production", "overview")
LAYER_PARTS = ("screen", "minimap")
ALL_PARTS = (*UNIT_PARTS, "selection_panel", *LAYER_PARTS)


@dataclass(frozen=True)
class Interface:
    """The resolution and pace of play, and the optional parts of the observation that the consumer asks for."""

    screen_size: int = 64
    minimap_size: int = 64
    step_mul: int = 8
    parts: tuple[str, ...] = UNIT_PARTS
    screen_layers: tuple[str, ...] = SCREEN_LAYERS
    minimap_layers: tuple[str, ...] = MINIMAP_LAYERS

    @property
    def action_sizes(self) -> np.ndarray:
        """How many values each column of an action can take."""
        screen, minimap = [self.screen_size] * 2, [self.minimap_size] * 2
        return np.array([len(FUNCTIONS), *screen, *minimap, *screen, *ARGUMENT_SIZES.values()])
