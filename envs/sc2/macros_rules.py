"""The macros themselves: what a player of them sees, when each is available, and the ordinary actions that it takes."""

from enum import IntEnum

import numpy as np

from envs.sc2.commands import SELECT_POINT, Game, click, click_on, command, compiled, game_at, of_type
from envs.sc2.interface import FUNCTION_INDEX
from envs.sc2.macros_base import (
    BARRACKS,
    BUILDINGS,
    CENTER,
    FIELD,
    QUEUE_LENGTH,
    REFINERY,
    SCV,
    WORKERS_PER_REFINERY,
    Sites,
    Tally,
    abandoned_one,
    aim_at,
    is_builder,
    is_delivering_minerals,
    is_idle,
    next_site,
    pixel_of,
    tally,
)


class Macro(IntEnum):
    """Saved weights index this table, so it only ever grows at the end."""

    WAIT = 0
    TRAIN_SCV = 1
    TRAIN_MARINE = 2
    BUILD_COMMAND_CENTER = 3  # the four buildings, in the order of `BUILDINGS` and `Sites`
    BUILD_DEPOT = 4
    BUILD_BARRACKS = 5
    BUILD_REFINERY = 6
    MINE_MINERALS = 7
    MINE_GAS = 8


class Phase(IntEnum):
    """Every macro takes these three ordinary steps, so that a batch keeps pace and a discount means one thing."""

    SELECT = 0
    ORDER = 1
    FOLLOW_UP = 2


# Each feature is a count divided by its entry here.
FEATURE_SCALES = {
    "time_left": 8192, "minerals": 256, "free_supply": 8, "supply_cap": 128, "workers": 32, "idle_workers": 4,
    "command_centers": 2, "command_center_builders": 1, "depots": 16, "depot_builders": 2,
    "barracks": 8, "barracks_builders": 2, "refineries": 4, "refinery_builders": 2,
    "scvs_ordered": 4, "idle_command_centers": 1, "marines_ordered": 16, "idle_barracks": 4,
    "gas_vacancies": 4, "mineral_fields": 16,
}  # fmt: skip
LARGEST_FEATURE = 8.0  # a hoard of minerals must not swamp a network
_SCALES = np.array(list(FEATURE_SCALES.values()), np.float64)

_SELECT_IDLE_WORKER, _GATHER = FUNCTION_INDEX["select_idle_worker"], FUNCTION_INDEX["Harvest_Gather_screen"]
_TRAIN_SCV, _TRAIN_MARINE = FUNCTION_INDEX["Train_SCV_quick"], FUNCTION_INDEX["Train_Marine_quick"]
_SMART = FUNCTION_INDEX["Smart_screen"]
_ALL_OF_TYPE = _ALL_IDLE = 2
_FIRST_BUILDING = Macro.BUILD_COMMAND_CENTER.value
_UNIT_PRICE, _MOST_SUPPLY = 50, 200
_LANE = (26.5, 27.5)  # between the left fields and the Command Center, where a click can hit nothing but an SCV


@compiled
def describe(games: Game, time_left: np.ndarray, sites: Sites, features: np.ndarray, available: np.ndarray) -> None:
    """Fills `features` [B, len(FEATURE_SCALES)] and the mask `available` [B, len(Macro)]."""
    for index in range(len(features)):
        game = game_at(games, index)
        player, mask = game.player, available[index]
        tallies = [tally(game, building) for building in BUILDINGS]
        centers, depots, barracks, refineries = tallies
        free_supply = player.food_cap - player.food_used
        vacancies = max(0, WORKERS_PER_REFINERY * refineries.finished - refineries.harvesters)
        fields, workers, idle = len(of_type(game, FIELD)), of_type(game, SCV), 0
        for worker in workers:
            idle += is_idle(worker)
        counts = [
            time_left[index, 0], player.minerals, free_supply, player.food_cap,
            player.food_workers, idle,
            centers.finished, centers.builders, depots.finished, depots.builders,
            barracks.finished, barracks.builders, refineries.finished, refineries.builders,
            centers.orders, centers.idle, barracks.orders, barracks.idle, vacancies, fields,
        ]  # fmt: skip
        for column in range(len(counts)):
            features[index, column] = min(max(counts[column] / _SCALES[column], 0.0), LARGEST_FEATURE)

        can_train = player.minerals >= _UNIT_PRICE and free_supply > 0
        has_worker = _spare_worker(game, workers, False) >= 0
        mask[Macro.WAIT.value] = True
        mask[Macro.TRAIN_SCV.value] = can_train and centers.orders < QUEUE_LENGTH * centers.finished
        mask[Macro.TRAIN_MARINE.value] = can_train and barracks.orders < QUEUE_LENGTH * barracks.finished
        mask[Macro.MINE_MINERALS.value] = idle > 0 and fields > 0
        mask[Macro.MINE_GAS.value] = has_worker and vacancies > 0
        for kind, building in enumerate(BUILDINGS):
            can_start = player.minerals >= building.minerals
            can_start = can_start and next_site(game, building, sites[kind], tallies[kind].unstarted) >= 0
            mask[_FIRST_BUILDING + kind] = has_worker and (can_start or _can_resume(sites, tallies[kind]))
        if depots.finished == 0:
            mask[Macro.BUILD_BARRACKS.value] = False
        if player.food_cap >= _MOST_SUPPLY:
            mask[Macro.BUILD_DEPOT.value] = False


