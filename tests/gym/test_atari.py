import subprocess
import sys
from pathlib import Path

import ale_py
import numpy as np
import pytest
from gymnasium.vector import VectorEnv

from envs.atari import Atari
from envs.gym import make_gym_envs


class ThreeLives(VectorEnv):
    """Pays 7 and takes a life at each step. Like Qbert, it shows no lives for one step before the game ends."""

    num_envs = 1

    def reset(self, *, seed=None, options=None):
        self.lives = 3
        return np.array([[3]]), {"lives": np.array([3])}

    def step(self, actions):
        over = self.lives == 0
        self.lives = 3 if over else self.lives - 1
        info = {"lives": np.array([self.lives]), "final_obs": np.array([[-1]])}
        return np.array([[self.lives]]), np.array([7]), np.array([over]), np.array([False]), info


@pytest.mark.parametrize(
    ("training", "reward", "endings", "finals"), [(True, 1, [1, 1, 0, 1], [2, 1, -1]), (False, 7, [0, 0, 0, 1], [-1])]
)
def test_scores_are_raw_and_whole_game_whatever_the_learner_sees(training, reward, endings, finals):
    envs = Atari(ThreeLives(), training)
    envs.reset()
    for _ in range(2):
        _, rewards, terminated, _, infos = zip(*(envs.step([0]) for _ in range(4)), strict=True)
        assert np.concatenate(rewards).tolist() == [reward] * 4
        assert np.concatenate(terminated).tolist() == endings
        assert [info["game_over"][0] for info in infos] == [0, 0, 0, 1]
        assert sum(info["score"][0] for info in infos) == 28
        assert [info["final_obs"][0, 0] for info in infos if "final_obs" in info] == finals


def test_breakout_goes_on_through_its_five_lives():
    envs = make_gym_envs("BreakoutNoFrameskip-v4", 1, training=True)
    observations, _ = envs.reset(seed=2**40)
    assert (observations.shape, observations.dtype, envs.frame_stack) == ((1, 4, 84, 84), np.uint8, 4)
    endings = []
    for _ in range(2000):
        before = observations
        observations, _, terminated, _, info = envs.step(np.array([1]))
        reached = info["final_obs"] if terminated[0] else observations
        np.testing.assert_array_equal(reached[0, :3], before[0, 1:])
        if terminated[0]:
            endings.append(info["game_over"][0])
        if info["game_over"][0]:
            break
    assert endings == [False, False, False, False, True]
    assert "autoreset_mode" not in VectorEnv.metadata


def test_a_second_reset_with_the_same_seed_repeats_the_games():
    envs = make_gym_envs("ALE/Pong-v5", 2, training=False)
    plays = []
    for _ in range(2):
        envs.reset(seed=3)
        plays.append([envs.step(np.array([step % 6, 2]))[0] for step in range(40)])
    np.testing.assert_array_equal(*plays)


@pytest.mark.parametrize(("env_id", "sticky"), [("Pong-v0", 0.25), ("PongNoFrameskip-v4", 0), ("ALE/Pong-v5", 0.25)])
def test_each_id_keeps_its_sticky_actions(monkeypatch, env_id, sticky):
    settings, real = {}, ale_py.ALEVectorInterface
    monkeypatch.setattr(ale_py, "ALEVectorInterface", lambda **given: settings.update(given) or real(**given))
    make_gym_envs(env_id, 1, training=True)
    assert (settings["repeat_action_probability"], settings["frame_skip"]) == (sticky, 4)


def test_pong_resolves_silently_in_a_new_process():
    script = "from envs.gym import make_gym_envs; make_gym_envs('Pong-v0', 1, True).reset(seed=0)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, cwd=Path(__file__).parents[2])
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
