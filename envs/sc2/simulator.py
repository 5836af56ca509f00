"""The minigames, simulated: a batch of games behind Gymnasium's `VectorEnv`."""

import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import psutil
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from envs.errors import UserError
from envs.sc2 import spaces
from envs.sc2.engine import drawing
from envs.sc2.engine.actions import act
from envs.sc2.engine.loop import rules_for
from envs.sc2.engine.observation import list_units, observe
from envs.sc2.engine.state import GAME, UNIT
from envs.sc2.interface import FUNCTIONS, Action, Interface, Observation, Unit, find_map

# The arguments of `observe`, each with a stand-in for when it is not asked for.
_PANELS: dict[str, Any] = {"player": None, "available": None, "time_left": None} | {
    key: np.zeros((0,) * rank, np.int16)
    for key, rank in {"units": 3, "selection": 2, "selection_panel": 3, "control_groups": 3, "production": 3}.items()
}
_DEFAULT_INTERFACE = Interface()


def _layer_codes(names: tuple[str, ...]) -> np.ndarray:
    return np.array([drawing.LAYERS.index(name) for name in names], np.int64)


class Simulator(VectorEnv):
    """Plays `num_envs` games of one map. A game that ends starts again within the same step.

    `constants` overrides entries of `spaces.CONSTANTS`. With `final_observations`, `info` carries the last observation
    of each game that ended. Unless `strict`, an unavailable function is a no_op instead of an error.
    """

    backend = "sim"

    def __init__(
        self,
        map_name: str,
        num_envs: int,
        interface: Interface = _DEFAULT_INTERFACE,
        constants: Mapping[str, float] | None = None,
        *,
        final_observations: bool = False,
        strict: bool = True,
    ) -> None:
        self.map_name, self.num_envs, self.interface = find_map(map_name), num_envs, interface
        self.constants = spaces.fitted_constants(constants)
        self.final_observations, self.strict = final_observations, strict
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}
        self.single_observation_space = boxes = spaces.observation_space(self.map_name, interface)
        self.single_action_space = spaces.action_space(interface)
        self._arrays = [(key, (num_envs, *(box.shape or ())), box.dtype) for key, box in boxes.items()]
        facts = spaces.MAPS[self.map_name]
        self._check_size(facts.capacity)
        self.observation_space = batch_space(boxes, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

        self.rules = rules_for(self.map_name)
        self.games, self.units = np.zeros(num_envs, GAME), np.zeros((num_envs, facts.capacity), UNIT)
        settings = dict(zip(("left", "bottom", "right", "top"), facts.playable, strict=True)) | self.constants
        for name, value in settings.items():
            self.games[name] = value
        self.games["episode_loops"], self.games["fog"] = facts.episode_loops, facts.camera_moves
        self.games["cards"] = self.rules.cards
        self._seed(None)
        self._started = False
        self._sizes, self._results = interface.action_sizes.astype(np.int64), np.zeros(num_envs, np.int64)
        self._screen_layers = _layer_codes(interface.screen_layers)
        self._minimap_layers = _layer_codes(interface.minimap_layers)

    def _check_size(self, capacity: int) -> None:
        if self.num_envs < 1:
            raise UserError(f"The number of games must be 1 or more, not {self.num_envs}.")
        observation = sum(int(np.prod(shape[1:])) * np.dtype(dtype).itemsize for _, shape, dtype in self._arrays)
        # Gymnasium's batched space holds four more arrays of the observation's shape.
        needed = self.num_envs * (GAME.itemsize + capacity * UNIT.itemsize + 5 * observation)
        if needed > psutil.virtual_memory().total:
            raise UserError(
                f"{self.num_envs} games at this size need {needed / 1e9:,.0f} GB, more than this machine has."
            )

    def _seed(self, seed: int | None) -> None:
        if seed is not None and seed < 0:
            raise UserError(f"The seed must be 0 or more, not {seed}.")
        first = int(np.random.default_rng().integers(2**62)) if seed is None else int(seed)
        seeds = [np.random.SeedSequence(first + index) for index in range(self.num_envs)]
        self.games["random"] = [sequence.generate_state(1, np.uint64)[0] for sequence in seeds]
        self.games["last_tag"] = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Starts every game afresh. Game i gets the stream of `seed + i`; with no seed, the streams run on."""
        if seed is not None:
            self._seed(seed)
            super().reset(seed=int(seed))
        self.games["over"] = self._started = True
        self.rules.restart(self.games, self.units)
        return self.observe(), {}

    def stagger(self) -> np.ndarray:
        """Moves the clocks of fresh games apart, which shortens their first episodes. Returns which it moved."""
        steps = self.games["episode_loops"] // self.interface.step_mul
        self.games["loop"] = steps * np.arange(self.num_envs) // self.num_envs * self.interface.step_mul
        return self.games["loop"] > 0

    def step(self, actions: np.ndarray) -> tuple[Observation, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        """Plays `actions` [B, len(Action)] and runs `step_mul` loops. The map's timer is an ending, not a cut-off."""
        self.apply(actions)
        rewards, terminated = np.empty(self.num_envs, np.float32), np.empty(self.num_envs, np.bool_)
        info: dict[str, Any] = {}
        if self.rules.advance(self.games, self.units, self.interface.step_mul, rewards, terminated):
            if self.final_observations:
                info = self._final_info(terminated)
            self.rules.restart(self.games, self.units)
        return self.observe(), rewards, terminated, np.zeros(self.num_envs, np.bool_), info

    def apply(self, actions: np.ndarray) -> np.ndarray:
        """Plays `actions` without advancing time. Returns the protocol's ActionResults, valid until the next call."""
        if not self._started:
            raise UserError("Call reset() before the first step.")
        actions = np.asarray(actions)
        if actions.shape != (self.num_envs, len(self._sizes)) or actions.dtype.kind not in "iu":
            wanted = (self.num_envs, len(self._sizes))
            raise UserError(
                f"Actions must be integers of shape {wanted}, not {actions.dtype} of shape {actions.shape}."
            )
        actions = np.array(actions, np.int64, order="C")  # one type, so that the engine is compiled once
        refused = act(self.games, self.units, actions, self._sizes, self.strict, self._results)
        if refused >= 0:
            game, column = divmod(refused, len(self._sizes))
            value, size = actions[game, column], self._sizes[column]
            if 0 <= value < size:
                function = FUNCTIONS[value]
                raise UserError(f"Function {function.id}/{function.name} is currently not available in game {game}.")
            raise UserError(f"{Action(column).name.lower()} must be from 0 to {size - 1}, not {value}, in game {game}.")
        return self._results

    def observe(self) -> Observation:
        """The current observation, in new arrays."""
        games, units, interface = self.games, self.units, self.interface
        observation = {key: np.zeros(shape, dtype) for key, shape, dtype in self._arrays}
        panels = [observation.get(key, unasked) for key, unasked in _PANELS.items()]
        observe(games, units, interface.screen_size, *panels)
        if "units" in observation and observation["units"].shape[1] < units.shape[1]:
            self._refit_full_lists(observation["units"])
        if "screen" in observation:
            drawing.draw(games, units, self._screen_layers, False, observation["screen"])
        if "minimap" in observation:
            drawing.draw(games, units, self._minimap_layers, True, observation["minimap"])
        if "overview" in observation:
            size = interface.minimap_size
            if size in drawing.POOLED_SIZES:
                drawing.pool_overview(games, units, size, observation["overview"])
            else:
                layers = np.zeros((self.num_envs, len(spaces.OVERVIEW_LAYERS), size, size), np.int16)
                drawing.draw(games, units, _layer_codes(spaces.OVERVIEW_LAYERS), True, layers)
                observation["overview"] = spaces.overview(*layers.swapaxes(0, 1))
        return observation

    def _refit_full_lists(self, lists: np.ndarray) -> None:
        """The engine stops at a list's last row. Where it got that far, chooses again among all that is on screen."""
        for index in lists[:, -1, Unit.UNIT_TYPE].nonzero()[0]:
            rows = np.zeros((self.units.shape[1], len(Unit)), np.int16)
            count = list_units(self.games[index], self.units[index], self.interface.screen_size, rows)
            lists[index] = spaces.fit_units(rows[:count], lists.shape[1])

    def _final_info(self, ended: np.ndarray) -> dict[str, Any]:
        observation, final = self.observe(), np.full(self.num_envs, None, object)
        for index in np.flatnonzero(ended):
            final[index] = {key: array[index].copy() for key, array in observation.items()}
        return {"final_obs": final, "_final_obs": ended.copy(), "final_info": {}, "_final_info": ended.copy()}

    def get_state(self) -> dict[str, np.ndarray]:
        """Everything that decides how the games go on, as bytes. Slots that no game is using are left out."""
        games = self.games.view(np.uint8).reshape(self.num_envs, -1).copy()
        units = self.units[:, : self.games["slots"].max()].view(np.uint8).copy()
        return {"games": games, "units": units, "checksum": np.array([self._checksum(games, units)], np.int64)}

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        """Puts back what `get_state` gave for the same map and number of games, constants included."""
        # The engine checks no index, so it must never run on bytes that it did not write.
        if (
            set(state) != {"games", "units", "checksum"}
            or state["checksum"].tolist() != [self._checksum(state["games"], state["units"])]
            or state["games"].shape != (self.num_envs, GAME.itemsize)
        ):
            raise UserError(
                f"The saved games are damaged, or are not {self.num_envs} games of {self.map_name} "
                f"under version {spaces.RULES_VERSION} of the simulator's rules."
            )
        room = self.units.view(np.uint8)
        room[:, : self.games["slots"].max() * UNIT.itemsize] = 0
        room[:, : state["units"].shape[1]] = state["units"]
        self.games.view(np.uint8)[:] = state["games"].reshape(-1)
        self.constants = {name: float(self.games[name][0]) for name in self.constants}
        self._started = True

    def _checksum(self, games: np.ndarray, units: np.ndarray) -> int:
        layout = f"{self.map_name} {spaces.RULES_VERSION} {GAME.descr} {UNIT.descr} {units.shape}"
        return zlib.crc32(units.tobytes(), zlib.crc32(games.tobytes(), zlib.crc32(layout.encode())))
