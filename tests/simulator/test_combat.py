"""Movement and fights, with answers worked from the unit data."""

from itertools import combinations

import numpy as np
import pytest

from envs.sc2.engine import data
from envs.sc2.interface import Unit, UnitType

FAR = (43, 21)


def place(unit):
    return pytest.approx((unit["x"], unit["y"]), abs=0.01)


def test_queued_orders_run_in_turn_and_stop_clears_them(scene):
    game, marines, _ = scene("DefeatRoaches", marine=[(23, 30)], roach=[FAR])
    game.order("Move", marines, (27.5, 30))
    game.order("Move", marines, (27.5, 35), queued=True)
    game.advance(32 + 16)  # 4.5 units east, then 2.25 north
    assert place(marines[0]) == (27.5, 32.25)
    game.order("Stop", marines)
    game.advance(16)
    assert place(marines[0]) == (27.5, 32.25)
    results = [game.order("Move", marines, (25, 25), queued=True) for _ in range(33)]
    assert results == [data.SUCCESS] * 32 + [data.QUEUE_IS_FULL]


def test_a_patrol_goes_to_and_fro(scene):
    game, marines, _ = scene("DefeatRoaches", marine=[(23, 30)], roach=[FAR])
    game.order("Patrol", marines, (27.5, 30))
    for x in (27.5, 23, 27.5, 23):
        game.advance(32)
        assert place(marines[0]) == (x, 30)


def test_a_compact_group_keeps_its_shape_and_a_click_inside_gathers_it(scene):
    game, marines, _ = scene("DefeatRoaches", marine=[(23, 30), (23, 34), (25, 30), (25, 34)], roach=[FAR])
    game.order("Move", marines, (28, 32))
    game.advance(50)
    assert place(marines[0]) == (27, 30) and place(marines[3]) == (29, 34)
    game.order("Move", marines, (28, 32))
    game.advance(80)
    gaps = [np.hypot(one["x"] - other["x"], one["y"] - other["y"]) for one, other in combinations(marines, 2)]
    assert min(gaps) > 0.73 and max(gaps) < 2 and not any(marine["order_count"] for marine in marines)


def test_a_walker_goes_round_a_unit_that_holds_position(scene):
    game, (walker, holder), _ = scene("DefeatRoaches", marine=[(23, 30), (25, 30)], roach=[FAR])
    game.order("Hold", [holder])
    game.order("Move", [walker], (28, 30))
    game.advance(60)
    assert place(walker) == (28, 30) and place(holder) == (25, 30)


def test_a_marine_shoots_by_itself_through_armour_and_the_roach_answers(scene):
    game, (marine,), (roach,) = scene("DefeatRoaches", marine=[(30, 30)], roach=[(35.8, 30)])
    game.loops_until(lambda: roach["health"] < 145, 4)
    assert roach["health"] == pytest.approx(140, abs=0.02)
    game.advance(1)
    hurt = roach["health"]
    game.advance(8)
    assert roach["health"] - hurt == pytest.approx(0.2734 / 2)
    game.loops_until(lambda: game.state["missile_count"], 10)
    assert marine["health"] == 45 and roach["x"] < 35
    assert game.loops_until(lambda: marine["health"] < 45) == 4  # about 4 units at 18.75 a second
    assert marine["health"] == 29
    game.loops_until(lambda: game.state["over"], 80)
    assert game.state["score"] == -1


def test_own_units_can_be_attacked_at_the_weapons_rate(scene):
    game, (marine, victim), _ = scene("DefeatRoaches", marine=[(23, 30), (25, 30)], roach=[FAR])
    victim["health"] = 10_000
    game.order("Attack", [marine], victim)
    game.advance(1600)
    assert (10_000 - victim["health"]) / 6 == pytest.approx(1600 / (0.8608 * 16 + 0.5), abs=2)
    assert marine["health"] == 45


