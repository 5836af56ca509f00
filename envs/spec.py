"""A task's spaces as plain data, and the translation between an env's values and an agent's arrays.

An agent sees an observation as a flat dict of arrays, batch first, and gives its actions as one array [B, width].
A `Spec` is stored with the weights, so they load without the env.
"""

import dataclasses
import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from envs.errors import UserError

Observation = dict[str, np.ndarray]
Path = tuple[str | int, ...]

MASK = "available"
_MASK_NAMES = (("available",), ("action_mask",))
_SMALLEST_IMAGE = 36  # the three convolutions leave nothing of a smaller picture, so that is read as a vector
_MOST_CHOICES = 1_000_000


@dataclasses.dataclass(frozen=True)
class Leaf:
    """One array of an observation, or the action."""

    kind: str  # "box", "image", "categorical", "mask" or "minigame"
    shape: tuple[int, ...]
    dtype: str
    path: Path = ()
    sizes: tuple[int, ...] = ()  # categorical: how many values each element takes
    low: tuple[float, ...] = ()  # categorical: each element's first value; a box action or an image: its bounds
    high: tuple[float, ...] = ()

    @property
    def width(self) -> int:
        return math.prod(self.shape)

    @property
    def array_dtype(self) -> np.dtype:
        """The type that agents get: small integers stay small, because rollouts and replay store them."""
        dtype = np.dtype(self.dtype)
        if dtype.kind == "b":
            return np.dtype(np.uint8)
        if dtype.name in ("uint8", "int8", "int16", "int32"):
            return dtype
        return np.dtype(np.int32 if self.kind == "categorical" else np.float32)

    def __str__(self) -> str:
        return f"{self.kind}{list(self.sizes[:8] or self.shape)}"


@dataclasses.dataclass(frozen=True)
class Spec:
    """What an agent must know of a task to build its network."""

    observations: Mapping[str, Leaf]
    action: Leaf
    frame_stack: int = 1  # above 1, an image's first axis is a sliding window of frames

    @classmethod
    def of(cls, observation_space: spaces.Space, action_space: spaces.Space, frame_stack: int = 1) -> "Spec":
        """Describes one env's spaces, or names the space that cannot be played."""
        action = _action_leaf(action_space)
        leaves = {}
        for path, space in _walk(observation_space, ()):
            leaf = _observation_leaf(path, space)
            if path in _MASK_NAMES and action.kind == "categorical" and leaf.width == sum(action.sizes):
                leaves[MASK] = Leaf("mask", (leaf.width,), "int8", path)
            else:
                name = "/".join(map(str, path)) or "observation"
                leaves["observation/" + name if name == MASK else name] = leaf
        if not any(leaf.width for leaf in leaves.values() if leaf.kind != "mask"):
            raise UserError(f"Cannot play the observation space {observation_space}: it is empty.")
        return cls(leaves, action, frame_stack)

    @classmethod
    def of_minigame(cls, observation_space: Any, action_sizes: np.ndarray) -> "Spec":
        leaves = {
            name: Leaf("minigame", space.shape, space.dtype.name, (name,)) for name, space in observation_space.items()
        }
        return cls(leaves, Leaf("minigame", action_sizes.shape, "int32", sizes=tuple(action_sizes.tolist())))

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Spec":
        """The inverse of `dataclasses.asdict`, after a trip through JSON."""

        def leaf(fields: Mapping[str, Any]) -> Leaf:
            values: dict[str, Any] = {
                name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()
            }
            return Leaf(**values)

        observations = {name: leaf(fields) for name, fields in stored["observations"].items()}
        return cls(observations, leaf(stored["action"]), stored["frame_stack"])

    @property
    def is_minigame(self) -> bool:
        return self.action.kind == "minigame"

    @property
    def has_images(self) -> bool:
        return any(leaf.kind == "image" for leaf in self.observations.values())

    @property
    def observation_bytes(self) -> int:
        return sum(leaf.width * leaf.array_dtype.itemsize for leaf in self.observations.values())

    def same_spaces(self, other: "Spec") -> bool:
        """Whether one network can play both. Minigames differ only in padding and in the parts asked for."""
        return self.action == other.action and (self.is_minigame or self.observations == other.observations)

    def __str__(self) -> str:
        if self.is_minigame:
            return f"minigame actions at screen {self.action.sizes[1]} and minimap {self.action.sizes[3]}"
        return f"observations {', '.join(map(str, self.observations.values()))} with actions {self.action}"

    def blank_observation(self, *batch_shape: int) -> Observation:
        return {name: np.zeros((*batch_shape, *shape), dtype) for name, _, shape, dtype in self._layout}

    def from_env(self, observation: Any) -> Observation:
        """An env's observation, single or batched, as arrays [B, ...]."""
        arrays = {}
        for name, path, shape, dtype in self._layout:
            value = observation
            for key in path:
                value = value[key]
            arrays[name] = np.asarray(value, dtype).reshape((-1, *shape))
        return arrays

    def to_env(self, actions: np.ndarray) -> np.ndarray:
        """An agent's actions [B, width] as the env's. A bounded box is stretched from [-1, 1] and clipped."""
        action = self.action
        if action.kind == "minigame":
            return actions
        low, high, centre, reach = self.action_range
        if action.kind == "box":
            actions = np.clip(centre + reach * actions, low, high)
            if np.dtype(action.dtype).kind != "f":
                actions = np.rint(actions)
        elif any(action.low):
            actions = actions + low
        return actions.astype(self._action_dtype).reshape((-1, *action.shape))

    def from_env_actions(self, actions: np.ndarray) -> np.ndarray:
        """The inverse of `to_env`."""
        actions = actions.reshape(len(actions), -1)
        if self.action.kind == "minigame":
            return actions.astype(np.int32)
        low, _, centre, reach = self.action_range
        if self.action.kind == "box":
            return ((actions - centre) / np.where(reach > 0, reach, 1)).astype(np.float32)
        return (actions - low).astype(np.int32)

    def uniform_actions(self, observation: Observation, random: np.random.Generator) -> np.ndarray:
        """An agent's actions [B, width], uniform over a box or over the choices that the mask allows."""
        count, sizes = len(next(iter(observation.values()))), self.action.sizes
        if self.action.kind == "box":
            return random.uniform(-1, 1, (count, self.action.width)).astype(np.float32)
        draws = random.random((count, sum(sizes))) + (observation[MASK] > 0 if MASK in observation else 0)
        return np.stack([part.argmax(-1) for part in np.split(draws, np.cumsum(sizes)[:-1], -1)], -1, dtype=np.int32)

    @cached_property
    def _layout(self) -> list[tuple[str, Path, tuple[int, ...], np.dtype]]:
        return [(name, leaf.path, leaf.shape, leaf.array_dtype) for name, leaf in self.observations.items()]

    @cached_property
    def _action_dtype(self) -> np.dtype:
        return np.dtype(self.action.dtype)

    @cached_property
    def action_range(self) -> tuple[np.ndarray, ...]:
        low, high = np.array(self.action.low), np.array(self.action.high or self.action.low)
        # Some envs write "unbounded" as the largest float; stretching to that would overflow.
        bounded = (np.abs(low) < 1e30) & (np.abs(high) < 1e30)
        start, end = np.where(bounded, low, -1), np.where(bounded, high, 1)
        return low, high, np.clip((start + end) / 2, low, high), (end - start) / 2


