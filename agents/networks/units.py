"""The `units` network: the same small layers on every unit, pooled into a state, with clicks that point at units."""

import functools
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from agents.config import AgentConfig
from agents.distributions import Distribution
from agents.lazy import Tensor
from agents.networks.actions import INDICES, NOISE_WIDTH, OPTIONS, Arguments, MinigameDistribution, uses
from agents.networks.clicks import GRID, LEANINGS, OFFSETS, PointerClick, StripeClick, lean, snap_to_units
from agents.networks.features import UnitFeatures, panel_features, player_features, unit_features
from agents.networks.network import Network, Table, Tensors, chain, floats
from agents.networks.overview import RECALL_WIDTH, overview_features, recall_overview
from agents.networks.products import PerUnit, largest, turned
from envs.sc2.interface import FUNCTIONS, OVERVIEW_SIZE, UNIT_PARTS, Action, Alliance, Overview, Unit, UnitType
from envs.spec import Observation, Spec

CORNER_STRIPES = 8
_CELL_WIDTH = 16
# Each padding is a graph of its own, so a batch is cut to one of a few.
_PADDINGS = (24, 48, 96, 160)
_PLACING = [entry.name.startswith("Build_") and "Refinery" not in entry.name for entry in FUNCTIONS]


class Details(NamedTuple):
    units: Tensor  # [width, U, N]
    features: UnitFeatures
    cells: Tensor | None  # [N, GRID * GRID, _CELL_WIDTH], where the camera moves


class Units(Network):
    noise_width = NOISE_WIDTH

    def __init__(self, spec: Spec, config: AgentConfig) -> None:
        super().__init__(spec, config)
        hidden, width = config.hidden, config.hidden // 2
        self.recall_width = RECALL_WIDTH if config.fading_steps else 0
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
        self._offset_overview = self.dense("offset_overview", width, gain=1.0, use_bias=False)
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

    def recall(self, observation: Tensors, memory: Tensor, ended: Tensor | None) -> tuple[Tensors, Tensor]:
        if "overview" not in observation:
            return observation, memory
        overview, memory = recall_overview(observation["overview"], memory, ended, self.config.fading_steps)
        return observation | {"overview": overview}, memory

    def encode(self, observation: Tensors) -> tuple[Tensor, Details]:
        columns = tf.unstack(tf.transpose(floats(observation["units"])))
        columns[Unit.UNIT_TYPE] = turned(floats(observation["units"][..., Unit.UNIT_TYPE]))  # it is read many times
        features = unit_features(columns, self._screen_size, self.config.relations)
        units = chain(self._unit_layers, features.units)
        count = tf.reduce_sum(floats(columns[Unit.UNIT_TYPE] > 0), 0)
        pooled = tf.concat([tf.reduce_sum(units, 1) / tf.maximum(count, 1.0), largest(units), features.scene], 0)
        inputs = [turned(pooled), player_features(observation), panel_features(observation)]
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

            leaning = None
            if self.config.relations:
                weights = tf.where(on_minimap, 0.0, self._leaning(context))
                leaning = functools.partial(lean, weights, tf.transpose(details.features.anchors))
                across, down = tf.unstack(leaning((np.arange(GRID, dtype=np.float32) + 0.5) / GRID), axis=1)
                cells += tf.reshape(across[:, None] + down[..., None], (-1, GRID**2))

            def offsets(cell: Tensor) -> Tensor:
                hidden = self._offset_context(context) + tf.one_hot(cell, GRID**2) @ self._cells.array
                if details.cells is not None:
                    chosen = tf.reduce_sum(details.cells * tf.one_hot(cell, GRID**2)[..., None], 1)
                    hidden += tf.where(on_minimap, self._offset_overview(chosen), 0.0)
                logits = self._offset(tf.nn.relu(hidden))
                if leaning is None:
                    return logits
                corner = floats(tf.stack([cell % GRID, cell // GRID], -1))[..., None]
                places = (corner + (np.arange(OFFSETS, dtype=np.float32) + 0.5) / OFFSETS) / GRID
                return logits + tf.reshape(leaning(places), (-1, 2 * OFFSETS))

            size = tf.where(on_minimap, self._minimap_size, self._screen_size)
            pointers = tf.reduce_sum(details.units * turned(query)[:, None], 0)
            # At the start each type weighs the same, so that one Command Center is not lost among a dozen workers.
            pointers = turned(pointers if peers is None else pointers + 1 - peers)  # [N, U]
            # A selection points at our own units, an order at anything but our walkers, and a building needs bare
            # ground. Any pixel is still within reach.
            selecting = uses(function, "select_point_act", "select_add")[:, None]
            clickable = tf.where(selecting, own, targets) & ~on_minimap & ~tf.gather(_PLACING, function)[:, None]
            point = PointerClick(pointers, pixels, clickable, cells, size, offsets)
            snap = functools.partial(snap_to_units, pixels, units[..., Unit.RADIUS], clickable)
            return Arguments(option, index, point, StripeClick(corner, self._screen_size), snap)

        return MinigameDistribution(self._function(state), observation["available"], arguments)

    def _encode_overview(self, overview: Tensor) -> tuple[Tensor, Tensor]:
        """Each minimap cell's embedding, and their share of the state."""
        inputs, anchors = overview_features(overview)
        cells = tf.reshape(self._cell_layer(tf.reshape(inputs, (-1, inputs.shape[-1]))), (-1, GRID**2, _CELL_WIDTH))
        return cells, self._overview(tf.concat([tf.reduce_mean(cells, 1), largest(cells), anchors], -1))
