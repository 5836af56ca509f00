"""stable-baselines3's side, and SBX's, which has the same interface."""

import importlib
import json
import sys

import gymnasium
import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_atari_env, make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecEnv, VecFrameStack, VecMonitor

from benchmarks.peers.meters import Race, Speed, serve
from benchmarks.peers.rows import BEACON, CARTPOLE, PONG


class Lent(VecEnv):
    """A Gymnasium vector env in stable-baselines3's terms, so that a peer can step its games as we do."""

    def __init__(self, envs: gymnasium.vector.VectorEnv) -> None:
        self._envs = envs
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> np.ndarray:
        return self._envs.reset(seed=self._seeds[0])[0]

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple:
        observations, rewards, terminated, truncated, _ = self._envs.step(self._actions)
        ended, infos = terminated | truncated, [{} for _ in rewards]
        return observations, rewards.astype(np.float32), ended, infos

    def close(self) -> None:
        self._envs.close()

    def get_attr(self, *_: object) -> list:
        return [None] * self.num_envs

    set_attr = env_method = env_is_wrapped = get_attr


def make_envs(job: dict, seed: int) -> VecEnv:
    name, count, vector = job["env"], job["envs"], job.get("vector")
    if name == BEACON:
        return VecMonitor(Lent(gymnasium.make_vec(f"envs:sc2/{BEACON}-v0", count, spaces="plain")))
    if vector == "ours":
        from envs.gym import make_gym_envs

        return Lent(make_gym_envs(name, count, training=True))
    if name == CARTPOLE:
        return make_vec_env(name, count, seed)
    importlib.import_module("ale_py")  # registers the games
    processes = {"vec_env_cls": SubprocVecEnv, "vec_env_kwargs": {"start_method": "fork"}} if vector else {}
    return VecFrameStack(make_atari_env(name, count, seed, **processes), 4)


class Ticks(BaseCallback):
    def __init__(self, job: dict, meter: Speed | Race) -> None:
        super().__init__()
        self._job, self._meter, self._done = job, meter, False

    def _on_rollout_start(self) -> None:
        model = self.model
        if model._n_updates:
            rewards = [episode["r"] for episode in model.ep_info_buffer] if self._job["env"] == BEACON else []
            policy = self._policy if self._job["env"] == CARTPOLE else None
            self._done = self._meter.tick(model.num_timesteps, np.mean(rewards) if rewards else None, policy)

    def _on_step(self) -> bool:
        return not self._done

    def _policy(self, observations: np.ndarray) -> np.ndarray:
        return self.model.predict(observations, deterministic=self._job["algorithm"] == "DQN")[0]


def train(job: dict, seed: int, meter: Speed | Race) -> int | None:
    library, settings = importlib.import_module(job.get("library", "stable_baselines3")), dict(job["settings"])
    for name in job.get("falling", ()):
        settings[name] = lambda left, start=settings[name]: left * start
    envs, policy = make_envs(job, seed), "CnnPolicy" if job["env"] == PONG else "MlpPolicy"
    # stable-baselines3 advises against a GPU for small networks.
    device = "auto" if policy == "CnnPolicy" else "cpu"
    model = getattr(library, job["algorithm"])(policy, envs, seed=seed, device=device, **settings)
    if job["env"] == PONG and job["algorithm"] == "DQN":
        model.replay_buffer.observations.fill(0)  # takes the memory that a full replay would
    model.learn(10**9 if isinstance(meter, Speed) else job["steps"], Ticks(job, meter), log_interval=None)
    envs.close()
    if "library" in job:
        return None
    return sum(weight.numel() for weight in getattr(model, "q_net", model.policy).parameters())


if __name__ == "__main__":
    # XLA takes its threads from the cores that the process may use, which the launcher sets for SBX.
    serve(train, None if "library" in json.loads(sys.argv[1]) else torch.set_num_threads)
