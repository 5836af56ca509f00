"""Selection, the mask, pixels and ids."""

import numpy as np
import pytest

from envs.sc2.engine import data
from envs.sc2.engine.single import ABILITIES
from envs.sc2.interface import (
    FUNCTIONS,
    MINIMAP_LAYERS,
    SCREEN_LAYERS,
    Alliance,
    Interface,
    Unit,
    UnitType,
)
from envs.sc2.simulator import Simulator

ALWAYS = {"no_op", "move_camera", "select_point", "select_rect", "select_control_group"}


def ids(game):
    return {function.id for function in FUNCTIONS if function.name in game.available()}


def pixel(game, unit):
    """Where the unit is listed. Only for maps on which every unit is."""
    row = game.observe()["units"][[listed.tag for listed in game.units()].index(unit["tag"])]
    return {"screen_x": row[Unit.X], "screen_y": row[Unit.Y]}


def selected(units):
    return [index for index, unit in enumerate(units) if unit["selected"]]


def test_ids_are_those_of_pysc2():
    actions = pytest.importorskip("pysc2_evolved.lib.actions")
    from s2clientprotocol import error_pb2

    for function in FUNCTIONS:
        real = actions.FUNCTIONS[function.id]
        assert (real.name, tuple(argument.name for argument in real.args)) == (function.name, function.arguments)
    for name, (general, *specific) in ABILITIES.items():
        assert actions.FUNCTIONS[name].ability_id == general
        assert all(next(iter(actions.ABILITY_IDS[ability])).general_id == general for ability in specific)
    for abilities, raw in ((data.ORDER_ABILITY, data.ORDER_RAW_FUNCTION), (data.MAKE_ABILITY, data.MAKE_RAW_FUNCTION)):
        assert [actions.RAW_ABILITY_ID_TO_FUNC_ID[ability] for ability in abilities] == raw.tolist()
    for name in ("Success", "NotSupported", "Error", "QueueIsFull", "NotEnoughMinerals", "CantBuildLocationInvalid"):
        ours = "".join("_" * letter.isupper() + letter.upper() for letter in name)[1:]
        assert getattr(data, ours) == error_pb2.ActionResult.Value(name)


def test_a_marine_is_selected_and_then_walks_to_the_pixels_centre(scene):
    game, (marine,), _ = scene("MoveToBeacon", marine=[(25, 22)], beacon=[(40, 33)])
    assert game.available() == ALWAYS | {"select_army"}
    game.click("select_army")
    assert ids(game) == {0, 1, 2, 3, 4, 7, 12, 13, 274, 331, 332, 333, 334, 451, 452, 453}
    game.click("Move_screen", screen_x=40, screen_y=30)
    game.advance(16)
    assert np.hypot(marine["x"] - 25, marine["y"] - 22) == pytest.approx(2.25)
    game.advance(100)
    assert (marine["x"], marine["y"]) == pytest.approx((21 + 40.5 * 24 / 64, 37 - 30.5 * 24 / 64))
    game.click("Move_screen", screen_x=0, screen_y=63)
    game.advance(200)
    assert (marine["x"], marine["y"]) == pytest.approx((22, 20))


def test_the_unit_list_by_hand(scene):
    game, *_ = scene("MoveToBeacon", marine=[(25.1, 22.2)], beacon=[(40, 33)])
    # x: 4.1 * 64 / 24 = 10.9, y: 14.8 * 64 / 24 = 39.5; the beacon's are 50.7 and 10.7, and its radius is 5.
    assert game.observe()["units"][:, : Unit.ORDER_LENGTH].tolist() == [
        [48, 1, 10, 39, 1, 45, 255, 0, 100, 0],
        [317, 3, 50, 10, 5, 25, 255, 0, 100, 0],
    ]


def test_layers_by_hand(scene):
    game, *_ = scene("MoveToBeacon", marine=[(25.1, 22.2)], beacon=[(40, 33)])
    observation = game.observe()
    screen = dict(zip(SCREEN_LAYERS, observation["screen"], strict=True))
    minimap = dict(zip(MINIMAP_LAYERS, observation["minimap"], strict=True))

    def box(lit):
        rows, columns = np.nonzero(lit)
        return columns.min(), columns.max(), rows.min(), rows.max()

    assert box(screen["player_relative"] == Alliance.OWN) == (10, 11, 38, 39)
    assert box(screen["unit_type"] == UnitType.BEACON) == (46, 55, 6, 15)
    assert screen["unit_density_aa"].sum() == pytest.approx(16 * np.pi * (5**2 + 1**2), rel=0.02)
    assert box(minimap["player_relative"] == Alliance.OWN) == (25, 25, 41, 41)
    # These three were read from the real game.
    assert box(screen["visibility_map"] == 2) == (3, 60, 3, 44)
    assert box(minimap["visibility_map"] == 2) == (22, 43, 28, 43)
    assert box(minimap["camera"]) == (21, 44, 27, 50)


@pytest.mark.parametrize("size", [16, 32, 64, 84])
def test_a_click_on_a_listed_pixel_hits_that_unit(size):
    simulator = Simulator("CollectMineralShards", 200, Interface(screen_size=size))
    units = simulator.reset(seed=0)[0]["units"]
    games, rows = np.arange(200), np.arange(200) % 22
    points = units[:, :, [Unit.X, Unit.Y]]
    actions = np.zeros((200, 16), int)
    actions[:, 0], actions[:, 1:3] = 2, points[games, rows]
    simulator.apply(actions)
    alone = (points == points[games, rows][:, None]).all(axis=2).sum(axis=1) == 1
    assert alone.sum() > 150 and simulator.observe()["units"][games, rows, Unit.IS_SELECTED][alone].all()


