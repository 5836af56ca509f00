import subprocess
import time

import numpy as np
import portpicker
import pytest
import websocket
from hypothesis import given, settings
from hypothesis import strategies as st
from s2clientprotocol import error_pb2
from s2clientprotocol import sc2api_pb2 as api

from envs.sc2.interface import UnitType
from envs.sc2.standin.layout import LAUNCHER
from envs.sc2.standin.session import Session

SMART, MOVE, ATTACK, BUILD_DEPOT, BUILD_REFINERY, TRAIN_SCV = 1, 3794, 3674, 319, 320, 524
LAYERS = {"width": 24, "resolution": {"x": 20, "y": 20}, "minimap_resolution": {"x": 10, "y": 10}}


def ask(session, **request):
    return api.Response.FromString(session.answer(api.Request(**request).SerializeToString()))


def creation(map_name="MoveToBeacon", **changes):
    local_map = {"map_path": f"mini_games/{map_name}.SC2Map"}
    return {"local_map": local_map, "player_setup": [{"type": api.Participant}], "random_seed": 3} | changes


def start(map_name, **changes):
    session = Session()
    ask(session, create_game=creation(map_name, **changes))
    assert not ask(session, join_game={"options": {"raw": True, "score": True, "feature_layer": LAYERS}}).error
    return session


def observe(session):
    return ask(session, observation={}).observation


def units(session, unit_type):
    return [unit for unit in observe(session).observation.raw_data.units if unit.unit_type == unit_type]


def command(session, ability, actors, **target):
    order = {"ability_id": ability, "unit_tags": [unit.tag for unit in actors], **target}
    return ask(session, action={"actions": [{"action_raw": {"unit_command": order}}]}).action.result[0]


def test_the_status_follows_the_game():
    session = Session()
    for request, status, refused in [
        ({"ping": {}}, api.launched, False),
        ({"step": {}}, api.launched, True),
        ({"create_game": creation()}, api.init_game, False),
        ({"observation": {}}, api.init_game, True),
        ({"join_game": {}}, api.in_game, False),
        ({"step": {"count": 1919}}, api.in_game, False),
        ({"step": {"count": 2**32 - 1}}, api.ended, False),
        ({"action": {}}, api.ended, True),
        ({"observation": {}}, api.ended, False),
        ({"restart_game": {}}, api.in_game, False),
        ({"leave_game": {}}, api.launched, False),
        ({"quit": {}}, api.quit, False),
    ]:
        response = ask(session, id=5, **request)
        assert (response.id, response.status, bool(response.error)) == (5, status, refused), request


@pytest.mark.parametrize(
    ("refused", "message"),
    [
        ({"create_game": creation("Simple64")}, "only these maps"),
        ({"create_game": creation(local_map={"map_path": "MoveToBeacon.SC2Map", "map_data": b"MPQ"})}, "unedited"),
        ({"create_game": creation(player_setup=[{"type": api.Participant}] * 2)}, "no second player"),
        ({"create_game": creation(realtime=True)}, "real time"),
        ({"join_game": {"options": {"render": {}}}}, "RGB"),
        ({"join_game": {"options": {"feature_layer": LAYERS | {"width": 30}}}}, "24 units wide"),
        ({"join_game": {"options": {"feature_layer": LAYERS | {"resolution": {"x": 8, "y": 9}}}}}, "square"),
        ({"join_game": {"options": {"feature_layer": LAYERS | {"resolution": {"x": 9**9, "y": 9**9}}}}}, "1 to 1024"),
        ({"start_replay": {}}, "replays"),
        ({"query": {}}, "does not support query"),
        ({}, "empty request"),
    ],
)
def test_what_it_cannot_do_is_refused_by_name(refused, message):
    session = Session()
    before = ask(session, create_game=creation()) if "join_game" in refused else ask(session, ping={})
    response = ask(session, **refused)
    assert message in response.error[0] and response.status == before.status


def test_the_seed_decides_the_game_and_the_step_count_does_not():
    ends = []
    for seed, counts in (3, [150]), (3, [1, 7, 142]), (4, [150]):
        session = start("DefeatRoaches", random_seed=seed)
        command(session, ATTACK, units(session, UnitType.MARINE), target_unit_tag=units(session, UnitType.ROACH)[0].tag)
        for count in counts:
            ask(session, step={"count": count})
        ends.append(observe(session).observation)
    assert ends[0] == ends[1] != ends[2]
    assert ends[0].game_loop == 150 and ends[0].raw_data.event.dead_units


