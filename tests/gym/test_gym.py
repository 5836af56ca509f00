import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from envs import gym
from envs.errors import UserError
from envs.gym import canonical_id, make_gym_envs


def test_an_env_with_its_own_vector_implementation_uses_it():
    envs = make_gym_envs("CartPole-v1", 4, training=True)
    assert type(envs).__name__ == "CartPoleVectorEnv"
    assert envs.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP
    assert envs.reset(seed=0)[0].shape == (4, 4)
    assert type(make_gym_envs("CartPole-v1", 1, training=True)).__name__ == "GroupedEnvs"  # unless that is slower


@pytest.mark.parametrize("env_id", ["Pendulum-v1", "FrozenLake-v1", "Blackjack-v1", "LunarLander-v3"])
def test_transitions_equal_gymnasiums_own(env_id):
    ours = make_gym_envs(env_id, 2, training=True)
    theirs = gymnasium.make_vec(env_id, 2, "sync", {"autoreset_mode": ours.metadata["autoreset_mode"]})
    np.testing.assert_equal(ours.reset(seed=5)[0], theirs.reset(seed=5)[0])
    ours.action_space.seed(0)
    endings = 0
    for _ in range(210):
        actions = ours.action_space.sample()
        got, expected = ours.step(actions), theirs.step(actions)
        np.testing.assert_equal(got[:4], expected[:4])
        for index in np.flatnonzero(got[2] | got[3]):
            np.testing.assert_equal(got[4]["final_obs"][index], expected[4]["final_obs"][index])
            endings += 1
    ours.close()
    assert endings >= 2


@pytest.mark.parametrize(
    "env_id", ["toy_envs:Counter-v0", "toy_envs.py:Counter-v0", " toy_envs:Counter", "toy_envs:Faulty"]
)
def test_a_users_module_is_found_in_the_current_folder(user_folder, env_id):
    assert make_gym_envs(env_id, 1, training=True).reset(seed=0)[0]["count"].shape == (1, 1)


@pytest.mark.parametrize(
    ("step_seconds", "busy_share", "count", "workers"),
    [(20e-6, 1, 8, 0), (1e-3, 1, 8, 2), (5e-3, 0.01, 8, 8), (5e-3, 0.01, 1, 0)],
)
def test_only_slow_envs_get_workers(monkeypatch, step_seconds, busy_share, count, workers):
    monkeypatch.setattr(gym, "count_cores", lambda: 2)
    monkeypatch.setattr(gym, "_probe", lambda _: (step_seconds, busy_share))
    assert gym.choose_workers(lambda: None, count) == workers


@pytest.mark.parametrize(
    ("env_id", "message"),
    [
        ("cartpol-v1", "Did you mean CartPole-v1"),
        ("LunarLander-v2", "Use LunarLander-v3"),
        ("Pendulum-v0", "Use Pendulum-v1"),
        ("Pong-v5", "Use ALE/Pong-v5"),
        ("PongDeterministic-v4", "Use ALE/Pong-v5"),
        ("Breakout-ram-v0", "Use ALE/Breakout-v5"),
        ("no such env!", "Unknown env"),
        ("", "Unknown env"),
        ("absent_module:Thing-v0", "no module 'absent_module'"),
        ("some/folder/env.py:Thing-v0", "not a module name"),
        ("toy_envs:Countr-v0", "Did you mean Counter-v0"),
        ("Hopper-v3", "gymnasium-robotics"),
    ],
)
def test_a_wrong_id_is_explained_in_one_line(user_folder, env_id, message):
    with pytest.raises(UserError, match=message) as raised:
        make_gym_envs(env_id, 2, training=True)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("env_id", "extra"),
    [("ALE/Pong-v5", "atari"), ("PongNoFrameskip-v4", "atari"), ("Pong-v0", "atari"), ("LunarLander-v3", "box2d")],
)
def test_a_missing_extra_prints_the_install_command(monkeypatch, env_id, extra):
    for name in [name for name in sys.modules if name.startswith("gymnasium.envs.box2d")]:
        monkeypatch.delitem(sys.modules, name)
    for name in [name for name, spec in gymnasium.registry.items() if "ale_py" in str(spec.entry_point)]:
        monkeypatch.delitem(gymnasium.registry, name)
    for package in "ale_py", "Box2D":
        monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(UserError, match=rf'pip install "\.\[{extra}\]"'):
        make_gym_envs(env_id, 2, training=True)


def test_every_spelling_of_a_task_shares_one_preset_name():
    assert {canonical_id(name) for name in ("Pong-v0", "PongNoFrameskip-v4", "ale_py:ALE/Pong-v5")} == {"ALE/Pong"}
    assert canonical_id("CartPole") == "CartPole-v1"
