"""The minigames as other toolkits meet them."""

import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from envs.errors import UserError
from envs.sc2.interface import MACRO_MAPS, MAP_NAMES, UNIT_TYPES, UnitType
from envs.sc2.picture import HEIGHT, WIDTH
from envs.sc2.plain import GRID, VERBS

KINDS = [(name, spaces) for name in MAP_NAMES for spaces in ("full", "plain")]
KINDS += [(name, "macro") for name in MACRO_MAPS]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("map_name", "spaces"), KINDS)
def test_gymnasium_accepts(map_name, spaces):
    check_env(gymnasium.make(f"envs:sc2/{map_name}-v0", spaces=spaces).unwrapped)

    envs = gymnasium.make_vec(f"envs:sc2/{map_name}-v0", 3, spaces=spaces, step_mul=400, render_mode="rgb_array")
    observation, _ = envs.reset(seed=0)
    envs.action_space.seed(0)
    info = {}
    while "final_obs" not in info:
        assert observation in envs.observation_space
        observation, _, terminated, _, info = envs.step(envs.action_space.sample())
    assert all(final in envs.single_observation_space for final in info["final_obs"][terminated])
    assert [(frame.shape, frame.dtype) for frame in envs.render()] == [((HEIGHT, WIDTH, 3), np.uint8)] * 3


def test_imports_stay_light():
    check = """
import sys, envs, gymnasium
assert "numba" not in sys.modules
gymnasium.make("envs:sc2/MoveToBeacon-v0").reset()
assert "tensorflow" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", check], check=True)


def test_an_episode_ends_on_its_own_last_observation():
    env = gymnasium.make("envs:sc2/MoveToBeacon-v0", step_mul=960)
    first, _ = env.reset(seed=0)
    steps = [env.step(np.zeros(16, int)) for _ in range(2)]
    assert [(step[0]["time_left"][0], step[2], step[3]) for step in steps] == [(960, False, False), (0, True, False)]
    second, _ = env.reset()
    assert second["time_left"][0] == 1920
    assert (second["units"] != first["units"]).any()


def test_rendering_changes_nothing_that_the_player_sees():
    settings = {"parts": ("screen",), "screen_layers": ("selected", "unit_type"), "screen_size": 16}
    plain, rendered = (
        gymnasium.make("envs:sc2/DefeatRoaches-v0", render_mode=mode, **settings) for mode in (None, "rgb_array")
    )
    assert plain.observation_space == rendered.observation_space
    np.testing.assert_equal(plain.reset(seed=2), rendered.reset(seed=2))


def test_plain_spaces_suffice_to_reach_the_beacon():
    env = gymnasium.make("envs:sc2/MoveToBeacon-v0", spaces="plain")
    verbs = [name for name, _ in VERBS]
    types_start = len(VERBS) + 6
    positions_start = types_start + 2 * len(UNIT_TYPES)
    env.reset(seed=0)
    observation, score, terminated, *_ = env.step([verbs.index("select_army"), 0, 0])
    while not terminated:
        assert observation[types_start + UNIT_TYPES.index(UnitType.BEACON)] == 1
        column, row = ((observation[positions_start : positions_start + 2] + 1) / 2 * GRID).astype(int)
        observation, reward, terminated, *_ = env.step([verbs.index("Move_screen"), column, row])
        score += reward
    assert score >= 20


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"spaces": "flat"}, "full, plain, macro"), ({"spaces": "macro"}, "no macro"), ({"stepmul": 1}, "mean step_mul")],
)
def test_bad_settings_are_refused(settings, cause):
    with pytest.raises(UserError, match=cause):
        gymnasium.make("envs:sc2/MoveToBeacon-v0", **settings)
