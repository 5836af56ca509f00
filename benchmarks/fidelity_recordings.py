"""Checks the simulator against recordings of the real game: python -m benchmarks.fidelity_recordings FOLDER

docs/fidelity.md says what the folder holds, and where it comes from. Exits with 1 if a check is missed.
"""

import argparse
import gzip
import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from agents.scripted import RandomPlayer
from benchmarks.fidelity import Constants, parse_constants
from envs.sc2.engine import data
from envs.sc2.engine.single import SingleGame
from envs.sc2.interface import MINIMAP_LAYERS, SCREEN_LAYERS, Interface
from envs.sc2.simulator import Simulator

MOVE = 3794
LOOPS = (200, 300, 400, 500, 600, 800)
SIDES = ("Marine", "Roach")


def replay_shards(episode: dict[str, Any], constants: Constants) -> list[bool]:
    """Plays the recorded orders open-loop. For each recorded pickup, whether ours is within 8 loops of it."""
    game = SingleGame("CollectMineralShards", Interface(parts=()), seed=0, constants=constants)
    marines, slots, blank = game.slots[:2], game.slots[2:], game.slots[2].copy()
    marines["x"], marines["y"] = np.transpose(episode["marines"])
    waves, moves = defaultdict(list), defaultdict(list)
    for shard in episode["shards"]:
        waves[shard["born"]].append(shard)
    for move in episode["moves"]:
        moves[move["loop"]].append(move)
    lying: dict[int, dict[str, Any]] = {}
    for loop in range(1920):
        if loop in waves:  # the recorded shards take the place of ours
            slots[:], game.state["slots"], game.state["score"] = blank, len(game.slots), 0
            lying = dict(enumerate(waves[loop]))
            slots["tag"], due = -1, game.state["due"]
            due[:] = -1
            for index, shard in lying.items():
                slots[index]["x"], slots[index]["y"] = shard["position"]
                phase = (shard["taken"] or 0) % 8
                slots[index]["next_due"], due[phase] = due[phase], len(marines) + index
        for move in moves[loop]:
            game.command(MOVE, marines["tag"][move["marines"]].tolist(), move["to"])
        game.advance(1)
        for index in [index for index in lying if slots["tag"][index] != -1]:
            lying.pop(index)["ours"] = loop + 1
    return [abs(shard.get("ours", -99) - shard["taken"]) <= 8 for shard in episode["shards"] if shard["taken"]]


def check_shards(episodes: list[dict[str, Any]], constants: Constants) -> bool:
    matched = np.concatenate([replay_shards(episode, constants) for episode in episodes])
    print(f"Shards: {matched.mean():.1%} of {len(matched):,} recorded pickups within 8 loops (95% wanted)")
    return bool(matched.mean() >= 0.95)


def random_fights(episodes: int, constants: Constants) -> tuple[np.ndarray, np.ndarray]:
    """Each episode's length, and its Marine and Roach deaths by each of LOOPS and in all: [episodes, 2, 7]."""
    interface = Interface(parts=(), step_mul=8)
    simulator, player = Simulator("DefeatRoaches", episodes, interface, constants), RandomPlayer(interface, 0)
    simulator.reset(seed=0)
    games, rewards, over = simulator.games, np.zeros(episodes, np.float32), np.zeros(episodes, bool)
    deaths = np.zeros((episodes, 2, len(LOOPS) + 1))
    for loop in range(1920):
        if loop % interface.step_mul == 0:
            simulator.apply(player.act(simulator.observe()))
        playing = ~over
        simulator.rules.advance(games, simulator.units, 1, rewards, over)
        died = np.stack([games["marines_lost"], games["enemies_killed"]], axis=1) * playing[:, None]
        deaths += died[:, :, None] * (loop < np.array([*LOOPS, 1920]))
    return np.ceil(games["loop"] / 8) * 8, deaths


def check_roaches(episodes: list[dict[str, Any]], constants: Constants) -> bool:
    real_loops = np.array([episode["loops"] for episode in episodes])
    killed = [
        [[unit["killed"] for unit in episode["units"] if unit["type"] == name and unit["killed"]] for name in SIDES]
        for episode in episodes
    ]
    real = np.array([[[np.sum(np.array(side) <= by) for by in (*LOOPS, 1920)] for side in sides] for sides in killed])
    loops, ours = random_fights(1000, constants)
    print(f"Roaches: episodes last {loops.mean():.0f} loops (sd {loops.std():.0f}), ", end="")
    print(f"and {real_loops.mean():.0f} (sd {real_loops.std():.0f}) in the game")
    print("| Deaths by loop | " + " | ".join(map(str, LOOPS)) + " | End |\n" + "|---" * (len(LOOPS) + 2) + "|")
    for side, name in enumerate(SIDES):
        errors = 1.96 * real[:, side].std(axis=0) / len(real) ** 0.5
        cells = [f"{mean:.1f} ± {error:.1f}" for mean, error in zip(real[:, side].mean(axis=0), errors, strict=True)]
        print(f"| {name}, real game | " + " | ".join(cells) + " |")
        print(f"| {name}, simulator | " + " | ".join(f"{mean:.1f}" for mean in ours[:, side].mean(axis=0)) + " |")
    return bool(abs(loops.mean() / real_loops.mean() - 1) <= 0.25)


def check_frame(frame: Any) -> bool:
    """Puts our units where the real frame's coverage layer says that they stand, and compares every pixel."""
    size, screen = frame["screen"].shape[-1], frame["screen"]
    layers = {"screen": SCREEN_LAYERS[: len(screen)], "minimap": MINIMAP_LAYERS[: len(frame["minimap"])]}
    game = SingleGame("MoveToBeacon", Interface(size, size, 8, tuple(layers), *layers.values()), seed=0)
    rows, columns = np.indices((size, size))
    for unit in game.slots:
        lit = screen[SCREEN_LAYERS.index("unit_type")] == data.TYPE_ID[unit["kind"]]
        near = np.hypot(columns - columns[lit].mean(), rows - rows[lit].mean()) < unit["radius"] * size / 24 + 1.5
        weights = screen[SCREEN_LAYERS.index("unit_density_aa")] * near
        unit["x"] = 21 + (np.average(columns, weights=weights) + 0.5) * 24 / size
        unit["y"] = 37 - (np.average(rows, weights=weights) + 0.5) * 24 / size
    game.slots[0]["selected"] = True
    observation, exact = game.observe(), True
    for key, names in layers.items():
        for name, ours, real in zip(names, observation[key], frame[key], strict=True):
            if (ours != real).any():
                print(
                    f"Frame: {key} {name} differs in {(ours != real).sum()} pixels, by up to {abs(ours - real).max()}"
                )
                exact &= name == "unit_density_aa"
    print(f"Frame: every {'other layer is equal' if exact else 'layer but unit_density_aa should be equal'}")
    return exact


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    arguments, constants = parse_constants(parser)
    shards, roaches = (
        json.loads(gzip.decompress((arguments.folder / f"{name}.json.gz").read_bytes()))
        for name in ("shards", "roaches")
    )
    frame = np.load(arguments.folder / "beacon-frame.npz")
    sys.exit(not all([check_frame(frame), check_shards(shards, constants), check_roaches(roaches, constants)]))


if __name__ == "__main__":
    main()
