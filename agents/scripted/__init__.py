"""Players that do not learn: baselines, teachers, and the strategies that calibrate the simulator.

Importing this package loads neither TensorFlow nor Numba.
"""

from agents.scripted.player import RandomPlayer, ScriptedPlayer
from agents.scripted.simple import STRATEGIES, SimplePlayer
from envs.errors import UserError, suggest
from envs.sc2.interface import Interface, find_map

__all__ = ["KINDS", "RandomPlayer", "ScriptedPlayer", "SimplePlayer", "make_player"]

KINDS = ("random", "simple", "scripted")


def make_player(kind: str, map_name: str, interface: Interface, seed: int = 0) -> ScriptedPlayer:
    """Returns the player of one of `KINDS` for games with this `interface`. Only the random one uses `seed`."""
    map_name = find_map(map_name)
    if kind not in KINDS:
        raise UserError(f"Unknown player {kind!r}." + (suggest(kind, KINDS) or f" Choose from {', '.join(KINDS)}."))
    if kind == "random":
        return RandomPlayer(interface, seed)
    if kind == "scripted" or map_name not in STRATEGIES:
        raise UserError(f"{map_name} has no {kind} player.")
    return SimplePlayer(map_name, interface)
