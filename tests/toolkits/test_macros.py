"""Macro actions, over the simulator and over a backend whose games end at awkward moments."""

import numpy as np
import pytest

from agents.scripted import make_player
from envs.errors import UserError
from envs.sc2.interface import FUNCTIONS, MACRO_MAPS, Interface
from envs.sc2.macros import FEATURE_SCALES, Macro, Macros
from envs.sc2.simulator import Simulator


def count(observation, feature):
    return (observation["features"][:, list(FEATURE_SCALES).index(feature)] * FEATURE_SCALES[feature]).tolist()


def play_when_available(envs, observation, macro):
    while not observation["available"][0, macro]:
        observation, _, terminated, _, _ = envs.step([Macro.WAIT])
        assert not terminated[0]
    return envs.step([macro])[0]


def test_first_observation():
    observation, _ = Macros(Simulator("CollectMineralsAndGas", 1)).reset(seed=0)
    expected = dict.fromkeys(FEATURE_SCALES, 0) | {"time_left": 6720, "minerals": 50, "free_supply": 3}
    expected |= {"supply_cap": 15, "workers": 12, "idle_workers": 12, "mineral_fields": 16}
    expected |= {"command_centers": 1, "idle_command_centers": 1}
    assert {feature: count(observation, feature)[0] for feature in FEATURE_SCALES} == expected
    assert np.flatnonzero(observation["available"]).tolist() == [Macro.WAIT, Macro.TRAIN_SCV, Macro.MINE_MINERALS]


def test_macros_are_ordinary_actions_that_take_game_time():
    names = []
    envs = Macros(Simulator("BuildMarines", 1), lambda _, actions, scores: names.append(FUNCTIONS[actions[0, 0]].name))
    envs.reset(seed=0)
    observation = envs.step([Macro.TRAIN_SCV])[0]
    assert names == ["select_point", "Train_SCV_quick", "no_op"]
    assert (count(observation, "time_left"), count(observation, "scvs_ordered")) == ([14400 - 24], [1])

    assert not observation["available"][0, Macro.BUILD_BARRACKS]
    observation = envs.step([Macro.BUILD_BARRACKS])[0]
    assert names[-3:] == ["no_op"] * 3

    observation = play_when_available(envs, observation, Macro.BUILD_DEPOT)
    assert names[-2:] == ["Build_SupplyDepot_screen", "Harvest_Gather_screen"]
    observation = play_when_available(envs, observation, Macro.BUILD_BARRACKS)
    observation = play_when_available(envs, observation, Macro.TRAIN_MARINE)
    assert [count(observation, feature) for feature in ("depots", "barracks", "marines_ordered")] == [[1]] * 3


def test_gas_and_a_second_base():
    envs = Macros(Simulator("CollectMineralsAndGas", 1))
    observation, _ = envs.reset(seed=0)
    for macro in (Macro.MINE_MINERALS, Macro.BUILD_REFINERY, Macro.BUILD_COMMAND_CENTER, *[Macro.MINE_GAS] * 2):
        observation = play_when_available(envs, observation, macro)
    assert count(observation, "command_center_builders") == [1]
    assert (count(observation, "refineries"), count(observation, "gas_vacancies")) == ([1], [0])
    assert not observation["available"][0, [Macro.MINE_GAS, Macro.BUILD_COMMAND_CENTER]].any()


@pytest.mark.parametrize("map_name", MACRO_MAPS)
def test_random_macros_keep_to_the_spaces_and_add_up(map_name):
    scores_shown = []
    games = Simulator(map_name, 2, Interface(step_mul=11), final_observations=True)  # the timer ends within a macro
    envs = Macros(games, lambda observation, actions, scores: scores_shown.append(scores))
    player = make_player("random", map_name, envs.interface, macro=True)
    observation, _ = envs.reset(seed=1)
    scores, terminated = np.zeros(2), np.zeros(2, bool)
    while not terminated.all():
        assert observation in envs.observation_space
        scores_shown.clear()
        observation, rewards, terminated, _, info = envs.step(player.act(observation))
        assert (scores_shown[0] == scores).all()
        scores += rewards
    assert scores.min() > 0
    assert all(final in envs.single_observation_space for final in info["final_obs"])
    assert count(observation, "workers") == [12, 12]


class Breaking(Simulator):
    """Pays 1 a step. Game 0 is dropped on the first step, and game 1 is cut off on the second."""

    steps = 0

    def step(self, actions):
        observation, rewards, terminated, _, _ = super().step(actions)
        self.steps += 1
        cut = np.arange(3) == (self.steps - 1 if self.steps < 3 else -1)
        return observation, rewards + 1, terminated, cut, {"dropped": cut & (self.steps == 1)}


def test_an_ending_stops_the_macro_and_its_rewards():
    envs = Macros(Breaking("BuildMarines", 3))
    envs.reset(seed=0)
    observation, rewards, terminated, truncated, info = envs.step(np.full(3, Macro.TRAIN_SCV))
    assert count(observation, "scvs_ordered") == [0, 1, 1]
    assert rewards.tolist() == [1, 2, 3]
    assert (terminated.tolist(), truncated.tolist()) == ([False] * 3, [True, True, False])
    assert info["dropped"].tolist() == [True, False, False]
    assert envs.step(np.zeros(3, int))[1].tolist() == [3, 3, 3]


def test_restored_games_go_on_alike():
    first, second = (Macros(Simulator("CollectMineralsAndGas", 2)) for _ in range(2))
    player = make_player("scripted", first.map_name, first.interface, macro=True)
    observation, _ = first.reset(seed=5)
    for _ in range(60):
        observation = first.step(player.act(observation))[0]
    second.set_state(first.get_state())
    np.testing.assert_equal(second.observe(), observation)
    for _ in range(60):
        actions = player.act(observation)
        observation, *rest = first.step(actions)
        np.testing.assert_equal(second.step(actions), (observation, *rest))


@pytest.mark.parametrize("actions", [[-1], [len(Macro)], [0.0], [0, 0]])
def test_bad_actions_are_refused(actions):
    envs = Macros(Simulator("BuildMarines", 1))
    envs.reset(seed=0)
    with pytest.raises(UserError, match="ction"):
        envs.step(actions)


def test_unsuitable_games_are_refused():
    with pytest.raises(UserError, match="DefeatRoaches has no macro actions"):
        Macros(Simulator("DefeatRoaches", 1))
    with pytest.raises(UserError, match='need "units"'):
        Macros(Simulator("BuildMarines", 1, Interface(parts=())))
