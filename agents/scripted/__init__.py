"""Players that do not learn: baselines, teachers, and the strategies that calibrate the simulator.

Importing this package loads neither TensorFlow nor Numba.
"""

from agents.scripted.player import RandomMacroPlayer, RandomPlayer, ScriptedPlayer
from agents.scripted.simple import STRATEGIES, SimplePlayer
from envs.errors import UserError, suggest
from envs.sc2.interface import Interface, find_map, require_macros

__all__ = ["KINDS", "RandomPlayer", "ScriptedPlayer", "SimplePlayer", "make_player"]

KINDS = ("random", "simple", "scripted")


def make_player(kind: str, map_name: str, interface: Interface, seed: int = 0, macro: bool = False) -> ScriptedPlayer:
    """Returns the player of one of `KINDS` for games with this `interface`, or for their `Macros` if `macro`.

    Only the random player uses `seed`.
    """
    map_name = find_map(map_name)
    if kind not in KINDS:
        raise UserError(f"Unknown player {kind!r}." + (suggest(kind, KINDS) or f" Choose from {', '.join(KINDS)}."))
    if kind == "simple" and (macro or map_name not in STRATEGIES):
        raise UserError(f"{map_name} has no simple player{' of macros' * macro}.")
    if kind == "simple":
        return SimplePlayer(map_name, interface)
    if kind == "random" and not macro:
        return RandomPlayer(interface, seed)

    # These import Numba.
    from agents.scripted.economy import MacroPlayer
    from agents.scripted.experts import make_expert

    if not macro:
        return make_expert(map_name, interface)
    require_macros(map_name)
    return RandomMacroPlayer(seed) if kind == "random" else MacroPlayer(map_name)
