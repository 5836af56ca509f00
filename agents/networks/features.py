"""The unit list and the panels as network inputs of about unit scale, whatever the screen size."""

import numpy as np
import tensorflow as tf

from agents.lazy import Tensor
from agents.networks.network import Tensors, floats
from envs.sc2.interface import UNIT_TYPES, Alliance, Player, Unit, UnitType

TYPE_IDS = np.array(UNIT_TYPES, np.float32)

# Ids in PySC2's RAW_FUNCTIONS, as `order_id_0` shows them.
_ATTACK_ORDERS = (2, 3, 4, 5)
_BUILD_ORDERS = (185, 187, 214, 222)


def _columns(**scales: float) -> np.ndarray:
    row = np.zeros(len(Unit), np.float32)
    for name, scale in scales.items():
        row[Unit[name]] = scale
    return row


# Columns that enter as they are, scaled and capped. The others are left out or used by `unit_features`.
_SCALES = _columns(
    HEALTH_RATIO=1 / 255, IS_SELECTED=1, BUILD_PROGRESS=1 / 100, WEAPON_COOLDOWN=1 / 10, ORDER_LENGTH=1 / 2,
    ORDER_PROGRESS_0=1 / 100, ASSIGNED_HARVESTERS=1 / 8, IDEAL_HARVESTERS=1 / 8, MINERAL_CONTENTS=1 / 1500, BUFF_ID_0=1,
)  # fmt: skip
_CAPS = np.where(_columns(BUFF_ID_0=1) > 0, 1, 4).astype(np.float32)


def unit_features(units: Tensor, screen_size: int) -> tuple[Tensor, Tensor]:
    """Features [N, U, K] of each unit, and features [N, L] of the scene. Rows of padding give zeros or are ignored.

    Each unit is placed relative to two anchors: the selection (or all own units if there is none), and the own units
    that are not selected.
    """
    columns = floats(tf.transpose(units, (2, 0, 1)))  # [columns, N, U]: whole planes vectorise, single columns do not
    kind, alliance, order = columns[Unit.UNIT_TYPE], columns[Unit.ALLIANCE], columns[Unit.ORDER_ID_0]
    x, y = ((columns[axis] + 0.5) * (4 / screen_size) - 2 for axis in (Unit.X, Unit.Y))
    own = floats(alliance == float(Alliance.OWN))
    selected = own * columns[Unit.IS_SELECTED]

    planes = [tf.minimum(columns[column] * _SCALES[column], _CAPS[column]) for column in np.flatnonzero(_SCALES)]
    planes += [x, y, *(floats(tf.reduce_any([order == float(id) for id in ids], 0)) for ids in (_ATTACK_ORDERS, _BUILD_ORDERS))]
    scene = []
    for members in (selected + 1e-4 * own, own - selected + 1e-4 * own):
        shares = members / (tf.reduce_sum(members, -1, keepdims=True) + 1e-9)
        centre = [tf.reduce_sum(shares * axis, -1, keepdims=True) for axis in (x, y)]
        across, down = x - centre[0], y - centre[1]
        distance = tf.sqrt(across * across + down * down)
        # How much farther than the nearest foreign unit: 0 marks the nearest, however far away it is.
        foreign = alliance > float(Alliance.OWN)
        nearest = tf.reduce_min(tf.where(foreign, distance, 6.0), -1, keepdims=True)
        planes += [across, down, distance, tf.where(foreign, 1 / (0.5 + 4 * (distance - nearest)), 0.0)]
        scene += [*centre, tf.minimum(nearest, 3.0)]
    types = floats(kind == TYPE_IDS[:, None, None])  # [types, N, U]
    scene.append(tf.math.log1p(tf.transpose(tf.reduce_sum(types, -1))))
    return tf.transpose(tf.concat([types, tf.stack(planes)], 0), (1, 2, 0)), tf.concat(scene, -1)


def player_features(observation: Tensors) -> Tensor:
    """[N, K]: resources and supply, both near and far, and the clock."""
    player = floats(observation["player"])
    counts = player[:, Player.MINERALS : Player.ARMY_COUNT + 1]
    spare_supply = (player[:, Player.FOOD_CAP] - player[:, Player.FOOD_USED])[:, None]
    minerals, time_left = counts[:, :1], floats(observation["time_left"])
    return tf.concat(
        [
            tf.math.log1p(tf.maximum(counts, 0.0)) / 3,
            tf.minimum(minerals / [150.0, 400.0], 1.0),
            tf.clip_by_value(spare_supply / [4.0, 16.0], -1.0, 1.0),
            tf.minimum(time_left / [320.0, 2880.0, 14400.0], 1.0),
        ],
        -1,
    )


def panel_features(observation: Tensors) -> Tensor:
    """[N, K]: the selection by type, the sizes of the control groups, and the production queue."""
    groups, production = floats(observation["control_groups"]), floats(observation["production"])
    return tf.concat(
        [
            tf.math.log1p(floats(observation["selection"])),
            tf.math.log1p(groups[..., 1]) / 2,
            tf.reduce_sum(floats(production[..., 0] > 0), -1, keepdims=True) / 2,
            production[:, :1, 1] / 100,
            floats(production[:, :1, 0] == float(UnitType.SCV)),
        ],
        -1,
    )
