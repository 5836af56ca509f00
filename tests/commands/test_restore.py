"""A run that is stopped, killed or damaged goes on as if it had not been."""

import csv
import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from agents import Agent
from agents.checkpoint import read_checkpoint
from benchmarks import kills
from envs.errors import UserError
from runners.run_folder import RunFolder, checkpoints_in, newest_checkpoint
from runners.saved import Saved

MACROS = "--map BuildMarines --actions macro --step_mul 240 --envs 4 --steps 4 --hidden 8"
CARTPOLE = "--env CartPole-v1 --envs 4 --steps 8 --hidden 8"
STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("line", [
    f"a2c {MACROS} --optimizer rmsprop --recurrent --teacher scripted:BuildMarines", f"vpg {MACROS} --threads 2",
    f"ppo {MACROS} --epochs 2", f"distill {MACROS} --teacher scripted:BuildMarines --teacher_fade 1",
    f"dqn {MACROS} --learning_starts 40 --replay_size 150 --prioritized --target_period 50 --batch_size 8",
])  # fmt: skip
def test_a_restored_run_equals_an_unbroken_one(call, tmp_path, line):
    call(f"{line} --run whole --total_steps 480")
    call(f"{line} --run parts --horizon 480 --total_steps 200")
    (tmp_path / "moved").mkdir()
    shutil.move(tmp_path / "weights", tmp_path / "moved/weights")
    shutil.move(tmp_path / "logs", tmp_path / "moved/logs")
    assert call(f"{line.split()[0]} --root moved --run parts --restore --total_steps 480 --json")["env_steps"] == 480
    kills.compare(RunFolder(tmp_path / "moved", "whole"), RunFolder(tmp_path / "moved", "parts"))


def test_sigkill_at_random_moments(tmp_path):
    line = f"dqn {MACROS} --learning_starts 40 --replay_size 500 --batch_size 8 --total_steps 4000"
    assert kills.survive(line.split(), tmp_path, kills=2, seed=0, longest_life=0.3) == 2


def test_going_back_to_an_older_checkpoint_leaves_one_curve(call, tmp_path, plain_graphs):
    run = RunFolder(tmp_path, "a")
    call(f"a2c {CARTPOLE} --run a --total_steps 1000 --horizon 1000 --snapshot_steps 500")
    for total in (3000, 2500):  # each is lost again, so the stale tail is longer than the new one
        call(f"a2c --run a --restore --total_steps {total}")
        newest = checkpoints_in(run.weights)[0]
        content = bytearray(newest.read_bytes())
        content[-100] ^= 1
        newest.write_bytes(content)
    call("a2c --run a --restore --total_steps 1500")
    assert "Falling back" in call.err
    steps = kills.logged_steps(run)
    assert steps == sorted(set(steps)) and steps[0] < 500 and 1500 <= steps[-1] < 1540
    assert kills.board_steps(run, fast=False) == kills.board_steps(run, fast=True) == steps
    for path in run.weights.glob("*.safetensors"):
        assert call(f"evaluate --weights {path} --episodes 1 --json")["episodes"] == 1
    assert len(list(run.weights.glob("snapshot-*"))) >= 3 and (run.weights / "initial.safetensors").exists()


def test_limits_count_over_the_runs_life(call, tmp_path, plain_graphs):
    first = call(f"a2c {CARTPOLE} --total_steps 100 --json")
    assert first["run"] == "a2c-CartPole-v1-1" and 100 <= first["env_steps"] < 132
    assert call("a2c --env CartPole-v1 --restore --json")["env_steps"] == first["env_steps"]
    assert call(f"a2c {CARTPOLE} --total_steps 100 --restore_or_init --json")["env_steps"] == first["env_steps"]
    assert call("a2c --env CartPole-v1 --restore --target_score 5 --save_seconds 1e-9 --keep 2 --json")["score"] >= 5
    assert len(checkpoints_in(tmp_path / "weights" / first["run"])) == 2
    assert json.loads((tmp_path / "weights" / first["run"] / "config.json").read_text())["horizon"] == 100
    assert call(f"a2c {CARTPOLE} --max_minutes 1e-6 --json")["run"] == "a2c-CartPole-v1-2"


def test_the_best_weights_stay_the_best_across_restores_even_below_zero(call, tmp_path, plain_graphs):
    line = "a2c --env Pendulum-v1 --envs 4 --steps 8 --hidden 8 --lr 0.05 --eval_steps 64 --eval_episodes 1"
    for total in (64, 128, 192, 256):
        call(f"{line} --run a --restore_or_init --horizon 256 --total_steps {total}")
    with (tmp_path / "logs/a/metrics.csv").open() as file:
        scores = [float(row["evaluation/reward"]) for row in csv.DictReader(file) if row["evaluation/reward"]]
    assert len(scores) == 4 and scores[-1] < max(scores) < 0
    assert read_checkpoint(tmp_path / "weights/a/best.safetensors").header["rating"] == pytest.approx(max(scores))


