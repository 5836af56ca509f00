"""Bad input gets one line that names the cause, and leaves nothing behind."""

import json
import subprocess
import sys

import pytest

from envs.errors import UserError
from runners import flags
from runners.__main__ import COMMANDS
from runners.plan import flag_groups, make_plan

TINY = "--env CartPole-v1 --envs 4 --steps 8 --hidden 8 --total_steps 64"


@pytest.mark.parametrize(("line", "cause"), [
    ("a2c --map MoveToBacon", "Did you mean MoveToBeacon"),
    ("a2c", "--map or --env"),
    ("a2c --map MoveToBeacon --env CartPole-v1", "either --map or --env"),
    ("a2c --map MoveToBeacon --lr 0", "--lr must be above 0"),
    ("a2c --map MoveToBeacon --lr nan", "--lr must be a finite number"),
    ("a2c --map MoveToBeacon --lr 0,001", "point for decimals"),
    ("a2c --map MoveToBeacon --envs -4", "--envs must be at least 1"),
    ("a2c --map MoveToBeacon --envs 2.5", "whole number"),
    ("a2c --map MoveToBeacon --envs 1e9", "--envs must be at most 65,536"),
    ("a2c --map MoveToBeacon --max_minutes 0", "--max_minutes"),
    ("a2c --map MoveToBeacon --screen_size 5000", "--screen_size must be at most"),
    ("a2c --map MoveToBeacon --envs 60000 --steps 60000", "GB of memory.*--envs or --steps"),
    ("a2c --map MoveToBeacon --network fullyconv --minimap_size 32", "sizes must be equal"),
    ("a2c --map MoveToBeacon --constant reach=1", "Unknown simulator constant"),
    ("dqn --env ALE/Pong-v5 --replay_size 1e8", "GB of memory.*--replay_size"),
    ("a2c --map MoveToBeacon --run ../outside", "cannot name a run"),
    ("a2c --map MoveToBeacon --run /outside", "cannot name a run"),
    ("a2c --map MoveToBeacon --restore", "nothing to restore"),
    ("a2c --run absent --restore", "nothing to restore"),
    ("a2c --map MoveToBeacon --init_from absent", "no weights at absent"),
    ("a2c --map MoveToBeacon --epochs 3", "Unknown flag --epochs"),
    ("a2c --map MoveToBeacon --totl_steps 3", "Did you mean --total_steps"),
    ("a2c MoveToBeacon", "Unexpected argument"),
    ("a2c --map MoveToBeacon --actions macro", "no macro actions"),
    ("a2c --env CartPole-v1 --screen_size 16", "applies to a --map"),
    ("a2c --env CartPole-v1 --env Acrobot-v1", "cannot play both"),
    ("dqn --map MoveToBeacon", "A2C, VPG and PPO"),
    ("dqn --env Pendulum-v1", "one Discrete action"),
    ("distill", "--teacher"),
    ("distill --teacher scripted:Beacon", "Did you mean MoveToBeacon"),
    ("a2c --map MoveToBeacon --teacher scripted:BuildMarines", "none of this run's tasks"),
    ("evaluate", "--weights RUN or --map"),
    ("evaluate --weights absent", "no weights at absent"),
    ("evaluate --map MoveToBeacon --agent random --episodes 0", "--episodes"),
    ("evaluate --map MoveToBeacon --agent random --video a.avi", r"\.gif or \.mp4"),
    ("evaluate --map MoveToBeacon --agent random --csv absent/a.csv", "folder that exists"),
    ("record --teacher scripted:MoveToBeacon", "--out"),
    ("plot", "no runs"),
])  # fmt: skip
def test_refusals(call, tmp_path, line, cause):
    with pytest.raises(UserError, match=cause):
        call(line)
    assert not list(tmp_path.iterdir())


def test_a_refusal_is_one_line_on_stderr(command):
    result = command("a2c", "--map", "MoveToBacon")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr == "error: Unknown map 'MoveToBacon'. Did you mean MoveToBeacon?\n"


def test_a_memory_cap_is_respected(command, tmp_path):
    def cap():
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (5 * 10**9,) * 2)

    result = command("a2c", "--map", "MoveToBeacon", "--network", "fullyconv", preexec_fn=cap)
    assert result.returncode == 1 and result.stderr.count("\n") == 1 and "GB of memory" in result.stderr
    assert not list(tmp_path.iterdir())


