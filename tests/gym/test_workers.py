import functools
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
import psutil
import pytest

from envs.errors import UserError
from envs.gym import find_spec
from envs.gym_vector import GroupedEnvs
from envs.workers import Worker, WorkerError, close_workers

pytestmark = pytest.mark.usefixtures("user_folder")


def maker(env_id):
    return functools.partial(gymnasium.make, find_spec(env_id), disable_env_checker=True)


def test_workers_give_the_same_transitions():
    actions = (np.random.default_rng(0).random((12, 5)) < 0.2).astype(int)
    plays = []
    for workers in 0, 2:
        envs = GroupedEnvs(maker("toy_envs:Counter-v0"), 5, workers)
        observations, _ = envs.reset(seed=1)
        plays.append([observations])
        for row in actions:
            before = observations["count"]
            observations, rewards, terminated, truncated, info = envs.step(row)
            finals = list(info.get("final_obs", [None] * 5))
            for index in np.flatnonzero(terminated | truncated):
                assert finals[index]["count"] == before[index] + 1
            plays[-1].append((observations, rewards, terminated, truncated, finals))
        envs.close()
    np.testing.assert_equal(*plays)


@pytest.mark.parametrize(("action", "message"), [(1, "KeyError: 'the lever is stuck'"), (2, "exit code 7")])
def test_a_workers_failure_reaches_the_user(action, message):
    before = psutil.Process().children()
    envs = GroupedEnvs(maker("toy_envs:Faulty"), 2, 2)
    envs.reset(seed=0)
    with pytest.raises(WorkerError, match=message):
        envs.step(np.array([action, 0]))
    envs.close()
    assert psutil.Process().children() == before


def test_a_failed_start_closes_every_worker():
    def refuse():
        raise UserError("No licence.")

    before = psutil.Process().children()
    with pytest.raises(UserError, match=r"^No licence\.$"):
        GroupedEnvs(refuse, 2, 2)
    assert psutil.Process().children() == before


def test_an_abandoned_call_is_not_taken_for_the_next_and_a_late_one_is_cut_off():
    worker = Worker(maker("toy_envs:Faulty"))
    worker.send("reset")
    worker.send("step", 0)
    assert worker.receive()[1] == 0.5
    worker.send("step", 3)
    with pytest.raises(WorkerError, match=r"no answer in 0\.2 s"):
        worker.receive(timeout=0.2)
    close_workers([worker])


# No main guard, and a marker in place of TensorFlow, which a worker that ran this script again would hold too.
SCRIPT = """
import sys, time, numpy as np
from envs.gym import make_gym_envs
sys.modules["tensorflow"] = sys
envs = make_gym_envs("toy_envs:Waiting-v0", 2, True)
assert len(envs.workers) == 2 and not envs.reset(seed=0)[0]["pair"][1].any()
try:
    print("ready", flush=True)
    time.sleep(60)
except KeyboardInterrupt:
    print(envs.step(np.zeros(2, int))[1].sum())
    envs.close()
"""


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_its_parent(stop):
    parent = psutil.Popen(
        [sys.executable, "-c", "import signal; signal.signal(2, signal.default_int_handler)" + SCRIPT],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])},
        start_new_session=True,
    )
    assert parent.stdout.readline() == b"ready\n"
    children = parent.children()
    assert len(children) == 2
    for process in [*children, parent] if stop == signal.SIGINT else [parent]:
        process.send_signal(stop)
    output, errors = parent.communicate(timeout=20)  # the workers hold the same stderr, so this waits for them too
    assert (output, errors) == (b"1.0\n" if stop == signal.SIGINT else b"", b"")
    time.sleep(0.2)
    assert not [child for child in children if child.is_running() and child.status() != psutil.STATUS_ZOMBIE]
