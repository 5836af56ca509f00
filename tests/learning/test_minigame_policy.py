"""The distribution over PySC2 actions, and the two networks that give it."""

import math

import numpy as np
import pytest

from agents import A2C
from agents.policy_gradient import replay_policy, sample_of
from envs.sc2.interface import FUNCTION_INDEX, FUNCTIONS, MAP_NAMES, Action, Overview, Unit, UnitType
from envs.task import NETWORK_PARTS, Task
from runners.collector import Games


def uniform_policy(tf, count, size=16):
    from agents.networks.actions import Arguments, MinigameDistribution
    from agents.networks.clicks import PixelClick

    def arguments(_):
        click = PixelClick(tf.zeros((count, size * size)), size)
        return Arguments(tf.zeros((count, 5)), tf.zeros((count, 24)), click, click)

    return MinigameDistribution(tf.zeros((count, len(FUNCTIONS))), tf.ones((count, len(FUNCTIONS))), arguments)


@pytest.mark.parametrize(
    ("name", "choices"),
    [
        ("no_op", 1),
        ("select_army", 2),
        ("Move_screen", 2 * 256),
        ("select_rect", 2 * 256**2),
        ("select_control_group", 50),
    ],
)
def test_only_the_arguments_that_the_function_uses_count(tf, name, choices):
    actions = np.ones((1, len(Action)), np.int32)
    actions[0, Action.FUNCTION] = FUNCTION_INDEX[name]
    log_probs, entropies = uniform_policy(tf, 1).assess(tf.constant(actions))
    expected = math.log(sum(function.modelled for function in FUNCTIONS) * choices)
    assert -float(log_probs[0]) == pytest.approx(expected, rel=1e-5)
    assert float(sum(entropies.values())[0]) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("size", [8, 12, 20, 64, 84])
def test_a_pointer_clicks_probabilities_add_up_and_match_its_samples(tf, size):
    from agents.networks.clicks import PointerClick

    random = np.random.default_rng(size)
    cells, offsets = random.normal(size=(1, 64)), tf.constant(random.normal(size=(64, 16)), tf.float32)

    def click(count):
        def rows(values, dtype):
            return tf.constant(np.repeat(values, count, 0), dtype)

        pixels, clickable = rows([[[5, 2], [5, 2], [1, 7]]], tf.int32), rows([[True, True, False]], tf.bool)
        parts = rows([[0, 1, 9]], tf.float32), pixels, clickable, rows(cells, tf.float32), rows([[size]], tf.int32)
        return PointerClick(*parts, lambda cell: tf.gather(offsets, cell))

    grid = np.stack(np.meshgrid(range(size), range(size)), -1).reshape(-1, 2).astype(np.int32)
    probs = np.exp(click(size * size).assess(tf.constant(grid))[0]).reshape(size, size)  # (y, x)
    assert probs.sum() == pytest.approx(1, abs=1e-4)
    assert probs.argmax() == 2 * size + 5
    x, y = click(40_000).sample(tf.constant(random.random((40_000, 5), np.float32))).numpy().T
    counts = np.bincount(y * size + x, minlength=size * size).reshape(size, size)
    for axis in (0, 1):
        assert counts.sum(axis) / 40_000 == pytest.approx(probs.sum(axis), abs=0.01)


def agent_for(task, network="units", **settings):
    return A2C(task.spec(NETWORK_PARTS[network]), network=network, eager=True, **settings)


@pytest.mark.parametrize(("network", "screen", "minimap"), [("units", 40, 24), ("fullyconv", 12, 12)])
def test_one_network_plays_every_map_and_the_strict_game_takes_all_its_actions(tf, network, screen, minimap):
    tasks = [Task(map=name, screen_size=screen, minimap_size=minimap) for name in MAP_NAMES]
    agent, random = agent_for(tasks[0], network), np.random.default_rng(0)
    for task in tasks:
        batch = task.make(160, task.interface(NETWORK_PARTS[network]))
        batch.reset(0)
        for _ in range(9):
            observation = batch.observation
            decision = agent.decide(observation, None, random)
            batch.step(decision.actions)  # raises on an unavailable function or a point off the screen
        inputs = {name: tf.constant(array) for name, array in agent.network.select(observation).items()}
        assessed = agent.network(inputs)[0].assess(tf.constant(decision.actions))[0]
        assert assessed.numpy() == pytest.approx(decision.log_probs, abs=1e-4)


