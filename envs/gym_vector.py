"""Copies of one Gymnasium env as a batch, stepped in this process or shared among worker processes."""

import copy
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate

from envs.workers import Worker, close_workers

# Observation, reward, terminated, truncated, and the final observation of an episode that has just ended.
Transition = tuple[Any, float, bool, bool, Any]


class EnvGroup:
    """Envs stepped in turn, each reset as its episode ends. The same code runs in the parent and in a worker."""

    def __init__(self, make: Callable[[], gymnasium.Env], count: int) -> None:
        self._envs = [make() for _ in range(count)]

    def spaces(self) -> tuple[gymnasium.Space, gymnasium.Space]:
        return self._envs[0].observation_space, self._envs[0].action_space

    def reset(self, seeds: Sequence[int | None]) -> list[Any]:
        return [env.reset(seed=seed)[0] for env, seed in zip(self._envs, seeds, strict=True)]

    def step(self, actions: Sequence[Any]) -> list[Transition]:
        transitions = []
        for env, action in zip(self._envs, actions, strict=True):
            observation, reward, terminated, truncated, _ = env.step(action)
            final = None
            if terminated or truncated:
                final = copy.deepcopy(observation)  # an env may reuse its array in `reset`
                observation, _ = env.reset()
            transitions.append((observation, np.asarray(reward).item(), bool(terminated), bool(truncated), final))
        return transitions

    def close(self) -> None:
        for env in self._envs:
            env.close()


class GroupedEnvs(VectorEnv):
    """`count` envs, split evenly among `workers` processes, or all in this one if that is 0.

    The transitions do not depend on `workers`. The envs' own infos are left out, since batching them can cost more
    than the step itself.
    """

    def __init__(self, make: Callable[[], gymnasium.Env], count: int, workers: int = 0) -> None:
        self.num_envs = count
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}
        self.workers: list[Worker] = []
        self._local = None if workers else EnvGroup(make, count)
        self._shares = list(itertools.pairwise(np.linspace(0, count, workers + 1).round().astype(int).tolist()))
        try:
            for start, stop in self._shares:
                self.workers.append(Worker(functools.partial(EnvGroup, make, stop - start)))
            for worker in self.workers:
                worker.receive()
                worker.note_descendants()
            self.single_observation_space, self.single_action_space = self._fetch_spaces()
        except BaseException:
            self.close()
            raise
        self.observation_space = batch_space(self.single_observation_space, count)
        self.action_space = batch_space(self.single_action_space, count)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        seeds = [None if seed is None else int(seed) + index for index in range(self.num_envs)]
        return self._stack(self._call("reset", seeds)), {}

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        # Copied, because an env may change its action in place, which a worker's env could not do to the caller.
        rows = actions.copy() if isinstance(actions, np.ndarray) else copy.deepcopy(actions)
        transitions = self._call("step", list(iterate(self.action_space, rows)))
        observations, rewards, terminated, truncated, finals = zip(*transitions, strict=True)
        info = {}
        if any(terminated) or any(truncated):
            info = {"final_obs": np.fromiter(finals, object), "_final_obs": np.logical_or(terminated, truncated)}
        return self._stack(observations), np.array(rewards, float), np.array(terminated), np.array(truncated), info

    def close_extras(self, **kwargs: Any) -> None:
        close_workers(self.workers)
        if self._local:
            self._local.close()

    def _fetch_spaces(self) -> tuple[gymnasium.Space, gymnasium.Space]:
        if self._local:
            return self._local.spaces()
        self.workers[0].send("spaces")
        return self.workers[0].receive()

    def _call(self, method: str, per_env: list[Any]) -> list[Any]:
        if self._local:
            return getattr(self._local, method)(per_env)
        for worker, (start, stop) in zip(self.workers, self._shares, strict=True):
            worker.send(method, per_env[start:stop])
        return [result for worker in self.workers for result in worker.receive()]

    def _stack(self, observations: Sequence[Any]) -> Any:
        space = self.single_observation_space
        if isinstance(space, gymnasium.spaces.Box):  # the usual case, several times as fast as the general one
            return np.array(observations, space.dtype)
        batch: Any = create_empty_array(space, self.num_envs)
        return concatenate(space, observations, batch)
