"""Shaping rewards and the floor under functions, against answers worked by hand."""

import math

import numpy as np
import pytest

from agents import A2C, shaping
from envs.errors import UserError
from envs.sc2.interface import FUNCTION_INDEX, FUNCTIONS, Action, Alliance, Overview, Player, Unit, UnitType
from envs.task import NETWORK_PARTS, Task
from runners import train

BUILD_DEPOT, BUILD_BARRACKS = 222, 185  # PySC2's raw ids


def moments(*lists, used=(), cap=()):
    """One game's observations. Each moment is a list of units, and each unit a dict of its columns."""
    units, player = np.zeros((len(lists), 1, 6, len(Unit)), np.int16), np.zeros((len(lists), 1, len(Player)), np.int32)
    for time, rows in enumerate(lists):
        for row, columns in enumerate(rows):
            for name, value in {"alliance": Alliance.OWN, **columns}.items():
                units[time, 0, row, Unit[name.upper()]] = value
    player[: len(used), 0, Player.FOOD_USED], player[: len(cap), 0, Player.FOOD_CAP] = used, cap
    return {"units": units, "player": player}


def test_split_is_the_distance_from_the_selection_to_the_rest_up_to_a_limit():
    chosen, shard = {"is_selected": 1, "x": 1, "y": 1}, {"alliance": Alliance.NEUTRAL, "x": 50}
    seen = moments([], [chosen, chosen | {"x": 40}, shard], [chosen, {"x": 7, "y": 9}], [chosen, {"x": 59}], [{"x": 9}])
    assert shaping.split(seen, 80)[:, 0] == pytest.approx([0, 0.5, 1, 0])


def minimaps(*places, enemies=(), unexplored=()):
    """One game's overviews, with our army in the cell (x, y) of each place in turn."""
    overview = np.zeros((len(places), 1, 16, 16, len(Overview)), np.uint8)
    overview[..., Overview.EXPLORED] = 255
    for time, (x, y) in enumerate(places):
        overview[time, 0, y, x, Overview.OWN] = 16
    for cells, channel, value in ((enemies, Overview.ENEMY, 16), (unexplored, Overview.EXPLORED, 0)):
        for x, y in cells:
            overview[:, 0, y, x, channel] = value
    return {"overview": overview}


def test_a_chase_pays_until_the_enemy_is_in_range_and_charges_for_leaving_it():
    walk = (4, 8), (5, 8), (7, 8), (8, 8), (4, 8)  # 4, 3, 1, 0 and 4 cells away, and the range is 1.25
    assert shaping.chase(minimaps(*walk, enemies=[(8, 8)]), 64)[:, 0] == pytest.approx([1.5, 2.625, 0, -4.125])
    assert not shaping.chase(minimaps(*walk), 64).any()
    # The near one decides the first part, and in the second the two cancel.
    assert shaping.chase(minimaps((9, 8), (10, 8), enemies=[(12, 8), (2, 8)]), 64)[0, 0] == pytest.approx(1, abs=0.02)


def test_a_search_pays_for_nearing_playable_ground_that_is_unexplored():
    walk = (8, 5), (10, 5), (9, 5)
    assert shaping.search(minimaps(*walk, unexplored=[(12, 5)]), 64)[:, 0] == pytest.approx([2, -1])
    assert shaping.search(minimaps(*walk, unexplored=[(12, 5)], enemies=[(3, 9)]), 64)[0, 0] == pytest.approx(0.6)
    assert not shaping.search(minimaps(*walk, unexplored=[(12, 4), (14, 5), (1, 5), (12, 13)]), 64).any()


def test_of_two_patches_equally_far_a_search_prefers_the_one_by_the_edge():
    outward = shaping.search(minimaps((10, 8), (11, 8), unexplored=[(8, 8), (12, 8)]), 64)
    assert outward[0, 0] == pytest.approx(1, abs=0.001)


def test_each_move_of_the_camera_is_charged():
    seen = minimaps(*[(8, 8)] * 4)
    for time, column in enumerate([3, 3, 4, 4]):
        seen["overview"][time, 0, 8, column, Overview.CAMERA] = 255
    assert shaping.camera(seen, 64)[:, 0].tolist() == [0, -1, 0]


