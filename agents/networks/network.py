"""What all networks share: encode an observation, add any memory, then a policy and a value."""

import contextlib
from collections.abc import Callable
from typing import Any, Self
from unittest import mock

import keras
import numpy as np
import tensorflow as tf

from agents.config import AgentConfig
from agents.distributions import Distribution
from agents.lazy import Tensor
from envs.spec import Observation, Spec

Tensors = dict[str, Tensor]


class Network:
    """Subclasses make their layers with `add` and `dense`, which name each weight and seed it from the config."""

    jit = True  # XLA speeds up small dense layers, and slows convolutions on a CPU
    noise_width = 1  # uniform numbers needed to sample one action
    recall_width = 0  # the columns of the memory that are for `recall`; a recurrent cell's come after them

    def __init__(self, spec: Spec, config: AgentConfig) -> None:
        self.spec, self.config = spec, config
        self.layers: dict[str, keras.Layer] = {}
        self.variables: Tensors = {}
        self.trainable: Tensors = {}
        self._keras_weights: dict[str, keras.Variable] = {}
        self._cell_width = config.hidden if getattr(config, "recurrent", False) else 0
        self._random = np.random.default_rng(config.seed)
        if self._cell_width:
            starts = {"kernel_initializer": self.orthogonal(1.0), "recurrent_initializer": self.orthogonal(1.0)}
            self._cell = self.add("memory", keras.layers.GRUCell(self._cell_width, **starts))

    @property
    def memory_width(self) -> int:
        return self.recall_width + self._cell_width

    def recall(self, observation: Tensors, memory: Tensor, ended: Tensor | None) -> tuple[Tensors, Tensor]:
        """The observation with what a fixed rule has kept of earlier ones, and the new memory [B, recall_width]."""
        raise NotImplementedError

    def encode(self, observation: Tensors) -> tuple[Tensor, Any]:
        """A state [N, width], and whatever else `policy` wants."""
        raise NotImplementedError

    def policy(self, state: Tensor, details: Any, observation: Tensors) -> Distribution:
        raise NotImplementedError

    def value(self, state: Tensor) -> Tensor:
        """[N]. The layers that only this uses have names that start with "value"."""
        raise NotImplementedError

    def select(self, observation: Observation) -> Observation:
        """The arrays [..., B, ...] that the network reads, without needless padding."""
        return {name: observation[name] for name in self.spec.observations}

    def track(self, observation: Tensors) -> Tensors:
        """Adds a batch of observations to the running statistics, if the network keeps any."""
        return {}

    def __call__(
        self, observation: Tensors, memory: Tensor | None = None, ended: Tensor | None = None
    ) -> tuple[Any, Tensor, Tensor | None]:
        """The policy's `Distribution`, the values [N] and the new memory [B, M].

        With `ended` [T, B], the N = T * B observations are sequences, time first, and memory is cleared after a step
        that ended an episode.
        """
        memories = [] if memory is None else tf.split(memory, [self.recall_width, self._cell_width], -1)
        if self.recall_width:
            observation, memories[0] = self.recall(observation, memories[0], ended)
        state, details = self.encode(observation)
        if self._cell_width:
            remembered, memories[1] = through_time(
                lambda inputs, memory: self._cell(inputs, [memory])[0], state, memories[1], ended
            )
            state = tf.concat([state, remembered], -1)
        memory = tf.concat(memories, -1) if memories else None
        return self.policy(state, details, observation), self.value(state), memory

    def using(self, weights: Tensors) -> contextlib.AbstractContextManager:
        """Within this block and this thread, the network has other values of its weights, such as a target's."""
        return keras.StatelessScope([(self._keras_weights[name], weight) for name, weight in weights.items()])

    def layer_outputs(self, observation: Observation) -> dict[str, np.ndarray]:
        """What each layer gives on a batch, found without a graph."""
        outputs = {}

        def recording(name: str, call: Callable[..., Tensor]) -> Callable[..., Tensor]:
            def record(*inputs: Any, **options: Any) -> Tensor:
                result = call(*inputs, **options)
                outputs[name] = np.asarray(tf.nest.flatten(result)[0])
                return result

            return record

        tensors = {name: tf.constant(array) for name, array in self.select(observation).items()}
        with contextlib.ExitStack() as patches:
            for name, layer in self.layers.items():
                patches.enter_context(mock.patch.object(layer, "call", recording(name, layer.call)))
            self(tensors, self.blank_memory(len(next(iter(tensors.values())))))[0].sample(None)
        return outputs

    def add(self, name: str, layer: keras.Layer) -> keras.Layer:
        self.layers[name] = layer
        return layer

    def dense(
        self, name: str, width: int, activation: str | None = None, gain: float = 2**0.5, **options: Any
    ) -> keras.Layer:
        return self.add(
            name, keras.layers.Dense(width, activation, kernel_initializer=self.orthogonal(gain), **options)
        )

    def convolution(
        self, name: str, filters: int, size: int, activation: str | None = "relu", gain: float = 2**0.5, **options: Any
    ) -> keras.Layer:
        start = self.orthogonal(gain)
        options = {"activation": activation, "kernel_initializer": start, "data_format": "channels_last", **options}
        return self.add(name, Convolution(filters, size, **options))

    def orthogonal(self, gain: float) -> Callable[..., np.ndarray]:
        """Keras' own initialisers start a TensorFlow kernel per shape, which takes a second in all."""

        def initialize(shape: tuple[int, ...], dtype: Any = None) -> np.ndarray:
            rows, columns = int(np.prod(shape[:-1])), shape[-1]
            matrix = self._random.standard_normal((max(rows, columns), min(rows, columns)), np.float32)
            if len(matrix) > 16 * matrix.shape[1]:
                matrix /= len(matrix) ** 0.5  # long random columns are as good as orthogonal
            else:
                matrix, triangle = np.linalg.qr(matrix)
                matrix *= np.sign(np.diag(triangle))
            return gain * (matrix if rows >= columns else matrix.T).reshape(shape)

        return initialize

    def blank_memory(self, count: int) -> np.ndarray | None:
        return np.zeros((count, self.memory_width), np.float32) if self.memory_width else None

    def blank_observation(self) -> Observation:
        """One observation that passes through every layer."""
        return self.select(self.spec.blank_observation(1))

    def create_weights(self) -> Self:
        """Keras makes a layer's weights at its first call. Tracing does that without running anything."""

        def run(observation: Tensors) -> None:
            self(observation, self.blank_memory(1))[0].sample(None)

        specs = {name: tf.TensorSpec(array.shape, array.dtype) for name, array in self.blank_observation().items()}
        tf.function(run, autograph=False).get_concrete_function(specs)
        for layer_name, layer in self.layers.items():
            # A user's layers are numbered, as Keras' own names for them differ from one process to the next.
            repeated = len({weight.name for weight in layer.weights}) < len(layer.weights)
            for index, weight in enumerate(layer.weights):
                name = f"{layer_name}/{index if repeated else weight.name}"
                self.variables[name], self._keras_weights[name] = weight.value, weight
                if weight.trainable:
                    self.trainable[name] = weight.value
        return self


