"""Collecting while learning."""

from functools import partial

import numpy as np
import pytest

from agents import A2C
from benchmarks import kills
from envs.finite import NotFiniteError
from runners import train
from runners.run_folder import RunFolder
from tests.toys import Counter, Poisoned, batch_of

MACROS = "--map BuildMarines --actions macro --step_mul 240 --envs 4 --steps 4 --hidden 8 --overlap"


def test_each_rollout_is_played_with_weights_one_update_old(tf):
    batch = batch_of(*[partial(Counter, 100)] * 2)
    agent = A2C(batch.spec, steps=3, hidden=8, lr=0.1, overlap=True, normalize_observations=True)
    judge, weights = A2C(batch.spec, hidden=8, normalize_observations=True), [agent.get_weights()] * 2
    for update, report in enumerate(train(agent, batch, 30)):
        observations = report.rollouts[0].observations["observation"]
        assert observations[:, 0, 1].tolist() == list(range(3 * update, 3 * update + 4))
        judge.set_weights(weights[update])
        values = judge.decide({"observation": observations[0]}, None, None).values
        assert report.rollouts[0].values[0] == pytest.approx(values, abs=1e-6)
        weights.append(agent.get_weights())
    assert update == 4 and not np.allclose(*(each["network/value_output/bias"] for each in weights[-2:]))


def test_an_error_in_the_games_reaches_the_loop(tf):
    batch = batch_of(Poisoned, Poisoned)
    with pytest.raises(NotFiniteError, match="'observation' is not finite"):
        list(train(A2C(batch.spec, steps=3, hidden=8, overlap=True), batch, 1000))


@pytest.mark.parametrize("line", [
    f"a2c {MACROS} --threads 2 --recurrent --teacher scripted:BuildMarines",
    f"dqn {MACROS} --learning_starts 40 --replay_size 150 --target_period 50 --batch_size 8",
])  # fmt: skip
def test_a_restored_run_equals_an_unbroken_one(call, tmp_path, line):
    call(f"{line} --run whole --total_steps 480")
    call(f"{line} --run parts --horizon 480 --total_steps 224")  # the waiting rollout ends episodes
    call(f"{line.split()[0]} --run parts --restore --total_steps 480")
    kills.compare(RunFolder(tmp_path, "whole"), RunFolder(tmp_path, "parts"))
