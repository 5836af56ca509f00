"""Proximal policy optimisation (Schulman et al. 2017), with all of an update's minibatches inside one graph."""

from dataclasses import dataclass

import numpy as np

from agents import losses
from agents.graphs import Metrics, merge_time, repeat
from agents.lazy import Tensor, tf
from agents.policy_gradient import ActorCriticConfig, PolicyGradient, Sample
from envs.fields import setting


@dataclass(frozen=True, kw_only=True)
class PPOConfig(ActorCriticConfig):
    epochs: int = setting(4, "Passes over each rollout.", least=1, most=1000)
    minibatches: int = setting(4, "Minibatches per pass; fewer if the rollout is too small.", least=1, most=65_536)
    clip_range: float = setting(0.2, "How far a probability ratio may move from 1 and still gain.", above=0, most=1)
    target_kl: float | None = setting(None, "End an update once a minibatch's KL passes 1.5 times this.", above=0)

    @property
    def gradient_rows(self) -> float:
        return super().gradient_rows / self.minibatches


class PPO(PolicyGradient):
    Config = PPOConfig

    def policy_loss(self, log_probs: Tensor, advantages: Tensor, steps: dict[str, Tensor]) -> tuple[Tensor, Metrics]:
        old_log_probs, weights = steps["log_probs"], steps["weights"]
        loss = losses.clipped_surrogate(log_probs, old_log_probs, advantages, self.config.clip_range, weights)
        return loss, {"approximate_kl": losses.approximate_kl(log_probs, old_log_probs, weights)}

    def arrange(self, sample: Sample) -> tuple[Sample, np.ndarray]:
        """Pairs the sample with its shuffled rows, [epochs * minibatches, size]. With memory, a row is a whole game."""
        steps, games = sample.steps["weights"].shape
        rows = steps * games if sample.memory is None else games
        minibatches = min(self.config.minibatches, rows)
        order = np.tile(np.arange(rows, dtype=np.int32), (self.config.epochs, 1))
        order = self.random_for(0).permuted(order, axis=1)[:, : rows - rows % minibatches]
        return sample, order.reshape(-1, rows // minibatches)

    def train(self, batch: tuple[Sample, Tensor]) -> Metrics:
        sample, order = batch
        limit = self.config.target_kl
        go_on = None if limit is None else lambda metrics: metrics["approximate_kl"] <= 1.5 * limit
        return repeat(lambda index: self.optimize_loss(self.loss, _take(sample, order[index])), order.shape[0], go_on)


def _take(sample: Sample, rows: Tensor) -> Sample:
    if sample.memory is None:
        return Sample(tf.nest.map_structure(lambda steps: tf.gather(steps, rows)[None], merge_time(sample.steps)), None)
    games = tf.nest.map_structure(lambda steps: tf.gather(steps, rows, axis=1), sample.steps)
    return Sample(games, tf.gather(sample.memory, rows))
