"""All of a sweep that needs no running Ray."""

import subprocess
import sys

import pytest

from agents import DQN
from envs.errors import UserError
from runners import flags
from runners.plan import flag_groups
from runners.sweep import main, read_flags
from runners.sweep_folder import Outcome
from runners.sweep_plan import Sweep
from runners.sweep_results import flag_file, rank, table

BASE = "--agent a2c --env CartPole-v1"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("runners.sweep.connected", lambda *_, **__: pytest.fail("Ray was started"))


def sweep_of(line):
    return Sweep(read_flags(f"{BASE} {line}".split())[0])


def begin(line):
    given, folder = read_flags(line.split())
    with folder.opened(given, []):
        return folder.name


def test_grids_multiply_and_other_flags_pass_through():
    trials = sweep_of("--grid lr=1e-3,0.001,3e-3 --grid recurrent=True,false --seeds 2 --seed 7 --steps 4").trials("s")
    assert [trial.run for trial in trials] == [f"s-{number}-seed{seed}" for seed in (7, 8) for number in (1, 2, 3, 4)]
    assert trials[-1].flags == {"env": ("CartPole-v1",), "steps": 4, "lr": 0.003, "recurrent": False, "seed": 8}


def test_random_draws_cover_their_ranges_and_repeat():
    line = "--random lr=1e-5:1e-1:log --random depth=1:3 --samples 60"
    points = [candidate.values for candidate in sweep_of(line).candidates]
    assert points == [candidate.values for candidate in sweep_of(line).candidates]
    assert {point["depth"] for point in points} == {1, 2, 3}
    assert all(1e-5 <= point["lr"] <= 0.1 for point in points)
    assert 20 <= sum(point["lr"] < 1e-3 for point in points) <= 40  # half, as 1e-3 is the geometric middle


def test_a_trial_reserves_a_core_for_each_worker():
    assert sweep_of("--workers 2 --cores 3").candidates[0].cores == [3, 1, 1]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--grid lr", "takes NAME=A,B,C"),
        ("--grid discont=0.9", "Did you mean discount"),
        ("--grid lr=1e-3,-1", "--lr must be above 0"),
        ("--grid lr=1e-3,fast", "must be a number"),
        ("--grid lr=1e-3,", "empty value"),
        ("--grid lr=1e-3 3e-3", "Unexpected argument"),
        ("--grid lr=1e-3 --lr 1e-3", "second time"),
        ("--grid lr=1e-3 --random lr=1e-3:1", "second time"),
        ("--grid seed=1,2", "use --seeds"),
        ("--grid map=MoveToBeacon", "different tasks"),
        ("--grid recurrent=maybe", "true and false"),
        ("--random lr=0:1:log", "above 0"),
        ("--random lr=1:0.1", "LOW below HIGH"),
        ("--random lr=0.1:inf", "finite"),
        ("--random lr=0.1", "LOW:HIGH"),
        ("--random optimizer=a:b", "Use --grid"),
        ("--random lr=0.1:1 --samples 10000 --seeds 2", "limit is 10,000"),
        ("--asha --max_minutes 1", "needs --total_steps"),
        ("--replay_size 5", "Unknown flag --replay_size"),
        ("--discount 2", "at most 1"),
        ("--ray_address auto", "HOST:PORT"),
        ("--restore", "nothing to restore"),
        (f"--run {'x' * 118}", "cannot name"),
    ],
)
def test_bad_flags_are_refused_before_anything_starts(line, cause, tmp_path):
    with pytest.raises(UserError, match=cause):
        main(f"{BASE} {line}".split())
    assert list(tmp_path.iterdir()) == []


def test_the_same_command_finds_its_sweep_and_another_does_not():
    first, second = begin(f"{BASE} --grid lr=1,2"), begin(f"{BASE} --grid lr=1,3")
    assert (first, second) == ("sweep-a2c-CartPole-v1-1", "sweep-a2c-CartPole-v1-2")
    assert read_flags(f"--grid lr=1,2 {BASE} --cores 2".split())[1].name == first
    assert read_flags(["--run", first, "--restore"])[0]["grid"] == ("lr=1,2",)
    for line, cause in (("--restore --steps 3", "cannot change"), (f"{BASE} --grid lr=1,4", "other flags")):
        with pytest.raises(UserError, match=cause):
            main(f"--run {first} {line}".split())


def test_a_sweep_takes_over_no_run(tmp_path):
    (tmp_path / "weights/s-1-seed0").mkdir(parents=True)
    (tmp_path / "weights/s-1-seed0/config.json").touch()
    with pytest.raises(UserError, match="already exists"):
        main(f"{BASE} --run s".split())


def test_settings_rank_by_their_mean_over_seeds():
    trials = sweep_of("--grid lr=1,2,3,4 --seeds 2").trials("s")
    scores = [-9.0, -4.0, 50.0, None, -1.0, -4.0, None, None]
    outcomes = {
        trial.run: Outcome("failed") if score is None else Outcome("finished", score, 1, "sim")
        for trial, score in zip(trials, scores, strict=True)
    }
    rows = rank(trials, outcomes)
    assert [(row.settings["lr"], row.mean) for row in rows] == [(2, -4), (1, -5), (3, 50), (4, None)]
    assert table(rows).splitlines()[2].split() == ["2", "1", "-5.00", "5.66", "2", "sim"]


def test_the_best_flags_read_back(tmp_path):
    best = {"env": ("a:B-v0", "C"), "lr": 1e-05, "double": False, "dueling": True, "init_from": "my  #1 --run"}
    (tmp_path / "best.flags").write_text(flag_file("dqn", best))
    assert flags.parse(["--flagfile", "best.flags"], flag_groups(DQN), "") == best


def test_asha_remembers_the_scores_from_before_an_interruption():
    script = """if True:
        from types import SimpleNamespace
        from runners.sweep_folder import Outcome
        from runners.sweep_tune import asha
        scheduler = asha({"a": Outcome(rungs=[(1, 10.0)]), "b": Outcome(rungs=[(1, 20.0)])})
        for score in (14.0, 16.0):
            trial = SimpleNamespace(trial_id=score)
            scheduler.on_trial_add(None, trial)
            print(scheduler.on_trial_result(None, trial, {"rung": 1, "score": score}))
    """
    pytest.importorskip("pyarrow", reason='needs the "ray" extra')
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["STOP", "CONTINUE"]


def test_commands_import_neither_ray_nor_tensorflow():
    script = "import sys, runners.a2c, runners.sweep; print({'ray', 'tensorflow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
