"""Scores the players that do not learn on the simulator, for docs/minigames.md and agents/scripted/baselines.py.

python -m benchmarks.scripted_scores [MAP ...]
"""

import sys

import numpy as np

from agents.scripted import STRATEGIES, make_player
from envs.sc2.interface import MACRO_MAPS, MAP_NAMES, Interface, find_map
from envs.sc2.macros import Macros
from envs.sc2.simulator import Simulator

SEED = 1_000_000


def play(kind: str, map_name: str, episodes: int, interface: Interface, macro: bool = False) -> np.ndarray:
    """The score of the first episode of each of `episodes` games."""
    player = make_player(kind, map_name, interface, SEED, macro)
    games = Simulator(map_name, episodes, player.needs(interface))
    envs = Macros(games) if macro else games
    observation, _ = envs.reset(seed=SEED)
    scores, playing = np.zeros(episodes), np.ones(episodes, bool)
    while playing.any():
        observation, rewards, terminated, _, _ = envs.step(player.act(observation))
        scores += rewards * playing
        playing &= ~terminated
    return scores


def main() -> None:
    for map_name in [find_map(name) for name in sys.argv[1:]] or MAP_NAMES:
        players = [("random", False), *[("simple", False)] * (map_name in STRATEGIES), ("scripted", False)]
        players += [("random", True), ("scripted", True)] * (map_name in MACRO_MAPS)
        for kind, macro in players:
            scores = play(kind, map_name, 100 if map_name in MACRO_MAPS else 1000, Interface(), macro)
            spread = f"mean {scores.mean():7.1f}  sd {scores.std():5.1f}  max {scores.max():4.0f}"
            print(f"sim  {map_name:28} {kind + ' macros' * macro:16} {spread}  episodes {len(scores)}", flush=True)


if __name__ == "__main__":
    main()
