"""The best script for each map: the baselines of training, and teachers for distillation.

Each is a pure function of one observation, whatever the order of its unit list, so it can advise in a state that it
did not steer to. The rules are smooth and mostly click on units, so that a small network can imitate them.
"""

import numpy as np

from agents.scripted import collecting, fighting
from agents.scripted.economy import EconomyPlayer
from agents.scripted.player import ScriptedPlayer
from agents.scripted.searching import SearchPlayer
from envs.errors import UserError
from envs.sc2.commands import read_games
from envs.sc2.interface import MACRO_MAPS, Interface, Observation

_SCRIPTS = {
    "MoveToBeacon": collecting.move_to_beacon,
    "CollectMineralShards": collecting.collect_mineral_shards,
    "DefeatRoaches": fighting.defeat_roaches,
    "DefeatZerglingsAndBanelings": fighting.defeat_zerglings_and_banelings,
}


class ScreenPlayer(ScriptedPlayer):
    """Plays one of the four maps on which Marines act within one screen."""

    parts = ("units",)

    def __init__(self, map_name: str, interface: Interface) -> None:
        self._script, self._screen_size = _SCRIPTS[map_name], interface.screen_size

    def act(self, observation: Observation) -> np.ndarray:
        games, actions = read_games(observation, self._screen_size)
        self._script(games)
        return actions


def make_expert(map_name: str, interface: Interface) -> ScriptedPlayer:
    if map_name in MACRO_MAPS:
        return EconomyPlayer(map_name, interface)
    if map_name == "FindAndDefeatZerglings":
        return SearchPlayer(interface)
    if map_name not in _SCRIPTS:
        raise UserError(f"{map_name} has no scripted player.")
    return ScreenPlayer(map_name, interface)
