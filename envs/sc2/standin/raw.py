"""The raw interface: every unit that the player can see, in world units."""

import numpy as np
from s2clientprotocol import raw_pb2

from envs.sc2.engine.single import RawUnit, SingleGame
from envs.sc2.interface import Alliance
from envs.sc2.standin.images import write_image

TAG_BASE = 2**32  # PySC2 takes a small tag for an index into its list of units


def write_raw(game: SingleGame, raw: raw_pb2.ObservationRaw) -> None:
    raw.player.camera.x, raw.player.camera.y = game.state["camera_x"], game.state["camera_y"]
    visibility = game.visibility()
    write_image(raw.map_state.visibility, visibility, 8)
    write_image(raw.map_state.creep, np.zeros_like(visibility), 1)
    for unit in game.units():
        _write_unit(unit, raw)


def _write_unit(unit: RawUnit, raw: raw_pb2.ObservationRaw) -> None:
    fields = unit._asdict() | {"tag": TAG_BASE + unit.tag, "orders": None}
    fields["pos"] = {"x": fields.pop("x"), "y": fields.pop("y"), "z": 0.0}
    active = unit.alliance == Alliance.OWN and bool(unit.orders)
    message = raw.units.add(display_type=raw_pb2.Visible, cloak=raw_pb2.NotCloaked, is_active=active, **fields)
    for order in unit.orders:
        written = message.orders.add(ability_id=order.ability_id, progress=order.progress)
        if order.target_tag:
            written.target_unit_tag = TAG_BASE + order.target_tag
        elif order.target_point:
            written.target_world_space_pos.x, written.target_world_space_pos.y = order.target_point