def test_evaluating_and_debugging_leave_training_unchanged(call, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    call(f"a2c {CARTPOLE} --total_steps 400 --run plain")
    call(f"a2c {CARTPOLE} --total_steps 400 --run watched --eval_steps 100 --eval_episodes 4 --debug --profile")
    np.testing.assert_equal(*(newest_checkpoint(tmp_path / "weights" / run).arrays for run in ("plain", "watched")))
    events = EventAccumulator(str(tmp_path / "logs/watched")).Reload()
    assert {
        "episode/reward", "evaluation/reward", "gradient_norm", "learning_rate", "explained_variance", "entropy/action",
        "time_share/env", "weights/policy_0/kernel/std", "outputs/value_0/NaN", "observations/observation/3/max",
        "actions/0/mean",
    } <= set(events.Tags()["scalars"])  # fmt: skip
    assert "outputs/policy_1" in events.Tags()["histograms"] and events.Graph().node
    assert list(tmp_path.glob("logs/watched/plugins/profile/*/*.xplane.pb"))


def test_a_nan_stops_the_run_by_name_and_spares_the_checkpoints(call, tmp_path):
    with pytest.raises(UserError, match=r"'observation' is not finite \(2 NaN, 0 \+Inf, 2 -Inf.*env step 384"):
        call("a2c --env tests.toys:Poisoned --envs 2 --steps 8 --hidden 8 --save_seconds 1e-9 --run a")
    checkpoint = newest_checkpoint(tmp_path / "weights/a")
    assert checkpoint.header["env_steps"] == 384 and all(
        np.isfinite(array).all() for array in checkpoint.arrays.values()
    )


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_disk_that_fails_leaves_the_last_good_checkpoint(call, tmp_path, monkeypatch, code, plain_graphs):
    steps = call(f"a2c {CARTPOLE} --total_steps 100 --run a --json")["env_steps"]

    def fail(arrays, path, metadata):
        path.write_bytes(b"half")
        raise OSError(code, os.strerror(code))

    with monkeypatch.context() as patch:
        patch.setattr("safetensors.numpy.save_file", fail)
        with pytest.raises(UserError, match=f"Cannot write .*{os.strerror(code)}"):
            call("a2c --run a --restore --total_steps 200")
        with pytest.raises(UserError, match="Cannot write"):
            call(f"a2c {CARTPOLE} --run b")
    assert newest_checkpoint(tmp_path / "weights/a").header["env_steps"] == steps
    assert not list(tmp_path.rglob("*.partial")) and not list(tmp_path.glob("*/b"))


def test_a_log_saved_by_a_spreadsheet_is_kept(call, tmp_path, plain_graphs):
    call(f"a2c {CARTPOLE} --total_steps 300 --run a")
    log = tmp_path / "logs/a/episodes.csv"
    log.write_text(edited := log.read_text().replace(",", ";"))
    call("a2c --run a --restore --total_steps 600")
    assert next(log.parent.glob("episodes-edited-*")).read_text() == edited and ";" not in log.read_text()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_says_how_to_go_on(call, tmp_path, number):
    line = [sys.executable, "-m", "runners.a2c", *CARTPOLE.split(), "--run", "my run", "--max_minutes", "5"]
    with subprocess.Popen(line, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "parameters" in process.stdout.readline() and "weights/my run" in process.stdout.readline()
            process.stdout.readline()
            with pytest.raises(UserError, match="Another process"):
                call(["a2c", "--run", "my run", "--restore"])
            time.sleep(0.2)
        finally:
            process.send_signal(number)
        out, err = process.communicate(timeout=120)
    assert (process.returncode, err) == (128 + number, "")
    steps = newest_checkpoint(tmp_path / "weights/my run").header["env_steps"]
    assert out.endswith(f"Saved at step {steps:,}. Continue with: python -m runners.a2c --run 'my run' --restore\n")


@pytest.mark.parametrize("version", sorted(STORED.iterdir()), ids=lambda path: path.name)
def test_every_stored_format_opens(call, tmp_path, version, plain_graphs):
    shutil.copytree(version, tmp_path, dirs_exist_ok=True)
    for run in RunFolder.all_in(tmp_path):
        saved, name = Saved.find(run.name), run.read_settings()["agent"]
        assert isinstance(saved.agent(saved.spec), Agent)
        more = saved.checkpoint.header["env_steps"] + 1
        assert call(f"{name} --run {run.name} --restore --total_steps {more} --json")["env_steps"] >= more
        assert "warning" not in call.err
    assert (
        call("distill --demonstrations recording --total_steps 64 --eval_episodes 2 --json")["held_out_accuracy"] >= 0
    )
