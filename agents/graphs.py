"""Small tools for writing update graphs."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from agents.lazy import Tensor, tf
from envs.errors import UserError

Metrics = dict[str, Tensor]


def merge_time(nest: Any) -> Any:
    """[T, B, ...] to [T * B, ...]."""
    return tf.nest.map_structure(lambda tensor: tf.reshape(tensor, (-1, *tensor.shape[2:])), nest)


def repeat(step: Callable[[Tensor], Metrics], count: int, go_on: Callable[[Metrics], Tensor] | None = None) -> Metrics:
    """Runs `step(index)` up to `count` times inside one graph, while `go_on(its metrics)`.

    Returns the mean of each scalar over the steps taken, and the other metrics stacked, [count, ...].
    """
    if count == 1:
        return {name: metric[None] if metric.shape.rank else metric for name, metric in step(0).items()}
    if tf.executing_eagerly():
        taken = [step(0)]
        while len(taken) < count and (go_on is None or go_on(taken[-1])):
            taken.append(step(len(taken)))
        stacked = {name: tf.stack([metrics[name] for metrics in taken]) for name in taken[0]}
        return {name: tf.reduce_mean(rows) if rows.shape.rank == 1 else rows for name, rows in stacked.items()}

    # Tracing the step first shows what the loop must carry, without compiling the step twice.
    traced = tf.function(step, autograph=False).get_concrete_function(tf.TensorSpec((), tf.int32))
    shapes = {name: tuple(output.shape) for name, output in traced.structured_outputs.items()}

    def body(index: Tensor, _: Tensor, totals: Metrics) -> tuple[Tensor, Tensor, Metrics]:
        metrics = traced(index)
        totals = {
            name: tf.tensor_scatter_nd_update(total, [[index]], metrics[name][None])
            if shapes[name]
            else total + metrics[name]
            for name, total in totals.items()
        }
        return index + 1, go_on(metrics) if go_on else tf.constant(True), totals

    zeros = {name: tf.zeros((count, *shape) if shape else ()) for name, shape in shapes.items()}
    steps, _, totals = tf.while_loop(
        lambda index, going, _: going & (index < count), body, (0, True, zeros), parallel_iterations=1
    )
    return {name: total if shapes[name] else total / tf.cast(steps, tf.float32) for name, total in totals.items()}


def copy_weights(source: Mapping[str, Tensor], copies: Mapping[str, Tensor]) -> Metrics:
    for name, weight in source.items():
        copies[name].assign(weight)
    return {}


def assign(variables: Mapping[str, Tensor], arrays: Mapping[str, np.ndarray]) -> None:
    """Every variable must have its array, and every array its variable."""
    for name in sorted(variables.keys() | arrays.keys()):
        wanted, found = (tuple(held[name].shape) if name in held else "absent" for held in (variables, arrays))
        if wanted != found:
            raise UserError(f"The weights do not fit this network: {name} is {found} in them and {wanted} here.")
    for name, variable in variables.items():
        variable.assign(arrays[name])
