"""What an observation shows of a base on an economy map: its buildings, and where the next one goes."""

from typing import NamedTuple

import numpy as np

from envs.sc2.commands import Game, Record, compiled, of_type
from envs.sc2.interface import FUNCTION_INDEX, UnitType
from envs.sc2.spaces import CAMERA_WIDTH, MAPS

SCV, FIELD, GEYSER = UnitType.SCV.value, UnitType.MINERAL_FIELD.value, UnitType.GEYSER.value
CAMERA_X, CAMERA_Y = MAPS["BuildMarines"].camera  # locked, and the same on both maps
SCREEN_LEFT, SCREEN_TOP = CAMERA_X - CAMERA_WIDTH / 2, CAMERA_Y + CAMERA_WIDTH / 2
_, _BOTTOM, _RIGHT, _TOP = (round(edge) for edge in MAPS["BuildMarines"].playable)
QUEUE_LENGTH = 5
WORKERS_PER_REFINERY = 3
_GATHERING, _RETURNING = 359, 362  # as `order_id_0`
_CARRYING_MINERALS = 271  # as `buff_id_0`


class Building(NamedTuple):
    unit_type: int
    minerals: int
    width: int
    function: int  # the index of the function that orders it
    order_id: int  # what its builder shows as `order_id_0`, on the way and at work


CENTER = Building(UnitType.COMMAND_CENTER.value, 400, 5, FUNCTION_INDEX["Build_CommandCenter_screen"], 187)
DEPOT = Building(UnitType.SUPPLY_DEPOT.value, 100, 2, FUNCTION_INDEX["Build_SupplyDepot_screen"], 222)
BARRACKS = Building(UnitType.BARRACKS.value, 150, 3, FUNCTION_INDEX["Build_Barracks_screen"], 185)
REFINERY = Building(UnitType.REFINERY.value, 75, 3, FUNCTION_INDEX["Build_Refinery_screen"], 214)
BUILDINGS = (CENTER, DEPOT, BARRACKS, REFINERY)


class Sites(NamedTuple):
    """Where a map's buildings go, in the order of use: world points [n, 2]."""

    centers: np.ndarray
    depots: np.ndarray
    barracks: np.ndarray
    refineries: np.ndarray


def _cells(cells: str, offset: float) -> np.ndarray:
    """Sites on a chessboard laid over the screen, with a1 at the top left. Its squares are 3 wide, so Depots, one to
    a square, leave lanes between them and nobody is walled in."""
    points = [(22.5 + 3 * "abcdefgh".index(column), 38.5 - 3 * int(row)) for column, row in map(tuple, cells.split())]
    return np.array(points).reshape(-1, 2) + offset


_NOWHERE = np.zeros((0, 2))
SITES = {
    "CollectMineralsAndGas": Sites(
        centers=np.array([(35.5, 27.5)]),
        depots=_cells("d2 e2 d1 e1 d6 e6 d5 e5", 0.5),
        barracks=_NOWHERE,
        refineries=np.array([(26.5, 34.5), (26.5, 20.5), (39.5, 34.5), (39.5, 20.5)]),
    ),
    "BuildMarines": Sites(
        centers=_NOWHERE,
        depots=_cells("c6 d6 a1 e4 f4 g4 h4 d5 e5 f5 g5 h5 e6 f6 g6 h6 a6 b6 a2 c5 e3 f3 g3", 0.5),
        barracks=_cells("c1 d1 e1 f1 g1 h1 b1 h3", 0),
        refineries=_NOWHERE,
    ),
}


class Tally(NamedTuple):
    """The buildings of one kind."""

    finished: int
    builders: int  # SCVs under orders to build one
    unstarted: int  # those of them who are still walking to the site
    abandoned: int  # unfinished, with no builder
    orders: int  # units in production or waiting to be
    idle: int  # finished, with nothing in production
    harvesters: int


