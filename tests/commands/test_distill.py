"""Teachers, recordings and clones, through the commands."""

import csv
import json
import shutil

import numpy as np
import pytest
import safetensors.numpy

from envs.errors import UserError
from runners.recording import Recording


def test_one_student_learns_two_maps(call, tmp_path, plain_graphs):
    teachers = "--teacher scripted:MoveToBeacon --teacher scripted:CollectMineralShards"
    call(f"distill {teachers} --envs 32 --steps 4 --hidden 32 --depth 1 --lr 0.01 --total_steps 50000 --run s")
    beacon, shards = call("evaluate --weights s --episodes 32 --json")["results"]
    assert beacon["mean"] > 23 and shards["mean"] > 80
    with (tmp_path / "logs/s/metrics.csv").open() as file:
        last = list(csv.DictReader(file))[-1]
    reward, teacher, kept = (float(last[f"tasks/MoveToBeacon/{name}"]) for name in ("reward", "teacher", "kept"))
    assert teacher > 24 and kept == pytest.approx(reward / teacher, rel=1e-4)


def test_a_q_network_teaches_a_policy_and_the_run_outlives_its_teacher(call, tmp_path):
    task = "--env tests.toys:Masked --envs 8 --steps 8 --hidden 16 --lr 0.01"
    call(f"dqn {task} --total_steps 2000 --learning_starts 100 --run q")
    files = {path: path.read_bytes() for path in tmp_path.glob("*/q/*")}
    call(f"distill --teacher weights/q {task} --hidden 8 --total_steps 1000 --horizon 3000 --run s")
    assert {path: path.read_bytes() for path in files} == files
    shutil.rmtree(tmp_path / "weights/q")
    assert call("distill --run s --restore --total_steps 3000 --json")["score"] > 2.6
    with pytest.raises(UserError, match=r"To import it, add --env tests\.toys:Masked"):
        call("evaluate --weights s")


def write_by_hand(folder, **changes):
    """A CartPole recording, made as the manual says: push the way the pole leans."""
    observations = np.random.default_rng(0).normal(size=(4000, 4))
    arrays = {
        "observations/observation": observations, "actions": (observations[:, 2] > 0).astype(np.int64),
        "rewards": np.ones(4000), "episode_lengths": np.full(40, 100),
    }  # fmt: skip
    folder.mkdir()
    safetensors.numpy.save_file(arrays | changes, folder / "steps.safetensors")
    index = {"format_version": 1, "task": {"env": "CartPole-v1"}, "files": ["steps.safetensors"]}
    (folder / "recording.json").write_text(json.dumps(index))


def test_a_recording_written_by_hand_is_cloned_and_held_out_episodes_are_not_learned(call, tmp_path):
    write_by_hand(tmp_path / "mine")
    line = "--total_steps 15000 --hidden 8 --lr 0.03 --eval_episodes 2 --json"
    assert call(f"distill --demonstrations mine {line}")["held_out_accuracy"] > 0.95
    write_by_hand(tmp_path / "odd", actions=np.repeat(np.arange(40) % 10 == 0, 100).astype(np.int64))
    assert call(f"distill --demonstrations odd {line}")["held_out_accuracy"] == 0


@pytest.mark.parametrize(("changes", "cause"), [
    ({"actions": np.full(4000, 2)}, "out of range"), ({"episode_lengths": np.full(3, 100)}, "add up"),
    ({"observations/observation": np.ones((4000, 3))}, "shape"), ({"rewards": np.full(4000, np.nan)}, "4000 NaN"),
])  # fmt: skip
def test_a_wrong_recording_is_refused_by_name(call, tmp_path, changes, cause):
    write_by_hand(tmp_path / "mine", **changes)
    with pytest.raises(UserError, match=rf"steps\.safetensors.*{cause}"):
        call("distill --demonstrations mine")


def test_a_recording_holds_whole_episodes_and_its_damage_is_found(call, tmp_path):
    result = call("record --teacher scripted:MoveToBeacon --episodes 3 --out beacon --json")
    recording = Recording(tmp_path / "beacon")
    assert recording.episodes[:, 2].tolist() == [240] * 3 and recording.mean_reward == pytest.approx(result["mean"])
    # Each order goes to the beacon's (x, y), not its (y, x).
    arrays = recording.read(0, ["observations/units", "actions"])
    beacons = arrays["observations/units"][arrays["observations/units"][..., 0] == 317][:, 2:4]
    orders = arrays["actions"][:, 1:3].any(1)
    assert orders.sum() > 60 and np.abs(arrays["actions"][orders, 1:3] - beacons[orders]).mean() < 2
    with pytest.raises(UserError, match="has no 'observations/"):
        call("distill --demonstrations beacon --network fullyconv --envs 2")

    path, content = recording.files[0], recording.files[0].read_bytes()
    for damaged in (content[:-9], content[:-9] + b"123456789"):
        path.write_bytes(damaged)
        with pytest.raises(UserError, match=rf"{path.name} is .*damaged"):
            call("distill --demonstrations beacon")
    index = tmp_path / "beacon/recording.json"
    index.write_text(index.read_text().replace('"format_version": 1', '"format_version": 2'))
    with pytest.raises(UserError, match="format version 2"):
        call("distill --demonstrations beacon")
