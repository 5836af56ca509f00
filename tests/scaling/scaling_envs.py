"""Envs that go wrong on purpose."""

import os

import gymnasium
import numpy as np


class Breaks(gymnasium.Env):
    """Raises in the first step that it takes on a worker."""

    observation_space = gymnasium.spaces.Box(0, 1, (2,))
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(2, np.float32), {}

    def step(self, action):
        if "RALLYPOINT_CORES" in os.environ:
            raise ZeroDivisionError("the cart fell off")
        return np.zeros(2, np.float32), 0.0, False, False, {}
