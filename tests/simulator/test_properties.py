"""What holds in every game of random play, on every map."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import load, save

from agents.scripted import RandomPlayer
from envs.sc2 import spaces
from envs.sc2.engine import data
from envs.sc2.engine.single import SingleGame
from envs.sc2.interface import ALL_PARTS, MAP_NAMES, MINIMAP_LAYERS, Interface, Player, Unit
from envs.sc2.simulator import Simulator

every_map = pytest.mark.parametrize("map_name", MAP_NAMES)
few_examples = settings(max_examples=4, derandomize=True, deadline=None, database=None)
seeds = st.integers(0, 2**32)
SMALL = Interface(20, 16, parts=ALL_PARTS)
GRANT = 3000  # random play earns too little to build much


def assert_same(first, second):
    assert first.keys() == second.keys()
    for key in first:
        np.testing.assert_array_equal(first[key], second[key], err_msg=key)


def check_economy(simulator, observation):
    games, units, player = simulator.games, simulator.units, observation["player"]
    kinds = units["kind"]
    assert (player[:, Player.MINERALS] >= 0).all()
    np.testing.assert_array_equal(games["minerals"], 50 + GRANT + games["collected_minerals"] - games["spent_minerals"])
    in_fields = (units["contents"] * (kinds == data.MINERAL_FIELD)).sum(axis=1)
    carried = (units["cargo"] * (units["cargo_buff"] == data.CARRYING_MINERALS) * (kinds == data.SCV)).sum(axis=1)
    # A load is lost when its worker dies or turns to gas.
    lost = (24000 if simulator.map_name == "CollectMineralsAndGas" else 12000) - in_fields - carried
    lost -= games["collected_minerals"]
    assert (lost >= 0).all() and (lost <= 100).all()
    finished = units["built"] == 1
    np.testing.assert_array_equal(
        player[:, Player.FOOD_CAP], np.minimum((data.SUPPLY_GIVEN[kinds] * finished).sum(1), 200)
    )
    training = (units["supplied"] * (kinds > 0)).sum(axis=1)
    np.testing.assert_array_equal(
        player[:, Player.FOOD_USED], np.isin(kinds, (data.MARINE, data.SCV)).sum(1) + training
    )
    # Footprints are toggled, so two that overlapped would show as too few blocked cells.
    area = (4 * data.HALF_WIDTH[kinds] * data.HALF_HEIGHT[kinds] * (kinds != data.REFINERY)).sum(axis=1)
    np.testing.assert_array_equal(np.bitwise_count(games["blocked"]).sum(axis=1), area)


@every_map
@settings(few_examples, max_examples=2)
@given(seed=seeds)
def test_a_whole_episode_of_random_play_keeps_the_books(map_name, seed):
    facts, interface = spaces.MAPS[map_name], Interface(step_mul=16)
    simulator, player = Simulator(map_name, 8, interface), RandomPlayer(interface, seed)
    simulator.reset(seed=seed)
    economy = map_name in ("CollectMineralsAndGas", "BuildMarines")
    simulator.games["minerals"] += GRANT * economy
    observation, totals = simulator.observe(), np.zeros(8)
    left, bottom, right, top = facts.playable
    for step in range(facts.episode_loops // 16 - 1):
        observation, rewards, ended, truncated, _ = simulator.step(player.act(observation))  # raises if it fails
        totals = (totals + rewards) * ~ended
        first = simulator.games["loop"] == 16  # PySC2 drops the first step's reward
        totals[first] = simulator.games["score"][first]
        np.testing.assert_array_equal(totals, simulator.games["score"])
        if step % 10 == 0:
            assert observation in simulator.observation_space and not truncated.any()
            alive = simulator.units["kind"] > 0
            x, y, health = (simulator.units[field][alive] for field in ("x", "y", "health"))
            assert (left <= x).all() and (x <= right).all() and (bottom <= y).all() and (y <= top).all()
            assert (health > 0).all() and (health <= data.HEALTH[simulator.units["kind"][alive]]).all()
            listed = observation["units"][:, :, Unit.UNIT_TYPE] > 0
            assert (listed[:, 1:] <= listed[:, :-1]).all()
            if economy:
                check_economy(simulator, observation)


@every_map
@few_examples
@given(seed=seeds)
def test_a_game_depends_on_neither_its_batch_nor_the_route_that_drives_it(map_name, seed):
    batch, player = Simulator(map_name, 3, SMALL), RandomPlayer(SMALL, seed)
    observation, _ = batch.reset(seed=seed)
    single = SingleGame(map_name, SMALL, seed + 2)
    for _ in range(70):
        actions = player.act(observation)
        observation = batch.step(actions)[0]
        single.act(actions[2])
        if single.advance(3) or single.advance(5):
            single.reset()
        assert_same({key: array[2] for key, array in observation.items()}, single.observe())


@every_map
def test_a_saved_state_goes_on_exactly(map_name):
    interface = Interface(step_mul=32)

    def run(simulator, steps):
        player, observation, rewards = RandomPlayer(interface, 1), simulator.observe(), []
        for _ in range(steps):
            observation, reward, *_ = simulator.step(player.act(observation))
            rewards.append(reward)
        return observation | {"rewards": np.array(rewards)}

    first, second = Simulator(map_name, 4, interface), Simulator(map_name, 4, interface)
    first.reset(seed=5)
    second.reset(seed=5)
    run(first, 20)
    second.set_state(load(save(first.get_state())))
    assert_same(run(first, 80), run(second, 80))


@pytest.mark.parametrize("size", [8, 16, 32, 40, 64])
def test_the_overview_is_the_pooled_minimap(size):
    interface = Interface(minimap_size=size, parts=("overview", "minimap"))
    simulator, player = Simulator("FindAndDefeatZerglings", 8, interface), RandomPlayer(interface, 0)
    observation, _ = simulator.reset(seed=0)
    for _ in range(60):
        observation = simulator.step(player.act(observation))[0]
        layers = [observation["minimap"][:, MINIMAP_LAYERS.index(name)] for name in spaces.OVERVIEW_LAYERS]
        np.testing.assert_array_equal(observation["overview"], spaces.overview(*layers))
    assert observation["overview"].any(axis=(0, 1, 2)).all()
