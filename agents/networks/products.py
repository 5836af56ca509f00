"""Ordinary products and maxima, in the forms that XLA runs fast on a CPU."""

from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf

from agents.lazy import Tensor


class PerUnit(keras.Layer):
    """A dense ReLU layer from [K, U, N] to [width, U, N]. It has no bias, so padding stays zero."""

    def __init__(self, width: int, initializer: Callable[..., np.ndarray]) -> None:
        super().__init__()
        self._width, self._initializer = width, initializer

    def build(self, shape: tuple[int, ...]) -> None:
        self.kernel = self.add_weight(shape=(shape[0], self._width), initializer=self._initializer, name="kernel")

    def call(self, features: Tensor) -> Tensor:
        flat = _product(tf.convert_to_tensor(self.kernel.value), tf.reshape(features, (features.shape[0], -1)))
        return tf.nn.relu(tf.reshape(flat, (self._width, features.shape[1], -1)))


def turned(matrix: Tensor) -> Tensor:
    """The transpose, as a product with the identity. XLA would redo a plain one inside each loop that reads it."""
    rows, columns = matrix.shape
    if rows is None or (columns is not None and columns < rows):
        return tf.matmul(np.eye(columns, dtype=np.float32), matrix, transpose_b=True)
    return tf.matmul(matrix, np.eye(rows, dtype=np.float32), transpose_a=True)


@tf.custom_gradient
def _product(kernel: Tensor, columns: Tensor) -> tuple[Tensor, Callable[[Tensor], tuple[Tensor, Tensor]]]:
    """kernel^T columns. Of the ways to write it and its gradients, these are the ones that XLA runs fast."""
    return turned(kernel) @ columns, lambda upstream: (
        tf.matmul(columns, upstream, transpose_b=True),
        kernel @ upstream,
    )


@tf.custom_gradient
def largest(rows: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
    """The maximum over axis 1. Unlike TensorFlow's own gradient, this one does not make a pass to count ties."""
    top = tf.reduce_max(rows, 1)
    return top, lambda upstream: tf.where(rows == top[:, None], upstream[:, None], 0.0)
