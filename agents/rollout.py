"""The records that pass between agents and the collector."""

from typing import NamedTuple

import numpy as np

from envs.spec import Observation


class Decision(NamedTuple):
    """What a player makes of a batch of observations. Every array is [B, ...]; what it does not know is None."""

    actions: np.ndarray
    log_probs: np.ndarray | None = None
    values: np.ndarray | None = None
    memory: np.ndarray | None = None
    summary: np.ndarray | None = None  # of the action distribution, for a student: see `Distribution.summary`


class Rollout(NamedTuple):
    """T steps of B games of one task, time first.

    `actions[t]` was taken on `observations[t]`, and led to `rewards[t]`, `terminated[t]` and `truncated[t]`. The next
    observation is `observations[t + 1]`, except after a cut-off, when it is `final_observations[t]`. A step that is
    not `valid` is no transition. The arrays are reused by the next rollout, so copy what you keep.
    """

    observations: Observation  # [T + 1, B, ...]
    actions: np.ndarray  # [T, B, width]
    log_probs: np.ndarray  # [T, B]
    values: np.ndarray  # [T, B]
    next_values: np.ndarray  # [T, B]: of the next observation, as defined above
    rewards: np.ndarray  # [T, B]
    terminated: np.ndarray  # [T, B]
    truncated: np.ndarray  # [T, B]
    valid: np.ndarray  # [T, B]
    final_observations: dict[int, Observation]  # step -> [B, ...], for the steps with a cut-off
    memory: np.ndarray | None = None  # [B, M]: the policy's, before the first step
    advice: dict[str, np.ndarray] | None = None  # [T, B, ...]: the fields of a teacher's `Decision`

    @property
    def ended(self) -> np.ndarray:
        return self.terminated | self.truncated

    @property
    def env_steps(self) -> int:
        return int(np.count_nonzero(self.valid))
