"""Atari games through ale-py's own vector env, with the preprocessing of Mnih et al. (2015)."""

from typing import Any

import ale_py
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper

from envs.workers import count_cores

FRAME_STACK = 4


class Atari(VectorWrapper):
    """Observations are uint8 [B, 4, 84, 84], oldest frame first; a new game's stack starts with three black frames.

    While training, rewards are clipped and a lost life is `terminated`, though the game and its stack go on.
    `info["score"]` is always the raw reward, and `info["game_over"]` marks the end of a whole game.
    """

    frame_stack = FRAME_STACK

    def __init__(self, env: VectorEnv, training: bool) -> None:
        super().__init__(env)
        self._training = training
        self._lives = np.zeros(env.num_envs, int)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        # The emulator takes seeds of 31 bits, and gives game i the seed plus i.
        observations, info = self.env.reset(seed=None if seed is None else int(seed) % (2**31 - self.num_envs))
        self._lives = info["lives"]
        return observations, {}

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        observations, rewards, terminated, truncated, emulator = self.env.step(np.asarray(actions, np.int32))
        scores, game_over, lives = rewards.astype(float), terminated | truncated, emulator["lives"]
        if self._training:
            # ale-py's `episodic_life` would start a new game at each lost life. Some games show no lives for a few
            # frames before they end, which is one ending and not two.
            terminated = terminated | (~game_over & (lives < self._lives) & (lives > 0))
        self._lives = lives
        info = {"score": scores, "game_over": game_over}
        ended = terminated | truncated
        if ended.any():
            finals = observations.copy()
            if game_over.any():
                finals[game_over] = emulator["final_obs"][game_over]
            info |= {"final_obs": finals, "_final_obs": ended}
        return observations, np.sign(scores) if self._training else scores, terminated, truncated, info


class _Emulators(ale_py.AtariVectorEnv):
    def __init__(self, **settings: Any) -> None:
        self.metadata = {}  # ale-py would write its autoreset mode into the dict that all vector envs inherit
        super().__init__(**settings)


def make_atari(spec: EnvSpec, count: int, training: bool) -> Atari:
    """The id chooses the game and its sticky actions. Every id gets four frames a step."""
    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    emulators = _Emulators(
        **{name: value for name, value in spec.kwargs.items() if name != "frameskip"},
        num_envs=count,
        num_threads=min(count, count_cores()),
        stack_num=FRAME_STACK,
        reward_clipping=False,
        autoreset_mode=AutoresetMode.SAME_STEP,
    )
    return Atari(emulators, training)
