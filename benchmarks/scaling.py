"""Measures what workers gain and cost, and projects that to larger clusters. See docs/scaling.md.

python -m benchmarks.scaling waiting   # eight workers against one, on an env that only waits
python -m benchmarks.scaling costs     # bytes and CPU time per update, and the projection
"""

import contextlib
import pickle
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from agents import A2C
from runners.building import make_agent, make_batches
from runners.cluster import connected, use_cores
from runners.collector import Games
from runners.loop import train
from runners.plan import make_plan
from runners.workers import Workers

UPDATES = 30
NETWORK_BYTES_PER_SECOND = 1.25e9  # assumed: 10 Gbit/s at the learner
REAL_STEP_SECONDS = 0.020  # assumed: the real game is not measured here


class Waits(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, 1, (4,))
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        return np.zeros(4, np.float32), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict]:
        time.sleep(0.020)
        return np.zeros(4, np.float32), float(action), False, False, {}


def waiting() -> None:
    speeds = {}
    for count in (1, 8):
        plan = make_plan(A2C, {"env": ("benchmarks.scaling:Waits",), "workers": count, "envs": count})
        agent = make_agent(plan)
        with contextlib.closing(Workers(plan, agent)) as workers:
            marks = [
                (time.perf_counter(), report.env_steps)
                for report in train(agent, workers, (UPDATES + 3) * count * plan.config.steps)
            ]
        seconds, steps = np.subtract(marks[-1], marks[2])
        speeds[count] = steps / seconds
        print(f"{count} workers: {speeds[count]:.1f} steps/s", flush=True)
    print(f"ratio: {speeds[8] / speeds[1]:.2f}")


class Costs(NamedTuple):
    """Of one update with one worker. Times are CPU seconds."""

    steps: int
    weight_bytes: int
    rollout_bytes: int
    playing: float  # games and acting
    learning: float
    exchange: float  # the learner's, to send weights and take in the rollout

    def speed(self, workers: int, waiting: float = 0.0) -> float:
        """Workers play at once; the learner then takes in and learns from their rollouts on one core."""
        return workers * self.steps / (self.playing + waiting + workers * self.serial)

    @property
    def serial(self) -> float:
        return self.learning + self.exchange + (self.weight_bytes + self.rollout_bytes) / NETWORK_BYTES_PER_SECOND


def cpu_seconds(work: Callable[[], object]) -> float:
    work()  # compiles
    times, deadline = [], time.monotonic() + 5
    while len(times) < 3 or (len(times) < UPDATES and time.monotonic() < deadline):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return statistics.median(times)


def measure(**flags: Any) -> Costs:
    plan = make_plan(A2C, {"map": ("MoveToBeacon",), "workers": 1, **flags})
    agent = make_agent(plan)
    with contextlib.ExitStack() as cleanup:
        games = Games(agent, make_batches(plan, plan.config.envs, cleanup))
        workers = cleanup.enter_context(contextlib.closing(Workers(plan, agent)))
        playing, exchange, experience = cpu_seconds(games.collect), cpu_seconds(workers.collect), games.collect()
        learning = cpu_seconds(lambda: agent.learn(experience.rollouts))
    sizes = [len(pickle.dumps(each)) for each in (agent.get_weights(), experience)]
    return Costs(plan.config.envs * plan.config.steps, *sizes, playing, learning, exchange)


def costs() -> None:
    use_cores(1)
    # The real game's observations are the simulator's, so only its time per step has to be assumed.
    cases = {
        "sim, units": ({}, 0.0),
        "sim, fullyconv": ({"network": "fullyconv", "screen_size": 32, "envs": 8}, 0.0),
        "sc2, units": ({"envs": 1, "steps": 64}, 64 * REAL_STEP_SECONDS),
    }
    with connected(None, 1):
        for name, (flags, waits) in cases.items():
            cost = measure(**flags)
            alone = cost.steps / (cost.playing + waits + cost.learning)
            projected = ", ".join(f"{cores} cores {cost.speed(cores - 1, waits):,.0f}" for cores in (8, 64, 512))
            print(
                f"{name}: {cost.steps} steps, weights {cost.weight_bytes / 1e3:,.0f} kB, rollout "
                f"{cost.rollout_bytes / 1e3:,.0f} kB, playing {cost.playing * 1e3:.1f} ms, learning "
                f"{cost.learning * 1e3:.1f} ms, exchange {cost.exchange * 1e3:.1f} ms\n"
                f"  projected steps/s: one process {alone:,.0f}, {projected}; "
                f"the learner takes half the time at {(cost.playing + waits) / cost.serial:,.1f} workers",
                flush=True,
            )


if __name__ == "__main__":
    for part in sys.argv[1:] or ("costs", "waiting"):
        {"waiting": waiting, "costs": costs}[part]()
