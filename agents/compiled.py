"""Calls a TensorFlow function on NumPy arrays, as a compiled graph, at the lowest price per call."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from agents.lazy import tf

_TRACING = threading.Lock()  # threads that act at once should share one graph


def _flatten(nest: Any, leaves: list[np.ndarray]) -> Any:
    """Appends the arrays of `nest` to `leaves`, and returns a hashable description of the whole."""
    if isinstance(nest, dict):
        return tuple([(name, _flatten(nest[name], leaves)) for name in sorted(nest)])
    if isinstance(nest, list | tuple):
        return tuple([_flatten(item, leaves) for item in nest])
    if nest is None:
        return None
    leaves.append(nest)
    return nest.shape, nest.dtype


class Compiled:
    """`function` takes dicts, lists and tuples of tensors or None, and returns a flat dict of tensors.

    It is traced once per set of shapes. `jit` adds XLA, and `eager` drops graphs, so that a debugger can step in.
    """

    def __init__(self, function: Callable[..., dict[str, Any]], *, jit: bool, eager: bool) -> None:
        self._function, self._jit, self._eager = function, jit, eager
        self.graphs: dict[Any, _Graph] = {}

    def __call__(self, *arguments: Any) -> dict[str, np.ndarray]:
        leaves: list[np.ndarray] = []
        shapes = _flatten(arguments, leaves)
        if self._eager or tf.config.functions_run_eagerly():
            results = self._call_with(arguments, [tf.constant(leaf) for leaf in leaves])
            return {name: np.array(result) for name, result in results.items()}
        if shapes not in self.graphs:
            with _TRACING:
                if shapes not in self.graphs:
                    self.graphs[shapes] = self._trace(arguments, leaves)
        return self.graphs[shapes](leaves)

    def _trace(self, arguments: Any, leaves: list[np.ndarray]) -> "_Graph":
        layout = tf.nest.map_structure(lambda leaf: None if leaf is None else 0, arguments)  # not the arrays themselves
        traced = tf.function(
            lambda *tensors: self._call_with(layout, list(tensors)), jit_compile=self._jit, autograph=False
        )
        return _Graph(traced.get_concrete_function(*(tf.TensorSpec(leaf.shape, leaf.dtype) for leaf in leaves)))

    def _call_with(self, arguments: Any, tensors: list[Any]) -> dict[str, Any]:
        # tf.nest visits leaves in the order that `_flatten` does.
        tensors = tensors[::-1]
        return self._function(*tf.nest.map_structure(lambda leaf: None if leaf is None else tensors.pop(), arguments))


class _Graph:
    """A concrete function, run directly. Its own `__call__` checks the arguments again, which doubles a small call."""

    def __init__(self, concrete: Any) -> None:
        from tensorflow.python.eager import context, execute
        from tensorflow.python.framework.ops import EagerTensor

        concrete.add_to_graph()
        self.concrete, self._name, self._captured = concrete, concrete.name, concrete.captured_inputs
        self._outputs = sorted(concrete.structured_outputs)
        self._context, self._execute, self._tensor = context.context(), execute.execute, EagerTensor

    def __call__(self, leaves: list[np.ndarray]) -> dict[str, np.ndarray]:
        inputs = [self._tensor(leaf, None) for leaf in leaves] + self._captured  # naming a device would run an op
        outputs = self._execute(self._name, len(self._outputs), inputs, None, self._context)
        return {name: output.numpy() for name, output in zip(self._outputs, outputs or (), strict=True)}
