"""The unit list and the panels as network inputs of about unit scale, whatever the screen size."""

import numpy as np
import tensorflow as tf

from agents.lazy import Tensor
from agents.networks.network import Tensors, floats
from envs.sc2.interface import UNIT_TYPES, Alliance, Player, Unit, UnitType

# A unit's own features are linear in one column, or are 1 where that column lies in a range.
_SCALED = {
    Unit.HEALTH_RATIO: 255, Unit.IS_SELECTED: 1, Unit.BUILD_PROGRESS: 100, Unit.WEAPON_COOLDOWN: 10,
    Unit.ORDER_LENGTH: 2, Unit.ORDER_PROGRESS_0: 100, Unit.ASSIGNED_HARVESTERS: 8, Unit.IDEAL_HARVESTERS: 8,
    Unit.MINERAL_CONTENTS: 1500, Unit.FACING: 6,
}  # fmt: skip
_RANGES = [
    *((Unit.UNIT_TYPE, int(kind), int(kind)) for kind in UNIT_TYPES),
    (Unit.ORDER_ID_0, 2, 5),  # PySC2's raw ids of attacks
    (Unit.ORDER_ID_0, 185, 222),  # and of building orders
    (Unit.BUFF_ID_0, 1, 1000),  # carrying
    (Unit.ORDER_LENGTH, 1, 1000),  # busy
    (Unit.ALLIANCE, int(Alliance.ENEMY), int(Alliance.ENEMY)),
    (Unit.ALLIANCE, int(Alliance.OWN), int(Alliance.OWN)),
    (Unit.UNIT_TYPE, 1, 10_000),  # 1 for any unit, so the layers need no bias and padding stays zero
]
_PLACES = len(_RANGES) + len(_SCALED)  # then x and y: on the screen, and from each of two anchors
_DISTANCES = _PLACES + 6  # then distance and nearness to each anchor
_WIDTH = _DISTANCES + 4


def _mixing(screen_size: int) -> np.ndarray:
    """[columns, features]: the column behind each feature, and its scale."""
    sources: list[tuple[int, float]] = [(column, 1) for column, _, _ in _RANGES] + list(_SCALED.items())
    sources += [(Unit.X, screen_size / 4), (Unit.Y, screen_size / 4)] * 3
    matrix = np.zeros((len(Unit), _WIDTH), np.float32)
    for feature, (column, scale) in enumerate(sources):
        matrix[column, feature] = 1 / scale
    return matrix


def unit_features(units: Tensor, screen_size: int) -> tuple[Tensor, Tensor]:
    """Features [N, U, K] of each unit, all zero for padding, and features [N, L] of the scene.

    Each unit is placed relative to two anchors: the selection (or all own units if there is none), and the own units
    that are not selected. All K features come from one matrix product and one formula, because XLA vectorises that,
    and does not vectorise stacking them one by one.
    """
    units = floats(units)
    alliance = units[..., Unit.ALLIANCE]  # [N, U]
    own, foreign = floats(alliance == float(Alliance.OWN)), alliance > float(Alliance.OWN)
    x, y = (units[..., axis] * (4 / screen_size) for axis in (Unit.X, Unit.Y))
    members = own[:, None] * (units[:, None, :, Unit.IS_SELECTED] * [[1.0], [-1.0]] + [[1e-4], [1.0001]])  # [N, 2, U]
    total = tf.reduce_sum(members, -1, keepdims=True) + 1e-9
    centre_x, centre_y = (tf.reduce_sum(members * axis[:, None], -1, keepdims=True) / total for axis in (x, y))
    distances = tf.sqrt(tf.square(x[:, None] - centre_x) + tf.square(y[:, None] - centre_y))  # [N, 2, U]
    nearest = tf.reduce_min(tf.where(foreign[:, None], distances, 6.0), -1, keepdims=True)
    # Highest for the nearest foreign unit, however far away that is.
    nearness = tf.where(foreign[:, None], 1 / (0.5 + 4 * (distances - nearest)), 0.0)

    middle = 2 - 2 / screen_size
    centres = tf.reshape(tf.concat([centre_x, centre_y], -1), (-1, 4)) - middle
    origins = tf.pad(centres + middle, [[0, 0], [_PLACES + 2, 4]]) + middle * np.isin(
        range(_WIDTH), (_PLACES, _PLACES + 1)
    )
    low, high = (
        np.pad([bounds[side] for bounds in _RANGES], (0, _WIDTH - len(_RANGES))).astype(np.float32) for side in (1, 2)
    )
    mixed = tf.reshape(tf.reshape(units, (-1, len(Unit))) @ _mixing(screen_size), (-1, tf.shape(units)[1], _WIDTH))
    features = tf.where(low > 0, floats((mixed >= low) & (mixed <= high)), tf.minimum(mixed - origins[:, None], 4.0))
    for offset, plane in enumerate((*tf.unstack(distances, axis=1), *tf.unstack(nearness, axis=1))):
        features += plane[..., None] * (np.arange(_WIDTH) == _DISTANCES + offset).astype(np.float32)
    features *= floats(alliance > 0)[..., None]
    counts = tf.reduce_sum(features, 1)[:, : len(_RANGES)]
    return features, tf.concat([centres, tf.minimum(nearest[..., 0], 3.0), tf.math.log1p(counts)], -1)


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