def test_shaping_sees_the_minimap_as_the_network_remembers_it(tf):
    task = Task(map="FindAndDefeatZerglings")
    agent = A2C(task.spec(), envs=1, steps=3, hidden=4, relations=False, eager=True, fading_steps=5)
    rollout = next(train(agent, task.make(1))).rollouts[0]
    overview = rollout.observations["overview"]
    overview[:] = 0
    overview[0, 0, 8, 8, [Overview.VISIBLE, Overview.ENEMY]] = 255
    remembered = agent.as_remembered(rollout._replace(terminated=np.array([[False], [False], [True]])))["overview"]
    assert remembered[:, 0, 8, 8, Overview.EXPLORED].tolist() == [255, 204, 153, 0]
    assert remembered[:, 0, 8, 8, Overview.ENEMY].tolist() == [255, 255, 255, 0]


def test_flanking_pays_for_the_lead_up_to_a_limit_and_only_before_the_first_hit():
    def opening(*places, health=255):
        enemy = {"alliance": Alliance.ENEMY, "health_ratio": health}
        return [{"x": 0}, *(enemy | {"x": x, "y": y} for x, y in places)]

    abreast, in_file, far_apart = [(30, 40), (40, 30)], [(20, 0), (30, 0)], [(20, 0), (70, 0)]
    seen = moments(opening(*abreast), opening(*in_file), opening(*far_apart), opening(*abreast, health=200), [])
    assert shaping.flank(seen, 50)[:, 0] == pytest.approx([0.5, 0.5, 0, 0])


def test_growth_pays_for_a_needed_depot_when_it_is_ordered_and_takes_that_back_if_it_is_abandoned():
    mining, building = [{"assigned_harvesters": 12}], [{"assigned_harvesters": 11}, {"order_id_0": BUILD_DEPOT}]
    assert shaping.growth(moments(mining, building, mining, used=[15] * 3, cap=[15] * 3), 64)[:, 0].tolist() == [4, -4]
    assert shaping.growth(moments(mining, building, used=[15] * 2, cap=[31] * 2), 64)[0, 0] == -4


def test_each_barracks_pays_less_and_finishing_one_pays_nothing_more():
    done, builder = {"unit_type": UnitType.BARRACKS, "build_progress": 100}, {"order_id_0": BUILD_BARRACKS}
    seen = moments([], [builder], [done], [done | {"order_length": 1}, builder])
    assert shaping.barracks(seen, 64)[:, 0] == pytest.approx([1, 0, math.sqrt(2) - 1 + 0.005])


def test_health_is_damage_dealt_less_damage_taken_and_a_new_wave_is_neither():
    def fight(ours, theirs):
        return [{"health": ours}, {"health": theirs, "alliance": Alliance.ENEMY}]

    seen = moments(fight(45, 145), fight(29, 95), fight(200, 580))
    assert shaping.health(seen, 64)[:, 0] == pytest.approx([0.34, 0])


def test_shaping_changes_what_is_learned_from_and_never_the_score(tf):
    task, found = Task(map="CollectMineralShards", step_mul=480), []
    for weight in (0, 5):
        agent = A2C(task.spec(), envs=32, steps=4, hidden=4, relations=False, eager=True, split_reward=weight)
        report = next(train(agent, task.make(32)))
        rollout = report.rollouts[0]
        found.append((report.score, shaping.shaped(rollout, agent).rewards - rollout.rewards))
    (plain_score, nothing), (score, extra) = found
    assert score == plain_score and not nothing.any()
    assert (extra[:3] > 0).any() and not extra[3].any()  # the fourth step ends the episode


@pytest.mark.parametrize("task", [Task(env="CartPole-v1"), Task(map="MoveToBeacon", screen_size=8, minimap_size=8)])
def test_shaping_without_the_unit_list_is_refused(tf, task):
    with pytest.raises(UserError, match="--health_reward needs"):
        A2C(task.spec(NETWORK_PARTS["fullyconv"]), network="fullyconv", health_reward=1)


def test_the_floor_pulls_on_a_function_that_has_died_out(tf):
    from agents.networks.actions import Arguments, MinigameDistribution

    available = np.zeros((1, len(FUNCTIONS)), np.int8)
    available[0, [FUNCTION_INDEX["no_op"], FUNCTION_INDEX["select_point"]]] = 1
    logits = tf.Variable(-30.0 * (np.arange(len(FUNCTIONS)) > 0)[None], dtype=tf.float32)
    heads = Arguments(tf.zeros((1, 5)), tf.zeros((1, 24)), None, None)
    with tf.GradientTape() as tape:
        neglect = MinigameDistribution(logits, available, lambda _: heads).neglect(tf.zeros((1, len(Action)), tf.int32))
    assert float(neglect[0]) == pytest.approx(15)
    expected = np.zeros(len(FUNCTIONS))
    expected[available[0] > 0] = 0.5, -0.5
    assert tape.gradient(neglect, logits)[0].numpy() == pytest.approx(expected)
