"""The minigames' Gymnasium ids, such as `sc2/MoveToBeacon-v0`. The simulator is imported only when one is made."""

import gymnasium

from envs.sc2.interface import MAP_NAMES


def register_minigames() -> None:
    for map_name in MAP_NAMES:
        gymnasium.register(
            f"sc2/{map_name}-v0",
            entry_point="envs.sc2.toolkits:Minigame",
            vector_entry_point="envs.sc2.toolkits:make_minigames",
            kwargs={"map_name": map_name},
        )