def test_fog_hides_raw_units_unless_it_is_disabled():
    fogged, clear = start("FindAndDefeatZerglings"), start("FindAndDefeatZerglings", disable_fog=True)
    seen, everyone = ({unit.tag for unit in units(session, UnitType.ZERGLING)} for session in (fogged, clear))
    assert len(seen) < 10 and len(everyone) == 25
    marines = units(fogged, UnitType.MARINE)
    assert command(fogged, ATTACK, marines, target_unit_tag=min(everyone - seen)) == error_pb2.Error


def test_raw_orders_run_an_economy_and_report_their_errors():
    session = start("CollectMineralsAndGas")
    workers, centers = units(session, UnitType.SCV), units(session, UnitType.COMMAND_CENTER)
    field = units(session, UnitType.MINERAL_FIELD)[0]
    assert command(session, TRAIN_SCV, centers) == error_pb2.Success
    assert command(session, TRAIN_SCV, centers) == error_pb2.NotEnoughMinerals
    errors = observe(session).action_errors
    assert [(error.ability_id, error.result) for error in errors] == [(TRAIN_SCV, error_pb2.NotEnoughMinerals)]
    assert not observe(session).action_errors
    assert command(session, MOVE, [field], target_unit_tag=field.tag) == error_pb2.YouCantControlThatUnit
    assert command(session, SMART, workers, target_unit_tag=field.tag) == error_pb2.Success
    ask(session, step={"count": 136})
    assert units(session, UnitType.COMMAND_CENTER)[0].orders[0].progress == pytest.approx(0.5, abs=0.01)
    ask(session, step={"count": 800})
    on_center, beside = {"x": 30.5, "y": 27.5}, {"x": 36, "y": 24}
    assert (
        command(session, BUILD_DEPOT, workers, target_world_space_pos=on_center) == error_pb2.CantBuildLocationInvalid
    )
    assert command(session, BUILD_DEPOT, workers, target_world_space_pos=beside) == error_pb2.Success
    geyser = units(session, UnitType.GEYSER)[0]
    assert command(session, BUILD_REFINERY, workers, target_unit_tag=geyser.tag) == error_pb2.Success
    ask(session, step={"count": 700})
    seen = observe(session).observation
    assert (seen.player_common.food_workers, seen.player_common.food_cap) == (13, 23)
    assert seen.score.score == seen.player_common.minerals - 50 + 50 + 100 + 75 + seen.player_common.vespene
    assert units(session, UnitType.REFINERY)[0].build_progress == 1


NUMBERS = st.one_of(st.integers(-2, 25), st.integers(-(2**31), 2**31 - 1))
ABILITIES = st.one_of(st.sampled_from([SMART, MOVE, ATTACK, BUILD_DEPOT, BUILD_REFINERY, TRAIN_SCV]), NUMBERS)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.binary(max_size=12), ABILITIES, NUMBERS, NUMBERS, st.floats(width=32))
def test_no_request_breaks_the_session(noise, ability, x, y, place):
    session = start("CollectMineralsAndGas")
    ask(session, action={"actions": [{"action_ui": {"select_idle_worker": {"type": "All"}}}]})
    actions = [
        {"action_feature_layer": {"unit_command": {"ability_id": ability, "target_screen_coord": {"x": x, "y": y}}}},
        {"action_feature_layer": {"unit_selection_rect": {}}},
        {"action_ui": {"control_group": {"control_group_index": abs(x)}}},
        {"action_ui": {"multi_panel": {"unit_index": y}}},
        {"action_raw": {"camera_move": {"center_world_space": {"x": place}}}},
        {"action_raw": {}},
        {"action_render": {}},
    ]
    assert len(ask(session, action={"actions": actions}).action.result) == len(actions)
    command(session, ability, units(session, UnitType.SCV), target_world_space_pos={"x": place, "y": 25})
    ask(session, step={"count": 4})
    assert np.isfinite([unit.pos.x for unit in units(session, UnitType.SCV)]).all()
    assert api.Response.FromString(session.answer(noise)).HasField("status")


def test_the_server_survives_garbage_and_ends_with_its_client(standin):
    port = portpicker.pick_unused_port()
    server = subprocess.Popen([standin / LAUNCHER, "-listen", "127.0.0.1", "-port", str(port)], stderr=subprocess.PIPE)
    try:
        for _ in range(100):
            try:
                client = websocket.create_connection(f"ws://127.0.0.1:{port}/sc2api", timeout=60)
                break
            except ConnectionRefusedError:
                time.sleep(0.2)
        client.send(b"\xff\xfe not a request")
        assert "cannot parse" in api.Response.FromString(client.recv()).error[0]
        client.send(api.Request(ping={}).SerializeToString())
        assert api.Response.FromString(client.recv()).ping.data_version == "Rallypoint stand-in"
        client.shutdown()  # as if the bot had crashed
        assert server.communicate(timeout=30)[1] == b""
        assert server.returncode == 0
    finally:
        server.kill()
        server.wait()
