"""A user's own module of envs."""

import os
import sys
import time

import gymnasium
import numpy as np
from gymnasium import spaces


class Counter(gymnasium.Env):
    """Counts from a seeded start, in one array that it reuses. Action 1 ends the episode."""

    observation_space = spaces.Dict(count=spaces.Box(0, 2000, (1,)), pair=spaces.Tuple([spaces.Discrete(2)] * 2))
    action_space = spaces.Discrete(2)

    def __init__(self, sleep=0.0):
        self.sleep, self.count = sleep, np.zeros(1, np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count[0] = self.np_random.integers(1000)
        return {"count": self.count, "pair": (0, int("tensorflow" in sys.modules and self.sleep > 0))}, {}

    def step(self, action):
        if self.sleep:
            time.sleep(self.sleep)
        self.count += 1
        return {"count": self.count, "pair": (action, 0)}, 0.5, action == 1, False, {}


class Faulty(Counter):
    def step(self, action):
        print("An env may print.", flush=True)
        if action == 1:
            raise KeyError("the lever is stuck")
        if action == 2:
            os._exit(7)
        if action == 3:
            time.sleep(600)
        return super().step(action)


gymnasium.register("Counter-v0", Counter, max_episode_steps=3)
gymnasium.register("Waiting-v0", Counter, kwargs={"sleep": 0.005})
