"""One simulated game, driven by the protocol's actions."""

from typing import Any

import numpy as np
from s2clientprotocol import error_pb2, raw_pb2
from s2clientprotocol import sc2api_pb2 as api

from envs.sc2.engine.single import SingleGame
from envs.sc2.interface import LAYER_PARTS, Alliance, Interface
from envs.sc2.spaces import WORLD_SIZE
from envs.sc2.standin.actions import find_function, to_row
from envs.sc2.standin.observations import write_observation
from envs.sc2.standin.raw import TAG_BASE

_PANELS = ("selection_panel", "control_groups", "production")
Result = Any  # an ActionResult, which the engine gives as a plain integer


class Match:
    """The game, and a memory of what the next observation must report."""

    def __init__(self, map_name: str, options: api.InterfaceOptions, seed: int | None, disable_fog: bool) -> None:
        self._options, self._has_layers = options, options.HasField("feature_layer")
        sizes = options.feature_layer.resolution.x, options.feature_layer.minimap_resolution.x
        interface = Interface(*sizes, parts=_PANELS + LAYER_PARTS) if self._has_layers else Interface(parts=_PANELS)
        self.game = SingleGame(map_name, interface)
        if disable_fog:
            self.game.state["sight_bonus"] = 2 * WORLD_SIZE
        self.restart(seed)

    def restart(self, seed: int | None = None) -> None:
        self.game.reset(seed)
        self._news = api.ResponseObservation()
        self._seen: set[int] = set()

    def observe(self, reply: api.ResponseObservation) -> None:
        reply.CopyFrom(self._news)
        self._news.Clear()
        write_observation(self.game, self._options, reply.observation)
        if self._options.raw:
            raw = reply.observation.raw_data
            alive = {TAG_BASE + tag for tag in self.game.slots["tag"].tolist()}
            raw.event.dead_units.extend(sorted(self._seen - alive))
            self._seen = {unit.tag for unit in raw.units}
        state = self.game.state
        if state["over"]:
            timed_out = state["loop"] >= state["episode_loops"]
            reply.player_result.add(player_id=1, result=api.Victory if timed_out else api.Defeat)

    def act(self, action: api.Action) -> Result:
        """Carries out an action without advancing time."""
        if action.HasField("action_chat"):
            self._news.chat.add(player_id=1, message=action.action_chat.message)
            return error_pb2.Success
        if not action.ListFields():  # PySC2's no_op
            return error_pb2.Success
        is_raw = action.HasField("action_raw")
        result = self._act_raw(action.action_raw) if is_raw else self._act_on_screen(action)
        if result != error_pb2.Success:
            command = action.action_raw.unit_command if is_raw else action.action_feature_layer.unit_command
            self._news.action_errors.add(ability_id=max(command.ability_id, 0), result=result)
        elif not (is_raw and self._has_layers):  # PySC2 fails on a raw action when it reads back screen actions
            self._news.actions.add(game_loop=int(self.game.state["loop"])).MergeFrom(action)
        return result

    def _act_on_screen(self, action: api.Action) -> Result:
        row = to_row(action) if self._has_layers or action.HasField("action_ui") else None
        if row is None:
            return error_pb2.NotSupported
        in_range = (row >= 0) & (row < self.game.simulator.interface.action_sizes)
        return self.game.act(row) if in_range.all() else error_pb2.Error

    def _act_raw(self, action: raw_pb2.ActionRaw) -> Result:
        if action.HasField("camera_move"):
            centre = action.camera_move.center_world_space
            return self.game.move_camera((centre.x, centre.y))
        if action.HasField("toggle_autocast"):  # the simulator casts nothing by itself
            known = find_function(action.toggle_autocast.ability_id, "autocast") is not None
            return error_pb2.Success if known else error_pb2.NotSupported
        command, slots = action.unit_command, self.game.slots
        tags = {tag - TAG_BASE for tag in command.unit_tags}
        commanded = np.array([tag in tags for tag in slots["tag"].tolist()]) & (slots["alliance"] == Alliance.OWN)
        if not commanded.any():
            return error_pb2.YouCantControlThatUnit
        if self._options.raw_affects_selection:
            slots["selected"] = commanded
        point, target = None, None
        if command.HasField("target_world_space_pos"):
            point = command.target_world_space_pos.x, command.target_world_space_pos.y
        elif command.HasField("target_unit_tag"):
            target = max(command.target_unit_tag - TAG_BASE, 0)
        return self.game.command(command.ability_id, tags, point, target, command.queue_command)
