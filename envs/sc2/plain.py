"""The minigames as one flat vector and three small choices, which any toolkit's stock network can train on."""

from typing import Any

import numpy as np
from gymnasium import spaces

from envs.sc2.adapter import Adapter, require_units
from envs.sc2.commands import compiled
from envs.sc2.interface import FUNCTION_INDEX, UNIT_TYPES, Action, Observation, Player, Unit

GRID = 16  # a cell is 1.5 world units of the screen, or 4 of the minimap

# Each is a function, and the argument that differs from 0, if any.
VERBS: tuple[tuple[str, dict[Action, int]], ...] = (
    ("no_op", {}),
    ("select_army", {}),
    ("select_point", {}),
    ("select_point", {Action.SELECT_POINT_ACT: 2}),  # all of that type
    ("select_idle_worker", {Action.SELECT_WORKER: 2}),  # all of them
    ("move_camera", {}),
    ("Move_screen", {}),
    ("Attack_screen", {}),
    ("Attack_minimap", {}),
    ("Harvest_Gather_screen", {}),
    ("Build_SupplyDepot_screen", {}),
    ("Build_Barracks_screen", {}),
    ("Build_Refinery_screen", {}),
    ("Build_CommandCenter_screen", {}),
    ("Train_SCV_quick", {}),
    ("Train_Marine_quick", {}),
)
_TEMPLATES = np.array(
    [[FUNCTION_INDEX[name], *(fixed.get(column, 0) for column in list(Action)[1:])] for name, fixed in VERBS], np.int32
)
_SIZES = np.array([len(VERBS), GRID, GRID])
_COUNTS = [Player.MINERALS, Player.FOOD_USED, Player.FOOD_CAP, Player.IDLE_WORKER_COUNT, Player.ARMY_COUNT]
_TYPES = np.array(UNIT_TYPES, np.int16)


@compiled
def _unit_blocks(units: np.ndarray, screen_size: int) -> tuple[np.ndarray, ...]:
    """Types, positions, health and states, each [B, U, K]. Padding is zero."""
    games, padding = units.shape[:2]
    types, health = np.zeros((games, padding, len(_TYPES)), np.float32), np.zeros((games, padding, 1), np.float32)
    positions, states = np.zeros((games, padding, 2), np.float32), np.zeros((games, padding, 2), np.float32)
    keys = np.empty(padding, np.int64)
    for game in range(games):
        # A dense network needs each unit to keep its place, so sort by type, then from left to right.
        for row, unit in enumerate(units[game]):
            keys[row] = row + unit[Unit.Y.value] * 2**16 + unit[Unit.X.value] * 2**32
            keys[row] -= unit[Unit.UNIT_TYPE.value] * 2**48
        for row, unit in enumerate(units[game]):
            if unit[Unit.UNIT_TYPE.value]:
                place = 0
                for key in keys:
                    place += key < keys[row]
                for index, kind in enumerate(_TYPES):
                    types[game, place, index] = unit[Unit.UNIT_TYPE.value] == kind
                for axis in range(2):
                    positions[game, place, axis] = max((unit[Unit.X.value + axis] + 0.5) * 2 / screen_size - 1, -1)
                health[game, place, 0] = unit[Unit.HEALTH_RATIO.value] / 255
                states[game, place, 0] = unit[Unit.IS_SELECTED.value] > 0
                states[game, place, 1] = unit[Unit.ORDER_LENGTH.value] > 0
    return types, positions, health, states


class Plain(Adapter):
    """An observation is a float32 vector in [-1, 1]. An action is an index into `VERBS`, a column and a row."""

    def __init__(self, envs: Any) -> None:
        require_units(envs, "Plain spaces")
        self.interface = envs.interface
        blank = {name: np.zeros((1, *part.shape), part.dtype) for name, part in envs.single_observation_space.items()}
        observation_space = spaces.Box(-1, 1, self.convert(blank).shape[1:], np.float32)
        super().__init__(envs, observation_space, spaces.MultiDiscrete(_SIZES))

    def convert(self, observation: Observation) -> np.ndarray:
        blocks = [
            observation["available"][:, _TEMPLATES[:, Action.FUNCTION]],
            np.log1p(np.maximum(observation["time_left"], 0)) / 10,
            np.log1p(observation["player"][:, _COUNTS]) / 8,
            *_unit_blocks(np.ascontiguousarray(observation["units"]), self.interface.screen_size),
        ]
        if "overview" in observation:
            blocks.append(np.sqrt(observation["overview"] / 255))  # a lone unit fills little of its cell
        vectors = np.concatenate([block.reshape(len(block), -1) for block in blocks], axis=1, dtype=np.float32)
        return np.minimum(vectors, 1, out=vectors)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, dict]:
        observation, info = self.games.reset(seed=seed, options=options)
        return self.convert(observation), info

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict]:
        actions = self.check(actions, _SIZES)
        full, centres = _TEMPLATES[actions[:, 0]], (actions[:, 1:] + 0.5) / GRID
        full[:, [Action.SCREEN_X, Action.SCREEN_Y]] = centres * self.interface.screen_size
        full[:, [Action.MINIMAP_X, Action.MINIMAP_Y]] = centres * self.interface.minimap_size
        observation, rewards, terminated, truncated, info = self.games.step(full)
        return self.convert(observation), rewards, terminated, truncated, self.convert_finals(info)
