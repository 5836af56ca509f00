import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from google.protobuf import text_format
from pysc2_evolved.lib import features, point
from s2clientprotocol import sc2api_pb2

from envs.batch import Batch
from envs.errors import UserError
from envs.sc2 import backend, spaces
from envs.sc2.backend import RealGame
from envs.sc2.backend_client import Client, translate_observation
from envs.sc2.interface import ALL_PARTS, FUNCTION_INDEX, FUNCTIONS, MAP_NAMES, Action, Interface, Unit
from envs.sc2.macros import Macro, Macros
from envs.sc2.simulator import Simulator
from envs.sc2.standin.layout import LAUNCHER, lay_out

pytestmark = pytest.mark.usefixtures("standin")
# Uniform play would cancel whatever it began, and never get to a second building.
WEIGHTS = np.array([{"Bui": 8, "Tra": 8, "Har": 8, "Can": 0.2, "bui": 0.2}.get(f.name[:3], 1) for f in FUNCTIONS])


def draw_actions(random, observation, interface):
    """Random available functions, half of whose clicks land on a unit."""
    actions = random.integers(interface.action_sizes, size=(len(observation["player"]), len(Action)))
    for action, available, units in zip(actions, observation["available"], observation["units"], strict=True):
        action[Action.FUNCTION] = random.choice(len(FUNCTIONS), p=available * WEIGHTS / (available @ WEIGHTS))
        action[[Action.SELECT_UNIT_ID, Action.BUILD_QUEUE_ID]] %= 3
        if random.random() < 0.5 and units[0, 0]:
            unit = random.choice(units[units[:, 0] > 0])
            action[[Action.SCREEN_X, Action.SCREEN_Y]] = unit[[Unit.X, Unit.Y]].clip(0, interface.screen_size - 1)
    return actions


def assert_same(got, expected, when):
    assert got.keys() == expected.keys()
    for key in expected:
        np.testing.assert_array_equal(got[key], expected[key], f"{key} {when}", strict=True)


def find_games():
    children = psutil.Process().children(recursive=True)
    return [child for child in children if is_alive(child) and "envs.sc2.standin.server" in child.cmdline()]


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize("map_name", MAP_NAMES)
def test_the_backends_agree_step_by_step(map_name):
    step_mul = {"CollectMineralsAndGas": 24, "BuildMarines": 50, "FindAndDefeatZerglings": 11}.get(map_name, 8)
    sizes = (84, 40) if map_name == "DefeatRoaches" else (32, 32)
    interface, count = Interface(*sizes, step_mul, ALL_PARTS), 2 if map_name == "MoveToBeacon" else 1
    simulator, random = Simulator(map_name, count, interface), np.random.default_rng(0)
    with contextlib.closing(RealGame(map_name, count, interface)) as game:
        assert game.backend == "standin"
        assert (game.observation_space, game.action_space) == (simulator.observation_space, simulator.action_space)
        game.reset(seed=99)
        observation = simulator.reset(seed=7)[0]
        assert_same(game.reset(seed=7)[0], observation, "at the start")
        endings = 0
        for step in range(310):
            actions = draw_actions(random, observation, interface)
            observation, *outcome, _ = simulator.step(actions)
            got, *got_outcome, info = game.step(actions)
            assert_same(got, observation, f"after step {step}, {FUNCTIONS[actions[0, 0]].name}")
            np.testing.assert_array_equal(got_outcome, outcome)
            assert not info["dropped"].any()
            endings += outcome[1].sum()
    assert endings >= count


def test_macros_play_alike_on_both_backends_and_pass_a_crash_on():
    interface, random = Interface(step_mul=120), np.random.default_rng(0)
    simulated = Macros(Simulator("BuildMarines", 1, interface, final_observations=True))
    with contextlib.closing(Macros(RealGame("BuildMarines", 1, interface))) as played:
        observation = simulated.reset(seed=2)[0]
        assert_same(played.reset(seed=2)[0], observation, "at the start")
        for step in range(40):
            macro = random.choice(np.flatnonzero(observation["available"][0]), 1)
            observation, *outcome, info = simulated.step(macro)
            got, *got_outcome, got_info = played.step(macro)
            assert_same(got, observation, f"after macro {step}")
            np.testing.assert_array_equal(got_outcome, outcome)
        assert_same(got_info["final_obs"][0], info["final_obs"][0], "at the end")
        find_games()[0].kill()
        _, _, terminated, truncated, info = played.step(np.array([Macro.WAIT]))
        assert (terminated[0], truncated[0], info["dropped"][0]) == (False, True, True)