class Convolution(keras.layers.Conv2D):
    """TensorFlow's oneDNN kernel takes about a hundred times as long on one image as on two, so it gets two."""

    def call(self, inputs: Tensor) -> Tensor:
        if inputs.shape[0] == 1:
            return super().call(tf.concat([inputs, inputs], 0))[:1]
        return super().call(inputs)


class Table(keras.Layer):
    """A plain trainable array."""

    def __init__(self, shape: tuple[int, ...], initializer: Any) -> None:
        super().__init__()
        self.table = self.add_weight(shape=shape, initializer=initializer, name="table")
        self.built = True

    @property
    def array(self) -> Tensor:
        return tf.convert_to_tensor(self.table.value)


def through_time(
    remember: Callable[[Tensor, Tensor], Tensor], inputs: Tensor, memory: Tensor, ended: Tensor | None
) -> tuple[Tensor, Tensor]:
    """The memory [N, M] that `remember(inputs, memory)` gives at each step, and the one [B, M] to go on with."""
    if ended is None:
        memory = remember(inputs, memory)
        return memory, memory

    def step(carried: tuple[Tensor, Tensor], now: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        output = remember(now[0], carried[1])
        return output, tf.where(now[1][:, None], 0.0, output)

    sequences = tf.reshape(inputs, (*ended.shape, inputs.shape[-1]))  # [T, B, width]
    outputs, memories = tf.scan(step, (sequences, ended), (memory, memory))
    return tf.reshape(outputs, (inputs.shape[0], memory.shape[-1])), memories[-1]


def chain(layers: list[keras.Layer], inputs: Tensor) -> Tensor:
    for layer in layers:
        inputs = layer(inputs)
    return inputs


def floats(tensor: Tensor) -> Tensor:
    return tf.cast(tensor, tf.float32)
