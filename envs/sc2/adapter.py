"""The base of wrappers that show a batch of minigames through other spaces."""

from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.vector import VectorWrapper
from gymnasium.vector.utils import batch_space

from envs.errors import UserError
from envs.sc2.interface import Interface, Observation


def one_game(observation: Any, index: int) -> Any:
    """One game's part of a batch's observation, without the batch axis."""
    if isinstance(observation, dict):
        return {name: array[index].copy() for name, array in observation.items()}
    return observation[index].copy()


class Adapter(VectorWrapper):
    """Keeps the games' `backend`, `map_name` and `interface`, and shows each observation through `convert`."""

    def __init__(self, envs: Any, observation_space: Space, action_space: Space) -> None:
        super().__init__(envs)
        self.games = envs
        self.backend: str = envs.backend
        self.map_name: str = envs.map_name
        self.interface: Interface = envs.interface
        self.single_observation_space, self.single_action_space = observation_space, action_space
        self.observation_space = batch_space(observation_space, self.num_envs)
        self.action_space = batch_space(action_space, self.num_envs)

    def convert(self, observation: Observation) -> Any:
        raise NotImplementedError

    def convert_finals(self, info: dict) -> dict:
        """Returns `info` with the last observation of each ended game converted too."""
        if "final_obs" not in info:
            return info
        finals = np.full(self.num_envs, None)
        for index, final in enumerate(info["final_obs"]):
            if final is not None:
                finals[index] = one_game(self.convert({name: array[None] for name, array in final.items()}), 0)
        return info | {"final_obs": finals}

    def check(self, actions: Any, sizes: np.ndarray) -> np.ndarray:
        """Returns `actions` as an array, if each game has integers from 0 to below `sizes`."""
        actions, shape = np.asarray(actions), (self.num_envs, *sizes.shape)
        if actions.shape != shape or actions.dtype.kind not in "iu":
            raise UserError(f"Actions must be integers of shape {shape}, not {actions.dtype} of shape {actions.shape}.")
        wrong = (actions < 0) | (actions >= sizes)
        if wrong.any():
            raise UserError(f"The action {actions[np.nonzero(wrong)[0][0]]} is outside {self.single_action_space}.")
        return actions


def require_units(envs: Any, what: str) -> None:
    if "units" not in envs.interface.parts:
        raise UserError(f'{what} need "units" among the parts of the observation.')