def test_clicks_rectangles_and_the_panel(scene):
    game, marines, roaches = scene("DefeatRoaches", marine=[(24, 30), (26, 30), (28, 30)], roach=[(42, 22)])
    game.click("select_point", **pixel(game, marines[1]))
    assert selected(marines) == [1]
    game.click("select_point", select_point_act=1, **pixel(game, marines[2]))
    game.click("select_point", screen_x=32, screen_y=60)  # empty ground
    game.click("select_rect", screen_x=30, screen_y=60, screen2_x=40, screen2_y=50)
    assert selected(marines) == [1, 2] and "select_unit" in game.available()
    game.click("select_unit", select_unit_act=1, select_unit_id=0)
    assert selected(marines) == [2]
    game.click("select_rect", screen_x=14, screen_y=0, screen2_x=0, screen2_y=30)
    assert selected(marines) == [0, 1]
    game.click("select_point", **pixel(game, roaches[0]))
    assert game.observe()["selection_panel"][:2].tolist() == [[110, 4, 145, 0, 0, 0, 0], [0] * 7]
    assert game.available() == ALWAYS | {"select_army"}
    game.click("select_point", select_point_act=3, **pixel(game, marines[0]))
    assert selected(marines) == [0, 1, 2] and not roaches[0]["selected"]


def test_control_groups(scene):
    game, marines = scene("DefeatRoaches", marine=[(24, 30), (26, 30), (28, 30)])
    game.click("select_control_group", control_group_act=1, control_group_id=4)
    game.click("select_point", **pixel(game, marines[0]))
    game.click("select_control_group", control_group_act=3, control_group_id=7)
    assert game.observe()["control_groups"][[0, 4, 7]].tolist() == [[0, 0], [48, 2], [48, 1]]
    game.click("select_control_group", control_group_id=4)
    assert selected(marines) == [1, 2]


def test_the_economy_maps_offer_what_the_real_ones_did(scene):
    game = scene("CollectMineralsAndGas")
    game.click("select_rect", screen2_x=63, screen2_y=63)
    assert game.observe()["selection"].tolist()[:6] == [0, 12, 0, 0, 0, 0]
    basic = {12, 13, 274, 331, 332, 333, 334, 451, 452, 453}
    assert ids(game) == {0, 1, 2, 3, 4, 5, 6, 264, 220, 221, 230, 549} | basic
    game.state["minerals"] = 400
    assert {79, 91, 50, 44} <= ids(game) and 42 not in ids(game)
    game.click("select_point", **pixel(game, game.all(data.COMMAND_CENTER)[0]))
    assert ids(game) == {0, 1, 2, 3, 4, 6, 490, 343, 344, 281, 294}

    game = scene("BuildMarines")
    game.click("select_rect", screen2_x=63, screen2_y=63)
    assert ids(game) == {0, 1, 2, 3, 4, 5, 264}


def test_idle_workers_come_in_turn(scene):
    game = scene("CollectMineralsAndGas")
    for expected in ([0], [1], [2]):
        game.click("select_idle_worker")
        assert selected(game.all(data.SCV)) == expected
    game.click("select_idle_worker", select_worker=2)
    assert len(selected(game.all(data.SCV))) == 12


def test_fog_and_the_camera(scene):
    game, marines, _ = scene("FindAndDefeatZerglings", marine=[(32, 28)], zergling=[(40, 28), (32, 16), (52, 42)])
    assert "Attack_screen" not in game.available()
    game.advance(1)
    assert "Attack_screen" in game.available()
    assert game.observe()["units"][:3, Unit.UNIT_TYPE].tolist() == [48, 105, 0]
    assert (game.observe()["minimap"][MINIMAP_LAYERS.index("player_relative")] == Alliance.ENEMY).sum() == 1
    game.click("move_camera", minimap_x=0, minimap_y=63)
    assert (game.state["camera_x"], game.state["camera_y"]) == (17, 16)
    assert not game.observe()["units"].any() and len(game.units()) == 2
    game.click("Move_minimap", minimap_x=15, minimap_y=35)
    game.advance(200)
    assert (marines[0]["x"], marines[0]["y"]) == pytest.approx((15.5, 28.5))
    assert game.visibility()[28, [15, 40, 50]].tolist() == [2, 1, 0] and len(game.units()) == 1


def test_a_locked_camera_stays(scene):
    game = scene("MoveToBeacon")
    game.click("move_camera")
    assert (game.state["camera_x"], game.state["camera_y"]) == (33, 25)


def test_bad_raw_commands_get_an_error(scene):
    game = scene("FindAndDefeatZerglings")
    marines, hidden = game.all(data.MARINE), next(unit for unit in game.all(data.ZERGLING) if unit["hidden"])
    assert game.command(9999, [1]) == game.order("Train_SCV", marines) == data.NOT_SUPPORTED
    assert game.order("Move", [hidden], (30, 30)) == data.NOT_SUPPORTED
    assert game.order("Attack", marines, hidden) == game.order("Move", marines) == data.ERROR
    assert game.order("Move", marines, (np.nan, 0)) == game.command(23, [1], target_tag=2**63) == data.ERROR
    assert game.order("Move", marines, (1e30, -1e30)) == data.SUCCESS
