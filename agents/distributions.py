"""Action distributions over a batch of N states.

Sampling takes its randomness as `noise`, uniform in [0, 1), so that a run's random stream lives in NumPy and is
restored exactly. With no noise, a distribution gives its likeliest action.
"""

import math
from collections.abc import Mapping
from typing import Protocol

import numpy as np

from agents.lazy import Tensor, tf
from agents.losses import pick
from envs.spec import Spec

IMPOSSIBLE = -1e9  # a finite logit, so that gradients stay finite, whose probability is exactly 0


class Distribution(Protocol):
    def sample(self, noise: Tensor | None) -> tuple[Tensor, Tensor]:
        """Actions [N, width] and their log-probabilities [N]."""

    def assess(self, actions: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """The actions' log-probabilities [N], and each head's entropy [N]."""

    def summary(self) -> Tensor:
        """[N, K]: what a student needs of this distribution. The mean of two summaries describes their mixture."""

    def divergence(self, advice: Mapping[str, Tensor]) -> Tensor:
        """KL(teacher || this) [N], from the teacher's `summary`, and its sampled `actions` and their `log_probs`."""


class Choice:
    """One categorical choice [N, options], under a mask."""

    def __init__(self, logits: Tensor, mask: Tensor | None = None) -> None:
        if mask is not None:
            logits = tf.where(mask, logits, IMPOSSIBLE)
        self.logits = logits - tf.stop_gradient(tf.reduce_max(logits, -1, keepdims=True))
        weights = tf.exp(self.logits)
        total = tf.reduce_sum(weights, -1, keepdims=True)
        self.probs, self.log_probs = weights / total, self.logits - tf.math.log(total)

    def sample(self, noise: Tensor | None) -> Tensor:
        if noise is None:
            reached = self.logits >= 0
        else:
            # Rounding must never select an option of probability 0, nor run past the last one.
            reached = (_running_sum(self.probs) > noise[..., None] * 0.99999) & (self.probs > 0)
        options = self.logits.shape[-1]
        return tf.reduce_min(tf.where(reached, tf.range(options), options - 1), -1)

    def log_prob(self, choices: Tensor) -> Tensor:
        return pick(self.log_probs, choices)

    def entropy(self) -> Tensor:
        return -tf.reduce_sum(self.probs * self.log_probs, -1)

    def divergence(self, teacher_probs: Tensor) -> Tensor:
        return tf.reduce_sum(tf.math.xlogy(teacher_probs, teacher_probs) - teacher_probs * self.log_probs, -1)


def _running_sum(probs: Tensor) -> Tensor:
    options = probs.shape[-1]
    if options > 128 or tf.config.list_physical_devices("GPU"):  # whose matrix products round too coarsely
        return tf.cumsum(probs, -1)
    return probs @ np.triu(np.ones((options, options), np.float32))  # faster than cumsum under XLA


class Categorical:
    """Independent choices, one per element of a Discrete, MultiDiscrete or MultiBinary action."""

    def __init__(self, logits: Tensor, sizes: tuple[int, ...], mask: Tensor | None = None) -> None:
        self.logits = logits if mask is None else tf.where(mask, logits, IMPOSSIBLE)
        self._sizes = sizes
        # Elements of one size share one softmax, so that a wide MultiBinary does not make a wide graph.
        self._even = len(set(sizes)) == 1
        self._choices = [Choice(part) for part in self._split(self.logits)]

    def sample(self, noise: Tensor | None) -> tuple[Tensor, Tensor]:
        noises = [None] * len(self._choices) if noise is None else self._columns(noise)
        choices = [choice.sample(column) for choice, column in zip(self._choices, noises, strict=True)]
        actions = self._rows(choices)
        return actions, self.assess(actions)[0]

    def assess(self, actions: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        log_probs = [
            choice.log_prob(column) for choice, column in zip(self._choices, self._columns(actions), strict=True)
        ]
        return self._total(log_probs), {"action": self._total([choice.entropy() for choice in self._choices])}

    def summary(self) -> Tensor:
        return tf.reshape(tf.concat([choice.probs for choice in self._choices], -1), (-1, sum(self._sizes)))

    def divergence(self, advice: Mapping[str, Tensor]) -> Tensor:
        parts = zip(self._choices, self._split(advice["summary"]), strict=True)
        return self._total([choice.divergence(probs) for choice, probs in parts])

    def _split(self, joined: Tensor) -> list[Tensor]:
        return [tf.reshape(joined, (-1, self._sizes[0]))] if self._even else tf.split(joined, self._sizes, -1)

    def _columns(self, rows: Tensor) -> list[Tensor]:
        return [tf.reshape(rows, (-1,))] if self._even else tf.unstack(rows, len(self._sizes), -1)

    def _rows(self, columns: list[Tensor]) -> Tensor:
        return tf.reshape(tf.stack(columns, -1), (-1, len(self._sizes)))

    def _total(self, columns: list[Tensor]) -> Tensor:
        return tf.reduce_sum(self._rows(columns), -1)


class Gaussian:
    """A diagonal normal distribution. Its samples are unclipped: `Spec.to_env` clips what the env gets."""

    def __init__(self, mean: Tensor, log_std: Tensor) -> None:
        self.mean, self.log_std = mean, log_std + tf.zeros_like(mean)

    def sample(self, noise: Tensor | None) -> tuple[Tensor, Tensor]:
        actions = self.mean
        if noise is not None:
            actions += tf.exp(self.log_std) * tf.math.ndtri(tf.clip_by_value(noise, 1e-7, 1 - 1e-7))
        return actions, self.assess(actions)[0]

    def assess(self, actions: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        normalizer = tf.reduce_sum(self.log_std + 0.5 * math.log(2 * math.pi), -1)
        distance = tf.reduce_sum(tf.square((actions - self.mean) * tf.exp(-self.log_std)), -1)
        return -0.5 * distance - normalizer, {"action": normalizer + 0.5 * self.mean.shape[-1]}

    def summary(self) -> Tensor:
        return tf.concat([self.mean, tf.square(self.mean) + tf.exp(2 * self.log_std)], -1)

    def divergence(self, advice: Mapping[str, Tensor]) -> Tensor:
        mean, mean_square = tf.split(advice["summary"], 2, -1)
        # A recorded action has no spread, and the divergence from a point is infinite.
        variance = tf.maximum(mean_square - tf.square(mean), 1e-3)
        spread = (variance + tf.square(mean - self.mean)) * tf.exp(-2 * self.log_std)
        return tf.reduce_sum(self.log_std - 0.5 * tf.math.log(variance) + 0.5 * (spread - 1), -1)


def certain_summary(spec: Spec, actions: np.ndarray) -> np.ndarray:
    """The summary of a player that always takes `actions` [N, width], such as a script or a recording."""
    if spec.action.kind == "box":
        return np.concatenate([actions, np.square(actions)], -1).astype(np.float32)
    sizes = spec.action.sizes[:1] if spec.is_minigame else spec.action.sizes
    columns = [actions[:, [column]] == np.arange(size) for column, size in enumerate(sizes)]
    return np.concatenate(columns, -1, dtype=np.float32)
