"""Times every feature, through Gymnasium, the Python API and the command line, and prints Markdown tables.

    python -m benchmarks.wide [NAME ...]

A NAME picks the cases whose names contain it. Costs are in CPU time, so a busy machine changes them little.
Exits with 1 if a step costs much more in a large batch than in a smaller one, or late in a run than early.
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import gymnasium

from agents import Agent
from agents.checkpoint import Checkpoint, grouped, read_checkpoint, under, write_checkpoint
from agents.players import Script
from agents.scripted import make_player
from envs.sc2.interface import LAYER_PARTS, MAP_NAMES, UNIT_PARTS
from envs.task import Task
from runners import preset, train
from runners.collector import Games
from runners.command import start_tensorflow

BATCHES = (1, 16, 256, 4096)
WINDOW = 0.2  # seconds
TOLERANCE = 1.5  # of noise, and of arrays that outgrow the processor's cache
SHARDS, CARTPOLE = Task(map="CollectMineralShards"), Task(env="CartPole-v1")
MACROS = Task(map="BuildMarines", actions="macro")

Work = Iterator[int]  # each item is some work done, in env steps


def gymnasium_steps(name: str, count: int, **settings: object) -> Work:
    envs = gymnasium.make_vec(f"envs:sc2/{name}-v0", count, **settings)
    envs.reset(seed=0)
    envs.action_space.seed(0)
    for actions in itertools.cycle([envs.action_space.sample() for _ in range(16)]):
        envs.step(actions)
        yield count


def scripted_steps(name: str, count: int) -> Work:
    task = Task(map=name)
    batch, player = task.make(count), Script(make_player("scripted", name, task.interface()))
    batch.reset(0)
    while True:
        batch.step(player.decide(batch.observation, None, None).actions)
        yield count


def make_agent(kind: str, task: Task, count: int, **settings: object) -> tuple:
    start_tensorflow()
    batch = task.make(count, task.interface(LAYER_PARTS if settings.get("network") == "fullyconv" else UNIT_PARTS))
    return Agent.kinds[kind](batch.spec, **preset(kind, task, envs=count, **{"steps": 7} | settings)), batch


def training_steps(kind: str, task: Task, count: int, **settings: object) -> Work:
    agent, batch = make_agent(kind, task, count, **settings)
    teachers = [Script(make_player("scripted", task.name, task.interface()), batch.spec)] if kind == "student" else []
    with batch:
        for report in train(agent, batch, teachers=teachers):
            if "loss/total" in report.metrics:
                yield report.rollouts[0].env_steps


def saves_and_restores(count: int) -> Work:
    agent, batch = make_agent("a2c", MACROS, count)
    games = Games(agent, [batch])
    with tempfile.TemporaryDirectory() as folder:
        while True:
            header, arrays = agent.checkpoint()
            write_checkpoint(Path(folder, "saved"), Checkpoint(header, arrays | grouped("games", games.get_state())))
            saved = read_checkpoint(Path(folder, "saved"))
            agent.restore(saved)
            games.set_state(under("games", saved.arrays))
            yield count


def _training(kind: str, task: Task, batches: tuple[int, ...] = BATCHES, **settings: object) -> tuple:
    return partial(training_steps, kind, task, **settings), batches


# Each `units` shape takes XLA a while to compile, so one map stands for the rest at the other batch sizes.
SWEEPS: dict[str, tuple[Callable[[int], Work], tuple[int, ...]]] = {
    **{f"Gymnasium, {name}": (partial(gymnasium_steps, name), BATCHES) for name in MAP_NAMES},
    "Gymnasium, plain spaces": (partial(gymnasium_steps, "DefeatRoaches", spaces="plain"), BATCHES),
    "Gymnasium, macro spaces": (partial(gymnasium_steps, "BuildMarines", spaces="macro"), BATCHES),
    "Gymnasium, layers": (partial(gymnasium_steps, SHARDS.name, parts=LAYER_PARTS, screen_size=24), BATCHES),
    **{f"Scripted, {name}": (partial(scripted_steps, name), BATCHES) for name in MAP_NAMES},
    **{f"CartPole, {kind.upper()}": _training(kind, CARTPOLE) for kind in ("a2c", "vpg", "ppo")},
    "CartPole, DQN": _training("dqn", CARTPOLE, learning_starts=0),
    "CartPole, prioritised DQN": _training("dqn", CARTPOLE, learning_starts=0, prioritized=True),
    "CartPole, recurrent PPO": _training("ppo", CARTPOLE, recurrent=True),
    "Pendulum, A2C": _training("a2c", Task(env="Pendulum-v1")),
    "Pong, A2C": _training("a2c", Task(env="PongNoFrameskip-v4"), BATCHES[:2]),
    "Macros, DQN": _training("dqn", MACROS, learning_starts=0),
    "`fullyconv` at 12, A2C": _training(
        "a2c", Task(map=SHARDS.name, screen_size=12, minimap_size=12), BATCHES[:3], network="fullyconv"
    ),
    **{
        f"`units`, A2C, {name}": _training("a2c", Task(map=name), BATCHES if name == SHARDS.name else (256,))
        for name in MAP_NAMES
    },
    "`units`, distilling": _training("student", SHARDS, (256,)),
    "Save and restore, per game": (saves_and_restores, BATCHES),
}
_TINY = "a2c --env CartPole-v1 --run tiny --total_steps"
COMMANDS = {
    "Help": ["a2c --help"],
    "Start-up and restore": [f"{_TINY} 1", f"{_TINY} 2000 --restore", "evaluate --weights tiny --episodes 1"],
    "Start-up on a map": [
        "a2c --map MoveToBeacon --total_steps 16000 --run beacon",
        "plot logs/beacon --out curves.png",
    ],
    "Evaluation": ["evaluate --map DefeatRoaches --agent scripted", "evaluate --map CollectMineralShards"],
    "Video": ["evaluate --map DefeatRoaches --agent scripted --episodes 1 --video roaches.mp4"],
    "Recording": [
        "record --teacher scripted:MoveToBeacon --episodes 200 --out recording",
        "distill --demonstrations recording --total_steps 30000",
    ],
    "Stand-in": ["evaluate --map MoveToBeacon --agent scripted --episodes 4 --backend sc2"],
}


def cpu_seconds() -> float:
    """Of this process, and of its children that have ended."""
    return time.process_time() + sum(os.times()[2:4])


def cost(work: Work) -> float:
    """Microseconds per step, in the better of two windows, as one may hold the compiling of a rare graph."""
    costs = []
    for _ in range(2):
        started, steps = cpu_seconds(), 0
        while cpu_seconds() - started < WINDOW:
            steps += next(work)
        costs.append(1e6 * (cpu_seconds() - started) / steps)
    return min(costs)


def sweep(name: str) -> bool:
    make, batches = SWEEPS[name]
    costs, ageing = {}, 1.0
    for count in batches:
        work = make(count)
        next(work), next(work)  # these compile; DQN's first rollout is random, and needs no graph
        costs[count] = cost(work)
        if count == 16:
            cost(work)
            ageing = cost(work) / costs[count]
    rises = [large for small, large in itertools.combinations(costs, 2) if costs[large] > TOLERANCE * costs[small]]
    cells = [f"{costs[count]:,.1f}{' (rises)' * (count in rises)}" if count in costs else "" for count in BATCHES]
    later = f"{ageing:.2f}{' (rises)' * (ageing > TOLERANCE)}" if 16 in costs else ""
    print("|", " | ".join([name, *cells, later]), "|", flush=True)
    return not rises and ageing <= TOLERANCE


def time_commands(name: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        variables = os.environ | {"PYTHONPATH": str(Path(__file__).resolve().parents[1]), "no_proxy": "127.0.0.1"}

        def run(line: str) -> None:
            arguments = [sys.executable, "-m", *line.split()]
            subprocess.run(arguments, cwd=folder, env=variables, check=True, stdout=subprocess.DEVNULL)

        if name == "Stand-in":
            variables["SC2PATH"] = f"{folder}/standin"
            run("envs.sc2.standin standin")
        for line in COMMANDS[name]:
            started, cpu_started = time.monotonic(), cpu_seconds()
            run(f"runners.{line}")
            print(f"| `{line}` | {time.monotonic() - started:.1f} | {cpu_seconds() - cpu_started:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Cases: " + "; ".join([*SWEEPS, *COMMANDS]))
    parser.add_argument("names", nargs="*", default=[""])
    parts = [part.lower() for part in parser.parse_args().names]
    sweeps, commands = (
        [name for name in cases if any(part in name.lower() for part in parts)] for cases in (SWEEPS, COMMANDS)
    )
    if not sweeps and not commands:
        parser.error("no such case")
    if commands:
        print("| Command | Seconds | CPU seconds |\n|---|---|---|")
    for name in commands:
        time_commands(name)
    if sweeps:
        sizes = " | ".join(f"{count:,} env{'s' * (count > 1)}" for count in BATCHES)
        print(f"\n| CPU microseconds per step | {sizes} | Later over earlier |\n{'|---' * (len(BATCHES) + 2)}|")
    level = [sweep(name) for name in sweeps]
    sys.exit(not all(level))


if __name__ == "__main__":
    main()
