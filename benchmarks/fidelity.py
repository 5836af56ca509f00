"""Sets the simulator beside figures published for the real game: python -m benchmarks.fidelity [--set NAME=VALUE]"""

import argparse
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from agents.scripted import make_player
from envs.sc2.engine import data
from envs.sc2.engine.single import SingleGame
from envs.sc2.interface import Interface, UnitType
from envs.sc2.simulator import Simulator

Constants = Mapping[str, float] | None
GATHER, TRAIN_SCV, BUILD_DEPOT = 3666, 524, 319


class Row(NamedTuple):
    """A published mean score, and the range in which ours counts as faithful."""

    map_name: str
    player: str
    screen_size: int
    real: str
    low: float
    high: float


ROWS = (
    Row("MoveToBeacon", "simple", 16, "25.87", 25.57, 26.17),
    Row("CollectMineralShards", "simple", 84, "94", 90, 98),
    Row("DefeatRoaches", "simple", 84, "97 to 108", 70, 130),
    Row("DefeatZerglingsAndBanelings", "simple", 84, "36", 21, 51),
    Row("MoveToBeacon", "random", 64, "1", 0.3, 1.7),
    Row("CollectMineralShards", "random", 64, "17", 14, 20),
    Row("FindAndDefeatZerglings", "random", 64, "4", 1.5, 6.5),
    Row("DefeatRoaches", "random", 64, "1 to 2.3", -4, 7),
    Row("DefeatZerglingsAndBanelings", "random", 64, "23", 15, 31),
    Row("CollectMineralsAndGas", "random", 64, "12", 0, 100),
    Row("BuildMarines", "random", 64, "under 1", 0, 1.5),
)
REAL_COLLECTION_RATE, MINUTE = 839, 1344  # 17 SCVs on 7 fields, in minerals for each minute of the game's clock


def play(row: Row, episodes: int, seed: int = 0, constants: Constants = None) -> tuple[np.ndarray, np.ndarray]:
    """The score and the length in loops of the first episode of each of `episodes` games."""
    interface = Interface(screen_size=row.screen_size, parts=())
    player = make_player(row.player, row.map_name, interface, seed)
    if row.player == "simple":
        interface = Interface(screen_size=row.screen_size, parts=player.parts, screen_layers=player.screen_layers)
    simulator = Simulator(row.map_name, episodes, interface, constants)
    observation, _ = simulator.reset(seed=seed)
    scores, loops, playing = np.zeros(episodes), np.zeros(episodes), np.ones(episodes, bool)
    while playing.any():
        observation, rewards, ended, _, _ = simulator.step(player.act(observation))
        scores += rewards * playing
        loops += interface.step_mul * playing
        playing &= ~ended
    return scores, loops


def collection_rate(seed: int = 0, constants: Constants = None) -> float:
    """What 17 SCVs mine in a minute on BuildMarines without its starting field, as in the one real reading."""
    game = SingleGame("BuildMarines", seed=seed, constants=constants)
    first = next(unit for unit in game.slots if unit["kind"] == data.MINERAL_FIELD and unit["y"] == 26.5)
    first["contents"] = 5

    def tags(unit_type: int, idle: bool = False) -> list[int]:
        return [unit.tag for unit in game.units() if unit.unit_type == unit_type and not (idle and unit.orders)]

    game.advance(400)
    game.command(BUILD_DEPOT, tags(UnitType.SCV), (38, 33))
    while len(tags(UnitType.SCV)) < 17 or tags(UnitType.SCV, idle=True):
        game.command(GATHER, tags(UnitType.SCV, idle=True), target_tag=tags(UnitType.MINERAL_FIELD)[3])
        if len(tags(UnitType.SCV)) < 17:
            game.command(TRAIN_SCV, tags(UnitType.COMMAND_CENTER, idle=True))
        game.advance(32)
    game.advance(MINUTE // 2)
    before = game.state["collected_minerals"]
    game.advance(3 * MINUTE)
    return float(game.state["collected_minerals"] - before) / 3


def parse_constants(parser: argparse.ArgumentParser) -> tuple[argparse.Namespace, dict[str, float]]:
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="override a fitted constant")
    arguments = parser.parse_args()
    return arguments, {name: float(value) for name, _, value in (pair.partition("=") for pair in arguments.set)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    arguments, constants = parse_constants(parser)
    print("| Map | Player | Screen | Real game | Accepted | Simulator | sd | Max | Loops |\n" + "|---" * 9 + "|")
    for row in ROWS:
        scores, loops = play(row, arguments.episodes, arguments.seed, constants)
        error = 1.96 * scores.std() / len(scores) ** 0.5
        print(
            f"| {row.map_name} | {row.player} | {row.screen_size} | {row.real} | {row.low} to {row.high} "
            f"| {scores.mean():.2f} ± {error:.2f} | {scores.std():.2f} | {scores.max():.0f} | {loops.mean():.0f} |"
        )
    rate = collection_rate(arguments.seed, constants)
    print(f"\n17 SCVs on 7 fields: {rate:.0f} minerals a minute in the simulator, {REAL_COLLECTION_RATE} in the game")


if __name__ == "__main__":
    main()