@pytest.mark.parametrize("harm", [signal.SIGKILL, signal.SIGSTOP])
def test_a_killed_or_frozen_game_loses_only_its_episode(harm):
    interface = Interface(16, 16, step_mul=480)  # four steps to an episode
    no_ops = np.zeros((2, len(Action)), int)
    with Batch(RealGame("MoveToBeacon", 2, interface, step_seconds=3 if harm == signal.SIGSTOP else 60)) as batch:
        batch.reset(seed=0)
        batch.step(no_ops)
        victim = find_games()[0]
        victim.send_signal(harm)
        broken, *later = [batch.step(no_ops) for _ in range(5)]
        assert not is_alive(victim)
    assert sorted(broken.valid) == [False, True] and not broken.episodes and not broken.truncated.any()
    assert broken.observation["time_left"][~broken.valid].item() == 1920
    assert all(step.valid.all() for step in later)
    assert [[episode.length for episode in step.episodes] for step in later] == [[], [4], [], [4]]


def test_restarts_are_bounded(monkeypatch):
    monkeypatch.setattr(backend, "MAX_RESTARTS", 1)
    game, no_op = RealGame("MoveToBeacon", 1, Interface(16, 16)), np.zeros((1, len(Action)), int)
    game.reset(seed=0)
    find_games()[0].kill()
    _, rewards, terminated, truncated, info = game.step(no_op)
    assert (rewards[0], terminated[0], truncated[0], info["dropped"][0]) == (0, False, True, True)
    find_games()[0].kill()
    with pytest.raises(UserError, match="broke again after 1 restarts"):
        game.step(no_op)


def test_a_failed_launch_closes_the_other_games(tmp_path, monkeypatch):
    monkeypatch.setenv("SC2PATH", str(lay_out(tmp_path)))
    only_one = f"mkdir '{tmp_path}/first' 2>/dev/null || {{ echo Out of memory; exit 3; }}\necho $$ >'{tmp_path}/pid'\n"
    (tmp_path / LAUNCHER).write_text((tmp_path / LAUNCHER).read_text().replace("unset", only_one + "unset"))
    with pytest.raises(UserError, match=r"of 2 failed to launch.*code 3.*Out of memory.*--envs"):
        RealGame("MoveToBeacon", 2)
    with contextlib.suppress(psutil.NoSuchProcess):
        assert not is_alive(psutil.Process(int((tmp_path / "pid").read_text())))


SCRIPT = """
import sys
from envs.sc2.backend import RealGame
game = RealGame("MoveToBeacon", 1)
game.reset(seed=0)
print(game.backend, "pysc2_evolved" in sys.modules, flush=True)
sys.stdin.read()
"""


def test_no_process_outlives_a_killed_run_even_behind_a_proxy(tmp_path):
    proxied = os.environ | {"http_proxy": "unusable", "no_proxy": "", "TMPDIR": str(tmp_path)}
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    run = psutil.Popen([sys.executable, "-c", SCRIPT], cwd=Path(__file__).parents[2], env=proxied, **pipes)
    assert run.stdout.readline() == b"standin False\n"
    family = run.children(recursive=True)
    assert len(family) == 2
    find_games()[0].suspend()
    run.kill()
    assert run.communicate(timeout=30) == (b"", b"")
    time.sleep(0.3)
    assert not any(map(is_alive, family))


def test_a_function_that_the_simulator_ignores_is_not_sent():
    client = Client.__new__(Client)
    client._available = np.ones(len(FUNCTIONS))
    assert client._translate([FUNCTION_INDEX["Lift_quick"], *[0] * 15]) is None


def test_an_observation_recorded_from_the_real_game_fits_the_space():
    """PySC2 ships this one from a full game, so it has types that no minigame has."""
    recording = Path(features.__file__).parents[1] / "env/converter/cc/test_data/obs_data1.pbtxt"
    response = text_format.Parse(recording.read_text(), sc2api_pb2.ResponseObservation())
    for unit in response.observation.raw_data.units:
        unit.is_on_screen = True  # more than the map's padding
    layers = response.observation.feature_layer_data
    sizes = [images.ListFields()[0][1].size.x for images in (layers.renders, layers.minimap_renders)]
    layout = features.AgentInterfaceFormat(features.Dimensions(*sizes), use_feature_units=True)
    seen = features.Features(layout, map_size=point.Point(184, 184)).transform_obs(response)
    interface = Interface(*sizes, parts=ALL_PARTS)
    space = spaces.observation_space("FindAndDefeatZerglings", interface)
    observation = translate_observation(seen, 8, "FindAndDefeatZerglings", interface, space)
    assert space.contains(observation)
    others = sum(unit.alliance != 1 for unit in response.observation.raw_data.units)
    assert np.isin(observation["units"][:, Unit.ALLIANCE], (3, 4)).sum() == min(others, 28) > 0
