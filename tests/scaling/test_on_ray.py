import csv
import json
import os
import signal

from runners.flags import expand_flag_files
from runners.run_folder import newest_checkpoint


def result_of(process):
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout.splitlines()[-1])


def test_two_workers_learn_beacon_though_one_is_killed(machine):
    # RAY_ADDRESS names no cluster: only --ray_address does.
    process = machine.run("-m beacon_scenario", RAY_ADDRESS="127.0.0.1:1")
    seen = result_of(process)
    assert seen["score"] > 20
    assert (seen["actors"], seen["survivors"]) == (2, 1)
    assert process.stderr.count("Another takes its place") == 1
    assert seen["steps_per_update"] == [64 * 16]
    assert seen["games"] == list(range(64))
    assert len(seen["lengths"]) == 1  # no part of an episode was scored
    assert seen["restored"] and not seen["moved_on"]
    assert seen["addresses"] == ["127.0.0.1"] and seen["needs_token"]
    assert machine.processes() == []


def test_an_interrupted_sweep_goes_on_past_a_failed_trial(machine):
    # The last setting fails whenever it is run, as a file stands where its logs should go.
    line = "-m runners.sweep --agent a2c --env CartPole-v1 --grid lr=3e-3,1e-6,1e-5,1e-4 --total_steps 40000 --json"
    name, root = "sweep-a2c-CartPole-v1-1", machine.folder
    first = machine.start(f"{line} --cores {os.cpu_count()}")
    assert "4 trials, 4 of them to run" in first.stdout.readline()
    (root / "logs" / f"{name}-4-seed0").touch()
    assert "-1-seed0 lr=0.003: finished" in first.stdout.readline(), first.communicate()
    os.killpg(first.pid, signal.SIGINT)
    out, err = first.communicate(timeout=120)
    assert first.returncode == 130 and f"--run {name} --restore" in out and "Traceback" not in err
    assert machine.processes() == []
    finished = {path: path.stat().st_mtime_ns for path in root.glob(f"*/{name}-1-seed0/*")}

    second = machine.run(f"{line} --cores {os.cpu_count()}")
    result = result_of(second)
    assert finished and finished == {path: path.stat().st_mtime_ns for path in finished}
    assert f"{name}-1-seed0 lr" not in second.stdout and f"{name}-4-seed0 lr=0.0001 failed" in second.stderr
    assert result["best"] == {"lr": 0.003} and result["done"] == 3
    assert [row["failed"] for row in result["ranking"]] == [0, 0, 0, 1]
    for number in (1, 2, 3):
        assert newest_checkpoint(root / "weights" / f"{name}-{number}-seed0").header["env_steps"] >= 40_000
    assert "--lr=0.003" in expand_flag_files([f"--flagfile={root}/logs/{name}/best.flags"])
    assert (root / "logs" / name / "curves.png").read_bytes().startswith(b"\x89PNG")
    assert machine.processes() == []


def test_two_nodes_train(machine, cluster):
    address, token = cluster
    line = f"-m runners.a2c --env CartPole-v1 --workers 2 --ray_address {address} --total_steps 30000 --json"
    result = result_of(machine.run(line, RAY_AUTH_TOKEN_PATH=token))  # a node has room for one worker
    assert result["env_steps"] >= 30_000 and result["score"] > 60
    assert address not in (machine.folder / "weights" / result["run"] / "config.json").read_text()


def test_a_cluster_needs_its_token(machine, cluster):
    line = f"-m runners.sweep --agent a2c --env CartPole-v1 --ray_address {cluster[0]}"
    process = machine.run(line, RAY_AUTH_TOKEN="another")
    assert process.returncode == 1 and "needs its token" in process.stderr.splitlines()[-1]


def test_a_workers_exception_reaches_the_user(machine, cluster):
    line = f"-m runners.a2c --env scaling_envs:Breaks --envs 1 --workers 1 --ray_address {cluster[0]}"
    process = machine.run(line, RAY_AUTH_TOKEN_PATH=cluster[1])
    assert process.returncode == 1 and "Worker 1 of 1 failed" in process.stderr
    assert "ZeroDivisionError: the cart fell off" in process.stderr and "scaling_envs.py" in process.stderr


def test_trials_on_two_nodes_end_up_on_the_driver_and_poor_ones_stop(machine, cluster):
    line = "-m runners.sweep --agent a2c --env CartPole-v1 --grid lr=3e-3,1e-6 --seeds 2 --total_steps 60000 --asha"
    result = result_of(machine.run(f"{line} --run s --json --ray_address {cluster[0]}", RAY_AUTH_TOKEN_PATH=cluster[1]))
    assert result["best"] == {"lr": 0.003} and result["ranking"][1]["stopped"] >= 1
    for run, outcome in json.loads((machine.folder / "logs/s/sweep.json").read_text())["trials"].items():
        steps = newest_checkpoint(machine.folder / "weights" / run).header["env_steps"]
        assert outcome["env_steps"] <= steps and (steps < 60_000) == (outcome["state"] == "stopped")
        with (machine.folder / "logs" / run / "metrics.csv").open() as file:
            assert int(list(csv.DictReader(file))[-1]["env_steps"]) == steps
