"""The distribution over PySC2 actions: a function under the mask, then the arguments that this function uses.

No function takes more than four arguments, one of each role, so four heads serve them all:
an `option` (such as queued), an `index` (of a group or a unit), a `point` (on screen or minimap), and a `corner`.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple, Protocol

import numpy as np
import tensorflow as tf

from agents.distributions import IMPOSSIBLE, Choice
from agents.lazy import Tensor
from envs.sc2.interface import ARGUMENT_COLUMNS, ARGUMENT_SIZES, FUNCTIONS, POINT_ARGUMENTS, Action, columns_of

OPTIONS = 5  # which also covers the five places of a production queue
INDICES = 24  # one page of the selection panel
NOISE_WIDTH = 12

ROLES = {
    "option": (
        "queued", "control_group_act", "select_point_act", "select_add", "select_unit_act", "select_worker",
        "build_queue_id",
    ),
    "index": ("control_group_id", "select_unit_id"),
    "point": ("screen", "minimap"),
    "corner": ("screen2",),
}  # fmt: skip
_MODELLED = np.array([function.modelled for function in FUNCTIONS])


def uses(function: Tensor, *arguments: str) -> Tensor:
    """bool [N]: whether each function takes one of these arguments."""
    table = [any(argument in entry.arguments for argument in arguments) for entry in FUNCTIONS]
    return tf.gather(table, function)


class Click(Protocol):
    """A distribution over pixels."""

    def sample(self, noise: Tensor | None) -> Tensor:
        """[N, 2], x then y, from a few columns of noise."""

    def assess(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """The pixels' log-probabilities [N], and the entropy [N]."""


class Arguments(NamedTuple):
    """A network's heads, given the function."""

    option: Tensor  # logits [N, OPTIONS]
    index: Tensor  # logits [N, INDICES]
    point: Click
    corner: Click
    snap: Callable[[Tensor], Tensor] = tf.identity  # from a teacher's point to the one that this network would click


class MinigameDistribution:
    def __init__(self, logits: Tensor, available: Tensor, arguments: Callable[[Tensor], Arguments]) -> None:
        self.function = Choice(logits, (available > 0) & _MODELLED)
        self._arguments = arguments

    def sample(self, noise: Tensor | None) -> tuple[Tensor, Tensor]:
        def part(columns: int | slice) -> Tensor | None:
            return None if noise is None else noise[:, columns]

        function = self.function.sample(part(0))
        heads = self._heads(function)
        widths: dict[str, int | slice] = {"option": 1, "index": 2, "point": slice(3, 8), "corner": slice(8, 12)}
        values = {role: heads[role].sample(part(columns)) for role, columns in widths.items()}
        columns: dict[int, Tensor] = {Action.FUNCTION: function[:, None]}
        for role, arguments in ROLES.items():
            value = values[role] if arguments[0] in POINT_ARGUMENTS else values[role][:, None]
            for argument in arguments:
                columns[ARGUMENT_COLUMNS[argument]] = tf.where(uses(function, argument)[:, None], value, 0)
        actions = tf.concat([columns[column] for column in sorted(columns)], -1)
        return actions, self.function.log_prob(function) + self._assess_arguments(function, heads, values)[0]

    def assess(self, actions: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        function = actions[:, Action.FUNCTION]
        log_probs, entropies = self._assess_arguments(function, self._heads(function), _read(function, actions))
        return self.function.log_prob(function) + log_probs, {"function": self.function.entropy(), **entropies}

    def neglect(self, actions: Tensor) -> Tensor:
        """[N]: the mean of -log p over the functions on offer, and over the options of the one that was taken.

        Unlike the entropy's, its gradient does not vanish with an action's probability, so it revives a dead one.
        """
        total = 0.0
        for choice in (self.function, self._heads(actions[:, Action.FUNCTION])["option"]):
            offered = tf.cast(choice.log_probs > IMPOSSIBLE / 2, tf.float32)
            total -= tf.reduce_sum(offered * choice.log_probs, -1) / tf.reduce_sum(offered, -1)
        return total

    def summary(self) -> Tensor:
        return self.function.probs

    def divergence(self, advice: Mapping[str, Tensor]) -> Tensor:
        """Exact over the function. Over its arguments it is the unbiased estimate from the teacher's own sample."""
        actions, function = advice["actions"], advice["actions"][:, Action.FUNCTION]
        # A script or a recording may use a function that has no effect, which is as good as waiting.
        idle = tf.reduce_sum(tf.where(_MODELLED, 0.0, advice["summary"]), -1, keepdims=True)
        probs = tf.where(_MODELLED, advice["summary"], 0.0) + idle * tf.one_hot(0, len(FUNCTIONS))
        heads, values = self._heads(function), _read(function, actions)
        ours = self._assess_arguments(function, heads, values | {"point": heads["snap"](values["point"])})[0]
        theirs = advice["log_probs"] - tf.math.log(tf.gather(advice["summary"], function, batch_dims=1))
        # An argument past the reach of its head has probability 0, and can teach nothing.
        reachable = tf.gather(_MODELLED, function) & (ours > -1e6)
        return self.function.divergence(probs) + tf.where(reachable, theirs - ours, 0.0)

    def _heads(self, function: Tensor) -> dict:
        heads = self._arguments(function)._asdict()
        for role, width in (("option", OPTIONS), ("index", INDICES)):
            sizes = [
                max(ARGUMENT_SIZES[name] if name in entry.arguments else 1 for name in ROLES[role])
                for entry in FUNCTIONS
            ]
            heads[role] = Choice(heads[role], tf.range(width) < tf.gather(sizes, function)[:, None])
        return heads

    def _assess_arguments(self, function: Tensor, heads: dict, values: dict) -> tuple[Tensor, dict[str, Tensor]]:
        """An argument that the function does not use adds nothing to the log-probability or the entropy."""
        total, entropies = 0.0, {}
        for role, arguments in ROLES.items():
            head, value, used = heads[role], values[role], uses(function, *arguments)
            log_prob, entropy = (
                (head.log_prob(value), head.entropy()) if isinstance(head, Choice) else head.assess(value)
            )
            total += tf.where(used, log_prob, 0.0)
            entropies[role] = tf.where(used, entropy, 0.0)
        return total, entropies


def _read(function: Tensor, actions: Tensor) -> dict[str, Tensor]:
    """Each role's value, from the column of the argument that the function uses."""
    values = {}
    for role, arguments in ROLES.items():
        value = sum(
            tf.where(uses(function, argument)[:, None], actions[:, columns_of(argument)], 0) for argument in arguments
        )
        values[role] = value if arguments[0] in POINT_ARGUMENTS else tf.squeeze(value, 1)
    return values
