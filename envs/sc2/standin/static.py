"""What stays the same through a game: the map, and the data of units and abilities."""

import math

import numpy as np
from pysc2_evolved.lib import actions, units
from s2clientprotocol import common_pb2
from s2clientprotocol import sc2api_pb2 as api

from envs.sc2.engine import data, drawing
from envs.sc2.engine.single import SingleGame
from envs.sc2.install import STANDIN_NAME
from envs.sc2.interface import UNIT_TYPES
from envs.sc2.spaces import MAPS, WORLD_SIZE
from envs.sc2.standin.images import write_image


def write_game_info(game: SingleGame, joined: api.RequestJoinGame, info: api.ResponseGameInfo) -> None:
    info.map_name = game.simulator.map_name
    info.mod_names.append(STANDIN_NAME)
    info.options.CopyFrom(joined.options)
    info.player_info.add(
        player_id=1,
        type=api.Participant,
        race_requested=joined.race,
        race_actual=common_pb2.Terran,
        player_name=joined.player_name,
    )
    if not joined.options.raw:
        return
    start, (left, bottom, right, top) = info.start_raw, MAPS[info.map_name].playable
    start.map_size.x = start.map_size.y = WORLD_SIZE
    start.playable_area.p0.x, start.playable_area.p0.y = math.floor(left), math.floor(bottom)
    start.playable_area.p1.x, start.playable_area.p1.y = math.ceil(right), math.ceil(top)
    ground = np.zeros((WORLD_SIZE, WORLD_SIZE), bool)
    write_image(start.terrain_height, ground, 8)
    ground[drawing.TERRAIN_BOTTOM : drawing.TERRAIN_TOP, drawing.TERRAIN_LEFT : drawing.TERRAIN_RIGHT] = True
    write_image(start.placement_grid, ground, 1)
    write_image(start.pathing_grid, ground & (game.blocked() == 0), 1)


def write_data(request: api.RequestData, reply: api.ResponseData) -> None:
    """Names every ability, as PySC2's viewer needs, and describes the unit types that the maps have."""
    if request.ability_id:
        for function in {function.ability_id: function for function in actions.FUNCTIONS}.values():
            if function.ability_id:
                name = function.name.rpartition("_")[0].replace("_", " ")
                ability = reply.abilities.add(ability_id=function.ability_id, friendly_name=name, available=True)
                if function.general_id:
                    ability.remaps_to_ability_id = function.general_id
    if request.unit_type_id:
        for kind, unit_type in enumerate(UNIT_TYPES, 1):
            known = units.get_unit_type(unit_type)
            reply.units.add(
                unit_id=unit_type,
                name=known.name if known else unit_type.name.title(),
                available=True,
                mineral_cost=int(data.COST[kind]),
                food_provided=data.SUPPLY_GIVEN[kind],
                ability_id=int(data.MAKE_ABILITY[kind]),
                build_time=data.BUILD_TIME[kind],
                sight_range=data.SIGHT[kind],
                movement_speed=data.SPEED[kind] * data.SECOND,
                armor=data.ARMOR[kind],
            )