def _walk(space: spaces.Space, path: Path) -> Iterator[tuple[Path, spaces.Space]]:
    if isinstance(space, spaces.Dict):
        for key, part in space.items():
            yield from _walk(part, (*path, key))
    elif isinstance(space, spaces.Tuple):
        for index, part in enumerate(space):
            yield from _walk(part, (*path, index))
    else:
        yield path, space


def _flat(values: Any) -> tuple:
    return tuple(np.ravel(values).tolist())


def _categorical(space: spaces.Discrete | spaces.MultiDiscrete, path: Path) -> Leaf:
    sizes = _flat(space.n if isinstance(space, spaces.Discrete) else space.nvec)
    if sum(sizes) > _MOST_CHOICES:
        raise UserError(f"Cannot play the space {space}: it has more than {_MOST_CHOICES:,} choices.")
    return Leaf("categorical", space.shape or (), str(space.dtype), path, sizes, _flat(space.start))


def _observation_leaf(path: Path, space: spaces.Space) -> Leaf:
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return _categorical(space, path)
    if not isinstance(space, spaces.Box | spaces.MultiBinary):
        raise UserError(
            f"Cannot play a {type(space).__name__} observation space. "
            "Use Box, Discrete, MultiDiscrete, MultiBinary, or a Dict or Tuple of these."
        )
    if isinstance(space, spaces.Box) and len(space.shape) in (2, 3) and sorted(space.shape)[-2] >= _SMALLEST_IMAGE:
        bounds = (float(space.low.min()), float(space.high.max())) if space.is_bounded() else (0.0, 1.0)
        return Leaf("image", space.shape, str(space.dtype), path, low=bounds[:1], high=bounds[1:])
    return Leaf("box", space.shape, str(space.dtype), path)


def _action_leaf(space: spaces.Space) -> Leaf:
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return _categorical(space, ())
    if isinstance(space, spaces.MultiBinary):
        width = math.prod(space.shape)
        return Leaf("categorical", space.shape, str(space.dtype), sizes=(2,) * width, low=(0,) * width)
    if isinstance(space, spaces.Box):
        return Leaf("box", space.shape, str(space.dtype), low=_flat(space.low), high=_flat(space.high))
    raise UserError(
        f"Cannot play a {type(space).__name__} action space. Use Discrete, MultiDiscrete, MultiBinary or Box."
    )
