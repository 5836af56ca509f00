"""The `fullyconv` network of the SC2LE paper (Vinyals et al. 2017, section 4.3), on the feature layers.

The paper spreads the non-spatial features over the map before its last layers. Those layers are linear, so feeding the
features to the dense layer once computes the same functions, and a constant cannot change a softmax over pixels.
"""

import keras
import numpy as np
import tensorflow as tf

from agents.config import AgentConfig
from agents.distributions import Distribution
from agents.lazy import Tensor
from agents.networks.actions import INDICES, NOISE_WIDTH, OPTIONS, ROLES, Arguments, MinigameDistribution, uses
from agents.networks.clicks import PixelClick
from agents.networks.features import player_features
from agents.networks.network import Network, Tensors, chain, floats
from envs.errors import UserError
from envs.sc2.interface import FUNCTIONS, LAYER_PARTS, UNIT_TYPES, Action, Alliance
from envs.spec import Observation, Spec
from envs.task import NETWORK_MINIMAP_LAYERS, NETWORK_SCREEN_LAYERS, UNEQUAL_SIZES

_CATEGORIES = {
    "visibility_map": (1, 2),
    "player_relative": tuple(Alliance),
    "unit_type": UNIT_TYPES,
    "selected": (1,),
    "camera": (1,),
}
_LAYERS = {"screen": NETWORK_SCREEN_LAYERS, "minimap": NETWORK_MINIMAP_LAYERS}


class FullyConv(Network):
    jit = False
    noise_width = NOISE_WIDTH

    def __init__(self, spec: Spec, config: AgentConfig) -> None:
        super().__init__(spec, config)
        self._size = spec.action.sizes[Action.SCREEN_X]
        if self._size != spec.action.sizes[Action.MINIMAP_X]:
            raise UserError(UNEQUAL_SIZES)
        self._towers = {
            part: [
                self.convolution(f"{part}_embedding", width, 1, None),
                self.convolution(f"{part}_0", 16, 5, padding="same"),
                self.convolution(f"{part}_1", 32, 3, padding="same"),
            ]
            for part, width in (("screen", 8), ("minimap", 4))
        }
        # Each of this layer's many inputs moves it at once, so a plain layer's units die in the first updates.
        self._flat_scale = 4 / self._size**2
        # A layer on the stacked towers is the sum of one layer on each, which saves copying them.
        self._state = {part: self.dense(f"state_{part}", 256, gain=1.0, use_bias=False) for part in LAYER_PARTS}
        self._value = self.dense("value_output", 1, gain=0.1)
        self._function = self.dense("function", len(FUNCTIONS), gain=0.01)
        self._options = self.dense("options", len(ROLES["option"]) * OPTIONS, gain=0.01)
        self._indices = self.dense("indices", len(ROLES["index"]) * INDICES, gain=0.01)
        # Screen, minimap and screen2. Positive weights start clicks off near units, whose features are the strongest;
        # from uniform clicks, rewards come so seldom that some seeds never take off.
        start = keras.initializers.Constant(0.16)
        self._pixels = {
            part: self.add(f"pixels_{part}", keras.layers.Dense(3, use_bias=part == "screen", kernel_initializer=start))
            for part in LAYER_PARTS
        }

    def select(self, observation: Observation) -> Observation:
        return {name: observation[name] for name in ("player", "available", "time_left", *LAYER_PARTS)}

    def encode(self, observation: Tensors) -> tuple[Tensor, Tensors]:
        maps = {part: chain(self._towers[part], _channels(observation[part], _LAYERS[part])) for part in LAYER_PARTS}
        # Each tower takes half of the other features, as a matrix whose width is a power of two collides with itself
        # in the cache, which doubles the time of its gradient. A one serves as the bias, and zeros align the rows.
        available = floats(observation["available"])
        features = tf.concat([player_features(observation), available, tf.ones_like(available[:, :1])], -1)
        features = tf.pad(features, [[0, 0], [0, -features.shape[-1] % 32]])
        state = 0.0
        for part, half in zip(LAYER_PARTS, tf.split(features / self._flat_scale, 2, -1), strict=True):
            flat = tf.reshape(maps[part], (-1, self._size**2 * maps[part].shape[-1]))
            state += self._state[part](tf.concat([flat, half], -1))
        return tf.nn.relu(state * self._flat_scale), maps

    def value(self, state: Tensor) -> Tensor:
        return self._value(state)[:, 0]

    def policy(self, state: Tensor, details: Tensors, observation: Tensors) -> Distribution:
        def arguments(function: Tensor) -> Arguments:
            def of_used_argument(logits: Tensor, role: str) -> Tensor:
                used = floats(tf.stack([uses(function, argument) for argument in ROLES[role]], 1))
                return tf.reduce_sum(
                    tf.reshape(logits, (-1, used.shape[1], logits.shape[-1] // used.shape[1])) * used[..., None], 1
                )

            pixels = tf.add_n([self._pixels[part](tf.reshape(details[part], (-1, 32))) for part in details])
            screen, minimap, corner = tf.unstack(tf.reshape(pixels, (-1, self._size**2, 3)), axis=-1)
            return Arguments(
                of_used_argument(self._options(state), "option"),
                of_used_argument(self._indices(state), "index"),
                PixelClick(tf.where(uses(function, "minimap")[:, None], minimap, screen), self._size),
                PixelClick(corner, self._size),
            )

        return MinigameDistribution(self._function(state), observation["available"], arguments)


def _channels(layers: Tensor, names: tuple[str, ...]) -> Tensor:
    """[N, size, size, channels] from [N, layers, size, size]: categories as one-hot, and numbers by their logarithm."""
    channels = []
    for index, name in enumerate(names):
        layer = floats(layers[:, index : index + 1])
        if name in _CATEGORIES:
            # Units cover few pixels and the ground covers all, so at equal strength the ground's noise drowns them.
            strength = 0.25 if name in ("visibility_map", "camera") else 4.0
            channels.append(strength * floats(layer == np.array(_CATEGORIES[name], np.float32)[:, None, None]))
        else:
            channels.append(tf.math.log1p(layer))
    return tf.transpose(tf.concat(channels, 1), (0, 2, 3, 1))
