"""Distributions over pixels. Points are (x, y), while layers and cells are laid out row by row."""

from collections.abc import Callable

import tensorflow as tf

from agents.distributions import Choice
from agents.lazy import Tensor
from agents.networks.network import floats

GRID = 8  # cells along each axis of the screen or the minimap
LEANINGS = 4
OFFSETS = 8  # a cell is divided this many times along each axis


class PixelClick:
    """One logit per pixel, [N, size * size]."""

    def __init__(self, logits: Tensor, size: int) -> None:
        self._choice, self._size = Choice(logits), size

    def sample(self, noise: Tensor | None) -> Tensor:
        pixel = self._choice.sample(None if noise is None else noise[:, 0])
        return tf.stack([pixel % self._size, pixel // self._size], -1)

    def assess(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        return self._choice.log_prob(pixels[:, 1] * self._size + pixels[:, 0]), self._choice.entropy()


class StripeClick:
    """A stripe along x and one along y, from logits [N, 2 * K], and then any pixel where they cross.

    The layer is cut into `count` stripes each way, of which the K from `first` [N, 2] on are on offer. The logits
    therefore do not depend on `size`, the side of the layer. On a small layer some stripes hold no pixel.
    """

    def __init__(self, logits: Tensor, size: Tensor, count: int | None = None, first: Tensor = 0) -> None:
        offered = logits.shape[-1] // 2
        self._first, self._pitch = first, floats(size) / (count or offered)
        stripes = floats(tf.expand_dims(first, -1) + tf.range(offered))
        filled = _pixels_of(stripes, tf.expand_dims(self._pitch, -1))[1] > 0
        self._choice = Choice(tf.reshape(logits, (-1, 2, offered)), filled)

    def sample(self, noise: Tensor | None) -> Tensor:
        stripes = self._first + self._choice.sample(None if noise is None else noise[:, :2])
        start, width = _pixels_of(floats(stripes), self._pitch)
        return tf.cast(start + tf.floor((0.5 if noise is None else noise[:, 2:4]) * width), tf.int32)

    def assess(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        stripes = _stripes_of(pixels, self._pitch)
        log_probs = self._choice.log_prob(stripes - self._first) - tf.math.log(
            _pixels_of(floats(stripes), self._pitch)[1]
        )
        return tf.reduce_sum(log_probs, -1), tf.reduce_sum(self._choice.entropy(), -1)


class PointerClick:
    """A mixture: either one unit's own pixel, or a cell of a coarse grid and then a place within that cell.

    Every pixel can be clicked, yet a pixel's exact probability costs units + cells, not the whole screen.
    """

    def __init__(
        self,
        unit_logits: Tensor,  # [N, U]
        unit_pixels: Tensor,  # [N, U, 2]
        clickable: Tensor,  # [N, U]
        cell_logits: Tensor,  # [N, grid * grid]
        size: Tensor,  # [N, 1]: the side of the layer that is clicked on
        offsets: Callable[[Tensor], Tensor],  # from a cell [N] to logits [N, 2 * OFFSETS]
    ) -> None:
        self._units, self._grid = unit_logits.shape[-1], round(cell_logits.shape[-1] ** 0.5)
        mask = tf.concat([clickable, tf.ones_like(cell_logits, tf.bool)], -1)
        # At the start the whole ground weighs as much as two units.
        ground = cell_logits - tf.math.log(cell_logits.shape[-1] / 2)
        self._choice = Choice(tf.concat([unit_logits, ground], -1), mask)
        self._pixels, self._size, self._offsets = unit_pixels, size, offsets

    def sample(self, noise: Tensor | None) -> Tensor:
        choice = self._choice.sample(None if noise is None else noise[:, 0])
        ground = self._within(tf.maximum(choice - self._units, 0)).sample(None if noise is None else noise[:, 1:])
        unit = tf.gather(self._pixels, tf.minimum(choice, self._units - 1), batch_dims=1)
        return tf.where(choice[:, None] < self._units, unit, ground)

    def assess(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """The entropy is that of the choice among units and cells, plus that within the cell where ground was meant."""
        cells = _stripes_of(pixels, floats(self._size) / self._grid)
        cell = cells[:, 1] * self._grid + cells[:, 0]
        within, within_entropy = self._within(cell).assess(pixels)
        ground = self._choice.log_prob(cell + self._units) + within

        on_pixel = (self._pixels[..., 0] == pixels[:, :1]) & (self._pixels[..., 1] == pixels[:, 1:])
        units = tf.math.log(tf.reduce_sum(tf.where(on_pixel, self._choice.probs[:, : self._units], 0.0), -1) + 1e-30)
        larger = tf.stop_gradient(tf.maximum(units, ground))
        log_probs = larger + tf.math.log(tf.exp(units - larger) + tf.exp(ground - larger))
        return log_probs, self._choice.entropy() + tf.stop_gradient(tf.exp(ground - log_probs)) * within_entropy

    def _within(self, cell: Tensor) -> StripeClick:
        first = tf.stack([cell % self._grid, cell // self._grid], -1) * OFFSETS
        return StripeClick(self._offsets(cell), self._size, self._grid * OFFSETS, first)


def lean(weights: Tensor, anchors: Tensor, places: Tensor) -> Tensor:
    """Logits [N, 2, K] of K places along x and along y, each from 0 to 1, by where they lie from `anchors` [N, 2, 3].

    With these, "away from the enemy" is one weight, and need not be learned afresh for each cell of the ground.
    """
    own, foreign = anchors[..., :1], anchors[..., 2:]
    toward = (foreign - own) / (tf.norm(foreign - own, axis=1, keepdims=True) + 1e-3)
    from_own, from_foreign = 4 * places - 2 - own, 4 * places - 2 - foreign
    terms = (from_own * toward, tf.square(from_own), tf.abs(from_foreign), tf.square(from_foreign))
    return sum(weight[..., None] * term for weight, term in zip(tf.split(weights, LEANINGS, -1), terms, strict=True))


def snap_to_units(unit_pixels: Tensor, radii: Tensor, clickable: Tensor, pixels: Tensor) -> Tensor:
    """Moves each click [N, 2] to the centre of the nearest unit that it hits, which means the same to the game."""
    gaps = tf.norm(floats(unit_pixels - pixels[:, None]), axis=-1)  # [N, U]
    hits = clickable & (gaps <= floats(radii) + 0.5)
    nearest = tf.gather(unit_pixels, tf.argmin(tf.where(hits, gaps, float("inf")), -1), batch_dims=1)
    return tf.where(tf.reduce_any(hits, -1, keepdims=True), nearest, pixels)


def _stripes_of(pixels: Tensor, pitch: Tensor) -> Tensor:
    """The stripe that holds each pixel's centre. The nudge keeps a centre on a boundary from rounding down."""
    return tf.cast((floats(pixels) + 0.501) / pitch, tf.int32)


def _pixels_of(stripes: Tensor, pitch: Tensor) -> tuple[Tensor, Tensor]:
    """The first of the pixels whose centres lie in each stripe, and how many there are."""
    first = tf.math.ceil(stripes * pitch - 0.5)
    return first, tf.math.ceil((stripes + 1) * pitch - 0.5) - first