@compiled
def tally(game: Game, building: Building) -> Tally:
    finished = unfinished = builders = orders = idle = harvesters = 0
    for unit in game.units:
        if unit.unit_type == 0:
            break
        if unit.unit_type == SCV:
            builders += unit.order_id_0 == building.order_id
        elif unit.unit_type == building.unit_type and unit.build_progress < 100:
            unfinished += 1
        elif unit.unit_type == building.unit_type:
            finished += 1
            orders += unit.order_length
            idle += unit.order_length == 0
            harvesters += unit.assigned_harvesters
    return Tally(
        finished, builders, max(0, builders - unfinished), max(0, unfinished - builders), orders, idle, harvesters
    )


@compiled
def is_builder(worker: Record) -> bool:
    for building in BUILDINGS:  # noqa: SIM110 (Numba has no generator expressions)
        if worker.order_id_0 == building.order_id:
            return True
    return False


@compiled
def is_idle(worker: Record) -> bool:
    """Wider than the game's idle: a worker that holds its position or patrols earns nothing either."""
    return worker.order_id_0 not in (_GATHERING, _RETURNING) and not is_builder(worker)


@compiled
def is_delivering_minerals(worker: Record) -> bool:
    """The one sure sign that a worker is not on gas: orders do not show their targets."""
    return worker.order_id_0 == _RETURNING and worker.buff_id_0 == _CARRYING_MINERALS


@compiled
def abandoned_one(game: Game, building: Building) -> int:
    """The index, among `of_type`, of the unfinished building that is farthest from any builder."""
    workers, best, farthest = of_type(game, SCV), -1, -1.0
    for index, site in enumerate(of_type(game, building.unit_type)):
        nearest = np.inf
        for worker in workers:
            if worker.order_id_0 == building.order_id:
                nearest = min(nearest, abs(worker.x - site.x) + abs(worker.y - site.y))
        if site.build_progress < 100 and nearest > farthest:
            best, farthest = index, nearest
    return best


@compiled
def pixel_of(game: Game, x: float, y: float) -> tuple[float, float]:
    scale = game.screen_size / CAMERA_WIDTH
    return np.floor((x - SCREEN_LEFT) * scale), np.floor((SCREEN_TOP - y) * scale)


@compiled
def _centre(game: Game, column: float, row: float, width: int) -> tuple[float, float]:
    """Where the game puts a building that is ordered at this pixel: its edges snap to whole world units."""
    scale = CAMERA_WIDTH / game.screen_size
    x, y = SCREEN_LEFT + (column + 0.5) * scale, SCREEN_TOP - (row + 0.5) * scale
    return np.rint(x - width / 2) + width / 2, np.rint(y - width / 2) + width / 2


@compiled
def aim_at(game: Game, site: np.ndarray, width: int) -> tuple[float, float]:
    """The pixel to click for a site. On a coarse screen its own pixel would put the building over the map's edge."""
    column, row = pixel_of(game, site[0], site[1])
    x, y = _centre(game, column, row, width)
    return column - (x + width / 2 > _RIGHT), row + (y + width / 2 > _TOP) - (y - width / 2 < _BOTTOM)


@compiled
def next_site(game: Game, building: Building, sites: np.ndarray, promised: int) -> int:
    """The index of the first site that nothing stands on, past the `promised` ones that builders walk to; or -1."""
    if len(sites) == 0:
        return -1
    standing, count = np.empty((len(game.units), 3)), 0  # x, y, and how far a site must keep from them
    for unit in game.units:
        if unit.unit_type == 0:
            break
        for other in BUILDINGS:
            if unit.unit_type == other.unit_type:
                standing[count, 0], standing[count, 1] = _centre(game, float(unit.x), float(unit.y), other.width)
                standing[count, 2] = (building.width + other.width) / 2
                count += 1
    for index in range(len(sites)):
        column, row = aim_at(game, sites[index], building.width)
        x, y = _centre(game, column, row, building.width)
        for place in range(count):
            if max(abs(standing[place, 0] - x), abs(standing[place, 1] - y)) < standing[place, 2]:
                break
        else:
            if promised == 0:
                return index
            promised -= 1
    return -1
