"""Harvesting, building and training."""

import numpy as np
import pytest

from envs.sc2 import spaces
from envs.sc2.engine import data
from envs.sc2.interface import Player, Unit, UnitType

GAS = "CollectMineralsAndGas"


def mined_in_a_minute(scene, workers):
    game, scvs, fields = scene(GAS, scv=[(26.5, 27)] * workers, mineral_field=[(25, 32.5)])
    game.order("Harvest_Gather", scvs, fields[0])
    game.advance(400)
    before = game.state["score"]
    game.advance(1344)
    return game.state["score"] - before


def test_a_field_saturates(scene):
    one, two, three, six = (mined_in_a_minute(scene, workers) for workers in (1, 2, 3, 6))
    assert two == pytest.approx(2 * one, abs=10) and two < three <= six
    assert six == pytest.approx(5 * 84 / 2.786, abs=6)


def test_workers_spread_over_the_fields_and_leave_an_empty_one(scene):
    game = scene("BuildMarines")
    fields = game.all(data.MINERAL_FIELD)
    fields[4]["contents"] = 13
    game.advance(1000)
    center = next(unit for unit in game.units() if unit.unit_type == UnitType.COMMAND_CENTER)
    assert (center.assigned_harvesters, center.ideal_harvesters) == (12, 14)
    assert max(field["assigned"] for field in fields) == 2 and not game.blocked()[26, 22:24].any()


def test_a_refinery_hides_its_worker_and_gives_four_gas(scene):
    game, scvs = scene(GAS, scv=[(29, 32)])
    game.state["minerals"], geyser = 75, game.all(data.GEYSER)[1]
    assert game.order("Build_Refinery", scvs, (33, 33)) == data.CANT_BUILD_LOCATION_INVALID
    assert game.order("Build_Refinery", scvs, geyser) == data.SUCCESS
    game.loops_until(lambda: scvs[0]["hidden"])
    assert UnitType.SCV not in game.observe()["units"][:, Unit.UNIT_TYPE]
    game.loops_until(lambda: game.state["vespene"])
    assert (game.state["vespene"], game.state["score"], geyser["contents"]) == (4, 4, 1996)


def test_a_depot_is_paid_when_ordered_and_gives_supply_after_30_seconds(scene):
    game, scvs = scene(GAS, scv=[(34, 28), (34, 22)])
    assert game.order("Build_SupplyDepot", scvs, (36, 32)) == data.NOT_ENOUGH_MINERALS
    game.state["minerals"] = 300
    assert game.order("Build_Barracks", scvs, (36, 32)) == data.NOT_SUPPORTED
    game.order("Build_SupplyDepot", scvs, (36.3, 31.8))
    assert game.state["minerals"] == 200 and [scv["order_count"] for scv in scvs] == [1, 0]
    game.loops_until(lambda: game.all(data.SUPPLY_DEPOT))
    (depot,) = game.all(data.SUPPLY_DEPOT)
    assert (depot["x"], depot["y"]) == (36, 32)
    assert game.loops_until(lambda: game.state["food_cap"] == 23) == 480
    assert depot["health"] == 400 and game.observe()["player"][Player.IDLE_WORKER_COUNT] == 2


def test_refunds_and_resuming(scene):
    game, scvs = scene(GAS, scv=[(34, 28)])
    game.state["minerals"] = 100
    game.order("Build_SupplyDepot", scvs, (36, 32))
    game.order("Stop", scvs)
    assert game.state["minerals"] == 100
    game.order("Build_SupplyDepot", scvs, (36, 32))
    game.advance(100)
    game.order("Move", scvs, (34, 28))
    (depot,) = game.all(data.SUPPLY_DEPOT)
    built = depot["built"]
    game.advance(100)
    assert 0 < built == depot["built"] and game.state["minerals"] == 0
    game.order("Smart", scvs, depot)
    game.advance(100)
    assert depot["built"] > built
    game.order("Cancel_quick", [depot])
    assert game.state["minerals"] == 75 and not game.blocked()[31:33, 35:37].any()


@pytest.mark.parametrize(
    ("order", "point", "fits"),
    [
        ("Build_CommandCenter", (35.5, 27.5), True),
        ("Build_CommandCenter", (36.5, 27.5), False),  # within 3 cells of a field
        ("Build_SupplyDepot", (34, 27), True),
        ("Build_SupplyDepot", (33, 27), False),
        ("Build_SupplyDepot", (33, 20), True),
        ("Build_SupplyDepot", (33, 19), False),
    ],
)
def test_placement(scene, order, point, fits):
    game = scene(GAS)
    game.state["minerals"] = 400
    assert (game.order(order, game.all(data.SCV), point) == data.SUCCESS) == fits == (game.state["minerals"] < 400)


def test_a_second_command_center_takes_the_near_deliveries(scene):
    game, scvs = scene(GAS, scv=[(35, 27)])
    game.state["minerals"] = 400
    game.order("Build_CommandCenter", scvs, (35.5, 27.5))
    game.order("Harvest_Gather", scvs, game.all(data.MINERAL_FIELD)[10], queued=True)
    game.loops_until(lambda: game.state["score"])
    assert scvs[0]["x"] > 38 and game.state["food_cap"] == 30


