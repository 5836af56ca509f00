"""Scores the shipped weights, and again with each fitted constant that bears on the map at both ends of its range.

    python -m benchmarks.shipped [--take_from DIR] [--weights PATH] [MAP ...]

`--take_from` scores nothing, and replaces them with the runs that `benchmarks.learning --root DIR` made.
"""

import argparse
import dataclasses
from pathlib import Path

from agents.checkpoint import write_checkpoint
from benchmarks.learning import FIRST_SEED, SHIPPED
from envs.sc2.interface import MAP_NAMES
from envs.sc2.spaces import CONSTANTS
from envs.task import Task
from runners import score
from runners.saved import Saved

EPISODES = 200
_FIGHTING = ("formation_size", "scan_bonus", "help_radius", "chase_distance", "return_after_chase")
_WORKING = ("formation_size", "work_reach", "delivery_loops")
# Episodes for each moved constant, and those constants. The economy maps' scores hardly vary.
BEARING = {
    "MoveToBeacon": (0, ()),
    "CollectMineralShards": (200, ("shard_reach", "formation_size")),
    "FindAndDefeatZerglings": (200, (*_FIGHTING, "sight_bonus", "camera_margin_x", "camera_margin_y")),
    "DefeatRoaches": (200, _FIGHTING),
    "DefeatZerglingsAndBanelings": (200, _FIGHTING),
    "CollectMineralsAndGas": (20, _WORKING),
    "BuildMarines": (20, _WORKING),
}


def measure(name: str, weights: str) -> str:
    task, (episodes, constants) = Task(map=name), BEARING[name]
    agent = Saved.find(weights).agent(task.spec())
    plain = score(agent, task.make(EPISODES), EPISODES, seed=FIRST_SEED).summary()
    shares = {}
    for constant in constants:
        for value in {CONSTANTS[constant].low, CONSTANTS[constant].high} - {CONSTANTS[constant].value}:
            moved = dataclasses.replace(task, constant=(f"{constant}={value:g}",))
            shares[moved.constant[0]] = (
                score(agent, moved.make(episodes), episodes, seed=FIRST_SEED).mean / plain["mean"]
            )
    kept = ", ".join(f"{setting} {share:.0%}" for setting, share in sorted(shares.items(), key=lambda pair: pair[1]))
    return f"{name}: {plain['mean']:.1f} +/- {plain['ci95']:.1f} on {plain['backend']}, most {plain['max']:.0f}; {kept}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="*", default=MAP_NAMES)
    parser.add_argument("--take_from")
    parser.add_argument("--weights", help="score these instead")
    options = parser.parse_args()
    if options.take_from:
        for name, run in SHIPPED.items():
            saved = Saved.find(run, options.take_from)
            write_checkpoint(
                Path(__file__).parent.parent / "weights/pretrained" / f"{name}.safetensors", saved.checkpoint
            )
    for name in [] if options.take_from else options.maps:
        print(measure(name, options.weights or f"pretrained:{name}"), flush=True)


if __name__ == "__main__":
    main()
