"""The `units` network: the same small layers on every unit, pooled into a state, with clicks that point at units."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from agents.config import AgentConfig
from agents.distributions import Distribution
from agents.lazy import Tensor
from agents.networks.actions import INDICES, NOISE_WIDTH, OPTIONS, Arguments, MinigameDistribution, uses
from agents.networks.clicks import OFFSETS, PointerClick, StripeClick, snap_to_units
from agents.networks.features import UnitFeatures, panel_features, player_features, unit_features
from agents.networks.network import Network, Table, Tensors, chain, floats
from envs.sc2.interface import FUNCTIONS, OVERVIEW_SIZE, UNIT_PARTS, Action, Alliance, Overview, Unit, UnitType
from envs.spec import Observation, Spec

GRID, CORNER_STRIPES = 8, 8
LEANINGS = 4
_CELL_WIDTH = 16
# Each padding is a graph of its own, so a batch is cut to one of a few.
_PADDINGS = (24, 48, 96, 160)
_PLACING = [entry.name.startswith("Build_") and "Refinery" not in entry.name for entry in FUNCTIONS]


class Details(NamedTuple):
    units: Tensor  # [width, U, N]
    features: UnitFeatures
    cells: Tensor | None  # [N, GRID * GRID, _CELL_WIDTH], where the camera moves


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


class Units(Network):
    noise_width = NOISE_WIDTH

    def __init__(self, spec: Spec, config: AgentConfig) -> None:
        super().__init__(spec, config)
        hidden, width = config.hidden, config.hidden // 2
        self._screen_size, self._minimap_size = (
            spec.action.sizes[axis] for axis in (Action.SCREEN_X, Action.MINIMAP_X)
        )
        self._unit_layers = [
            self.add(f"unit_{index}", PerUnit(width, self.orthogonal(2**0.5))) for index in range(config.depth)
        ]
        self._core = self.dense("core", hidden, gain=1.0)
        self._cell_layer = self.dense("overview_cell", _CELL_WIDTH, "relu")
        self._overview = self.dense("overview", hidden, gain=0.5)
        self._cell_query = self.dense("overview_query", _CELL_WIDTH, gain=0.01)
        self._value_layers = [self.dense("value_0", hidden, "relu"), self.dense("value_output", 1, gain=0.1)]
        self._function = self.dense("function", len(FUNCTIONS), gain=0.01)
        self._context = self.dense("context", hidden)
        self._functions = self.add("context_function", Table((len(FUNCTIONS), hidden), self.orthogonal(4.0)))
        self._head_widths = [OPTIONS, INDICES, width, GRID**2, 2 * CORNER_STRIPES]
        self._leaning = self.dense("leaning", 2 * LEANINGS, gain=0.01)
        self._heads = self.dense("arguments", sum(self._head_widths), gain=0.01)
        self._offset_context = self.dense("offset_context", width)
        self._cells = self.add("offset_cell", Table((GRID**2, width), self.orthogonal(4.0)))
        self._offset = self.dense("offset", 2 * OFFSETS, gain=0.01)

    def select(self, observation: Observation) -> Observation:
        selected = {
            name: observation[name] for name in ("player", "available", "time_left", *UNIT_PARTS) if name in observation
        }
        units = selected["units"]
        for padding in _PADDINGS:
            if padding < units.shape[-2] and not units[..., padding, Unit.UNIT_TYPE].any():
                selected["units"] = units[..., :padding, :]
                break
        return selected

    def blank_observation(self) -> Observation:
        overview = np.zeros((1, OVERVIEW_SIZE, OVERVIEW_SIZE, len(Overview)), np.uint8)
        return super().blank_observation() | {"overview": overview}

    def encode(self, observation: Tensors) -> tuple[Tensor, Details]:
        columns = tf.unstack(tf.transpose(floats(observation["units"])))
        columns[Unit.UNIT_TYPE] = _turned(floats(observation["units"][..., Unit.UNIT_TYPE]))  # it is read many times
        features = unit_features(columns, self._screen_size, self.config.relations)
        units = chain(self._unit_layers, features.units)
        count = tf.reduce_sum(floats(columns[Unit.UNIT_TYPE] > 0), 0)
        pooled = tf.concat([tf.reduce_sum(units, 1) / tf.maximum(count, 1.0), _largest(units), features.scene], 0)
        inputs = [_turned(pooled), player_features(observation), panel_features(observation)]
        state, cells = self._core(tf.concat(inputs, -1)), None
        if "overview" in observation:
            cells, surroundings = self._encode_overview(observation["overview"])
            state += surroundings
        return tf.nn.relu(state), Details(units, features, cells)

    def value(self, state: Tensor) -> Tensor:
        return chain(self._value_layers, state)[:, 0]

    def policy(self, state: Tensor, details: Details, observation: Tensors) -> Distribution:
        units = tf.cast(observation["units"], tf.int32)
        pixels = tf.clip_by_value(units[..., Unit.X : Unit.Y + 1], 0, self._screen_size - 1)
        kind, own = units[..., Unit.UNIT_TYPE], units[..., Unit.ALLIANCE] == int(Alliance.OWN)
        targets = (kind > 0) & (kind != int(UnitType.MARINE)) & (kind != int(UnitType.SCV))
        peers = details.features.peers

        def arguments(function: Tensor) -> Arguments:
            context = tf.nn.relu(self._context(state) + tf.one_hot(function, len(FUNCTIONS)) @ self._functions.array)
            option, index, query, cells, corner = tf.split(self._heads(context), self._head_widths, -1)
            on_minimap = uses(function, "minimap")[:, None]
            if details.cells is not None:
                cells += tf.where(
                    on_minimap, tf.reduce_sum(details.cells * self._cell_query(context)[:, None], -1), 0.0
                )

            lean = None
            if self.config.relations:
                weights = tf.where(on_minimap, 0.0, self._leaning(context))
                lean = functools.partial(_lean, weights, tf.transpose(details.features.anchors))
                across, down = tf.unstack(lean((np.arange(GRID, dtype=np.float32) + 0.5) / GRID), axis=1)
                cells += tf.reshape(across[:, None] + down[..., None], (-1, GRID**2))

            def offsets(cell: Tensor) -> Tensor:
                logits = self._offset(
                    tf.nn.relu(self._offset_context(context) + tf.one_hot(cell, GRID**2) @ self._cells.array)
                )
                if lean is None:
                    return logits
                corner = floats(tf.stack([cell % GRID, cell // GRID], -1))[..., None]
                places = (corner + (np.arange(OFFSETS, dtype=np.float32) + 0.5) / OFFSETS) / GRID
                return logits + tf.reshape(lean(places), (-1, 2 * OFFSETS))

            size = tf.where(on_minimap, self._minimap_size, self._screen_size)
            pointers = tf.reduce_sum(details.units * _turned(query)[:, None], 0)
            # At the start each type weighs the same, so that one Command Center is not lost among a dozen workers.
            pointers = _turned(pointers if peers is None else pointers + 1 - peers)  # [N, U]
            # A selection points at our own units, an order at anything but our walkers, and a building needs bare
            # ground. Any pixel is still within reach.
            selecting = uses(function, "select_point_act", "select_add")[:, None]
            clickable = tf.where(selecting, own, targets) & ~on_minimap & ~tf.gather(_PLACING, function)[:, None]
            point = PointerClick(pointers, pixels, clickable, cells, size, offsets)
            snap = functools.partial(snap_to_units, pixels, units[..., Unit.RADIUS], clickable)
            return Arguments(option, index, point, StripeClick(corner, self._screen_size), snap)

        return MinigameDistribution(self._function(state), observation["available"], arguments)

    def _encode_overview(self, overview: Tensor) -> tuple[Tensor, Tensor]:
        """Features of each minimap cell, placed relative to the army, and their share of the state."""
        side = OVERVIEW_SIZE // GRID
        blocks = tf.reshape(floats(overview) / 255, (-1, GRID, side, GRID, side, len(Overview)))
        shares = tf.reshape(tf.reduce_mean(blocks, (2, 4)), (-1, GRID**2, len(Overview)))
        centres = (np.stack(np.meshgrid(range(GRID), range(GRID)), -1).reshape(-1, 2) + 0.5) * 4 / GRID - 2
        places = tf.constant(centres, tf.float32) + tf.zeros_like(shares[..., :2])
        anchors = []
        for channel in (Overview.OWN, Overview.CAMERA):
            weights = shares[..., channel, None]
            anchors.append(tf.reduce_sum(weights * places, 1) / (tf.reduce_sum(weights, 1) + 1e-6))
        offsets = places - anchors[0][:, None]
        distance = tf.sqrt(tf.reduce_sum(offsets * offsets, -1, keepdims=True))
        # A unit covers few of a cell's pixels, so its share is read as "any".
        occupied = tf.minimum(shares[..., Overview.OWN :] * 64, 1.0)
        inputs = tf.concat([shares[..., : Overview.OWN], occupied, places, tf.abs(places), offsets, distance], -1)
        cells = tf.reshape(self._cell_layer(tf.reshape(inputs, (-1, inputs.shape[-1]))), (-1, GRID**2, _CELL_WIDTH))
        pooled = [tf.reduce_mean(cells, 1), _largest(cells), anchors[0], anchors[1] - anchors[0]]
        return cells, self._overview(tf.concat(pooled, -1))


def _lean(weights: Tensor, anchors: Tensor, places: Tensor) -> Tensor:
    """Logits [N, 2, K] of K places along x and along y, each from 0 to 1, by where they lie from `anchors` [N, 2, 3].

    With these, "away from the enemy" is one weight, and need not be learned afresh for each cell of the ground.
    """
    own, foreign = anchors[..., :1], anchors[..., 2:]
    toward = (foreign - own) / (tf.norm(foreign - own, axis=1, keepdims=True) + 1e-3)
    from_own, from_foreign = 4 * places - 2 - own, 4 * places - 2 - foreign
    terms = (from_own * toward, tf.square(from_own), tf.abs(from_foreign), tf.square(from_foreign))
    return sum(weight[..., None] * term for weight, term in zip(tf.split(weights, LEANINGS, -1), terms, strict=True))


def _turned(matrix: Tensor) -> Tensor:
    """The transpose, as a product with the identity. XLA would redo a plain one inside each loop that reads it."""
    rows, columns = matrix.shape
    if rows is None or (columns is not None and columns < rows):
        return tf.matmul(np.eye(columns, dtype=np.float32), matrix, transpose_b=True)
    return tf.matmul(matrix, np.eye(rows, dtype=np.float32), transpose_a=True)


@tf.custom_gradient
def _product(kernel: Tensor, columns: Tensor) -> tuple[Tensor, Callable[[Tensor], tuple[Tensor, Tensor]]]:
    """kernel^T columns. Of the ways to write it and its gradients, these are the ones that XLA runs fast."""
    return _turned(kernel) @ columns, lambda upstream: (
        tf.matmul(columns, upstream, transpose_b=True),
        kernel @ upstream,
    )


@tf.custom_gradient
def _largest(rows: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
    """The maximum over axis 1. Unlike TensorFlow's own gradient, this one does not make a pass to count ties."""
    largest = tf.reduce_max(rows, 1)
    return largest, lambda upstream: tf.where(rows == largest[:, None], upstream[:, None], 0.0)
