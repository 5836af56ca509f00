"""PySC2, unchanged, launches the stand-in and plays."""

import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from pysc2_evolved.agents import random_agent, scripted_agent
from pysc2_evolved.env import run_loop, sc2_env
from pysc2_evolved.lib import protocol

from envs.sc2.interface import FUNCTION_INDEX, FUNCTIONS, MAP_NAMES, Action, Interface
from envs.sc2.simulator import Simulator

pytestmark = pytest.mark.usefixtures("standin")


def open_env(map_names, step_mul=8, **interface):
    return sc2_env.SC2Env(
        map_name=map_names,
        players=[sc2_env.Agent(sc2_env.Race.terran)],
        agent_interface_format=sc2_env.parse_agent_interface_format(**interface),
        step_mul=step_mul,
        random_seed=1,
    )


def mean_score(agent, env, episodes):
    run_loop.run_loop([agent], env, max_episodes=episodes)
    return agent.reward / episodes


@pytest.mark.parametrize("map_name", MAP_NAMES)
def test_the_random_agent_finishes_an_episode(map_name):
    np.random.seed(0)
    agent, loops = random_agent.RandomAgent(), {"CollectMineralsAndGas": 6720, "BuildMarines": 14400}.get(map_name)
    with open_env(map_name, 32 if loops else 8, feature_screen=32, feature_minimap=16) as env:
        mean_score(agent, env, 1)
        assert env.game_info[0].mod_names == ["Rallypoint stand-in"]
    if loops:
        assert agent.steps == loops // 32 + 1
    else:
        assert agent.steps == 241 if map_name.endswith(("Beacon", "Shards")) else 1 < agent.steps <= 361


def play_directly(agent, map_name, screen, episodes):
    """The same agent on the simulator, without the cost of PySC2. Returns each episode's score."""
    simulator = Simulator(map_name, 1, Interface(screen, parts=("screen",), screen_layers=("player_relative",)))
    ids = np.array([function.id for function in FUNCTIONS])
    observation, scores = simulator.reset(seed=1)[0], [0]
    while len(scores) <= episodes:
        layers = SimpleNamespace(player_relative=observation["screen"][0, 0])
        seen = SimpleNamespace(available_actions=ids[observation["available"][0] > 0].tolist(), feature_screen=layers)
        call, action = agent.step(SimpleNamespace(reward=0, observation=seen)), np.zeros((1, len(Action)), int)
        action[0, Action.FUNCTION] = FUNCTION_INDEX[call.function.name]
        if len(call.arguments) == 2:
            action[0, [Action.SCREEN_X, Action.SCREEN_Y]] = call.arguments[1]
        observation, rewards, ended, _, _ = simulator.step(action)
        scores[-1] += rewards[0]
        if ended[0]:
            scores.append(0)
    return scores[:-1]


@pytest.mark.parametrize(
    ("map_name", "screen", "episodes", "low", "high"),
    [
        ("MoveToBeacon", 16, 250, 25.87 - 0.3, 25.87 + 0.3),
        ("CollectMineralShards", 84, 30, 94 - 4, 94 + 4),
        ("DefeatRoaches", 84, 80, 70, 130),
    ],
)
def test_the_scripted_agents_score_as_on_the_real_game(map_name, screen, episodes, low, high):
    """The bands surround the real game's published scores, and are narrow enough to need many episodes.

    So PySC2 plays the first few, which must equal those played directly, and the mean is taken over all of the latter.
    """
    agent = getattr(scripted_agent, map_name)
    scores = play_directly(agent(), map_name, screen, episodes)
    with open_env(map_name, feature_screen=screen, feature_minimap=16) as env:
        assert [mean_score(agent(), env, 1) for _ in range(3)] == scores[:3]
    print(f"{map_name}: {np.mean(scores):.2f} over {episodes} episodes")
    assert low <= np.mean(scores) <= high


def test_a_raw_agent_plays_and_a_replay_is_refused():
    with open_env("CollectMineralShards", action_space="raw", use_raw_units=True) as env:
        assert mean_score(scripted_agent.CollectMineralShardsRaw(), env, 1) > 80
        with pytest.raises(protocol.ProtocolError, match="neither saves nor plays replays"):
            env.save_replay("unused")
        assert env.reset()[0].first()
        (game,) = [child for child in psutil.Process().children() if "envs.sc2.standin.server" in child.cmdline()]
        assert not [part for part in game.memory_maps() if "tensorflow" in part.path]
        assert {link.laddr.ip for link in game.net_connections()} == {"127.0.0.1"}


def test_pysc2s_own_command_runs_with_its_viewer(tmp_path):
    command = [sys.executable, "-m", "pysc2_evolved.bin.agent", "--map_name", "CollectMineralsAndGas"]
    command += ["--max_agent_steps", "20", "--no_save_replay"]
    headless = os.environ | {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"}
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=headless, timeout=120)
    assert done.returncode == 0 and "for 20 steps" in done.stdout, done.stderr
    assert "Traceback" not in done.stderr and "without pygame" not in done.stderr


@pytest.mark.parametrize("order", [1, -1])
def test_pysc2_imports_beside_tensorflow_and_gymnasium_still_draws(order):
    # PySC2 asks for pygame and Gymnasium for pygame-ce, and both install as `pygame`.
    imports = ["import tensorflow", "from pysc2_evolved.env import sc2_env"][::order]
    draw = "env = gymnasium.make('LunarLander-v3', render_mode='rgb_array'); env.reset(); assert env.render().any()"
    done = subprocess.run([sys.executable, "-c", "\n".join([*imports, "import gymnasium", draw])], capture_output=True)
    assert done.returncode == 0, done.stderr