def test_a_moving_marine_holds_its_fire_and_an_attacking_one_stops_to_shoot(scene):
    for order, shoots in (("Move", False), ("Attack", True)):
        game, marines, (roach,) = scene("DefeatRoaches", marine=[(26, 30)], roach=[(33, 31)])
        game.order(order, marines, (40, 30))
        game.advance(30)
        assert (roach["health"] < 145) == shoots == (marines[0]["x"] < 28)


def test_a_hit_brings_near_allies_and_no_others(scene):
    game, _, roaches = scene("DefeatRoaches", marine=[(25, 30)], roach=[(30.8, 30), (34, 30), (37, 30)])
    game.advance(12)
    assert roaches[1]["x"] < 34 and roaches[2]["x"] == 37


def test_the_radius_of_help_can_be_overridden(scene):
    game, _, roaches = scene("DefeatRoaches", {"help_radius": 6}, marine=[(25, 30)], roach=[(30.8, 30), (35.9, 30)])
    game.advance(12)
    assert roaches[1]["x"] < 35.9


def test_a_baneling_explodes_when_killed_and_spares_its_own(scene):
    game, marines, (baneling,), (zergling,) = scene(
        "DefeatZerglingsAndBanelings", marine=[(28, 30), (26, 30)], baneling=[(30, 30)], zergling=[(31, 30)]
    )
    baneling["health"] = 1
    game.loops_until(lambda: baneling["kind"] == data.NOTHING, 4)
    assert [marine["health"] for marine in marines] == [10, 45] and zergling["health"] > 25
    assert game.state["score"] == 5


def test_a_cleared_wave_keeps_the_survivors_health_and_brings_recruits(scene):
    game, marines, (roach,) = scene("DefeatRoaches", marine=[(30, 30), (30, 31)], roach=[(35.5, 30)])
    marines[1]["health"], roach["health"], old_tag = 7, 1, int(marines[1]["tag"])
    game.loops_until(lambda: game.state["score"] == 10, 4)
    marines = game.all(data.MARINE)
    assert sorted(marine["health"] for marine in marines) == [7] + [45] * 6 and len(game.all(data.ROACH)) == 4
    assert all(marine["selected"] and marine["tag"] > old_tag for marine in marines)


@pytest.mark.parametrize(("map_name", "most"), [("DefeatRoaches", 329), ("DefeatZerglingsAndBanelings", 265)])
def test_there_is_room_for_a_wave_cleared_every_30_loops(scene, map_name, most):
    game = scene(map_name)
    while not game.state["over"]:
        game.slots["health"][game.slots["kind"] == data.MARINE] = 1000
        game.slots["health"][game.slots["alliance"] == data.ENEMY] = 0
        game.state["casualties"] = True
        game.advance(30)
    assert len(game.all(data.MARINE)) >= most


def test_a_full_list_keeps_the_enemies_wherever_they_come(scene):
    game = scene("DefeatRoaches")
    roach, marine = game.all(data.ROACH)[0].copy(), game.all(data.MARINE)[0].copy()
    game.slots[:100], game.slots[100:104], game.state["slots"] = marine, roach, 104
    game.slots["health"][:100] = np.arange(1, 101)
    units = game.observe()["units"]
    assert units[:, Unit.UNIT_TYPE].tolist() == [UnitType.MARINE] * 76 + [UnitType.ROACH] * 4
    assert units[:76, Unit.HEALTH].tolist() == list(range(1, 77))


def test_the_last_zergling_brings_25_more_away_from_the_marines(scene):
    game, (marine,), (zergling,) = scene("FindAndDefeatZerglings", marine=[(32, 28)], zergling=[(36, 28)])
    zergling["health"] = 1
    game.loops_until(lambda: game.state["score"] == 1, 6)
    distances = [np.hypot(unit["x"] - marine["x"], unit["y"] - marine["y"]) for unit in game.all(data.ZERGLING)]
    assert len(distances) == 25 and min(distances) >= 9
