"""Any `VectorEnv` behind one way of stepping. Episode endings are settled here, once."""

from typing import Any, NamedTuple, Self

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from envs.finite import require_finite
from envs.sc2.spaces import MAPS
from envs.spec import Observation, Spec

LONG_EPISODE = 500  # steps


class Episode(NamedTuple):
    """A finished episode. Its reward is the game's own score, never a clipped or scaled one."""

    env: int
    reward: float
    length: int


class Step(NamedTuple):
    """What one action per env led to. Every array is [B].

    Where `valid` is False the step is no transition: the env spent it on a reset, or its game broke. Such a step is
    also `terminated`, so that nothing carries across it.
    """

    observation: Observation  # what to act on next
    rewards: np.ndarray
    terminated: np.ndarray  # a true ending: no future to bootstrap from
    truncated: np.ndarray  # a cut-off: the future is that of `final_observation`
    valid: np.ndarray
    final_observation: Observation | None  # None unless some env was truncated
    episodes: list[Episode]


def spec_of(envs: Any) -> Spec:
    observations, actions = envs.single_observation_space, envs.single_action_space
    if hasattr(envs, "interface") and hasattr(actions, "nvec") and "player" in getattr(observations, "spaces", ()):
        return Spec.of_minigame(observations, actions.nvec)
    return Spec.of(observations, actions, getattr(envs, "frame_stack", 1))


class Batch:
    """Steps a vector env with an agent's arrays, in any autoreset mode, and scores its episodes."""

    def __init__(self, envs: VectorEnv, name: str = "task") -> None:
        self.envs, self.name, self.count = envs, name, envs.num_envs
        self.spec = spec_of(envs)
        self.backend: str = getattr(envs, "backend", "gymnasium")
        self.observation: Observation = {}
        self._mode = AutoresetMode(envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._floats = [name for name, leaf in self.spec.observations.items() if leaf.array_dtype.kind == "f"]
        self._scores = np.zeros(self.count)
        self._lengths = np.zeros(self.count, np.int64)
        self._all = np.ones(self.count, bool)
        self._resetting: np.ndarray | None = None  # in next-step mode, the envs whose next step is a reset

    def reset(self, seed: int | None = None) -> Observation:
        self._scores[:], self._lengths[:], self._resetting = 0, 0, None
        self.observation = self._read(self.envs.reset(seed=seed)[0])
        return self.observation

    def stagger(self) -> np.ndarray:
        """Spreads fresh games of a long map over its episode, and returns which first episodes are then not whole.

        Games in step would show a learner only openings for hundreds of updates, and then only endings.
        """
        if self.backend != "sim" or not hasattr(self.envs, "interface"):
            return ~self._all
        games = self._saveable.unwrapped
        if MAPS[games.map_name].episode_loops <= LONG_EPISODE * games.interface.step_mul:
            return ~self._all
        shortened = games.stagger()
        self.observation = self._read(self._saveable.observe())
        return shortened

    def step(self, actions: np.ndarray) -> Step:
        raw, rewards, terminated, truncated, info = self.envs.step(self.spec.to_env(actions))
        observation = self._read(raw)
        valid = self._all if self._resetting is None else ~self._resetting
        ended = terminated | truncated
        rewards = rewards.astype(np.float32)
        require_finite("The reward", rewards)
        self._scores += info["score"] if "game_over" in info else rewards
        self._lengths += valid

        final, episodes, self._resetting = None, [], None
        if np.count_nonzero(ended):
            # A lost Atari life ends a training episode, but the score runs on to the end of the game.
            over = info.get("game_over", ended)
            if "dropped" in info:
                valid = valid & ~info["dropped"]
            scored = (over & valid).nonzero()[0]
            episodes = list(
                map(Episode, scored.tolist(), self._scores[scored].tolist(), self._lengths[scored].tolist())
            )
            self._scores[over], self._lengths[over] = 0, 0
            truncated = truncated & ~terminated & valid
            if np.count_nonzero(truncated):
                final = self._final_observation(observation, truncated, info)
            if self._mode is AutoresetMode.NEXT_STEP:
                self._resetting = ended
            elif self._mode is AutoresetMode.DISABLED:
                observation = self._read(self.envs.reset(options={"reset_mask": ended})[0])
        self.observation = observation
        # New arrays, as a rollout keeps them and an env may reuse its own.
        return Step(observation, rewards, terminated | ~valid, truncated & valid, valid, final, episodes)

    def get_state(self) -> dict[str, np.ndarray]:
        """All that an exact restore needs, or nothing where the games cannot be saved."""
        if not hasattr(self.envs, "get_state") or self.backend != "sim":
            return {}
        games = {f"games/{name}": array for name, array in self._saveable.get_state().items()}
        return {**games, "scores": self._scores.copy(), "lengths": self._lengths.copy()}

    def set_state(self, state: dict[str, np.ndarray]) -> None:
        games = {name.removeprefix("games/"): array for name, array in state.items() if name.startswith("games/")}
        self._saveable.set_state(games)
        self._scores[:], self._lengths[:] = state["scores"], state["lengths"]
        self.observation = self._read(self._saveable.observe())

    def close(self) -> None:
        self.envs.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _saveable(self) -> Any:
        return self.envs

    def _read(self, raw: Any) -> Observation:
        observation = self.spec.from_env(raw)
        for name in self._floats:
            require_finite(f"The observation {name!r}", observation[name])
        return observation

    def _final_observation(self, observation: Observation, truncated: np.ndarray, info: dict) -> Observation:
        final = {name: array.copy() for name, array in observation.items()}
        if self._mode is AutoresetMode.SAME_STEP:
            finals = info["final_obs"]
            # Gymnasium gives one object per env; native vector envs give a whole batch.
            per_env = isinstance(finals, np.ndarray) and finals.dtype == object
            whole = None if per_env else self.spec.from_env(finals)
            for env in np.flatnonzero(truncated):
                source, row = (self._read(finals[env]), 0) if whole is None else (whole, env)
                for name, array in source.items():
                    final[name][env] = array[row]
        return final
