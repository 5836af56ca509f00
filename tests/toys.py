"""Tiny envs that each isolate one skill or one fault. Commands reach them as tests.toys:NAME."""

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from envs.batch import Batch


def batch_of(*makers, mode=AutoresetMode.SAME_STEP):
    return Batch(SyncVectorEnv(list(makers), autoreset_mode=mode))


class Counter(gymnasium.Env):
    """Shows (episode, step), pays 1 a step, and ends or is cut off after `length` steps."""

    observation_space = spaces.Box(0, np.inf, (2,), np.float32)
    action_space = spaces.Discrete(2)

    def __init__(self, length=3, cut=False, blind=False):
        self.length, self.cut, self.blind, self.episode = length, cut, blind, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.episode, self.steps = self.episode + 1, 0
        return self.look(), {}

    def step(self, action):
        self.steps += 1
        over = self.steps == self.length
        return self.look(), 1.0, over and not self.cut, over and self.cut, {}

    def look(self):
        return np.array((1, 1) if self.blind else (self.episode, self.steps), np.float32)


class Poisoned(Counter):
    """Its 200th step shows NaN and -Inf."""

    lived = 0

    def step(self, action):
        self.lived += 1
        observation, *rest = super().step(action)
        return (np.array([np.nan, -np.inf], np.float32) if self.lived == 200 else observation), *rest


class Recall(gymnasium.Env):
    """Shows a cue, then nothing for three steps, and pays for naming the cue at the end."""

    observation_space = spaces.Discrete(3)
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.steps = int(self.np_random.integers(2)), 0
        return self.cue, {}

    def step(self, action):
        self.steps += 1
        return 2, float(self.steps == 4 and action == self.cue), self.steps == 4, False, {}


class Echo(gymnasium.Env):
    """One-step episodes that pay for the action that a hidden part of the observation names. It is strict."""

    def __init__(self, action_space, answers):
        self.action_space, self.answers = action_space, answers
        cue = spaces.Tuple([spaces.MultiBinary(2), spaces.Discrete(2, start=-7)])
        noise = {"box": spaces.Box(-1, 1, (2, 2), np.float64), "pair": spaces.MultiDiscrete([2, 3], start=[5, -1])}
        self.observation_space = spaces.Dict({"cue": cue, **noise})

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self.observation_space.seed(seed)
        self.shown = self.observation_space.sample()
        return self.shown, {}

    def step(self, action):
        assert self.action_space.contains(action), action
        answer = np.array(self.answers[self.shown["cue"][1] + 7])
        if isinstance(self.action_space, spaces.Box):
            reward = 1 - np.abs((action - answer) / (self.action_space.high - self.action_space.low)).mean()
        else:
            reward = np.mean(action == answer)
        return self.shown, float(reward), True, False, {}


class Masked(gymnasium.Env):
    """Pays the action's number, and fails on one that the mask forbids."""

    observation_space = spaces.Dict({"action_mask": spaces.MultiBinary(5), "state": spaces.Box(0, 1, (5,))})
    action_space = spaces.Discrete(5)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.mask = self.np_random.permutation(np.array([1, 1, 0, 0, 0], np.int8))
        return {"action_mask": self.mask, "state": self.mask.astype(np.float32)}, {}

    def step(self, action):
        assert self.mask[action]
        return self.reset()[0], float(action), True, False, {}
