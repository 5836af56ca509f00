"""The network for Gymnasium spaces and macro actions: convolutions on images, and dense layers on the rest."""

import keras
import numpy as np
import tensorflow as tf

from agents.config import AgentConfig
from agents.distributions import Categorical, Distribution, Gaussian
from agents.lazy import Tensor
from agents.networks.network import Network, Table, Tensors, chain, floats
from envs.spec import MASK, Leaf, Spec

_PATCH = 4


class Normalizer(keras.Layer):
    """Running mean and variance. They are weights, so that they are saved and exported with the rest."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.count = self.add_weight(shape=(), initializer="zeros", trainable=False, name="count")
        self.mean = self.add_weight(shape=(width,), initializer="zeros", trainable=False, name="mean")
        self.variance = self.add_weight(shape=(width,), initializer="ones", trainable=False, name="variance")

    def call(self, inputs: Tensor) -> Tensor:
        return tf.clip_by_value((inputs - self.mean) * tf.math.rsqrt(self.variance + 1e-8), -10.0, 10.0)

    def track(self, inputs: Tensor) -> None:
        mean, variance = tf.nn.moments(inputs, [0])
        share, shift = inputs.shape[0] / (self.count + inputs.shape[0]), mean - self.mean
        self.variance.assign((1 - share) * (self.variance + share * tf.square(shift)) + share * variance)
        self.mean.assign_add(share * shift)
        self.count.assign_add(float(inputs.shape[0]))


class General(Network):
    """On vectors the policy and the value have towers of their own; an image's encoder, or a user's, is shared."""

    def __init__(self, spec: Spec, config: AgentConfig, encoder: keras.Layer | None = None) -> None:
        super().__init__(spec, config)
        self.noise_width = spec.action.width
        self._leaves = {name: leaf for name, leaf in spec.observations.items() if leaf.kind != "mask"}
        self._boxes = [name for name, leaf in self._leaves.items() if leaf.kind == "box"]
        self._normalizer = None
        if config.normalize_observations and self._boxes:
            self._normalizer = self.add("normalizer", Normalizer(sum(self._leaves[name].width for name in self._boxes)))
        self._encoder = None if encoder is None else self.add("encoder", encoder)
        images = [name for name, leaf in self._leaves.items() if leaf.kind == "image" and encoder is None]
        self._convolutions = {name: self._image_layers(f"image_{index}") for index, name in enumerate(images)}
        self.jit &= not spec.has_images and encoder is None

        depth = config.depth
        if encoder is not None or images:
            depth = int(encoder is None and len(images) < len(self._leaves))
        self._policy_tower = self._tower("policy", depth)
        self._dueling = getattr(config, "dueling", None)  # None unless the outputs are Q-values
        outputs = sum(spec.action.sizes) or spec.action.width
        self._output = self.dense("policy_output", outputs, gain=0.01 if self._dueling is None else 0.5)
        if spec.action.kind == "box":
            self._log_std = self.add("log_std", Table((outputs,), "zeros"))
        if self._dueling is not False:
            self._value_tower = self._tower("value", depth if self._dueling is None else 0)
            self._value_tower.append(self.dense("value_output", 1, gain=1.0))

    def encode(self, observation: Tensors) -> tuple[Tensor, None]:
        boxes = self._joined_boxes(observation) if self._boxes else None
        if self._normalizer is not None:
            boxes = self._normalizer(boxes)
        if self._encoder is not None:
            return self._encode_with_users_network(observation, boxes), None
        parts = [] if boxes is None else [boxes]
        for name, leaf in self._leaves.items():
            if leaf.kind == "categorical":
                parts.append(_one_hot(leaf, observation[name]))
            elif leaf.kind == "image":
                parts.append(chain(self._convolutions[name], self._picture(leaf, observation[name])))
        return tf.concat(parts, -1), None

    def policy(self, state: Tensor, details: None, observation: Tensors) -> Distribution:
        hidden = chain(self._policy_tower, state)
        outputs = self._output(hidden)
        if self.spec.action.kind == "box":
            return Gaussian(outputs, self._log_std.array)
        if self._dueling:  # Wang et al. 2016, equation 9
            outputs += chain(self._value_tower, hidden) - tf.reduce_mean(outputs, -1, keepdims=True)
        mask = observation[MASK] > 0 if MASK in self.spec.observations else None
        return Categorical(outputs, self.spec.action.sizes, mask)

    def value(self, state: Tensor) -> Tensor:
        return chain(self._value_tower, state)[:, 0] if self._dueling is None else None

    def track(self, observation: Tensors) -> Tensors:
        if self._normalizer is not None:
            self._normalizer.track(self._joined_boxes(observation))
        return {}

    def _tower(self, name: str, depth: int) -> list[keras.Layer]:
        # Full gain suits a policy; a Q-network starts steadier with its outputs near zero.
        gain = 0.6 if hasattr(self.config, "dueling") else 2**0.5
        return [
            self.dense(f"{name}_{index}", self.config.hidden, self.config.activation, gain) for index in range(depth)
        ]

    def _image_layers(self, name: str) -> list[keras.Layer]:
        """At a width of 512, the network of Mnih et al. 2015. Its filters scale with the width."""
        filters = max(8, self.config.hidden // 16)
        return [
            self.convolution(f"{name}_0", filters, 8 // _PATCH),  # on patches, so 8 x 8 with a stride of 4
            self.convolution(f"{name}_1", 2 * filters, 4, strides=2),
            self.convolution(f"{name}_2", 2 * filters, 3),
            keras.layers.Flatten(data_format="channels_last"),
            self.dense(f"{name}_3", self.config.hidden, "relu"),
        ]

    def _picture(self, leaf: Leaf, pixels: Tensor) -> Tensor:
        """[N, height / 4, width / 4, 16 * channels], from 0 to 1. A convolution is slow on few channels."""
        if len(leaf.shape) == 2 or (leaf.shape[0] < leaf.shape[2] and leaf.shape[0] <= leaf.shape[1] // 2):
            planes, height, width, depth = (1, *leaf.shape, 1)[-4:]
        else:
            planes, height, width, depth = 1, *leaf.shape
        rows, columns = height // _PATCH, width // _PATCH
        pixels = tf.reshape(pixels, (-1, planes, height, width * depth))[
            ..., : rows * _PATCH, : columns * _PATCH * depth
        ]
        pixels = tf.reshape(pixels, (-1, planes, rows, _PATCH, columns, depth, _PATCH))
        # A transpose pays per element, so bytes travel in fours.
        packed = tf.bitcast(pixels, tf.int32) if pixels.dtype.size == 1 else pixels
        packed = tf.transpose(packed, (0, 2, 4, 1, 3, *range(5, packed.shape.rank)))
        pixels = tf.reshape(tf.bitcast(packed, pixels.dtype), (-1, rows, columns, planes * depth * _PATCH**2))
        pixels = floats(pixels) - leaf.low[0] if leaf.low[0] else floats(pixels)
        return pixels * (1 / ((leaf.high[0] - leaf.low[0]) or 1))

    def _joined_boxes(self, observation: Tensors) -> Tensor:
        return tf.concat(
            [tf.reshape(floats(observation[name]), (-1, self._leaves[name].width)) for name in self._boxes], -1
        )

    def _encode_with_users_network(self, observation: Tensors, boxes: Tensor | None) -> Tensor:
        """It gets the observation's arrays in their own shapes: one tensor, or a dict of them."""
        assert self._encoder is not None
        inputs = {name: observation[name] for name in self._leaves}
        if boxes is not None:
            parts = tf.split(boxes, [self._leaves[name].width for name in self._boxes], -1)
            for name, part in zip(self._boxes, parts, strict=True):
                inputs[name] = tf.reshape(part, (-1, *self._leaves[name].shape))
        return self._encoder(inputs if len(inputs) > 1 else next(iter(inputs.values())))


def _one_hot(leaf: Leaf, values: Tensor) -> Tensor:
    values = tf.reshape(tf.cast(values, tf.int32), (-1, leaf.width))
    element = np.repeat(np.arange(leaf.width), leaf.sizes)
    value = np.concatenate([start + np.arange(size) for start, size in zip(leaf.low, leaf.sizes, strict=True)])
    return floats(tf.gather(values, element, axis=1) == value.astype(np.int32))
