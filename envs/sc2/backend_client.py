"""One game of StarCraft II under PySC2, translated to the minigame interface. Import this only in a worker."""

from typing import IO, Any

import numpy as np
from pysc2_evolved import maps, run_configs
from pysc2_evolved.lib import actions, features, sc_process
from s2clientprotocol import common_pb2, sc2api_pb2

from envs.sc2 import spaces
from envs.sc2.install import STANDIN_NAME
from envs.sc2.interface import (
    FUNCTIONS,
    MINIMAP_LAYERS,
    SCREEN_LAYERS,
    UNIT_TYPES,
    Action,
    Interface,
    Observation,
    Unit,
    columns_of,
)

_FUNCTION_IDS = [function.id for function in FUNCTIONS]
_UNIT_COLUMNS = [features.FeatureUnit[column.name.lower()] for column in Unit]
_QUEUE_COLUMNS = [features.UnitLayer.unit_type, features.UnitLayer.build_progress]


class Client:
    """Drives PySC2's controller as `SC2Env` does, but can load the map again under a new seed."""

    _response: sc2api_pb2.ResponseObservation
    _first_loop: int

    def __init__(self, map_name: str, interface: Interface, log: IO[bytes]) -> None:
        self._map, self._interface = maps.get(map_name), interface
        self._space = spaces.observation_space(map_name, interface)
        self._config = run_configs.get()
        sc_process.StarcraftProcess.running = property(_require_running)  # type: ignore[method-assign,assignment]
        self._process = self._config.start(want_rgb=False, stdout=log, stderr=log)
        self._controller = self._process.controller

    def identify(self) -> str:
        return "standin" if self._controller.ping().data_version == STANDIN_NAME else "sc2"

    def create(self, seed: int) -> Observation:
        """Loads the map, and returns the first observation."""
        request = sc2api_pb2.RequestCreateGame(random_seed=seed % 2**32)
        request.local_map.map_path, request.local_map.map_data = self._map.path, self._map.data(self._config)
        request.player_setup.add(type=sc2api_pb2.Participant)
        self._controller.create_game(request)
        options = sc2api_pb2.InterfaceOptions(raw=True, score=True, raw_affects_selection=True)
        layers = options.feature_layer
        layers.width = 24
        layers.resolution.x = layers.resolution.y = self._interface.screen_size
        layers.minimap_resolution.x = layers.minimap_resolution.y = self._interface.minimap_size
        self._controller.join_game(sc2api_pb2.RequestJoinGame(race=common_pb2.Terran, options=options))
        self._features = features.features_from_game_info(self._controller.game_info(), use_feature_units=True)
        return self._begin()

    def restart(self) -> Observation:
        self._controller.restart()
        return self._begin()

    def step(self, action: list[int]) -> tuple[Observation, float, bool]:
        """Returns the observation, the reward and whether the episode has ended."""
        before = self._response.observation
        self._controller.act(self._translate(action))
        if not self._controller.status_ended:
            self._controller.step(self._interface.step_mul)
        self._response = self._controller.observe()
        # As in PySC2, the first step earns nothing: a map may still be setting its score up.
        first = before.game_loop == self._first_loop
        reward = 0 if first else self._response.observation.score.score - before.score.score
        return self._observe(), reward, bool(self._response.player_result)

    def close(self) -> None:
        self._process.close()

    def _begin(self) -> Observation:
        self._response = self._controller.observe()
        self._first_loop = self._response.observation.game_loop
        return self._observe()

    def _translate(self, action: list[int]) -> sc2api_pb2.Action | None:
        function = FUNCTIONS[action[Action.FUNCTION]]
        # What does nothing in the simulator does nothing here, or a policy's idle habit could lift its base.
        if not function.modelled or not self._available[action[Action.FUNCTION]]:
            return None
        call = actions.FunctionCall(function.id, [action[columns_of(name)] for name in function.arguments])
        return self._features.transform_action(self._response.observation, call, skip_available=True)

    def _observe(self) -> Observation:
        seen = self._features.transform_obs(self._response)
        elapsed = self._response.observation.game_loop - self._first_loop
        observation = translate_observation(seen, elapsed, self._map.name, self._interface, self._space)
        self._available = observation["available"]
        return observation


def translate_observation(seen: Any, elapsed: int, map_name: str, interface: Interface, space: Any) -> Observation:
    """From PySC2's observation, `elapsed` loops into an episode, to the parts that `space` holds."""
    panel = np.concatenate([np.asarray(seen["single_select"]), np.asarray(seen["multi_select"])])  # [units, 7]
    minimap = np.asarray(seen["feature_minimap"])
    units = np.asarray(seen["feature_units"]).reshape(-1, len(features.FeatureUnit))[:, _UNIT_COLUMNS]
    parts = {
        "player": seen["player"],
        "available": np.isin(_FUNCTION_IDS, seen["available_actions"]),
        "time_left": [max(0, spaces.MAPS[map_name].episode_loops - elapsed)],
        "units": spaces.fit_units(units, spaces.MAPS[map_name].padding),
        "selection": (panel[:, :1] == np.array(UNIT_TYPES)).sum(axis=0),
        "selection_panel": panel,
        "control_groups": seen["control_groups"],
        "production": np.asarray(seen["build_queue"])[:, _QUEUE_COLUMNS],
        "screen": np.asarray(seen["feature_screen"])[[SCREEN_LAYERS.index(name) for name in interface.screen_layers]],
        "minimap": minimap[[MINIMAP_LAYERS.index(name) for name in interface.minimap_layers]],
    }
    if "overview" in space.spaces:
        parts["overview"] = spaces.overview(*minimap[[MINIMAP_LAYERS.index(name) for name in spaces.OVERVIEW_LAYERS]])
    observation = {key: np.zeros(box.shape, box.dtype) for key, box in space.items()}
    for key, padded in observation.items():
        rows = np.asarray(parts[key])[: len(padded)]
        padded[: len(rows)] = rows
    return observation


def _require_running(process: Any) -> bool:
    """pysc2-evolved 1.1 takes every game for running, and so waits out its timeout for one that died at launch."""
    code = process._proc.poll()
    if code is not None:
        raise sc_process.SC2LaunchError(f"The game exited with code {code}.")
    return True