def test_a_worker_walks_round_a_building(scene):
    game, (scv,) = scene(GAS, scv=[(27, 27.5)])
    game.order("Move", [scv], (34.5, 27.5))
    path = []
    game.loops_until(lambda: path.append((scv["x"], scv["y"])) or not scv["order_count"], 130)
    assert path[-1] == pytest.approx((34.5, 27.5), abs=0.01)
    assert np.abs(np.array(path) - (30.5, 27.5)).max(axis=1).min() > 2.3


def test_a_worker_gives_up_on_a_place_that_is_walled_off(scene):
    game, (scv,) = scene(GAS, scv=[(27, 27.5)])
    game.state["blocked"][:] |= 1 << 35
    game.order("Move", [scv], (37, 27.5))
    game.loops_until(lambda: not scv["order_count"], 200)
    assert (scv["x"], scv["y"]) == pytest.approx((34.5, 27.5), abs=0.25)


def test_a_second_order_to_a_walled_off_place_does_not_go_through_the_wall(scene):
    game, (scv,) = scene(GAS, scv=[(34.5, 27.5)])
    game.state["blocked"][:] |= 1 << 35
    for _ in range(2):
        game.order("Move", [scv], (37, 27.5), queued=True)
    game.advance(100)
    assert scv["x"] < 35 and not scv["order_count"]


def test_training_queues_waits_for_supply_and_follows_the_rally_point(scene):
    game = scene(GAS)
    game.state["minerals"], centers = 300, game.all(data.COMMAND_CENTER)
    game.order("Rally_Workers", centers, game.all(data.MINERAL_FIELD)[2])
    assert [game.order("Train_SCV", centers) for _ in range(6)] == [data.SUCCESS] * 5 + [data.NOT_SUPPORTED]
    centers[0]["selected"] = True
    game.advance(68)
    assert game.observe()["production"].tolist() == [[45, 25]] + [[45, 0]] * 4 and game.state["food_used"] == 13
    assert game.loops_until(lambda: game.state["workers"] == 13) == 272 - 68
    game.advance(1500)
    assert (game.state["workers"], centers[0]["queue_length"]) == (15, 2) and game.state["score"] > 0
    before = game.state["minerals"]
    game.click("build_queue", build_queue_id=1)
    game.click("Cancel_Last_quick")
    assert game.state["minerals"] == before + 100 and "Train_SCV_quick" not in game.available()


def build_barracks(game, site):
    game.state["minerals"] = 5000
    for order, point in (("Build_SupplyDepot", (36, 32)), ("Build_SupplyDepot", (39, 32)), ("Build_Barracks", site)):
        assert game.order(order, game.all(data.SCV), point) == data.SUCCESS
        game.advance(1300)
    return game.all(data.BARRACKS)


def least_gap(units):
    points = np.array([(unit["x"], unit["y"]) for unit in units])
    return np.linalg.norm(points[:, None] - points, axis=-1)[np.triu_indices(len(points), 1)].min()


@pytest.mark.parametrize("site", [(43.5, 20.5), (21.5, 20.5), (38.5, 27.5)])
def test_marines_come_out_on_open_ground_and_spread(scene, site):
    """The first two Barracks touch the playable area's edge, and leave a strip of 0.002 below them."""
    game = scene("BuildMarines")
    barracks = build_barracks(game, site)
    for _ in range(16):
        game.order("Train_Marine", barracks)
        game.advance(500)
    marines = game.all(data.MARINE)
    assert len(marines) == 16 and least_gap(marines) >= 0.74
    for marine in marines:
        x, y = max(marine["x"], 20.01), max(marine["y"], 19.01)  # the strips lead nowhere
        assert max(abs(x - site[0]), abs(y - site[1])) >= 1.5


def test_workers_that_stop_inside_each_other_part(scene):
    game, scvs = scene(GAS, scv=[(27, 27), (27, 30)])
    game.order("Harvest_Gather", scvs, game.all(data.MINERAL_FIELD)[0])
    game.advance(1)
    for scv in scvs:
        scv["x"], scv["y"] = 35, 27
    game.order("Stop", scvs)
    game.advance(8)
    assert least_gap(scvs) >= 0.74


def test_the_largest_army_fits(scene):
    """All the map's minerals buy 24 Depots, a Barracks and 188 Marines, given the time that one Barracks takes."""
    game = scene("BuildMarines")
    for field in game.all(data.MINERAL_FIELD):
        field["contents"] = 0
    game.state["minerals"], game.state["episode_loops"] = 12_050, 80_000
    depots, barracks = [(x, y) for y in (36, 20) for x in range(21, 45, 2)], [(38.5, 27.5)]
    while not game.advance(200):
        for order, sites in (("Build_Barracks", barracks), ("Build_SupplyDepot", depots)):
            if sites and game.order(order, game.all(data.SCV), sites[-1]) == data.SUCCESS:
                sites.pop()
        game.order("Train_Marine", game.all(data.BARRACKS))
    assert game.state["food_used"] == 200 and game.state["score"] == 188
    assert len(game.units()) == 8 + 1 + 24 + 1 + 200 <= spaces.MAPS["BuildMarines"].padding
