"""Replay memory: a ring of rows per game, in which a transition's next observation is simply the next row.

Some rows hold an observation and no transition: the last of a cut-off episode, the newest of all, and the older frames
of a stack that does not continue the one before. So each frame is stored once, and no ending is overwritten.
"""

from collections.abc import Mapping

import numpy as np

from agents.rollout import Rollout
from envs.spec import Observation, Spec


class SumTree:
    """Draws an index with probability proportional to its value, in logarithmic time."""

    def __init__(self, size: int) -> None:
        self._depth = max(1, (size - 1).bit_length())
        self.nodes = np.zeros(2 << self._depth)  # node n is the sum of nodes 2n and 2n + 1

    def set(self, indices: np.ndarray, values: np.ndarray) -> None:
        nodes = indices + (1 << self._depth)
        self.nodes[nodes] = values
        for _ in range(self._depth):
            nodes = nodes >> 1
            self.nodes[nodes] = self.nodes[2 * nodes] + self.nodes[2 * nodes + 1]

    def draw(self, uniform: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Indices, and their values."""
        nodes, remaining = np.ones(len(uniform), np.int64), uniform * self.nodes[1]
        for _ in range(self._depth):
            left = self.nodes[2 * nodes]
            right = (remaining >= left) & (self.nodes[2 * nodes + 1] > 0)
            nodes, remaining = 2 * nodes + right, remaining - left * right
        return nodes - (1 << self._depth), self.nodes[nodes]


class Replay:
    """Row r of game g is at the flat index r * games + g of every array."""

    def __init__(self, spec: Spec, size: int, games: int, rollout_steps: int, prioritized: bool = False) -> None:
        self._games, self._stack = games, spec.frame_stack
        self._rows = max(-(-size // games), (rollout_steps + 2) * (self._stack + 1))
        self._size = self._rows * games
        self._stacked = [name for name, leaf in spec.observations.items() if leaf.kind == "image" and self._stack > 1]
        self._observations = {
            name: np.zeros((self._size, *leaf.shape[name in self._stacked :]), leaf.array_dtype)
            for name, leaf in spec.observations.items()
        }
        self._actions, self._rewards = np.zeros(self._size, np.int32), np.zeros(self._size, np.float32)
        self._terminated, self._valid = np.zeros(self._size, bool), np.zeros(self._size, bool)
        self._newest = np.full(games, -1)  # each game's row of its newest observation, before wrapping
        self._tree = SumTree(self._size) if prioritized else None
        self._top_priority = np.ones(1)

    def add(self, rollout: Rollout) -> None:
        observations, games = rollout.observations, np.arange(self._games)
        # The games have started again, after a restore, if they do not go on from the newest observations.
        fresh = self._newest < 0
        for name, newest in self._read(self._index(self._newest, games)).items():
            fresh |= _differ(newest[None], observations[name][:1])[0]
        breaks = np.concatenate([fresh[None], rollout.truncated])  # [T + 1, B]
        for name in self._stacked:
            breaks[1:] |= _differ(observations[name][:-1, :, 1:], observations[name][1:, :, :-1])
        gaps = np.concatenate([fresh[None], 1 + rollout.truncated]) + breaks * (self._stack - 1)
        rows = self._newest + np.cumsum(gaps, 0)  # [T + 1, B]

        # The oldest rows are being overwritten, or are losing the frames behind them.
        spanned = self._newest + np.arange((rows[-1] - self._newest).max() + self._stack)[:, None]
        touched = self._index(spanned, games)[spanned < rows[-1] + self._stack]
        self._valid[touched] = False
        indices = self._index(rows, games)
        self._write(indices, observations)
        for name in self._stacked:
            for age in range(1, self._stack):
                older = (indices[breaks] - age * self._games) % self._size
                self._observations[name][older] = observations[name][:, :, -1 - age][breaks]
        for step, final in rollout.final_observations.items():
            cut = rollout.truncated[step]
            self._write(self._next(indices[step, cut]), {name: array[cut] for name, array in final.items()})
        taken = indices[:-1]
        self._actions[taken], self._rewards[taken] = rollout.actions[..., 0], rollout.rewards
        self._terminated[taken], self._valid[taken] = rollout.terminated, rollout.valid & (rollout.ended | ~breaks[1:])
        self._newest = rows[-1]
        if self._tree is not None:
            self._tree.set(touched, self._valid[touched] * self._top_priority)

    @property
    def is_empty(self) -> bool:
        return not self._valid[: self._filled].any()

    def draw(self, count: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Indices of transitions, and numbers proportional to their probabilities."""
        if self._tree is not None:
            return self._tree.draw(random.random(count))
        indices = random.integers(self._filled, size=count)
        while (missed := np.flatnonzero(~self._valid[indices])).size:
            indices[missed] = random.integers(self._filled, size=missed.size)
        return indices, np.ones(count)

    def transitions(self, indices: np.ndarray, n_step: int, discount: float) -> dict:
        """The discounted rewards of up to `n_step` steps, the observation after them, and that one's discount."""
        rewards, discounts = np.zeros(len(indices), np.float32), np.ones(len(indices), np.float32)
        last, going = indices, np.ones(len(indices), bool)
        for _ in range(n_step):
            rewards += going * discounts * self._rewards[last]
            discounts = np.where(going, discounts * np.float32(discount) * ~self._terminated[last], discounts)
            last = np.where(going, self._next(last), last)
            going &= (discounts > 0) & self._valid[last]
        return {
            "observations": self._read(indices),
            "actions": self._actions[indices],
            "rewards": rewards,
            "discounts": discounts,
            "next_observations": self._read(last),
        }

    def prioritize(self, indices: np.ndarray, priorities: np.ndarray) -> None:
        assert self._tree is not None
        self._tree.set(indices, priorities)
        self._top_priority = np.maximum(self._top_priority, priorities.max())

    def get_state(self) -> dict[str, np.ndarray]:
        state = {name: array[: self._filled] for name, array in self._rings().items()}
        state |= {"newest": self._newest, "top_priority": self._top_priority}
        return state if self._tree is None else state | {"tree": self._tree.nodes}

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        for name, array in self._rings().items():
            array[: len(state[name])] = state[name]
        self._newest, self._top_priority = state["newest"], state["top_priority"]
        if self._tree is not None:
            self._tree.nodes[:] = state["tree"]

    def _rings(self) -> dict[str, np.ndarray]:
        rings = {
            "actions": self._actions,
            "rewards": self._rewards,
            "terminated": self._terminated,
            "valid": self._valid,
        }
        return {**rings, **{f"observations/{name}": array for name, array in self._observations.items()}}

    @property
    def _filled(self) -> int:
        return min(self._size, (int(self._newest.max()) + 1) * self._games)

    def _index(self, rows: np.ndarray, games: np.ndarray) -> np.ndarray:
        return rows % self._rows * self._games + games

    def _next(self, indices: np.ndarray) -> np.ndarray:
        return (indices + self._games) % self._size

    def _write(self, indices: np.ndarray, observations: Observation) -> None:
        for name, ring in self._observations.items():
            array = observations[name]
            ring[indices] = array.take(-1, indices.ndim) if name in self._stacked else array

    def _read(self, indices: np.ndarray) -> Observation:
        frames = (indices[:, None] - np.arange(self._stack - 1, -1, -1) * self._games) % self._size
        return {
            name: ring.take(frames if name in self._stacked else indices, 0)
            for name, ring in self._observations.items()
        }


def _differ(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """bool [T, B]."""
    return (first != second).reshape(*first.shape[:2], -1).any(-1)
