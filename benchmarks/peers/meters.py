"""The clocks that every side is timed by. A side calls `tick` after each update that learns, and stops when told."""

import json
import math
import resource
import statistics
import sys
import time
from collections.abc import Callable

import gymnasium
import numpy as np
import psutil

FIRST_SEED = 101  # nothing is tuned on these
CHECKED_EPISODES = 20
CHECK_GROWTH = 1.1

Policy = Callable[[np.ndarray], np.ndarray]


def peak_bytes() -> int:
    """This process's peak, and what its children hold apart from it."""
    own = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return own + sum(child.memory_full_info().uss for child in psutil.Process().children(recursive=True))


class Speed:
    """Steps per second in windows of whole updates. Given `use_threads`, a window per count first finds the best."""

    def __init__(self, job: dict, use_threads: Callable[[int], None] | None) -> None:
        self._job, self._use_threads = job, use_threads
        self._untried = sorted({min(2**power, job["cores"]) for power in range(8)}) if use_threads else []
        self._trials: dict[int, float] = {}
        self._since: tuple[float, int] | None = None
        self.result: dict = {"speeds": []}

    def tick(self, steps: int, score: float | None, policy: Policy | None) -> bool:
        if self._since:
            seconds = time.perf_counter() - self._since[0]
            if seconds < self._job["window"]:
                return False
            speed = (steps - self._since[1]) / seconds
            if self._untried:
                self._trials[self._untried.pop()] = speed
            else:
                self.result["speeds"].append(speed)
        if self._use_threads:
            self.result["threads"] = self._untried[-1] if self._untried else max(self._trials, key=self._trials.get)
            self._use_threads(self.result["threads"])
        self._since = time.perf_counter(), steps
        if done := len(self.result["speeds"]) == self._job["runs"]:
            self.result["bytes"] = peak_bytes()
        return done


class Race:
    """Seconds to a score, without start-up: the steps before the first tick are charged at the later steps' rate.

    A map's score is that of the latest training episodes. On CartPole 100 of those take longer than learning does,
    so the clock stops for an evaluation whenever the steps have grown by a tenth.
    """

    def __init__(self, job: dict, cap: float) -> None:
        self._job, self._cap, self._first, self._check_at = job, cap, 0, 0.0
        self.seconds, self.ran, self.speed, self.ready_at = math.inf, 0.0, 0.0, 0.0

    def tick(self, steps: int, score: float | None, policy: Policy | None) -> bool:
        now = time.perf_counter()
        if not self._first:
            self._first, self._started, self.ready_at = steps, now, time.time()
            return self._cap == 0
        self.speed = (steps - self._first) / (now - self._started)
        self.ran = steps / self.speed
        if policy:
            score = None
            if steps >= self._check_at:
                score, self._check_at = _cartpole_score(policy, steps), steps * CHECK_GROWTH
                self._started += time.perf_counter() - now
        if score is not None and score >= self._job["score"]:
            self.seconds = self.ran
        return self.seconds < math.inf or now - self._started > self._cap


def _cartpole_score(policy: Policy, seed: int) -> float:
    envs = gymnasium.make_vec("CartPole-v1", CHECKED_EPISODES)
    observations, playing, total = envs.reset(seed=seed)[0], np.ones(CHECKED_EPISODES, bool), 0
    while playing.any():
        total += playing.sum()
        observations, _, terminated, truncated, _ = envs.step(policy(observations))
        playing &= ~(terminated | truncated)
    return total / CHECKED_EPISODES


def serve(train: Callable[[dict, int, Speed | Race], int], use_threads: Callable[[int], None] | None = None) -> None:
    """Carries out the job on the command line. `train(job, seed, meter)` returns its count of parameters."""
    job = json.loads(sys.argv[1])
    if job["score"] is None:
        meter = Speed(job, use_threads)
        result = {"parameters": train(job, FIRST_SEED, meter)} | meter.result
    else:
        races: list[Race] = []
        if use_threads:
            use_threads(job["threads"])
        for seed in range(FIRST_SEED, FIRST_SEED + job["seeds"]):
            races.append(Race(job, job["cap"]))
            train(job, seed, races[-1])
            if len(races) == 1:
                memory = peak_bytes()  # later seeds add their leftovers
            if sum(race.seconds == math.inf for race in races) > job["seeds"] / 2:
                break  # the median is a miss, whatever the other seeds do
        result = {name: [getattr(race, name) for race in races] for name in ("seconds", "ran")}
        result["speeds"] = [race.speed for race in races]
        result |= {"bytes": memory, "start_up": races[0].ready_at - job["launched"]}
        result["median"] = statistics.median(result["seconds"])
    print("\n" + json.dumps(result))
