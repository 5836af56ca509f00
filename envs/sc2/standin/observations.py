"""From the simulator's observation to the protocol's."""

import numpy as np
from s2clientprotocol import sc2api_pb2 as api
from s2clientprotocol import score_pb2, ui_pb2

from envs.sc2.engine import data
from envs.sc2.engine.single import ABILITIES, SingleGame
from envs.sc2.interface import FUNCTION_INDEX, MINIMAP_LAYERS, SCREEN_LAYERS, UNIT_TYPES, Observation, Player
from envs.sc2.standin.images import write_image
from envs.sc2.standin.raw import write_raw

_FLAGS = "creep power selected camera hallucinations cloaked blip active pathable buildable placeholder"
_WIDE = "unit_type unit_hit_points unit_energy unit_shields buffs"
_BITS = dict.fromkeys(_FLAGS.split(), 1) | dict.fromkeys(_WIDE.split(), 32)  # the other layers have 8 a pixel
_KIND = {int(unit_type): kind for kind, unit_type in enumerate(UNIT_TYPES, 1)}


def write_observation(game: SingleGame, options: api.InterfaceOptions, message: api.Observation) -> None:
    seen, state = game.observe(), game.state
    message.game_loop = int(state["loop"])
    for column, value in zip(Player, seen["player"].tolist(), strict=True):
        setattr(message.player_common, column.name.lower(), value)
    for name, abilities in ABILITIES.items():
        if seen["available"][FUNCTION_INDEX[name]]:
            # The game takes a general id, such as Attack, and lists the specific one that the unit has.
            message.abilities.add(ability_id=abilities[:2][-1], requires_point=name.endswith("_screen"))
    _write_panels(seen, message.ui_data)
    if options.score:
        message.score.score_type, message.score.score = score_pb2.Score.Curriculum, int(state["score"])
        for name in "collected_minerals", "collected_vespene", "spent_minerals":
            setattr(message.score.score_details, name, float(state[name]))
    if options.raw:
        write_raw(game, message.raw_data)
    if options.HasField("feature_layer"):
        layers = message.feature_layer_data
        for images, names, pictures in (
            (layers.renders, SCREEN_LAYERS, seen["screen"]),
            (layers.minimap_renders, MINIMAP_LAYERS, seen["minimap"]),
        ):
            for name, pixels in zip(names, pictures, strict=True):
                write_image(getattr(images, name), pixels, _BITS.get(name, 8))


def _write_panels(seen: Observation, ui: ui_pb2.ObservationUI) -> None:
    for index, (leader, count) in enumerate(seen["control_groups"].tolist()):
        if count:
            ui.groups.add(control_group_index=index, leader_unit_type=leader, count=count)
    selected = [
        ui_pb2.UnitInfo(
            unit_type=unit_type,
            player_relative=alliance,
            health=health,
            max_health=int(data.HEALTH[_KIND[unit_type]]),
            build_progress=_share(built),
        )
        for unit_type, alliance, health, *_, built in _real_rows(seen["selection_panel"])
    ]
    if len(selected) > 1:
        ui.multi.units.extend(selected)
    elif seen["available"][FUNCTION_INDEX["build_queue"]]:
        ui.production.unit.CopyFrom(selected[0])
        for unit_type, done in _real_rows(seen["production"]):
            ability = int(data.MAKE_ABILITY[_KIND[unit_type]])
            ui.production.build_queue.add(unit_type=unit_type, player_relative=data.OWN, build_progress=_share(done))
            ui.production.production_queue.add(ability_id=ability, build_progress=_share(done))
    elif selected:
        ui.single.unit.CopyFrom(selected[0])


def _real_rows(rows: np.ndarray) -> list[list[int]]:
    return rows[rows[:, 0] > 0].tolist()


def _share(percent: int) -> float:
    """The middle of that percent, which survives being sent in 32 bits and rounded down."""
    return (percent + 0.5) / 100 if percent else 0.0
