"""Draws one game for people to look at, from an ordinary observation, so either backend can be watched."""

import functools
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from envs.sc2.interface import (
    FUNCTIONS,
    POINT_ARGUMENTS,
    Action,
    Alliance,
    Interface,
    Observation,
    Player,
    Unit,
    UnitType,
)
from envs.sc2.spaces import CAMERA_WIDTH

VIDEO_PARTS = ("units", "screen", "minimap")
VIDEO_SCREEN_LAYERS = ("visibility_map",)
VIDEO_MINIMAP_LAYERS = ("visibility_map", "camera", "player_relative")
LOOPS_PER_SECOND = 16  # of the maps' own timers
FRAMES_PER_SECOND = 10  # one frame a step: at step_mul 8, five times the pace of the map's timer

WIDTH, HEIGHT = 704, 512
_FINE = 2  # Pillow draws jagged edges, so we draw large and shrink.
_SCREEN, _MINIMAP, _MARGIN = HEIGHT * _FINE, 176 * _FINE, 8 * _FINE
_WORLD_UNIT = _SCREEN / CAMERA_WIDTH

Colour = tuple[int, int, int]
GROUND: tuple[Colour, ...] = ((12, 14, 20), (32, 38, 46), (62, 74, 82))  # unseen, fogged, visible
PANEL, TEXT, FAINT = (24, 26, 34), (240, 240, 240), (150, 156, 168)
SELECTED, ORDER, ATTACK = (80, 255, 120), (255, 230, 80), (255, 70, 70)


class Look(NamedTuple):
    colour: Colour
    radius: float  # world units; half the width of a building
    half_height: float = 0  # 0 for a disc
    label: str = ""


# In drawing order, lowest first.
LOOKS = {
    UnitType.BEACON: Look((60, 170, 110), 1.875),
    UnitType.SHARD: Look((110, 220, 250), 0.25, 0.25),
    UnitType.MINERAL_FIELD: Look((110, 220, 250), 1, 0.5),
    UnitType.GEYSER: Look((60, 170, 110), 1.5, 1.5),
    UnitType.REFINERY: Look((50, 90, 170), 1.5, 1.5, "Refinery"),
    UnitType.COMMAND_CENTER: Look((50, 90, 170), 2.5, 2.5, "Command Center"),
    UnitType.BARRACKS: Look((50, 90, 170), 1.5, 1.5, "Barracks"),
    UnitType.SUPPLY_DEPOT: Look((50, 90, 170), 1, 1, "Depot"),
    UnitType.ROACH: Look((200, 110, 50), 0.5),
    UnitType.ZERGLING: Look((235, 80, 110), 0.375),
    UnitType.BANELING: Look((190, 230, 50), 0.375),
    UnitType.SCV: Look((220, 225, 240), 0.375),
    UnitType.MARINE: Look((90, 160, 255), 0.375),
}
_DOTS = {
    Alliance.NEUTRAL: LOOKS[UnitType.SHARD].colour,
    Alliance.OWN: LOOKS[UnitType.MARINE].colour,
    Alliance.ENEMY: ATTACK,
}


def watchable(interface: Interface) -> Interface:
    """Returns `interface` with all that a full picture needs. Layers that it already had keep their places."""

    def joined(first: tuple[str, ...], second: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*first, *second)))

    parts = interface.parts
    return replace(
        interface,
        parts=joined(parts, VIDEO_PARTS),
        screen_layers=joined(interface.screen_layers if "screen" in parts else (), VIDEO_SCREEN_LAYERS),
        minimap_layers=joined(interface.minimap_layers if "minimap" in parts else (), VIDEO_MINIMAP_LAYERS),
    )


def draw(observation: Observation, interface: Interface, action: np.ndarray | None, score: float) -> Image.Image:
    """Draws one game's observation (no batch axis) under a `watchable` interface, with the action that answers it."""
    picture = Image.new("RGB", (WIDTH * _FINE, HEIGHT * _FINE), PANEL)
    pen = ImageDraw.Draw(picture)
    visibility = observation["screen"][interface.screen_layers.index("visibility_map")]
    picture.paste(_enlarged(_ground(visibility), _SCREEN))
    units = observation["units"]
    for draw_part in (_draw_body, _draw_bars):  # no unit hides another's bar
        for unit_type, look in LOOKS.items():
            for unit in units[units[:, Unit.UNIT_TYPE] == unit_type.value].tolist():
                x, y = ((unit[axis] + 0.5) * _SCREEN / interface.screen_size for axis in (Unit.X, Unit.Y))
                draw_part(pen, unit, look, x, y)

    pen.rectangle((_SCREEN, 0, *picture.size), PANEL)  # over any unit that straddles the screen's edge
    picture.paste(_minimap(observation["minimap"], interface), (_SCREEN + _MARGIN, _MARGIN))
    if action is not None:
        _draw_clicks(pen, action, interface)
    _write_panel(pen, observation, action, score)
    return picture.reduce(_FINE)


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size * _FINE)


def _ground(visibility: np.ndarray) -> np.ndarray:
    return np.array(GROUND, np.uint8).take(visibility, axis=0, mode="clip")


def _enlarged(pixels: np.ndarray, side: int) -> Image.Image:
    return Image.fromarray(pixels).resize((side, side), Image.Resampling.NEAREST)


def _around(x: float, y: float, half_width: float, half_height: float) -> tuple[float, float, float, float]:
    return x - half_width, y - half_height, x + half_width, y + half_height


