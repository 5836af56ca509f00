"""Memory, and the time to save and restore, over a run ten times its preset's length.

python -m benchmarks.long_run
"""

import contextlib
import io
import statistics
import tempfile
import time
from collections.abc import Callable
from typing import Any
from unittest import mock

import psutil

from agents import A2C, DQN
from runners import session, training
from runners.plan import make_plan

CASES = {
    "MoveToBeacon": (A2C, {"map": ("MoveToBeacon",)}),
    "CartPole": (DQN, {"env": ("CartPole-v1",), "replay_size": 40_000}),
}


def timed(function: Callable[..., Any], seconds: list[float]) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        started = time.perf_counter()
        result = function(*arguments)
        seconds.append(time.perf_counter() - started)
        return result

    return call


def measure(kind: Any, given: dict[str, Any], root: str) -> list[str]:
    length, lines = make_plan(kind, given).config.horizon, []
    for times in (1, 10):
        saves, restores, megabytes = [], [], {}
        flags = given | {"root": root, "run": f"x{times}", "total_steps": times * length, "save_seconds": 1}

        def watch(report: Any, megabytes: dict[int, float] = megabytes) -> None:
            if report.env_steps // length not in megabytes:
                megabytes[report.env_steps // length] = psutil.Process().memory_info().rss / 1e6

        with mock.patch.object(session.Session, "save", timed(session.Session.save, saves)):
            training.run_training(kind, flags, watch)
        with (
            mock.patch.object(training, "newest_checkpoint", timed(training.newest_checkpoint, restores)),
            mock.patch.object(kind, "restore", timed(kind.restore, restores)),
            mock.patch.object(session.Session, "restore", timed(session.Session.restore, restores)),
            mock.patch.object(session, "Logs", timed(session.Logs, restores)),
        ):
            training.run_training(kind, flags | {"restore": True, "total_steps": 11 * length}, lambda _: True)
        memory = ", ".join(f"{value:.0f}" for multiple, value in megabytes.items() if multiple)
        lines.append(
            f"x{times}: save {1e3 * statistics.median(saves[-3:]):.0f} ms, restore {1e3 * sum(restores):.0f} ms, "
            f"MB after each preset length: {memory}"
        )
    return lines


if __name__ == "__main__":
    for name, (kind, given) in CASES.items():
        with tempfile.TemporaryDirectory() as root, contextlib.redirect_stdout(io.StringIO()):
            lines = measure(kind, given, root)
        print(f"{kind.__name__} on {name}", *lines, sep="\n  ", flush=True)
