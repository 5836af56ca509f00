"""Two distributions over pixels. Points are (x, y), while layers and cells are laid out row by row."""

from collections.abc import Callable

import tensorflow as tf

from agents.distributions import Choice
from agents.lazy import Tensor
from agents.networks.network import floats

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


class PointerClick:
    """A mixture: either one unit's own pixel, or a cell of a coarse grid and then a place within that cell.

    Every pixel can be clicked, yet a pixel's exact probability costs units + cells, not the whole screen. Within a
    cell, `offsets` (cell [N] -> logits [N, 2 * OFFSETS]) chooses a stripe along x and one along y, and the pixel is
    uniform in what remains. The weights therefore do not depend on `size` [N, 1], the side of the layer clicked on.
    """

    def __init__(
        self,
        unit_logits: Tensor,  # [N, U]
        unit_pixels: Tensor,  # [N, U, 2]
        clickable: Tensor,  # [N, U]
        cell_logits: Tensor,  # [N, grid * grid]
        size: Tensor,
        offsets: Callable[[Tensor], Tensor] | None = None,
    ) -> None:
        self._units, self._grid = unit_logits.shape[-1], round(cell_logits.shape[-1] ** 0.5)
        mask = tf.concat([clickable, tf.ones_like(cell_logits, tf.bool)], -1)
        # At the start the whole ground weighs as much as two units.
        ground = cell_logits - tf.math.log(cell_logits.shape[-1] / 2)
        self._choice = Choice(tf.concat([unit_logits, ground], -1), mask)
        self._x, self._y = unit_pixels[..., 0], unit_pixels[..., 1]
        self._size, self._offsets = floats(size), offsets
        self._stripes = OFFSETS if offsets else 1

    def sample(self, noise: Tensor | None) -> Tensor:
        choice = self._choice.sample(None if noise is None else noise[:, 0])
        cell = tf.maximum(choice - self._units, 0)
        stripes = tf.stack([cell % self._grid, cell // self._grid], -1) * self._stripes  # [N, 2]
        if self._offsets:
            offsets = self._offset_choice(cell, stripes).sample(None if noise is None else tf.reshape(noise[:, 1:3], [-1]))
            stripes += tf.reshape(offsets, (-1, 2))
        first, width = self._pixels_of(floats(stripes), self._size)
        # The last noise column serves both axes: y takes the digits that x leaves.
        place = 0.5 if noise is None else tf.math.floormod(noise[:, 3:] * [1.0, 1024.0], 1.0)
        ground = tf.cast(first + tf.floor(place * width), tf.int32)
        chosen = tf.range(self._units) == choice[:, None]
        unit = tf.stack([tf.reduce_sum(tf.where(chosen, axis, 0), -1) for axis in (self._x, self._y)], -1)
        return tf.where(choice[:, None] < self._units, unit, ground)

    def assess(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """The entropy is that of the choice among units and cells, plus that of the offset where ground was meant."""
        stripes = tf.cast((floats(pixels) + 0.5) * (self._grid * self._stripes) / self._size, tf.int32)  # [N, 2]
        cells = stripes // self._stripes
        cell = cells[:, 1] * self._grid + cells[:, 0]
        within = -tf.reduce_sum(tf.math.log(self._pixels_of(floats(stripes), self._size)[1]), -1)
        offset_entropy = 0.0
        if self._offsets:
            offsets = self._offset_choice(cell, cells * self._stripes)
            within += _sum_axes(offsets.log_prob(tf.reshape(stripes % self._stripes, [-1])))
            offset_entropy = _sum_axes(offsets.entropy())
        ground = self._choice.log_prob(cell + self._units) + within

        on_pixel = (self._x == pixels[:, :1]) & (self._y == pixels[:, 1:])
        unit_probs = tf.reduce_sum(tf.where(on_pixel, self._choice.probs[:, : self._units], 0.0), -1)
        units = tf.math.log(unit_probs + 1e-30)
        larger = tf.stop_gradient(tf.maximum(units, ground))
        log_probs = larger + tf.math.log(tf.exp(units - larger) + tf.exp(ground - larger))
        return log_probs, self._choice.entropy() + tf.stop_gradient(tf.exp(ground - log_probs)) * offset_entropy

    def _offset_choice(self, cell: Tensor, first_stripes: Tensor) -> Choice:
        """[N * 2, OFFSETS]. On a small screen some stripes hold no pixel."""
        assert self._offsets is not None
        stripes = floats(first_stripes[..., None] + tf.range(OFFSETS))  # [N, 2, OFFSETS]
        filled = self._pixels_of(stripes, self._size[..., None])[1] > 0
        return Choice(tf.reshape(self._offsets(cell), (-1, OFFSETS)), tf.reshape(filled, (-1, OFFSETS)))

    def _pixels_of(self, stripes: Tensor, size: Tensor) -> tuple[Tensor, Tensor]:
        """The first of the pixels whose centres lie in each stripe, and how many there are."""
        pitch = size / (self._grid * self._stripes)
        first = tf.math.ceil(stripes * pitch - 0.5)
        return first, tf.math.ceil((stripes + 1) * pitch - 0.5) - first


def _sum_axes(values: Tensor) -> Tensor:
    return tf.reduce_sum(tf.reshape(values, (-1, 2)), -1)