@compiled
def carry_out(games: Game, macros: np.ndarray, phase: int, sites: Sites) -> None:
    """Writes each game's ordinary action for one phase of its macro."""
    for index in range(len(macros)):
        game, macro = game_at(games, index), macros[index]
        if macro == Macro.WAIT.value:
            continue
        if phase == Phase.SELECT.value:
            _select(game, macro)
        elif phase == Phase.ORDER.value and _is_selected(game, macro):
            _order(game, macro, sites)
        elif phase == Phase.FOLLOW_UP.value and _FIRST_BUILDING <= macro < Macro.BUILD_REFINERY.value:
            # A builder goes back to work afterwards. A Refinery's stays there by itself.
            game.action.queued = _gather_minerals(game)


@compiled
def advance(games: Game, macros: np.ndarray, sites: Sites) -> None:
    """Writes the next action towards each game's macro, judging by the selection alone how far along it is."""
    for index in range(len(macros)):
        game, macro = game_at(games, index), macros[index]
        if macro != Macro.WAIT.value and not (_is_selected(game, macro) and _order(game, macro, sites)):
            _select(game, macro)


@compiled
def _trainer(macro: int) -> int:
    """The type of building that carries out a macro, or 0 if workers do."""
    if macro == Macro.TRAIN_SCV.value:
        return CENTER.unit_type
    return BARRACKS.unit_type if macro == Macro.TRAIN_MARINE.value else 0


@compiled
def _can_resume(sites: Sites, buildings: Tally) -> bool:
    """Taking over a building needs a right click, which SCVs have only on the map with gas."""
    return buildings.abandoned > 0 and len(sites.refineries) > 0


@compiled
def _spare_worker(game: Game, workers: np.ndarray, for_gas: bool) -> int:
    """The index of an idle worker, or else of the one nearest to the lane, builders aside; or -1."""
    column, row = pixel_of(game, _LANE[0], _LANE[1])
    best, least = -1, np.inf
    for index, worker in enumerate(workers):
        cost = 3 * abs(worker.x - column) + abs(worker.y - row) - 1e6 * is_idle(worker)
        cost -= 1e4 * (for_gas and is_delivering_minerals(worker))
        if cost < least and not is_builder(worker):
            best, least = index, cost
    return best


@compiled
def _select(game: Game, macro: int) -> None:
    if _trainer(macro):
        for building in of_type(game, _trainer(macro)):
            if building.build_progress == 100 and click_on(game, SELECT_POINT, building):
                game.action.select_point_act = _ALL_OF_TYPE
                return
    elif command(game, _SELECT_IDLE_WORKER):
        game.action.select_worker = _ALL_IDLE if macro == Macro.MINE_MINERALS.value else 0
    else:
        workers = of_type(game, SCV)
        spare = _spare_worker(game, workers, macro == Macro.MINE_GAS.value)
        if spare >= 0:
            click_on(game, SELECT_POINT, workers[spare])


@compiled
def _is_selected(game: Game, macro: int) -> bool:
    """Whether the selection is one that `macro` can give its order to without doing harm."""
    if _trainer(macro):
        # With every such building selected, the game gives the unit to the shortest queue.
        for building in of_type(game, _trainer(macro)):
            if building.build_progress == 100 and not building.is_selected:
                return False
        return True
    selected = 0
    for worker in of_type(game, SCV):
        if worker.is_selected:
            if is_builder(worker) or (macro == Macro.MINE_MINERALS.value and not is_idle(worker)):
                return False
            selected += 1
    return selected == 1 if macro == Macro.MINE_GAS.value else selected > 0


@compiled
def _order(game: Game, macro: int, sites: Sites) -> bool:
    if _trainer(macro):
        return command(game, _TRAIN_SCV if macro == Macro.TRAIN_SCV.value else _TRAIN_MARINE)
    if macro == Macro.MINE_MINERALS.value:
        return _gather_minerals(game)
    if macro == Macro.MINE_GAS.value:
        for refinery in of_type(game, REFINERY.unit_type):
            if refinery.build_progress == 100 and refinery.assigned_harvesters < WORKERS_PER_REFINERY:
                return click_on(game, _GATHER, refinery)
        return False
    building, points = BUILDINGS[macro - _FIRST_BUILDING], sites[macro - _FIRST_BUILDING]
    buildings = tally(game, building)
    if _can_resume(sites, buildings):
        return click_on(game, _SMART, of_type(game, building.unit_type)[abandoned_one(game, building)])
    site = next_site(game, building, points, buildings.unstarted)
    if site < 0:
        return False
    column, row = aim_at(game, points[site], building.width)
    return click(game, building.function, column, row)


@compiled
def _gather_minerals(game: Game) -> bool:
    """Sends the selection to the richest field, on the right if a second base stands there and has fewer workers."""
    middle = game.screen_size // 2
    surplus_on_the_left = 0
    for worker in of_type(game, SCV):
        if not worker.is_selected:
            surplus_on_the_left += 1 if worker.x < middle else -1
    go_right = surplus_on_the_left > 0 and tally(game, CENTER).finished > 1
    fields = of_type(game, FIELD)
    best, most = -1, -1
    for index, field in enumerate(fields):
        worth = field.mineral_contents + 10_000 * ((field.x >= middle) == go_right)
        if worth > most:
            best, most = index, worth
    return best >= 0 and click_on(game, _GATHER, fields[best])
