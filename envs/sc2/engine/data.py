"""The game's figures for each kind of unit and order (game data 4.10), as tables indexed by kind."""

import numpy as np

from envs.sc2.interface import FUNCTION_INDEX, UNIT_TYPES, Alliance

SECOND = 16.0  # game loops
OWN, NEUTRAL, ENEMY = Alliance.OWN.value, Alliance.NEUTRAL.value, Alliance.ENEMY.value

# A kind is one more than the type's place in UNIT_TYPES, so that a record of zeros is an empty slot. Among own units a
# lower kind leads a mixed selection.
NOTHING, MARINE, SCV, ZERGLING, BANELING, ROACH = range(6)
COMMAND_CENTER, SUPPLY_DEPOT, BARRACKS, REFINERY, MINERAL_FIELD, GEYSER, BEACON, SHARD = range(6, 14)
TYPE_ID = np.array([0, *UNIT_TYPES])


def _by_kind(*values: float, dtype: type = float) -> np.ndarray:
    """A table from the values of the first kinds, starting at the Marine."""
    return np.array([0, *values, *[0] * (len(UNIT_TYPES) - len(values))], dtype)


# fmt: off
#                       Marine  SCV     Ling    Bane   Roach   Center Depot Barracks Refinery Field Geyser Beacon Shard
RADIUS =       _by_kind(0.375,  0.375,  0.375,  0.375, 0.5,    2.75,  1.25, 1.8125,  1.6875,  1.125, 1.5,  1.875, 0.5)
HEALTH =       _by_kind(45,     45,     35,     30,    145,    1500,  400,  1000,    500,     1e4,   1e4,  25,    10)
HALF_WIDTH =   _by_kind(0,      0,      0,      0,     0,      2.5,   1,    1.5,     1.5,     1,     1.5)
HALF_HEIGHT =  _by_kind(0,      0,      0,      0,     0,      2.5,   1,    1.5,     1.5,     0.5,   1.5)
ARMOR =        _by_kind(0,      0,      0,      0,     1,      1,     1,    1,       1)
SIGHT =        _by_kind(9,      8,      8,      8,     9,      11,    9,    9,       9)
COST =         _by_kind(50,     50,     0,      0,     0,      400,   100,  150,     75, dtype=int)
BUILD_TIME =   _by_kind(25,     17,     0,      0,     0,      100,   30,   65,      30) * SECOND
SUPPLY_GIVEN = _by_kind(0,      0,      0,      0,     0,      15,    8, dtype=int)
SPEED =        _by_kind(2.25,   2.8125, 2.9531, 2.5,   2.25) / SECOND
ACCELERATION = _by_kind(1000,   2.5,    1000,   1000,  1000) / SECOND**2
REGENERATION = _by_kind(0,      0,      0.2734, 0.2734, 0.2734) / SECOND
DAMAGE =       _by_kind(6,      5,      5,      20,    16)
RANGE =        _by_kind(5,      0.1,    0.1,    0.25,  4)
SCAN_RANGE =   _by_kind(5.5,    5,      5,      5,     5)
COOLDOWN =     _by_kind(0.8608, 1.5,    0.696,  0,     2) * SECOND
DAMAGE_POINT = _by_kind(0.05,   0.167,  0.167,  0,     0.167) * SECOND
BACKSWING =    _by_kind(0.75,   0.5,    0.5,    0,     0.5) * SECOND
BLAST_DAMAGE = _by_kind(35,     35,     35,     20,    20)  # a Baneling's 20, and 15 more to light units
# fmt: on
ALLIANCE = _by_kind(OWN, OWN, *[ENEMY] * 3, *[OWN] * 4, *[NEUTRAL] * 4, dtype=int)
TRAINS = _by_kind(*[NOTHING] * 5, SCV, NOTHING, MARINE, dtype=int)
OWNER = np.array([0, 1, 0, 16, 2])  # player id by alliance
DEPTH = _by_kind(*[2] * 5, *[1] * 4, dtype=int)  # drawn from 0 upward

MOST_SUPPLY = 200
MOST_ORDERS = 32
MOST_IN_PRODUCTION = 5

# Kinds of order. From GATHER on they are a worker's, and are run by the economy.
IDLE, MOVE, ATTACK, PATROL, HOLD, GATHER, RETURN, BUILD = range(8)

# The game's ability ids, and PySC2's raw function ids for them: by kind of order, and by kind of unit being made.
ORDER_ABILITY = np.array([0, 16, 23, 17, 18, 295, 296])
ORDER_RAW_FUNCTION = np.array([0, 547, 4, 551, 543, 359, 362])
MAKE_ABILITY = _by_kind(560, 524, 0, 0, 0, 318, 319, 321, 320, dtype=int)
MAKE_RAW_FUNCTION = _by_kind(511, 520, 0, 0, 0, 187, 222, 185, 214, dtype=int)
CARRYING_MINERALS, CARRYING_GAS = 271, 273  # buff ids

# The protocol's ActionResult.
SUCCESS, NOT_SUPPORTED, ERROR, QUEUE_IS_FULL, NOT_ENOUGH_MINERALS, CANT_BUILD_LOCATION_INVALID = 1, 2, 3, 7, 9, 44


def functions(*prefixes: str) -> int:
    """A set of functions, as bits by index into FUNCTIONS: all whose names start with one of `prefixes`."""
    return sum(1 << index for name, index in FUNCTION_INDEX.items() if name.startswith(prefixes))


_BASIC = functions("Attack", "HoldPosition", "Move", "Patrol", "Smart", "Stop")
_CANCEL = functions("Cancel_quick")
# Command cards by kind of unit: all that it could offer. `commands.card` takes away what it cannot do just now.
FULL_CARDS = _by_kind(
    _BASIC,
    _BASIC | functions("Harvest", "Build", "Effect"),
    *[0] * 3,
    functions("Train_SCV", "Rally_Workers", "Lift", "LoadAll", "Cancel"),
    _CANCEL,
    functions("Train_Marine", "Rally_Units", "Lift", "Cancel"),
    _CANCEL,
    dtype=int,
)
