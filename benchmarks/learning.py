"""Trains each preset through the command line, times the whole process, and scores the weights with `evaluate`.

    python -m benchmarks.learning [--root DIR] [NAME ...]

A NAME picks the cases whose names contain it. Cases that use a teacher come after the cases that train it.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

from envs.sc2.interface import MAP_NAMES


class Case(NamedTuple):
    command: str
    seeds: int = 1
    episodes: int = 200
    skipped_seeds: int = 0  # those that the preset has since been tuned on


FIRST_SEED = 101  # presets are tuned on other seeds
MAPS = dict(zip(("beacon", "shards", "find", "roaches", "banelings", "gas", "marines"), MAP_NAMES, strict=True))
HARDER = list(MAPS)[2:]
FROM_STUDENT = "--init_from seven-teachers-101"
POLISHING = dict.fromkeys(("beacon", "roaches", "gas", "marines"), "--lr 5e-4 --total_steps 200000") | {
    "shards": "--lr 2e-3 --envs 256 --total_steps 8000000",
    "find": "--lr 2e-3 --envs 256 --total_steps 1200000",
}
SHARPENING = {
    "shards": "--lr 5e-4 --envs 256 --total_steps 1500000",
    "find": "--lr 2e-4 --envs 256 --total_steps 300000",
}
CASES = {
    "beacon-a2c": Case("a2c --map MoveToBeacon", 3),
    "shards-a2c": Case("a2c --map CollectMineralShards", 3),
    **{f"{name}-a2c": Case(f"a2c --map {MAPS[name]}") for name in HARDER},
    **{f"{name}-ppo": Case(f"ppo --map {MAPS[name]}", 3) for name in ("shards", *HARDER)},
    "find-ppo": Case("ppo --map FindAndDefeatZerglings", 3, skipped_seeds=4),
    "fullyconv-a2c": Case("a2c --map MoveToBeacon --network fullyconv --screen_size 16", skipped_seeds=2),
    **{f"beacon-{agent}": Case(f"{agent} --map MoveToBeacon", 3, 100) for agent in ("vpg", "ppo")},
    **{f"cartpole-{agent}": Case(f"{agent} --env CartPole-v1", 3, 100) for agent in ("a2c", "vpg", "dqn")},
    "cartpole-ppo": Case("ppo --env CartPole-v1", 3, 100, skipped_seeds=3),
    **{f"acrobot-{agent}": Case(f"{agent} --env Acrobot-v1", 3, 100) for agent in ("a2c", "ppo")},
    "acrobot-dqn": Case("dqn --env Acrobot-v1", 3, 100, skipped_seeds=6),
    "pendulum-ppo": Case("ppo --env Pendulum-v1", 3, 100),
    "lander-ppo": Case("ppo --env LunarLander-v3", 3, 100),
    "macros-dqn": Case("dqn --map BuildMarines", 3, 100),
    "pong-ppo": Case("ppo --env PongNoFrameskip-v4", 1, 100),
    "two-teachers": Case("distill --teacher beacon-a2c-101 --teacher shards-a2c-101"),
    "seven-teachers": Case("distill " + " ".join(f"--teacher scripted:{name}" for name in MAP_NAMES)),
    "coarse-teacher": Case("a2c --map MoveToBeacon --screen_size 16"),
    "fullyconv-student": Case("distill --teacher coarse-teacher-101 --network fullyconv", skipped_seeds=2),
    "small-student": Case("distill --teacher cartpole-dqn-101 --hidden 24"),
    "scripted-clone": Case("distill --demonstrations scripted-shards"),
    "simple-clone": Case("distill --demonstrations simple-shards"),
    "clone-then-ppo": Case("ppo --init_from simple-clone-101 --lr 5e-3"),
    **{
        f"{name}-specialist": Case(f"distill --teacher scripted:{MAPS[name]} {FROM_STUDENT} {flags}")
        for name, flags in POLISHING.items()
    },
    **{
        f"{name}-specialist-sharpened": Case(
            f"distill --teacher {name}-specialist-101 --init_from {name}-specialist-101 --temperature 0 {flags}"
        )
        for name, flags in SHARPENING.items()
    },
}
# The run that each file of weights/pretrained holds.
SHIPPED = {"student": "seven-teachers-101", "DefeatZerglingsAndBanelings": "banelings-ppo-103"}
SHIPPED |= {MAPS[name]: f"{name}-specialist{'-sharpened' * (name in SHARPENING)}-101" for name in POLISHING}
RECORDINGS = {"scripted-clone": "scripted", "simple-clone": "simple"}


def run(root: str, command: str) -> dict:
    name, *arguments = command.split()
    line = [sys.executable, "-m", f"runners.{name}", *arguments, "--root", root, "--json"]
    return json.loads(subprocess.run(line, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()[-1])


def measure(root: str, name: str, seed: int) -> str:
    case, command = CASES[name], CASES[name].command
    if kind := RECORDINGS.get(name):
        if not os.path.exists(f"{root}/{kind}-shards"):
            run(root, f"record --teacher {kind}:CollectMineralShards --episodes 500 --out {root}/{kind}-shards")
        command = command.replace(f"{kind}-shards", f"{root}/{kind}-shards")
    started, before = time.monotonic(), os.times()
    trained = run(root, f"{command} --seed {seed} --run {name}-{seed}")
    seconds, processor = time.monotonic() - started, sum(os.times()[2:4]) - sum(before[2:4])
    scored = run(root, f"evaluate --weights {name}-{seed} --episodes {case.episodes} --seed {seed}")
    scores = [
        f"{each['mean']:.2f} +/- {each['ci95']:.2f} on {each['backend']}" for each in scored.get("results", [scored])
    ]
    held_out = f", held-out accuracy {trained['held_out_accuracy']:.3f}" if kind else ""
    steps = f"{trained['env_steps']:,} steps at {trained['steps_per_second']:,.0f}/s"
    speed = f"{seconds:.0f} s ({processor:.0f} s of CPU), {steps}"
    return f"{name} seed {seed}: {speed}{held_out}: {'; '.join(scores)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[""])
    parser.add_argument("--root", help="keep the runs here")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name, case in CASES.items():
            if any(part in name for part in options.names):
                for seed in range(case.skipped_seeds, case.skipped_seeds + case.seeds):
                    print(measure(options.root or scratch, name, FIRST_SEED + seed), flush=True)


if __name__ == "__main__":
    main()
