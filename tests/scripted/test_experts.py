"""The scripted players, on the simulator. It is strict, so any unavailable action fails these tests."""

import subprocess
import sys

import numpy as np
import pytest

from agents.scripted import make_player
from agents.scripted.baselines import BASELINES
from agents.scripted.experts import make_expert
from benchmarks.scripted_scores import play
from envs.errors import UserError
from envs.sc2.interface import MACRO_MAPS, MAP_NAMES, Interface
from envs.sc2.simulator import Simulator


def episodes(map_name):
    return 2 if map_name in MACRO_MAPS else 64


@pytest.mark.parametrize("map_name", MAP_NAMES)
@pytest.mark.parametrize("kind", ["random", "scripted"])
def test_baseline_is_what_the_player_scores(kind, map_name):
    scores = play(kind, map_name, episodes(map_name) if kind == "scripted" else 100, Interface())
    stated = getattr(BASELINES[map_name], kind)
    assert scores.mean() == pytest.approx(stated, abs=3 * scores.std() / np.sqrt(len(scores)) + 0.02 * abs(stated))


@pytest.mark.parametrize("map_name", MAP_NAMES)
def test_scripts_match_the_published_agents(map_name):
    baselines = BASELINES[map_name]
    assert round(baselines.scripted) >= baselines.published_agent  # the paper gives whole numbers


@pytest.mark.parametrize("map_name", MACRO_MAPS)
def test_build_order_does_as_well_through_macros(map_name):
    assert play("scripted", map_name, 2, Interface(), macro=True).min() > 0.95 * BASELINES[map_name].scripted


@pytest.mark.parametrize("map_name", MAP_NAMES)
@pytest.mark.parametrize("size", [32, 84])
def test_other_sizes(map_name, size):
    scores = play("scripted", map_name, episodes(map_name) // 2, Interface(screen_size=size, minimap_size=size))
    assert scores.mean() > 0.5 * BASELINES[map_name].scripted


@pytest.mark.parametrize("map_name", MAP_NAMES)
def test_advice_ignores_history_row_order_and_the_rest_of_the_batch(map_name):
    games, interface, random = 6, Interface(screen_size=24), np.random.default_rng(0)  # coarse, so that units tie
    envs = Simulator(map_name, games, interface)
    teacher, pupil = (make_player(kind, map_name, interface) for kind in ("scripted", "random"))
    observation, _ = envs.reset(seed=0)
    for _ in range(600):
        advice = teacher.act(observation)
        assert observation["available"][np.arange(games), advice[:, 0]].all()
        shuffled = {name: array[::-1].copy() for name, array in observation.items()}
        for units in shuffled["units"]:
            random.shuffle(units[: np.count_nonzero(units[:, 0])])
        assert (make_player("scripted", map_name, interface).act(shuffled)[::-1] == advice).all()
        observation = envs.step(np.where(random.random((games, 1)) < 0.25, pupil.act(observation), advice))[0]


@pytest.mark.parametrize("map_name", ["MoveToBeacon", "CollectMineralShards", *MACRO_MAPS])
def test_recovers_from_a_spell_of_random_play(map_name):
    games = 4
    envs = Simulator(map_name, games)
    teacher, pupil = (make_player(kind, map_name, envs.interface) for kind in ("scripted", "random"))
    observation, _ = envs.reset(seed=0)
    steps, scores = observation["time_left"][0, 0] // 8, np.zeros(games)
    for step in range(steps):
        player = pupil if 0.25 < step / steps < 0.3 else teacher
        observation, rewards, *_ = envs.step(player.act(observation))
        scores += rewards
    assert scores.min() > 0.7 * BASELINES[map_name].scripted


def test_macro_players_need_an_economy_map():
    with pytest.raises(UserError, match="MoveToBeacon has no macro actions"):
        make_player("random", "MoveToBeacon", Interface(), macro=True)


def test_a_new_map_has_no_script():
    with pytest.raises(UserError, match="HuntARoach has no scripted player"):
        make_expert("HuntARoach", Interface())


def test_baselines_are_light_to_import():
    check = "import sys, agents.scripted.baselines; assert not {'numba', 'tensorflow', 'PIL'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", check], check=True)
