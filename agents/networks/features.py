"""The unit list and the panels as network inputs of about unit scale, whatever the screen size.

Arrays of units are [..., U, N], with the games last: the processor's vectors need a long axis to run along.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from agents.lazy import Tensor
from agents.networks.network import Tensors, floats
from envs.sc2.interface import UNIT_TYPES, Alliance, Player, Unit, UnitType

_SCALES = {
    Unit.HEALTH_RATIO: 128, Unit.IS_SELECTED: 1, Unit.BUILD_PROGRESS: 100, Unit.WEAPON_COOLDOWN: 10,
    Unit.ORDER_LENGTH: 2, Unit.ORDER_PROGRESS_0: 100, Unit.ASSIGNED_HARVESTERS: 8, Unit.IDEAL_HARVESTERS: 8,
    Unit.MINERAL_CONTENTS: 1500,
}  # fmt: skip
# Ranges of PySC2's raw ids of orders. The real game reports more of them than the simulator does.
_ATTACKS, _BUILDS = (2, 5), (185, 222)
_FAR = 6.0  # the screen is 4 wide
_SWEPT = 0.24  # how far to either side a walking Marine picks up shards


class UnitFeatures(NamedTuple):
    units: Tensor  # [K, U, N], all zero for padding
    scene: Tensor  # [L, N]
    peers: Tensor | None  # [U, N]: the logarithm of how many units share each one's type
    anchors: Tensor  # [anchors, 2, N]: x and y, from -2 to 2 across the screen


def unit_features(columns: Sequence[Tensor], screen_size: int, relations: bool) -> UnitFeatures:
    """From the unit list's `columns`, each [U, N].

    Each unit is placed relative to anchors: the centres of the selection (or of all own units if there is none), of
    the other own units, and, with `relations`, of the foreign units. `relations` also adds what our units are doing
    and where they are heading, and how near each unit's neighbours are.
    """
    alliance, order, selected = columns[Unit.ALLIANCE], columns[Unit.ORDER_ID_0], columns[Unit.IS_SELECTED]
    present, own, foreign = floats(alliance > 0), alliance == float(Alliance.OWN), alliance > float(Alliance.OWN)
    kinds = floats(columns[Unit.UNIT_TYPE] == tf.constant([[[float(kind)]] for kind in UNIT_TYPES]))
    busy = floats(columns[Unit.ORDER_LENGTH] > 0)
    states = [
        *(floats((order >= low) & (order <= high)) for low, high in (_ATTACKS, _BUILDS)),
        floats(columns[Unit.BUFF_ID_0] > 0),  # carrying
        busy,
        *(tf.minimum(columns[column] * (1 / scale), 4.0) for column, scale in _SCALES.items()),
    ]
    x, y = ((columns[axis] + 0.5) * (4 / screen_size) - 2 for axis in (Unit.X, Unit.Y))

    groups = [(floats(own) * (selected + 1e-4), foreign), (floats(own) * (1.0001 - selected), foreign)]
    members, outsiders = map(tf.stack, zip(*groups, *[(floats(foreign), own)] * relations, strict=True))
    shares = members / (tf.reduce_sum(members, 1, keepdims=True) + 1e-9)  # [anchors, U, N]

    def centre(values: Tensor) -> Tensor:
        return tf.reduce_sum(shares * values, 1, keepdims=True)

    centre_x, centre_y = centre(x), centre(y)
    across, down = (x - centre_x) * present, (y - centre_y) * present
    distances = tf.sqrt(tf.square(across) + tf.square(down))
    nearest = tf.reduce_min(tf.where(outsiders, distances, _FAR), 1, keepdims=True)
    # Highest for the nearest unit of the other side, however far away that is.
    nearness = tf.where(outsiders, 1 / (0.5 + 4 * (distances - nearest)), 0.0)
    planes = [kinds, tf.stack([*states, x * present, y * present]), across, down, distances, nearness]
    counts = tf.math.log1p(tf.reduce_sum(kinds, 1, keepdims=True))
    scene, peers = [centre_x, centre_y, tf.minimum(nearest, 3.0), counts], None
    if relations:
        cosine, sine = (
            sum(tf.where(columns[Unit.FACING] == whole, wave(whole + 0.5), 0.0) for whole in range(7))
            for wave in (math.cos, math.sin)
        )  # `facing` is rounded down to whole radians, so seven cases are cheaper than trigonometry
        ahead = (across * centre(cosine) - down * centre(sine)) / (distances + 1e-3)  # the screen's y runs downward
        neighbours = _neighbours(across[0], down[0], columns[Unit.UNIT_TYPE], alliance)
        planes += [ahead, neighbours]
        focus = tf.square(tf.square(nearness))
        on_course = tf.reduce_sum(focus * ahead, 1, keepdims=True) / (tf.reduce_sum(focus, 1, keepdims=True) + 1e-6)
        doing = map(centre, (busy, floats(columns[Unit.ORDER_LENGTH] > 1), columns[Unit.HEALTH_RATIO] / 128))
        scene += [2 * on_course, *doing, 3 * tf.reduce_max(neighbours[:1], 1, keepdims=True)]
        peers = sum(tf.unstack(kinds * counts))
    return UnitFeatures(tf.concat(planes, 0), tf.concat(scene, 0)[:, 0], peers, tf.concat([centre_x, centre_y], 1))


def _neighbours(x: Tensor, y: Tensor, kind: Tensor, alliance: Tensor) -> Tensor:
    """[4, U, N]: how near each unit's nearest opponent is, how near its nearest like, how crowded its like are, and
    how many other shards lie on the way to a shard. `x` and `y` are measured from the selection.

    This costs U * U, so it is zero on the economy maps, which have many units, and neither enemies nor shards.
    """
    shard = kind == float(UnitType.SHARD)
    matters = (kind > 0) & tf.reduce_any((alliance == float(Alliance.ENEMY)) | shard, 0)
    side = floats(alliance == float(Alliance.OWN)) - floats(alliance == float(Alliance.ENEMY))
    rows = tf.range(kind.shape[0])[:, None]
    length = tf.sqrt(tf.square(x) + tf.square(y)) + 1e-3
    way_x, way_y = x / length, y / length

    # One row at a time, which stays in the cache, and stops at the last row in use.
    def compare(row: Tensor, opponent: Tensor, like: Tensor, crowd: Tensor, swept: Tensor) -> tuple[Tensor, ...]:
        row_x, row_y = tf.gather(x, row), tf.gather(y, row)
        squares = tf.square(x - row_x) + tf.square(y - row_y)
        is_like = (kind == tf.gather(kind, row)) & (rows != row)
        alike = tf.where(is_like, squares, 4.0)
        opponent = tf.minimum(opponent, tf.where(side * tf.gather(side, row) < 0, squares, 4.0))
        along = tf.minimum(tf.maximum(row_x * way_x + row_y * way_y, 0.0), length)
        aside = tf.square(row_x - along * way_x) + tf.square(row_y - along * way_y)
        swept += tf.where(is_like & (aside < _SWEPT**2), 1 / (1 + along / 2), 0.0)
        return row + 1, opponent, tf.minimum(like, alike), crowd + tf.maximum(1 - alike, 0.0), swept

    used, far, none = tf.reduce_max(tf.where(matters, rows + 1, 0)), 4 * tf.ones_like(x), tf.zeros_like(x)
    _, opponent, like, crowd, swept = tf.while_loop(lambda row, *_: row < used, compare, (0, far, far, none, none))
    return tf.stack([2 - tf.sqrt(opponent), 2 - tf.sqrt(like), tf.sqrt(crowd), swept * floats(shard)]) * floats(matters)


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
