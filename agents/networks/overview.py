"""The coarse minimap as network inputs, and a fixed rule for remembering it."""

import numpy as np
import tensorflow as tf

from agents.lazy import Tensor
from agents.networks.clicks import GRID
from agents.networks.network import floats, through_time
from envs.sc2.interface import OVERVIEW_SIZE, Overview

RECALL_WIDTH = 2 * OVERVIEW_SIZE**2


def overview_features(overview: Tensor) -> tuple[Tensor, Tensor]:
    """Each cell's features [N, GRID * GRID, K], placed relative to the army, and [N, 4] on the army and the camera."""
    side = OVERVIEW_SIZE // GRID
    blocks = tf.reshape(floats(overview) / 255, (-1, GRID, side, GRID, side, len(Overview)))
    shares = tf.reshape(tf.reduce_mean(blocks, (2, 4)), (-1, GRID**2, len(Overview)))
    centres = (np.stack(np.meshgrid(range(GRID), range(GRID)), -1).reshape(-1, 2) + 0.5) * 4 / GRID - 2
    places = tf.constant(centres, tf.float32) + tf.zeros_like(shares[..., :2])
    army, camera = (
        tf.reduce_sum(shares[..., channel, None] * places, 1) / (tf.reduce_sum(shares[..., channel, None], 1) + 1e-6)
        for channel in (Overview.OWN, Overview.CAMERA)
    )
    offsets = places - army[:, None]
    distance = tf.sqrt(tf.reduce_sum(offsets * offsets, -1, keepdims=True))
    # A unit covers few of a cell's pixels, so its share is read as "any".
    occupied = tf.minimum(shares[..., Overview.OWN :] * 64, 1.0)
    enemies = floats(blocks[..., Overview.ENEMY] > 0)  # [N, GRID, side, GRID, side]
    ramp = np.linspace(-1, 1, side, dtype=np.float32)
    within = tf.stack([tf.reduce_sum(enemies * along, (2, 4)) for along in (ramp, ramp[:, None, None])], -1)
    outward = tf.reduce_sum(offsets * army[:, None], -1, keepdims=True)
    onward = offsets[..., 1:] * army[:, None, :1] - offsets[..., :1] * army[:, None, 1:]  # clockwise
    placing = [tf.reshape(within, (-1, GRID**2, 2)), places, tf.abs(places), offsets, distance, 2 * outward, 2 * onward]
    cells = tf.concat([shares[..., : Overview.OWN], occupied, *placing], -1)
    return cells, tf.concat([army, camera - army], -1)


def recall_overview(overview: Tensor, memory: Tensor, ended: Tensor | None, fading_steps: int) -> tuple[Tensor, Tensor]:
    """The overview with the past drawn in, and the new memory [B, RECALL_WIDTH].

    EXPLORED fades to nothing once a cell is out of sight, so that it still tells where to look after the whole map has
    been seen. An ENEMY stays marked until as much of its cell is in sight as when it was seen, and it is not there.
    """

    def remember(now: Tensor, before: Tensor) -> Tensor:
        (visible, enemy), (seen, sighting) = tf.split(now, 2, -1), tf.split(before, 2, -1)
        sighting = tf.where(enemy > 0, tf.maximum(visible, 1.0), tf.where(visible < sighting, sighting, 0.0))
        return tf.concat([tf.maximum(visible, seen - 255 / fading_steps), sighting], -1)

    channels = tf.unstack(tf.reshape(floats(overview), (-1, OVERVIEW_SIZE**2, len(Overview))), axis=2)
    now = tf.concat([channels[Overview.VISIBLE], channels[Overview.ENEMY]], -1)
    kept, memory = through_time(remember, now, memory, ended)
    channels[Overview.EXPLORED], sighting = tf.split(kept, 2, -1)
    channels[Overview.ENEMY] = 255 * floats(sighting > 0)
    return tf.reshape(tf.stack(channels, -1), (-1, OVERVIEW_SIZE, OVERVIEW_SIZE, len(Overview))), memory
