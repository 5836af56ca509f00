"""Losses as pure functions of tensors [N]. `weights` is 1 for a real transition and 0 for any other."""

from agents.lazy import Tensor, tf


def mean(values: Tensor, weights: Tensor) -> Tensor:
    _same_shapes(values, weights)
    return tf.reduce_sum(values * weights) / tf.maximum(tf.reduce_sum(weights), 1.0)


def variance(values: Tensor, weights: Tensor) -> Tensor:
    return mean(tf.square(values - mean(values, weights)), weights)


def standardize(values: Tensor, weights: Tensor) -> Tensor:
    # A lone sample has no spread to be measured against, and centring would erase it.
    scaled = (values - mean(values, weights)) / (tf.sqrt(variance(values, weights)) + 1e-8)
    return tf.where(tf.reduce_sum(weights) > 1, scaled, values)


def policy_gradient(log_probs: Tensor, advantages: Tensor, weights: Tensor) -> Tensor:
    """-E[A log p(a|s)] (Williams 1992)."""
    _same_shapes(log_probs, advantages)
    return -mean(log_probs * tf.stop_gradient(advantages), weights)


def clipped_surrogate(
    log_probs: Tensor, old_log_probs: Tensor, advantages: Tensor, clip: float, weights: Tensor
) -> Tensor:
    """-E[min(r A, clip(r, 1 - e, 1 + e) A)], where r is new over old probability (Schulman et al. 2017, equation 7)."""
    _same_shapes(log_probs, old_log_probs, advantages)
    ratios = tf.exp(_log_ratios(log_probs, old_log_probs))
    return -mean(tf.minimum(ratios * advantages, tf.clip_by_value(ratios, 1 - clip, 1 + clip) * advantages), weights)


def approximate_kl(log_probs: Tensor, old_log_probs: Tensor, weights: Tensor) -> Tensor:
    """KL(old || new) from samples of the old policy, as E[r - 1 - log r], which is never negative."""
    log_ratios = _log_ratios(log_probs, old_log_probs)
    return mean(tf.exp(log_ratios) - 1 - log_ratios, weights)


def squared_error(values: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    _same_shapes(values, targets)
    return mean(tf.square(values - tf.stop_gradient(targets)), weights)


def huber(errors: Tensor) -> Tensor:
    """x^2 / 2 within 1 of zero, and |x| - 1/2 beyond."""
    inner = tf.minimum(tf.abs(errors), 1.0)
    return inner * (tf.abs(errors) - inner / 2)


def q_targets(rewards: Tensor, discounts: Tensor, next_q_values: Tensor, next_actions: Tensor) -> Tensor:
    """r + discount * Q'(s', a'), for `next_q_values` [N, actions] (Mnih et al. 2015). Double DQN changes only a'."""
    _same_shapes(rewards, discounts, next_actions)
    return tf.stop_gradient(rewards + discounts * pick(next_q_values, next_actions))


def pick(values: Tensor, indices: Tensor) -> Tensor:
    """values[n, indices[n]]. Written as a masked sum, whose gradient is far cheaper than a gather's."""
    chosen = tf.range(values.shape[-1]) == indices[..., None]
    return tf.reduce_sum(tf.where(chosen, values, 0.0), -1)


def _log_ratios(log_probs: Tensor, old_log_probs: Tensor) -> Tensor:
    return tf.minimum(log_probs - old_log_probs, 20.0)  # so that exp cannot overflow


def _same_shapes(first: Tensor, *others: Tensor) -> None:
    # [N] against [N, 1] would broadcast, and silently ruin the loss.
    assert first.shape.rank == 1 and all(first.shape == other.shape for other in others), (first, others)