def test_every_command_has_help_and_imports_nothing_slow():
    program = f"""
import importlib, os, sys
from absl import flags
before = dict(os.environ), set(flags.FLAGS)
for name in {COMMANDS}:
    assert importlib.import_module("runners." + name).__doc__
assert (dict(os.environ), set(flags.FLAGS)) == before
assert not {{"tensorflow", "numba", "matplotlib", "ray", "pysc2_evolved"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_help_lists_only_flags_that_apply(command):
    a2c, dqn = (command(name, "--help").stdout for name in ("a2c", "dqn"))
    assert "--ent_coef" in a2c and "--replay_size" not in a2c and "--logtostderr" not in a2c
    assert "--replay_size" in dqn and "--ent_coef" not in dqn and "--teacher" not in dqn


def test_saved_runs_are_never_touched_or_misread(call, plain_graphs, tmp_path):
    call(f"a2c {TINY} --run a")
    files = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    newest = max(tmp_path.glob("weights/a/checkpoint-*")).read_bytes()
    (tmp_path / "cut").write_bytes(newest[:-10])
    (tmp_path / "pickled").write_bytes(b"\x80\x04\x95\x05\x00\x00\x00\x00\x00\x00\x00\x8c\x01a\x94.")
    (tmp_path / "future").write_bytes(newest.replace(b'"format_version":"1"', b'"format_version":"9"'))
    for line, cause in {
        f"a2c {TINY} --run a": "already exists",
        "ppo --run a --restore": "trained by a2c",
        "a2c --run a --restore --lr 0.5": "--lr cannot change",
        "a2c --env Acrobot-v1 --restore": "nothing to restore",
        "evaluate --weights cut": "cut off",
        "evaluate --weights pickled": "not a Rallypoint checkpoint",
        "evaluate --weights future": "format version 9",
        "evaluate --weights weights/a --map MoveToBeacon": "made for another task",
        "a2c --init_from weights/a --env Acrobot-v1": "made for another task",
        "a2c --init_from weights/a --hidden 9": "do not fit",
        "distill --teacher weights/a --teacher scripted:MoveToBeacon": "weights/a and scripted:MoveToBeacon",
    }.items():
        with pytest.raises(UserError, match=cause):
            call(line)
    call("evaluate --weights a --episodes 2")
    call("a2c --init_from weights/a --total_steps 64 --envs 4 --steps 8 --run b")
    assert {path: path.read_bytes() for path in files} == files
    assert sorted(path.name for path in tmp_path.glob("*/*")) == ["a", "a", "b", "b"]

    config = tmp_path / "weights/a/config.json"
    config.write_text(json.dumps(json.loads(config.read_text()), indent="\t"), "utf-8-sig", newline="\r\n")
    assert call("a2c --run a --restore --total_steps 100 --json")["env_steps"] >= 100
    config.write_text(config.read_text().replace('"discount"', '"discont"'))
    with pytest.raises(UserError, match="Did you mean discount"):
        call("a2c --run a --restore")


@pytest.mark.parametrize("text", [
    "--map=MoveToBeacon\n--lr=0.5\n--root=my runs\n--norecurrent\n",
    "\ufeff# tuned\r\n\r\n  --map MoveToBeacon  # the first\r\n--lr = 5e-1\r\n--root=\"my runs\"\r\n--recurrent=False",
    "--map\tMoveToBeacon --lr .5 \\\n  --root 'my runs' --norecurrent",
])  # fmt: skip
def test_flag_files_as_people_save_them(tmp_path, text):
    from agents import A2C

    (tmp_path / "flags").write_bytes(text.encode())
    given = flags.parse([f"--flagfile={tmp_path / 'flags'}"], flag_groups(A2C), "")
    assert given == {"map": ("MoveToBeacon",), "lr": 0.5, "root": "my runs", "recurrent": False}


def test_a_flag_overrides_the_preset_and_the_rest_yields():
    from agents import DQN, PPO

    usual, changed = (
        make_plan(PPO, {"map": ("movetobeacon",), **more}) for more in ({}, {"screen_size": 16, "max_minutes": 1})
    )
    assert (changed.tasks[0].map, changed.tasks[0].minimap_size) == ("MoveToBeacon", 16)
    assert changed.limits.total_steps is None and changed.config.horizon == usual.limits.total_steps
    wide = make_plan(PPO, {"map": ("MoveToBeacon",), "envs": 2 * usual.config.envs, "total_steps": 77}).config
    assert (wide.minibatches, wide.horizon) == (2 * usual.config.minibatches, 77)
    assert make_plan(DQN, {"map": ("BuildMarines",)}).tasks[0].actions == "macro"
