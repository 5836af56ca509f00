"""Kills a run with SIGKILL again and again, and checks that it ends exactly as an undisturbed one does.

    python -m benchmarks.kills [--kills 50] [a2c vpg ppo dqn distill]

Runs save after every update, so many kills land in the middle of a save. Each life is forked from a server that has
imported TensorFlow and started nothing, which spares the import and changes nothing else.
"""

import argparse
import csv
import json
import multiprocessing
import os
import random
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from agents.lazy import prefer_onednn
from runners.graph_cache import use_graph_cache
from runners.run_folder import RunFolder, checkpoints_in, newest_checkpoint

MACROS = "--map BuildMarines --actions macro --step_mul 60 --envs 4 --steps 4 --hidden 16"
CASES = {
    "a2c": "a2c --map MoveToBeacon --envs 16 --steps 16 --total_steps 100000",
    "vpg": f"vpg {MACROS} --total_steps 8000",
    "ppo": f"ppo {MACROS} --recurrent --total_steps 8000",
    "dqn": f"dqn {MACROS} --prioritized --learning_starts 100 --replay_size 3000 --total_steps 8000",
    "distill": f"distill {MACROS} --teacher scripted:BuildMarines --teacher_fade 1 --total_steps 8000",
}


def live(arguments: list[str]) -> None:
    sys.argv = ["", *arguments[1:]]
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    runpy.run_module(f"runners.{arguments[0]}", run_name="__main__")


def survive(arguments: list[str], root: Path, kills: int, seed: int, longest_life: float = 0.1) -> int:
    """Returns how many kills landed before the run could finish."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    prefer_onednn()
    use_graph_cache()
    context, chance = multiprocessing.get_context("forkserver"), random.Random(seed)
    context.set_forkserver_preload(["tensorflow", "numba", "runners.training"])
    whole, killed = RunFolder(root, "whole"), RunFolder(root, "killed")

    def start(run: RunFolder, *more: str) -> Any:
        line = [*arguments, "--root", str(root), "--run", run.name, "--restore_or_init", *more]
        process = context.Process(target=live, args=(line,))
        process.start()
        return process

    landed = 0
    for life in range(kills):
        newest, process = checkpoints_in(killed.weights)[:1], start(killed, "--save_seconds", "1e-9")
        if life % 10 == 9:
            time.sleep(chance.uniform(0, 2))  # while it starts and restores
        else:
            while process.is_alive() and checkpoints_in(killed.weights)[:1] == newest:
                time.sleep(0.005)
            time.sleep(chance.uniform(0, longest_life))
        process.kill()
        process.join()
        assert process.exitcode in (0, -9), process.exitcode
        landed += process.exitcode == -9
    for run in (killed, whole):
        process = start(run)
        process.join()
        assert process.exitcode == 0
    compare(whole, killed)
    assert logged_steps(killed) == logged_steps(whole)
    assert board_steps(killed, fast=False) == board_steps(killed, fast=True) == logged_steps(whole)
    return landed


def compare(whole: RunFolder, other: RunFolder) -> None:
    """Weights, optimiser, replay and games are equal bit for bit, and so is the list of episodes."""
    np.testing.assert_equal(newest_checkpoint(other.weights).arrays, newest_checkpoint(whole.weights).arrays)
    episodes = [[row | {"seconds": ""} for row in rows(run, "episodes.csv")] for run in (whole, other)]
    assert episodes[0] and episodes[0] == episodes[1]
    assert logged_steps(other) == sorted(set(logged_steps(other)))


def rows(run: RunFolder, name: str) -> list[dict[str, str]]:
    with (run.logs / name).open() as file:
        return list(csv.DictReader(file))


def logged_steps(run: RunFolder) -> list[int]:
    return [int(row["env_steps"]) for row in rows(run, "metrics.csv")]


def board_steps(run: RunFolder, fast: bool, tag: str = "loss/total") -> list[int]:
    """The steps that TensorBoard shows, through its Python loader or its fast one."""
    if not fast:
        from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

        events = EventAccumulator(str(run.logs), size_guidance={"tensors": 0}).Reload()
        return [event.step for event in events.Tensors(tag)]
    import grpc
    import tensorboard_data_server
    from tensorboard import context
    from tensorboard.data import grpc_provider

    with tempfile.TemporaryDirectory() as scratch:
        port = Path(scratch) / "port"
        line = [tensorboard_data_server.server_binary(), f"--logdir={run.logs}", "--host=127.0.0.1", "--port=0"]
        line += [f"--port-file={port}", "--reload=once", "--samples-per-plugin=scalars=all", "--die-after-stdin"]
        with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL):
            steps, deadline = [], time.monotonic() + 60
            while not steps and time.monotonic() < deadline:
                time.sleep(0.5)
                if port.exists() and port.read_text().endswith("\n"):
                    address = f"127.0.0.1:{port.read_text().strip()}"
                    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
                        provider = grpc_provider.GrpcDataProvider(address, grpc_provider.make_stub(channel))
                        options = {"experiment_id": "", "plugin_name": "scalars", "downsample": 10**6}
                        found = provider.read_scalars(context.RequestContext(), **options)
                    steps = [point.step for point in found.get(".", {}).get(tag, [])]
            return steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agents", nargs="*", default=list(CASES))
    parser.add_argument("--kills", type=int, default=50)
    options = parser.parse_args()
    for name in options.agents:
        with tempfile.TemporaryDirectory() as root:
            landed = survive(CASES[name].split(), Path(root), options.kills, seed=1)
        print(json.dumps({"agent": name, "kills_survived": landed}), flush=True)


if __name__ == "__main__":
    main()
