"""Steps a second on one core, with random actions and the unit list: python -m benchmarks.simulator

Each map plays one whole episode's worth of steps. Only `step` is timed, in CPU time.
"""

import argparse
import time

from agents.scripted import RandomPlayer
from envs.sc2.interface import LAYER_PARTS, MAP_NAMES, UNIT_PARTS, Interface
from envs.sc2.simulator import Simulator
from envs.sc2.spaces import MAPS

TARGETS = dict.fromkeys(MAP_NAMES, 100_000) | {"MoveToBeacon": 500_000, "CollectMineralShards": 500_000}


def steps_per_second(map_name: str, games: int, interface: Interface) -> float:
    simulator, player = Simulator(map_name, games, interface), RandomPlayer(interface, 0)
    observation, _ = simulator.reset(seed=0)
    observation = simulator.step(player.act(observation))[0]  # compiles, or loads the compiled code
    steps, seconds = MAPS[map_name].episode_loops // interface.step_mul, 0.0
    for _ in range(steps):
        actions = player.act(observation)
        start = time.process_time()
        observation = simulator.step(actions)[0]
        seconds += time.process_time() - start
    return steps * games / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--envs", type=int, default=64)
    parser.add_argument("--size", type=int, default=64, help="of the screen and the minimap")
    parser.add_argument("--layers", action="store_true", help="draw all feature layers instead of the unit list")
    arguments = parser.parse_args()
    interface = Interface(arguments.size, arguments.size, parts=LAYER_PARTS if arguments.layers else UNIT_PARTS)
    print("| Map | Steps/s | Target with the unit list |\n|---|---|---|")
    for map_name, target in TARGETS.items():
        print(f"| {map_name} | {steps_per_second(map_name, arguments.envs, interface):,.0f} | {target:,} |", flush=True)


if __name__ == "__main__":
    main()
