"""Returns and advantages, as pure functions of arrays [T, B], and the running scale of rewards."""

import numpy as np


def generalized_advantages(
    rewards: np.ndarray,
    values: np.ndarray,
    next_values: np.ndarray,
    terminated: np.ndarray,
    truncated: np.ndarray,
    valid: np.ndarray,
    discount: float,
    gae_lambda: float,
) -> np.ndarray:
    """A_t = sum_k (discount * lambda)^k * delta_(t+k), within an episode (Schulman et al. 2016, equation 16).

    A cut-off is not a death, so it bootstraps from `next_values`; a true ending does not. A step that is not `valid`
    has no advantage and passes none back.
    """
    assert rewards.ndim == 2 and rewards.shape == values.shape == next_values.shape == terminated.shape
    advantages = (rewards + discount * next_values * ~terminated - values) * valid
    carried = np.float32(discount * gae_lambda) * (valid & ~(terminated | truncated))
    for step in range(len(rewards) - 2, -1, -1):
        advantages[step] += carried[step] * advantages[step + 1]
    return advantages.astype(np.float32)


def explained_variance(values: np.ndarray, returns: np.ndarray) -> float:
    """1 for a perfect value function, 0 for a constant one, and below that for a worse one."""
    return 1 - _variance(returns - values) / (_variance(returns) + 1e-8)


def _variance(values: np.ndarray) -> float:
    """`np.var` spends 20 microseconds on its options, which a small update notices."""
    centred = values - values.sum() / values.size
    return float((centred * centred).sum()) / values.size


class RewardScale:
    """Divides one task's rewards by the running standard deviation of its discounted return."""

    def __init__(self) -> None:
        self.moments = np.zeros(3)  # count, sum and sum of squares
        self.returns: np.ndarray = np.zeros(0)  # [B]

    def __call__(self, rewards: np.ndarray, ended: np.ndarray, discount: float) -> np.ndarray:
        if self.returns.shape != rewards.shape[1:]:
            self.returns = np.zeros(rewards.shape[1:])
        returns = np.empty(rewards.shape)
        for step in range(len(rewards)):
            returns[step] = discount * self.returns + rewards[step]
            self.returns = returns[step] * ~ended[step]
        self.moments += returns.size, returns.sum(), np.square(returns).sum()
        _, mean, mean_square = self.moments / self.moments[0]
        spread = np.sqrt(max(mean_square - mean**2, 0) + 1e-8)
        # The first rewards of a sparse task are many spreads wide.
        return np.clip(rewards / spread, -10, 10).astype(np.float32)
