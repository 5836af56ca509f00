"""The simulator as a Gymnasium vector env."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from envs.errors import UserError
from envs.sc2 import spaces
from envs.sc2.engine.compiler import source_hash
from envs.sc2.interface import FUNCTION_INDEX, MAP_NAMES, Action, Interface
from envs.sc2.simulator import Simulator

PACKAGE = Path(spaces.__file__).parent


def started(map_name="MoveToBeacon", games=2, *arguments, **options):
    simulator = Simulator(map_name, games, *arguments, **options)
    simulator.reset(seed=0)
    return simulator


def rows(*functions):
    actions = np.zeros((len(functions), len(Action)), np.int32)
    actions[:, Action.FUNCTION] = [FUNCTION_INDEX[name] for name in functions]
    return actions


@pytest.mark.parametrize(("step_mul", "steps"), [(8, 240), (1, 1920), (100, 20)])
def test_the_timer_terminates_and_the_same_step_starts_again(step_mul, steps):
    simulator = started("MoveToBeacon", 1, Interface(step_mul=step_mul), final_observations=True)
    ends = []
    for step in range(1, 2 * steps + 1):
        observation, _, terminated, truncated, info = simulator.step(rows("no_op"))
        if terminated[0]:
            ends.append(step)
            assert observation["time_left"][0] == 1920 and info["final_obs"][0]["time_left"] == 0 and not truncated[0]
    assert ends == [steps, 2 * steps]


def test_returned_arrays_are_the_callers_to_keep():
    simulator = started()
    first, second = simulator.step(rows("no_op", "no_op")), simulator.step(rows("no_op", "no_op"))
    for old, new in zip([*first[0].values(), *first[1:4]], [*second[0].values(), *second[1:4]], strict=True):
        assert not np.shares_memory(old, new)


def test_an_unavailable_function_is_refused_before_any_game_changes():
    simulator = started()
    with pytest.raises(ValueError, match="331/Move_screen is currently not available in game 1"):
        simulator.step(rows("select_army", "Move_screen"))
    assert not simulator.observe()["selection"].any()


def test_unless_strict_it_is_a_no_op():
    observation = started(strict=False).step(rows("select_army", "Move_screen"))[0]
    assert observation["selection"][:, 0].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("column", "value"), [(Action.FUNCTION, 40), (Action.FUNCTION, -1), (Action.SCREEN_Y, 64), (Action.SCREEN_X, -1)]
)
def test_a_value_out_of_range_is_named(column, value):
    actions = rows("no_op", "select_point")
    actions[1, column] = value
    with pytest.raises(ValueError, match=f"{column.name.lower()} must be from 0 to .*, not {value}, in game 1"):
        started().step(actions)


def test_columns_that_the_function_does_not_use_are_not_read():
    actions = np.full((2, len(Action)), 10**6)
    actions[:, Action.FUNCTION], actions[:, Action.SELECT_ADD] = FUNCTION_INDEX["select_army"], 0
    assert started().step(actions)[0]["selection"][:, 0].all()


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Simulator("MoveToBacon", 1), "Did you mean MoveToBeacon"),
        (lambda: Simulator("MoveToBeacon", 0), "1 or more"),
        (lambda: Simulator("BuildMarines", 10**9), "GB"),
        (lambda: Simulator("MoveToBeacon", 1, Interface(screen_size=0)), "screen_size"),
        (lambda: Simulator("MoveToBeacon", 1, Interface(step_mul=0)), "step_mul"),
        (lambda: Simulator("MoveToBeacon", 1, Interface(parts=("unit",))), "Did you mean units"),
        (lambda: Simulator("MoveToBeacon", 1, constants={"shard_rech": 1.6}), "Did you mean shard_reach"),
        (lambda: Simulator("MoveToBeacon", 1, constants={"shard_reach": float("nan")}), "must be from"),
        (lambda: Simulator("MoveToBeacon", 1).step(rows("no_op")), "reset"),
        (lambda: Simulator("MoveToBeacon", 1).reset(seed=-1), "seed"),
        (lambda: started().step(rows("no_op")), "shape"),
        (lambda: started().step(rows("no_op", "no_op") * 1.0), "integers"),
        (lambda: started().set_state(started(games=3).get_state()), "not 2 games of MoveToBeacon"),
        (lambda: started().set_state(started("DefeatRoaches").get_state()), "not 2 games of MoveToBeacon"),
        (lambda: started().set_state({}), "damaged"),
    ],
)
def test_bad_input_names_its_cause(attempt, message):
    with pytest.raises(UserError, match=message):
        attempt()


def test_a_damaged_state_is_refused():
    state = started().get_state()
    state["units"][0, 3] ^= 1
    with pytest.raises(UserError, match="damaged"):
        started().set_state(state)


def test_every_map_has_facts_and_every_constant_lies_in_its_range():
    assert tuple(spaces.MAPS) == MAP_NAMES
    assert all(constant.low <= constant.value <= constant.high for constant in spaces.CONSTANTS.values())


def test_spaces_need_no_numba():
    code = "import sys, envs.sc2.spaces; assert 'numba' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=PACKAGE.parents[1])


def test_a_change_to_any_engine_file_changes_the_cache(tmp_path):
    copy = shutil.copytree(PACKAGE, tmp_path / "sc2", ignore=shutil.ignore_patterns("__pycache__"))
    hashes = {source_hash(PACKAGE), source_hash(copy)}
    assert len(hashes) == 1
    for name in ("engine/data.py", "maps/arena.py", "spaces.py"):
        (copy / name).write_text((copy / name).read_text() + "#")
        hashes.add(source_hash(copy))
    assert len(hashes) == 4


def test_code_compiles_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "probe.py").write_text("from envs.sc2.engine.compiler import kernel\nprint(kernel(lambda x: x + 1)(1))")
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "file/cache"), "PYTHONPATH": str(PACKAGE.parents[1])}
    assert subprocess.check_output([sys.executable, tmp_path / "probe.py"], env=environment, text=True) == "2\n"