def test_padding_and_the_order_of_units_change_nothing(tf):
    task = Task(map="CollectMineralShards")
    agent, observation = agent_for(task), task.make(4).reset(0)
    padded = np.concatenate([observation["units"][:, ::-1], np.zeros_like(observation["units"])], 1)
    plain, other = agent.decide(observation, None, None), agent.decide(observation | {"units": padded}, None, None)
    assert other.values == pytest.approx(plain.values, abs=1e-5)
    assert other.log_probs == pytest.approx(plain.log_probs, abs=1e-4)


def test_a_long_unit_list_is_cut_but_loses_no_unit(tf):
    task = Task(map="BuildMarines")
    agent, observation = agent_for(task), task.make(2).reset(0)
    assert agent.network.select(observation)["units"].shape[1] == 24
    observation["units"][1, :25, Unit.UNIT_TYPE] = UnitType.MARINE
    assert 25 <= agent.network.select(observation)["units"].shape[1] < 100


def test_neighbours_are_measured_within_each_game(tf):
    from agents.networks.features import unit_features

    columns = np.zeros((len(Unit), 4, 2), np.float32)  # at screen 64, 16 pixels are 1 apart
    rows = [(UnitType.MARINE, 1, 0), (UnitType.MARINE, 1, 8), (UnitType.ROACH, 4, 24)]
    columns[: Unit.Y, :3] = np.transpose(rows)[..., None]
    columns[:, 2, 1] = 0  # the second game has no enemy
    opponent, like, crowd, swept = unit_features(tf.constant(columns), 64, True).units[-4:].numpy()
    assert opponent[:, 0] == pytest.approx([0.5, 1, 1, 0]) and like[:, 0] == pytest.approx([1.5, 1.5, 0, 0])
    assert crowd[:, 0] == pytest.approx([0.75**0.5, 0.75**0.5, 0, 0]) and not like[:, 1].any()
    assert not swept.any()


def test_a_shard_counts_those_on_the_way_to_it(tf):
    from agents.networks.features import unit_features

    rows = [(UnitType.MARINE, 1, 0, 0), *((UnitType.SHARD, 3, x, y) for x, y in [(16, 2), (48, 0), (32, 30)])]
    columns = np.zeros((len(Unit), 4, 1), np.float32)
    columns[: Unit.Y + 1] = np.transpose(rows)[..., None]
    swept = unit_features(tf.constant(columns), 64, True).units[-1, :, 0].numpy()
    assert swept == pytest.approx([0, 0, 1 / (1 + 1 / 2), 0], abs=1e-3)


def test_ground_fades_and_an_enemy_is_remembered_until_its_place_is_seen_empty(tf):
    from agents.networks.overview import RECALL_WIDTH, recall_overview

    overview = np.zeros((7, 16, 16, len(Overview)), np.uint8)  # one game, whose sixth step ends an episode
    overview[:, 3, 5, Overview.VISIBLE] = 200, 100, 0, 200, 255, 0, 0
    overview[:, 3, 5, Overview.ENEMY] = 16, 0, 0, 0, 16, 0, 0
    ended = tf.constant(np.arange(7)[:, None] == 5)
    recalled = recall_overview(tf.constant(overview), tf.zeros((1, RECALL_WIDTH)), ended, 5)[0].numpy()
    assert recalled[:, 3, 5, Overview.EXPLORED].tolist() == [200, 149, 98, 200, 255, 204, 0]
    assert (recalled[:, 3, 5, Overview.ENEMY] > 0).tolist() == [1, 1, 1, 0, 1, 1, 0]
    assert not recalled[:, 4].any()


def test_an_update_recalls_what_the_acting_did(tf):
    task = Task(map="FindAndDefeatZerglings", step_mul=720)  # four steps an episode
    agent = agent_for(task, hidden=8, steps=6, fading_steps=3, recurrent=True)
    games = Games(agent, [task.make(3)])
    games.collect()
    rollout = games.collect().rollouts[0]
    assert rollout.memory[:, : agent.network.recall_width].any() and rollout.ended[:-1].any()
    values = replay_policy(agent, tf.nest.map_structure(tf.constant, sample_of(agent, rollout)))[2]
    assert values.numpy() == pytest.approx(rollout.values.ravel(), abs=1e-5)


def test_a_teachers_click_on_a_units_edge_teaches_that_unit(tf):
    from agents.networks.clicks import snap_to_units

    pixels, radii = tf.constant([[[5, 5], [7, 5], [20, 20]]] * 4), tf.constant([[1, 3, 1]] * 4)
    clicks = tf.constant([[4, 4], [9, 7], [3, 3], [20, 21]])
    snapped = snap_to_units(pixels, radii, tf.constant([[True, True, False]] * 4), clicks)
    assert snapped.numpy().tolist() == [[5, 5], [7, 5], [3, 3], [20, 21]]
