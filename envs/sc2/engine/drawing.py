"""Feature layers, and the overview that is pooled from the minimap. Each kernel fills an array of zeros."""

import math

import numpy as np

from envs.sc2.engine import camera, data
from envs.sc2.engine.compiler import compiled, kernel
from envs.sc2.engine.observation import health_ratio
from envs.sc2.engine.state import Game, Unit
from envs.sc2.interface import OVERVIEW_SIZE, SCREEN_LAYERS, Overview
from envs.sc2.spaces import CAMERA_WIDTH, WORLD_SIZE

# Both pictures name a layer by its place in LAYERS. Layers that are not named below are zero on every map.
LAYERS = (*SCREEN_LAYERS, "camera", "alerts")
(
    VISIBILITY, PLAYER_ID, PLAYER_RELATIVE, UNIT_TYPE, SELECTED, HIT_POINTS, HIT_POINTS_RATIO, DENSITY, DENSITY_AA,
    BUFFS, ACTIVE, BUILD_PROGRESS, PATHABLE, BUILDABLE, CAMERA,
) = map(LAYERS.index, (
    "visibility_map", "player_id", "player_relative", "unit_type", "selected", "unit_hit_points",
    "unit_hit_points_ratio", "unit_density", "unit_density_aa", "buffs", "active", "build_progress", "pathable",
    "buildable", "camera",
))  # fmt: skip
TERRAIN_LEFT, TERRAIN_BOTTOM, TERRAIN_RIGHT, TERRAIN_TOP = 10, 8, 54, 44
SAMPLES = 4  # along each side of a pixel, for `unit_density_aa`


@compiled
def _unit_value(unit: Unit, layer: int) -> int:
    """What a unit paints on a layer, or -1 for a layer that units do not paint."""
    if layer == PLAYER_ID:
        return data.OWNER[unit.alliance]
    if layer == PLAYER_RELATIVE:
        return unit.alliance
    if layer == UNIT_TYPE:
        return data.TYPE_ID[unit.kind]
    if layer == SELECTED:
        return 1 if unit.selected else 0
    if layer == HIT_POINTS:
        return int(camera.as_sent(unit.health))
    if layer == HIT_POINTS_RATIO:
        return health_ratio(unit)
    if layer == BUFFS:
        return unit.cargo_buff
    if layer == ACTIVE:
        return 1 if unit.alliance == data.OWN and unit.order_count + unit.queue_length > 0 else 0
    if layer == BUILD_PROGRESS:
        return int(unit.built * 255) if unit.built < 1 else 0
    return 1 if layer == DENSITY else -1


@compiled
def _draw_ground(game: Game, layer: int, minimap: bool, picture: np.ndarray) -> None:
    """Draws a layer of the terrain: each pixel shows the cell under its centre."""
    size = len(picture)
    scale = (WORLD_SIZE if minimap else CAMERA_WIDTH) / size
    left, top = camera.from_minimap(0, 0, size) if minimap else camera.from_screen(game, 0, 0, size)
    for row in range(size):
        y = int(min(max(top - row * scale, 0.0), WORLD_SIZE - 1.0))
        once, twice = -1, 0  # the cells that count 1, and those that count 1 more
        if layer == VISIBILITY:
            once, twice = game.explored[y], game.visible[y]
        elif minimap:
            once = (1 << TERRAIN_RIGHT) - (1 << TERRAIN_LEFT) if TERRAIN_BOTTOM <= y < TERRAIN_TOP else 0
        elif layer == PATHABLE:
            once = ~game.blocked[y]
        for column in range(size if once else 0):
            x = int(min(max(left + column * scale, 0.0), WORLD_SIZE - 1.0))
            picture[row, column] = ((once >> x) & 1) + ((twice >> x) & 1)


