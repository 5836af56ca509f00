"""The two economy maps: a build order over macros, played either as macros or through ordinary actions."""

from types import SimpleNamespace

import numpy as np

from agents.scripted.player import ScriptedPlayer
from envs.sc2.commands import read_games
from envs.sc2.interface import Interface, Observation
from envs.sc2.macros import FEATURE_SCALES, Macro, summarize
from envs.sc2.macros_base import SITES
from envs.sc2.macros_rules import advance

# When each macro is wanted, most urgent first. The first that is also available is played. Limits on
# `time_left`, which is in game loops, stop what could no longer pay for itself.
Wishes = list[tuple[Macro, np.ndarray | bool]]
_DEPOT_SUPPLY = 8


def _build_marines(base: SimpleNamespace) -> Wishes:
    supply_ahead = base.free_supply + _DEPOT_SUPPLY * base.depot_builders
    return [
        (Macro.MINE_MINERALS, True),
        (Macro.BUILD_DEPOT, (supply_ahead < 3 + 1.4 * base.barracks) & (base.time_left > 800)),
        (Macro.TRAIN_SCV, (base.workers < 26) & (base.scvs_ordered == 0) & (base.time_left > 6400)),
        (Macro.TRAIN_MARINE, base.idle_barracks > 0),
        (Macro.BUILD_BARRACKS, (base.barracks + base.barracks_builders < 7) & (base.time_left > 2400)),
    ]


def _collect_minerals_and_gas(base: SimpleNamespace) -> Wishes:
    """Spending costs no score, so the aim is many workers, early. They never fill the fields, so gas does not pay."""
    supply_ahead = base.free_supply + _DEPOT_SUPPLY * base.depot_builders
    expanded = base.command_centers + base.command_center_builders > 1
    return [
        (Macro.MINE_MINERALS, True),
        (Macro.BUILD_COMMAND_CENTER, base.time_left > 2080),
        (Macro.TRAIN_SCV, base.scvs_ordered < base.command_centers + expanded),
        (Macro.BUILD_DEPOT, (supply_ahead < 1 + 2 * base.command_centers) & (base.time_left > 640)),
    ]


_BUILD_ORDERS = {"BuildMarines": _build_marines, "CollectMineralsAndGas": _collect_minerals_and_gas}
_SCALES = np.array(list(FEATURE_SCALES.values()))


class MacroPlayer(ScriptedPlayer):
    """Plays the map's build order on `envs.sc2.macros.Macros`."""

    parts = ("units",)

    def __init__(self, map_name: str) -> None:
        self._build_order = _BUILD_ORDERS[map_name]

    def act(self, observation: Observation) -> np.ndarray:
        counts = np.rint(observation["features"] * _SCALES).T
        base = SimpleNamespace(**dict(zip(FEATURE_SCALES, counts, strict=True)))
        available = observation["available"] == 1
        macros = np.full(len(available), Macro.WAIT, np.int32)
        for macro, wanted in reversed(self._build_order(base)):
            macros[wanted & available[:, macro]] = macro
        return macros


class EconomyPlayer(ScriptedPlayer):
    """Plays the same build order through ordinary actions, choosing afresh at each step."""

    parts = ("units",)

    def __init__(self, map_name: str, interface: Interface) -> None:
        self._map_name, self._screen_size = map_name, interface.screen_size
        self._planner = MacroPlayer(map_name)

    def act(self, observation: Observation) -> np.ndarray:
        macros = self._planner.act(summarize(observation, self._map_name, self._screen_size))
        games, actions = read_games(observation, self._screen_size)
        advance(games, macros.astype(np.int64), SITES[self._map_name])
        return actions