def _draw_body(pen: ImageDraw.ImageDraw, unit: list[int], look: Look, x: float, y: float) -> None:
    half_width, half_height = look.radius * _WORLD_UNIT, (look.half_height or look.radius) * _WORLD_UNIT
    shape = pen.rectangle if look.half_height else pen.ellipse
    left, _, right, bottom = box = _around(x, y, half_width, half_height)
    if look.label and unit[Unit.BUILD_PROGRESS] < 100:
        pen.rectangle((left, bottom - 2 * half_height * unit[Unit.BUILD_PROGRESS] / 100, right, bottom), look.colour)
        shape(box, None, FAINT, _FINE)
    else:
        shape(box, look.colour, GROUND[0], _FINE)
    if unit[Unit.IS_SELECTED]:
        shape(_around(x, y, half_width + 2 * _FINE, half_height + 2 * _FINE), None, SELECTED, 2 * _FINE)
    if look.label:
        pen.text((x, y), look.label, TEXT, _font(11), "mm")


def _draw_bars(pen: ImageDraw.ImageDraw, unit: list[int], look: Look, x: float, y: float) -> None:
    """A building's production, and the health of whatever is hurt."""
    left, top, right, _ = _around(x, y, look.radius * _WORLD_UNIT, look.radius * _WORLD_UNIT)
    if look.label and unit[Unit.ORDER_LENGTH]:
        _draw_bar(pen, left + 4 * _FINE, right - 4 * _FINE, y + 10 * _FINE, unit[Unit.ORDER_PROGRESS_0] / 100, TEXT)
    rising = look.label and unit[Unit.BUILD_PROGRESS] < 100
    if unit[Unit.ALLIANCE] != Alliance.NEUTRAL and unit[Unit.HEALTH_RATIO] < 255 and not rising:
        health = unit[Unit.HEALTH_RATIO] / 255
        _draw_bar(pen, left, right, top - 6 * _FINE, health, (ATTACK, ORDER, SELECTED)[int(3 * health)])


def _draw_bar(pen: ImageDraw.ImageDraw, left: float, right: float, top: float, share: float, colour: Colour) -> None:
    pen.rectangle((left, top, right, top + 3 * _FINE), GROUND[0])
    pen.rectangle((left, top, left + share * (right - left), top + 3 * _FINE), colour)


def _minimap(layers: np.ndarray, interface: Interface) -> Image.Image:
    visibility, camera, owners = (layers[interface.minimap_layers.index(name)] for name in VIDEO_MINIMAP_LAYERS)
    pixels = _ground(visibility)
    for alliance, colour in _DOTS.items():
        pixels[owners == alliance.value] = colour
    minimap = _enlarged(pixels, _MINIMAP)
    rows, columns = np.nonzero(camera)
    if len(rows):
        box = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]) * _MINIMAP / len(camera)
        ImageDraw.Draw(minimap).rectangle(box.tolist(), None, TEXT, _FINE)
    return minimap


def _draw_clicks(pen: ImageDraw.ImageDraw, action: np.ndarray, interface: Interface) -> None:
    function = FUNCTIONS[action[Action.FUNCTION]]
    colour = SELECTED if function.name.startswith("select") else ATTACK if "Attack" in function.name else ORDER
    clicks = []
    for argument, column in POINT_ARGUMENTS.items():
        if argument in function.arguments:
            point = action[column : column + 2] + 0.5
            if argument == "minimap":
                clicks.append(point * _MINIMAP / interface.minimap_size + (_SCREEN + _MARGIN, _MARGIN))
            else:
                clicks.append(point * _SCREEN / interface.screen_size)
    if len(clicks) == 2:
        pen.rectangle([*np.min(clicks, axis=0), *np.max(clicks, axis=0)], None, colour, _FINE)
    for x, y in clicks:
        left, top, right, bottom = _around(x, y, 7 * _FINE, 7 * _FINE)
        pen.line((left, top, right, bottom), colour, 2 * _FINE)
        pen.line((left, bottom, right, top), colour, 2 * _FINE)


def _write_panel(pen: ImageDraw.ImageDraw, observation: Observation, action: np.ndarray | None, score: float) -> None:
    player = observation["player"]
    minutes, seconds = divmod(int(observation["time_left"][0]) // LOOPS_PER_SECOND, 60)
    rows = {"Score": f"{score:,.0f}", "Time left": f"{minutes}:{seconds:02}", "Army": f"{player[Player.ARMY_COUNT]}"}
    if player[Player.FOOD_CAP]:
        rows |= {
            "Workers": f"{player[Player.FOOD_WORKERS]}",
            "Supply": f"{player[Player.FOOD_USED]} / {player[Player.FOOD_CAP]}",
            "Minerals": f"{player[Player.MINERALS]:,}",
            "Gas": f"{player[Player.VESPENE]:,}",
        }
    left, right = _SCREEN + _MARGIN, _SCREEN + _MARGIN + _MINIMAP
    for index, (name, value) in enumerate(rows.items()):
        baseline = _MINIMAP + (44 + 30 * index) * _FINE
        pen.text((left, baseline), name, FAINT, _font(14), "ls")
        pen.text((right, baseline), value, TEXT, _font(20), "rs")
    if action is not None:
        pen.text((left, _SCREEN - 2 * _MARGIN), FUNCTIONS[action[Action.FUNCTION]].name, ORDER, _font(12), "ls")