@compiled
def _draw_coverage(game: Game, unit: Unit, picture: np.ndarray) -> None:
    """Adds up to 16 to each pixel, by how much of it the unit's true disc covers."""
    size = len(picture)
    x, y = camera.to_screen(game, unit, size)
    x, y, radius = x * SAMPLES, y * SAMPLES, unit.radius * size / CAMERA_WIDTH * SAMPLES
    for row in range(max(math.ceil(y - radius - 0.5), 0), min(math.floor(y + radius + 0.5), size * SAMPLES)):
        half = math.sqrt(max(radius * radius - (row + 0.5 - y) ** 2, 0.0))
        for column in range(max(math.ceil(x - half - 0.5), 0), min(math.floor(x + half + 0.5), size * SAMPLES)):
            picture[row // SAMPLES, column // SAMPLES] = min(picture[row // SAMPLES, column // SAMPLES] + 1, 255)


@kernel
def draw(games: np.ndarray, all_units: np.ndarray, layers: np.ndarray, minimap: bool, pictures: np.ndarray) -> None:
    """Draws the screen or the minimap into `pictures` [B, len(layers), size, size]."""
    size = pictures.shape[2]
    for index in range(len(games)):
        game, units = games[index], all_units[index]
        for channel in range(len(layers)):
            layer, picture = layers[channel], pictures[index, channel]
            if layer in (VISIBILITY, PATHABLE, BUILDABLE):
                _draw_ground(game, layer, minimap, picture)
            elif layer == CAMERA:
                left, top, right, bottom = camera.camera_pixels(game, size)
                for row in range(top, bottom):
                    for column in range(left, right):
                        picture[row, column] = 1
        for depth in range(3):
            for slot in range(game.slots):
                unit = units[slot]
                if data.DEPTH[unit.kind] != depth or unit.kind == data.NOTHING or unit.hidden:
                    continue
                left, top, side = (
                    camera.minimap_square(unit, size) if minimap else camera.screen_square(game, unit, size)
                )
                for channel in range(len(layers)):
                    layer, picture = layers[channel], pictures[index, channel]
                    value = _unit_value(unit, layer)
                    if layer == DENSITY_AA:
                        _draw_coverage(game, unit, picture)
                    if value < 0 or (minimap and layer == UNIT_TYPE):
                        continue
                    for row in range(max(top, 0), min(top + side, size)):
                        for column in range(max(left, 0), min(left + side, size)):
                            if minimap or camera.in_disc(column - left, row - top, side):
                                picture[row, column] = min(picture[row, column] + 1, 15) if layer == DENSITY else value


POOLED_SIZES = (16, 32, 64)
EXPLORED, VISIBLE, IN_CAMERA, OWN, ENEMY = map(int, Overview)


@kernel
def pool_overview(games: np.ndarray, all_units: np.ndarray, size: int, overviews: np.ndarray) -> None:
    """Gives what `spaces.overview` would from a minimap whose size is in POOLED_SIZES, without drawing it.

    Each state is a grid with one line for each row of pixels, and a bit at the world cell under each pixel's centre.
    So every cell of the overview is four bits wide, and all sixteen of a line are counted at once.
    """
    stride, lines = WORLD_SIZE // size, size // OVERVIEW_SIZE
    shift, scale = stride // 2, 255 * 16 // lines**2
    sampled = 0
    for column in range(size):
        sampled |= 1 << (column * stride + shift)
    for index in range(len(games)):
        game, units = games[index], all_units[index]
        grids = game.scratch
        left, top, right, bottom = camera.camera_pixels(game, size)
        in_camera = (2 << (right * stride - 1)) - (1 << left * stride)
        for row in range(size):
            y = int(WORLD_SIZE - (row + 0.5) * stride)
            grids[EXPLORED, row], grids[VISIBLE, row] = game.explored[y], game.visible[y]
            grids[IN_CAMERA, row] = in_camera if top <= row < bottom else 0
            grids[OWN, row] = grids[ENEMY, row] = 0
        for slot in range(game.slots):
            unit = units[slot]
            if unit.kind != data.NOTHING and not unit.hidden:
                left, top, side = camera.minimap_square(unit, size)
                bits = ((1 << side * stride) - 1) << left * stride
                for row in range(top, top + side):
                    grids[OWN, row] = grids[OWN, row] & ~bits | bits * (unit.alliance == data.OWN)
                    grids[ENEMY, row] = grids[ENEMY, row] & ~bits | bits * (unit.alliance == data.ENEMY)
        for state in range(len(grids)):
            for row in range(OVERVIEW_SIZE):
                even = odd = 0  # a byte for each of the even cells, and for each of the odd ones
                for line in range(row * lines, (row + 1) * lines):
                    bits = grids[state, line] & sampled
                    bits = (bits & 0x5555555555555555) + ((bits >> 1) & 0x5555555555555555)
                    bits = (bits & 0x3333333333333333) + ((bits >> 2) & 0x3333333333333333)
                    even, odd = even + (bits & 0x0F0F0F0F0F0F0F0F), odd + ((bits >> 4) & 0x0F0F0F0F0F0F0F0F)
                for pair in range(OVERVIEW_SIZE // 2 if even | odd else 0):
                    overviews[index, row, 2 * pair, state] = ((even >> 8 * pair) & 255) * scale >> 4
                    overviews[index, row, 2 * pair + 1, state] = ((odd >> 8 * pair) & 255) * scale >> 4
