"""Clicks, rectangles, the selection panel and control groups. Each marks units as `chosen`, then applies that."""

import math

from envs.sc2.engine import data
from envs.sc2.engine.camera import in_disc, is_on_screen, screen_square, to_screen
from envs.sc2.engine.compiler import compiled
from envs.sc2.engine.state import Game, Units
from envs.sc2.spaces import CAMERA_WIDTH

REPLACE, ADD, DROP = range(3)
CLICKABLE = ~(1 << data.BEACON)  # a set of kinds, as bits


@compiled
def unit_under(game: Game, units: Units, column: int, row: int, size: int, kinds: int) -> int:
    """The slot of the unit drawn at a pixel, or -1. Of several it is the nearest, with a Refinery before its geyser."""
    least, best = math.inf, -1
    for slot in range(game.slots):
        unit = units[slot]
        x, y = to_screen(game, unit, size)
        away = max(abs(x - column - 0.5), abs(y - row - 0.5))  # at most 0.5 for the pixel that holds the unit
        if away <= unit.radius * size / CAMERA_WIDTH + 1 and (kinds >> unit.kind) & 1 and is_on_screen(game, unit):
            left, top, side = screen_square(game, unit, size)
            away -= 1e-6 * data.DEPTH[unit.kind]
            if away < least and in_disc(column - left, row - top, side):
                least, best = away, slot
    return best


@compiled
def _apply(game: Game, units: Units, mode: int) -> None:
    """Changes the selection by the chosen units. Choosing none changes nothing; another's unit is selected alone."""
    count = 0
    for slot in range(game.slots):
        count += units[slot].chosen
    for slot in range(game.slots if count > 0 else 0):
        unit = units[slot]
        if unit.chosen:
            unit.selected = mode != DROP
        elif mode == REPLACE or unit.alliance != data.OWN:
            unit.selected = False


@compiled
def select_point(game: Game, units: Units, act: int, column: int, row: int, size: int) -> None:
    """`act`: 0 select, 1 toggle, 2 all of the type on the screen, 3 add all of the type."""
    hit = unit_under(game, units, column, row, size, CLICKABLE)
    if hit < 0:
        return
    own = units[hit].alliance == data.OWN
    if not own and act & 1:
        return
    for slot in range(game.slots):
        unit = units[slot]
        unit.chosen = slot == hit or (own and act >= 2 and unit.kind == units[hit].kind and is_on_screen(game, unit))
    _apply(game, units, DROP if act == 1 and units[hit].selected else ADD if act & 1 else REPLACE)


@compiled
def select_rect(game: Game, units: Units, add: int, x0: int, y0: int, x1: int, y1: int, size: int) -> None:
    """Takes the own units that the rectangle touches, and buildings only when it touches nothing else."""
    walkers = False
    for slot in range(game.slots):
        unit = units[slot]
        unit.chosen = False
        if unit.alliance == data.OWN and is_on_screen(game, unit):
            x, y = to_screen(game, unit, size)
            x = max(min(x0, x1) - x, x - max(x0, x1) - 1, 0.0)
            y = max(min(y0, y1) - y, y - max(y0, y1) - 1, 0.0)
            unit.chosen = x * x + y * y <= (unit.radius * size / CAMERA_WIDTH) ** 2
            walkers |= unit.chosen and unit.kind <= data.SCV
    for slot in range(game.slots if walkers else 0):
        units[slot].chosen &= units[slot].kind <= data.SCV
    _apply(game, units, add)


@compiled
def select_army(game: Game, units: Units, add: int) -> None:
    for slot in range(game.slots):
        units[slot].chosen = units[slot].kind == data.MARINE
    _apply(game, units, add)


@compiled
def select_idle_worker(game: Game, units: Units, act: int) -> None:
    """`act`: 0 one, 1 add one, 2 all, 3 add all. Asking for one again moves on to the next."""
    first = following = -1
    for slot in range(game.slots):
        unit = units[slot]
        unit.chosen = unit.kind == data.SCV and unit.order_count == 0
        if unit.chosen:
            first = slot if first < 0 else first
            following = -1 if unit.selected else slot if following < 0 else following
    for slot in range(game.slots if act < 2 else 0):
        units[slot].chosen = slot == (following if following >= 0 else first)
    _apply(game, units, act & 1)


@compiled
def select_unit(game: Game, units: Units, act: int, place: int) -> None:
    """A click in the panel, which is sorted by kind. `act`: 0 keep it, 1 drop it, 2 keep its type, 3 drop its type."""
    hit = -1
    for kind in range(data.REFINERY + 1):
        for slot in range(game.slots):
            if units[slot].selected and units[slot].kind == kind:
                hit = slot if place == 0 else hit
                place -= 1
    if hit >= 0:
        for slot in range(game.slots):
            unit = units[slot]
            unit.chosen = slot == hit or (act >= 2 and unit.selected and unit.kind == units[hit].kind)
        _apply(game, units, DROP if act & 1 else REPLACE)


@compiled
def control_group(game: Game, units: Units, act: int, group: int) -> None:
    """`act`: 0 recall, 1 set, 2 append, 3 set and steal, 4 append and steal."""
    bit, count = 1 << group, 0
    for slot in range(game.slots):
        unit = units[slot]
        unit.chosen = unit.groups & bit != 0 if act == 0 else unit.selected and unit.alliance == data.OWN
        count += unit.chosen
    if act == 0:
        _apply(game, units, REPLACE)
        return
    for slot in range(game.slots if count > 0 else 0):
        unit = units[slot]
        if unit.chosen:
            unit.groups = bit if act >= 3 else unit.groups | bit
        elif act & 1:
            unit.groups &= ~bit
