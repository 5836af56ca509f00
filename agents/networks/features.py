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
_PLACES = len(_RANGES) + len(_SCALED)  # then x and y, on the screen and from each anchor, and then the planes
_FAR = 6.0  # the screen is 4 wide


def unit_features(units: Tensor, screen_size: int, relations: bool) -> tuple[Tensor, Tensor]:
    """Features [N, U, K] of each unit, all zero for padding, and features [N, L] of the scene.

    Each unit is placed relative to anchors: the centres of the selection (or of all own units if there is none), of
    the other own units, and, with `relations`, of the foreign units. `relations` also adds where our units are heading,
    and how near each fighter's nearest opponent is.
    """
    units = floats(units)
    alliance = units[:, None, :, Unit.ALLIANCE]  # [N, 1, U]
    own, foreign = alliance == float(Alliance.OWN), alliance > float(Alliance.OWN)
    x, y = (units[:, None, :, axis] * (4 / screen_size) for axis in (Unit.X, Unit.Y))
    members = floats(own) * (units[:, None, :, Unit.IS_SELECTED] * [[1.0], [-1.0]] + [[1e-4], [1.0001]])
    outsiders = foreign
    if relations:
        members, outsiders = tf.concat([members, floats(foreign)], 1), tf.concat([foreign, foreign, own], 1)
    shares = members / (tf.reduce_sum(members, -1, keepdims=True) + 1e-9)  # [N, anchors, U]

    def centre(values: Tensor) -> Tensor:
        return tf.reduce_sum(shares * values, -1, keepdims=True)

    across, down = x - centre(x), y - centre(y)
    distances = tf.sqrt(tf.square(across) + tf.square(down))
    nearest = tf.reduce_min(tf.where(outsiders, distances, _FAR), -1, keepdims=True)
    # Highest for the nearest unit of the other side, however far away that is.
    nearness = tf.where(outsiders, 1 / (0.5 + 4 * (distances - nearest)), 0.0)
    planes, scene = [distances, nearness], [tf.minimum(nearest[..., 0], 3.0)]
    if relations:
        facing = units[:, None, :, Unit.FACING] + 0.5  # it is rounded down, and the screen's y runs downward
        ahead = (across * centre(tf.cos(facing)) - down * centre(tf.sin(facing))) / (distances + 1e-3)
        gaps = _gaps(x, y, own, alliance == float(Alliance.ENEMY))
        planes, scene = [*planes, ahead, gaps], [*scene, 3 * tf.reduce_min(gaps, -1) - 3]

    centres = tf.reshape(tf.concat([centre(x), centre(y)], -1), (-1, 2 * shares.shape[1]))
    middle = 2 - 2 / screen_size
    origins = tf.pad(centres, [[0, 0], [2, 0]], constant_values=middle)
    features = _assemble(units, screen_size, origins, [each for plane in planes for each in tf.unstack(plane, axis=1)])
    counts = tf.reduce_sum(features, 1)[:, : len(_RANGES)]
    return features, tf.concat([centres - middle, *scene, tf.math.log1p(counts)], -1)


def _gaps(x: Tensor, y: Tensor, own: Tensor, enemy: Tensor) -> Tensor:
    """[N, 1, U]: the distance to the nearest opponent, up to 2. It costs U * U, so is skipped if there is no enemy."""

    def measure() -> Tensor:
        side = floats(own) - floats(enemy)
        squares = tf.square(x - tf.linalg.matrix_transpose(x)) + tf.square(y - tf.linalg.matrix_transpose(y))
        squares = tf.where(side * tf.linalg.matrix_transpose(side) < 0, tf.minimum(squares, 4.0), 4.0)
        return tf.sqrt(tf.reduce_min(squares, 1, keepdims=True))

    return tf.cond(tf.reduce_any(enemy), measure, lambda: 2 * tf.ones_like(x))


def _assemble(units: Tensor, screen_size: int, origins: Tensor, planes: list[Tensor]) -> Tensor:
    """[N, U, K] from one matrix product and one formula. XLA vectorises that, and not a stack of K features."""
    sources: list[tuple[int, float]] = [*((column, 1) for column, _, _ in _RANGES), *_SCALED.items()]
    sources += [(Unit.X, screen_size / 4), (Unit.Y, screen_size / 4)] * (origins.shape[1] // 2)
    width = len(sources) + len(planes)
    mixing, bounds = np.zeros((len(Unit), width), np.float32), np.zeros((2, width), np.float32)
    for feature, (column, scale) in enumerate(sources):
        mixing[column, feature] = 1 / scale
    bounds[:, : len(_RANGES)] = np.transpose(_RANGES)[1:]

    mixed = tf.reshape(tf.reshape(units, (-1, len(Unit))) @ mixing, (-1, tf.shape(units)[1], width))
    shifted = tf.minimum(mixed - tf.pad(origins, [[0, 0], [_PLACES, len(planes)]])[:, None], 4.0)
    features = tf.where(bounds[0] > 0, floats((mixed >= bounds[0]) & (mixed <= bounds[1])), shifted)
    for feature, plane in enumerate(planes, len(sources)):
        features += plane[..., None] * (np.arange(width) == feature).astype(np.float32)
    return features * floats(units[..., Unit.UNIT_TYPE, None] > 0)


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
