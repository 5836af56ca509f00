"""The main job, and what users do with its results: evaluate, compare, film, plot, export."""

import csv
import json
import os
import subprocess
import sys

import imageio.v3 as iio
import numpy as np
import pytest

from agents import Agent
from envs.errors import UserError
from envs.task import Task
from runners.curves import band, group_seeds, read_curves
from runners.display import Display, Status
from runners.loop import Report
from runners.saved import Saved

TINY = "--envs 4 --steps 8 --hidden 8 --total_steps 400"


def test_the_main_job(command, call, tmp_path, plain_graphs):
    result = command("a2c", "--map", "MoveToBeacon", "--json")
    assert (result.returncode, result.stderr) == (0, "")
    report = json.loads(result.stdout.splitlines()[-1])
    assert report["backend"] == "sim" and report["steps_per_second"] > 0 and "random 1.0" in result.stdout
    with (tmp_path / "logs" / report["run"] / "episodes.csv").open() as file:
        assert {(row["length"], row["backend"]) for row in csv.DictReader(file)} == {("240", "sim")}
    assert call(f"evaluate --weights weights/{report['run']} --episodes 200 --json")["mean"] >= 25.5
    assert call(f"evaluate --weights {report['run']} --best --greedy --screen_size 32 --json")["mean"] >= 24

    # Through PySC2's own client, the same weights keep their score and go on learning.
    subprocess.run([sys.executable, "-m", "envs.sc2.standin", tmp_path / "game"], check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SC2PATH", str(tmp_path / "game"))
        played = call(f"evaluate --weights {report['run']} --backend sc2 --episodes 12 --json")
        assert played["backend"] == "standin" and played["mean"] >= 24
        tuned = call(f"a2c --init_from {report['run']} --backend sc2 --total_steps 1500 --json")
        assert tuned["backend"] == "standin" and tuned["score"] >= 22
    before, after = (Saved.find(each["run"]).checkpoint.arrays["network/core/kernel"] for each in (report, tuned))
    assert (before != after).any()


def test_compiled_graphs_are_kept_on_disk(tmp_path):
    variables = {name: value for name, value in os.environ.items() if name != "TF_XLA_FLAGS"}
    variables |= {"XDG_CACHE_HOME": str(tmp_path / "my cache"), "HOME": str(tmp_path)}
    program = "from runners.command import start_tensorflow; start_tensorflow()"
    subprocess.run([sys.executable, "-c", program], env=variables, check=True)
    assert list(tmp_path.rglob("xla-*/*.pb"))


@pytest.mark.parametrize("task", ["MoveToBeacon --step_mul 64", "BuildMarines --actions macro --step_mul 400"])
def test_a_video_shows_an_episode(call, tmp_path, task):
    call(f"evaluate --map {task} --agent scripted --episodes 1 --video game.gif")
    frames = iio.imread(tmp_path / "game.gif")
    assert len(frames) >= 30 and (frames[0] != frames[-1]).any()


def test_weights_are_compared_on_the_same_seeds_and_names_stay_text(call, tmp_path):
    call(f"a2c --env CartPole-v1 {TINY} --run a")
    (tmp_path / "=1+1").write_bytes(max(tmp_path.glob("weights/a/checkpoint*")).read_bytes())
    results = call("evaluate --weights a --weights =1+1 --agent random --episodes 7 --csv all.csv --json")["results"]
    assert [each["player"] for each in results] == ["a", "=1+1", "random"] and "+/-" in call.out
    assert results[0] | {"player": "=1+1"} == results[1]
    with (tmp_path / "all.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["player"] for row in rows] == ["a"] * 7 + ["'=1+1"] * 7 + ["random"] * 7
    assert np.mean([float(row["reward"]) for row in rows[:7]]) == pytest.approx(results[0]["mean"])


def test_the_panel_shows_what_a_person_would_ask(monkeypatch, capsys):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    report = Report(5000, 1, 20.0, {"[b]Map": 20.0}, "sim", {}, {"loss/value": 0.25}, {}, [])
    with Display("run", {"[b]Map": {"teacher": 25.0}}) as display:
        display.show(Status(report, 65, 0.5, 65, 1234, {"env": 1.0}))
    shown = capsys.readouterr().out
    for text in (
        "[b]Map",
        "1:05 left",
        "score 20.00 on sim",
        "teacher 25.0",
        "kept 80%",
        "1,234 steps/s",
        "value 0.25",
    ):
        assert text in shown


def test_a_plot_groups_seeds(call, tmp_path, plain_graphs):
    for run, flags in {"a": "--seed 1", "b": "--seed 2", "c": "--lr 0.01"}.items():
        call(f"a2c --env CartPole-v1 {TINY} --run {run} {flags}")
    groups = group_seeds([curve for run in "abc" for curve in read_curves(tmp_path / "weights" / run, "steps")])
    assert [len(members) for members in groups.values()] == [2, 1] and "lr=" in next(iter(groups))
    assert len(band(next(iter(groups.values())))[1]) == 2
    assert "2 seeds (gymnasium)" in call("plot logs/a b --x time --out curves.png")
    assert iio.imread(tmp_path / "curves.png").std() > 0


@pytest.mark.parametrize("text", [
    "env_steps,reward\n1000,1.5\n2000,-2\n",
    "\ufeffMy run\r\n\r\nEnv Steps;Reward;\r\n1.000;1,5;\r\n;;\r\n2.000;-2;\r\n",
    'sep=,\nreward, env_steps\n"1.5","1,000"\n-2.00,2E+03',
])  # fmt: skip
def test_a_log_reads_the_same_from_a_spreadsheet(tmp_path, text):
    (tmp_path / "log.csv").write_bytes(text.encode())
    (curve,) = read_curves(tmp_path / "log.csv", "steps")
    assert (curve.x.tolist(), curve.rewards.tolist()) == ([1000, 2000], [1.5, -2])


@pytest.mark.parametrize(
    ("row", "cause"),
    [('1,"1,500"', "line 2.*decimals or thousands"), ("1,1,5", "more cells"), ("1,#N/A", "not a number")],
)
def test_an_ambiguous_log_is_refused(tmp_path, row, cause):
    (tmp_path / "log.csv").write_text(f"env_steps,reward\n{row}\n")
    with pytest.raises(UserError, match=cause):
        read_curves(tmp_path / "log.csv", "steps")
    (tmp_path / "log.csv").write_text("env_steps;reward\n1;1.260\n")
    with pytest.raises(UserError, match="decimals or thousands"):
        read_curves(tmp_path / "log.csv", "steps")


def test_exported_models_need_tensorflow_alone(call, tmp_path, tf, plain_graphs):
    from agents import A2C
    from envs.task import NETWORK_PARTS

    call(f"a2c --env Pendulum-v1 {TINY} --recurrent --lr 0.05 --run pendulum")
    call(f"dqn --map BuildMarines {TINY} --learning_starts 0 --dueling --run macros")
    tasks = {"pendulum": Task(env="Pendulum-v1"), "macros": Task(map="BuildMarines", actions="macro")}
    for network, parts in NETWORK_PARTS.items():
        tasks[network] = Task(map="FindAndDefeatZerglings", screen_size=12, minimap_size=12)
        agent = A2C(tasks[network].spec(parts), network=network, hidden=8, fading_steps=9)
        for name, weight in agent.network.trainable.items():  # so that the likeliest action is not a near tie
            weight.assign(weight * (100 if name.startswith(("function", "arguments", "offset/")) else 1))
        agent.save(tmp_path / network)
    for name, task in tasks.items():
        call(f"export --weights {name} --out {name}-model")
        saved = Saved.find(name)
        agent, batch = Agent.from_checkpoint(saved.checkpoint), task.make(5, task.interface(saved.parts))
        inputs, memory = batch.reset(0), agent.blank_memory(5)
        with tf.device("cpu"), pytest.MonkeyPatch.context() as patch:
            patch.setattr(agent._decide, "_eager", True)
            expected = agent.spec.to_env(agent.decide(inputs, memory, None).actions)
        np.savez(tmp_path / name, expected=expected, **inputs, **({} if memory is None else {"memory": memory}))
    program = f"""
import sys, numpy as np, tensorflow as tf
for name in {list(tasks)}:
    inputs, model = dict(np.load(name + ".npz")), tf.saved_model.load(name + "-model")
    expected = inputs.pop("expected")
    np.testing.assert_allclose(model.greedy(inputs)["actions"], expected, atol=1e-4)
    assert name == "macros" or model.sample(inputs)["actions"].shape == expected.shape
assert "agents" not in sys.modules
"""
    subprocess.run([sys.executable, "-I", "-c", program], cwd=tmp_path, check=True)
