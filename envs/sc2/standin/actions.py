"""From the protocol's feature-layer and UI actions to rows of the minigame interface."""

import numpy as np
from s2clientprotocol import common_pb2, spatial_pb2, ui_pb2
from s2clientprotocol import sc2api_pb2 as api

from envs.sc2.engine.single import ABILITIES
from envs.sc2.interface import FUNCTION_INDEX, Action, columns_of

_STEMS = {ability: name.rpartition("_")[0] for name, abilities in ABILITIES.items() for ability in abilities}


def find_function(ability: int, target: str) -> int | None:
    """The index into FUNCTIONS for an ability id and "screen", "minimap", "quick" or "autocast", if there is one."""
    return FUNCTION_INDEX.get(f"{_STEMS.get(ability)}_{target}")


def to_row(action: api.Action) -> np.ndarray | None:
    """Returns [len(Action)], or None for an action that the minigames lack. The protocol's enums count from 1."""
    return _from_ui(action.action_ui) if action.HasField("action_ui") else _from_layers(action.action_feature_layer)


def _from_ui(ui: ui_pb2.ActionUI) -> np.ndarray | None:
    match ui.WhichOneof("action"):
        case "control_group":
            act, group = ui.control_group.action - 1, ui.control_group.control_group_index
            return _row("select_control_group", control_group_act=act, control_group_id=group)
        case "select_army":
            return _row("select_army", select_add=ui.select_army.selection_add)
        case "select_idle_worker":
            return _row("select_idle_worker", select_worker=ui.select_idle_worker.type - 1)
        case "multi_panel":
            panel = ui.multi_panel
            return _row("select_unit", select_unit_act=panel.type - 1, select_unit_id=panel.unit_index)
        case "production_panel":
            return _row("build_queue", build_queue_id=ui.production_panel.unit_index)
        case "toggle_autocast":
            return _row(find_function(ui.toggle_autocast.ability_id, "autocast"))
    return None


def _from_layers(spatial: spatial_pb2.ActionSpatial) -> np.ndarray | None:
    match spatial.WhichOneof("action"):
        case "camera_move":
            return _row("move_camera", minimap=spatial.camera_move.center_minimap)
        case "unit_selection_point":
            click = spatial.unit_selection_point
            return _row("select_point", select_point_act=click.type - 1, screen=click.selection_screen_coord)
        case "unit_selection_rect" if len(spatial.unit_selection_rect.selection_screen_coord) == 1:
            drag = spatial.unit_selection_rect
            corners = drag.selection_screen_coord[0]
            return _row("select_rect", select_add=drag.selection_add, screen=corners.p0, screen2=corners.p1)
        case "unit_command":
            command = spatial.unit_command
            target = {"target_screen_coord": "screen", "target_minimap_coord": "minimap"}
            return _row(
                find_function(command.ability_id, target.get(command.WhichOneof("target") or "", "quick")),
                queued=command.queue_command,
                screen=command.target_screen_coord,
                minimap=command.target_minimap_coord,
            )
    return None


def _row(function: str | int | None, **arguments: int | common_pb2.PointI) -> np.ndarray | None:
    if function is None:
        return None
    row = np.zeros(len(Action), np.int64)
    row[Action.FUNCTION] = FUNCTION_INDEX[function] if isinstance(function, str) else function
    for name, value in arguments.items():
        row[columns_of(name)] = (value.x, value.y) if isinstance(value, common_pb2.PointI) else value
    return row
