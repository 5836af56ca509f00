"""Between world units and pixels, rounded as PySC2 rounds what the protocol sends."""

import math

import numpy as np

from envs.sc2.engine import data
from envs.sc2.engine.compiler import compiled
from envs.sc2.engine.state import Game, Unit, clamp
from envs.sc2.spaces import CAMERA_WIDTH, WORLD_SIZE


@compiled
def as_sent(value: float) -> float:
    """The protocol's numbers are 32-bit floats."""
    return np.float64(np.float32(value))


@compiled
def move_camera(game: Game, x: float, y: float) -> None:
    if game.fog:
        game.camera_x = as_sent(clamp(x, game.left + game.camera_margin_x, game.right - game.camera_margin_x))
        game.camera_y = as_sent(clamp(y, game.bottom + game.camera_margin_y, game.top - game.camera_margin_y))


@compiled
def is_on_screen(game: Game, unit: Unit) -> bool:
    reach = CAMERA_WIDTH / 2 + unit.radius
    shown = unit.kind != data.NOTHING and not unit.hidden
    return shown and abs(unit.x - game.camera_x) < reach and abs(unit.y - game.camera_y) < reach


@compiled
def to_screen(game: Game, unit: Unit, size: int) -> tuple[float, float]:
    scale = size / CAMERA_WIDTH
    return (as_sent(unit.x) - game.camera_x) * scale + size / 2, (game.camera_y - as_sent(unit.y)) * scale + size / 2


@compiled
def from_screen(game: Game, column: int, row: int, size: int) -> tuple[float, float]:
    """The world point at a pixel's centre."""
    scale = CAMERA_WIDTH / size
    return game.camera_x + (column + 0.5 - size / 2) * scale, game.camera_y - (row + 0.5 - size / 2) * scale


@compiled
def from_minimap(column: int, row: int, size: int) -> tuple[float, float]:
    return (column + 0.5) * WORLD_SIZE / size, WORLD_SIZE - (row + 0.5) * WORLD_SIZE / size


@compiled
def snapped_square(x: float, y: float, width: float) -> tuple[int, int, int]:
    """The first column, first row and side of the pixels in which the game draws a shape centred at (x, y)."""
    side = max(1, int(width + 0.5))
    return math.floor(x - side / 2 + 0.5), math.floor(y - side / 2 + 0.5), side


@compiled
def screen_square(game: Game, unit: Unit, size: int) -> tuple[int, int, int]:
    x, y = to_screen(game, unit, size)
    return snapped_square(x, y, 2 * unit.radius * size / CAMERA_WIDTH)


@compiled
def minimap_square(unit: Unit, size: int) -> tuple[int, int, int]:
    scale = size / WORLD_SIZE
    return snapped_square(unit.x * scale, (WORLD_SIZE - unit.y) * scale, min(2 * unit.radius, 5.0) * scale)


@compiled
def in_disc(column: int, row: int, side: int) -> bool:
    """Whether a pixel, counted from a square's corner, is in the disc that fills the square."""
    return (2 * column + 1 - side) ** 2 + (2 * row + 1 - side) ** 2 <= side * side


@compiled
def camera_pixels(game: Game, size: int) -> tuple[int, int, int, int]:
    """The camera on the minimap: first column, first row, and the column and row just past it."""
    scale, half = size / WORLD_SIZE, CAMERA_WIDTH / 2
    x, y = game.camera_x, WORLD_SIZE - game.camera_y
    return (
        int(max(x - half, 0.0) * scale),
        int(max(y - half, 0.0) * scale),
        min(int((x + half) * scale), size),
        min(int((y + half) * scale), size),
    )
