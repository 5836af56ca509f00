import subprocess
import sys
from pathlib import Path

import pytest

from envs.errors import UserError
from envs.sc2.backend import RealGame, check_install
from envs.sc2.install import MAPS_FOLDER
from envs.sc2.standin.layout import LAUNCHER, lay_out


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def run_command(folder):
    command = [sys.executable, "-m", "envs.sc2.standin", folder]
    return subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])


def test_the_command_renews_an_earlier_standin(standin):
    before = contents(standin)
    done = run_command(standin)
    assert (done.returncode, done.stderr) == (0, "")
    assert "export SC2PATH=" in done.stdout
    assert contents(standin) == before
    assert check_install("BuildMarines") == standin


@pytest.mark.parametrize("name", ["notes.txt", LAUNCHER, MAPS_FOLDER / "MoveToBeacon.SC2Map", "Replays/a.SC2Replay"])
@pytest.mark.parametrize("was_standin", [False, True])
def test_a_folder_with_anything_else_is_left_alone(tmp_path, name, was_standin):
    if was_standin:
        lay_out(tmp_path)
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_bytes(b"\x7fELF")
    before = contents(tmp_path)
    with pytest.raises(UserError, match="new or empty folder"):
        lay_out(tmp_path)
    assert contents(tmp_path) == before


def test_a_file_is_refused_in_one_line(tmp_path):
    (tmp_path / "file").write_text("mine")
    for folder in tmp_path / "file", tmp_path / "file" / "below":
        done = run_command(folder)
        assert done.returncode == 1 and len(done.stderr.splitlines()) == 1
    assert (tmp_path / "file").read_text() == "mine"


def test_a_missing_game_map_or_extra_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setenv("SC2PATH", str(tmp_path))
    with pytest.raises(UserError, match=r"not installed in .*s2client-proto.*SC2PATH"):
        RealGame("MoveToBeacon", 2)

    lay_out(tmp_path)
    (tmp_path / MAPS_FOLDER / "DefeatRoaches.SC2Map").unlink()
    with pytest.raises(UserError, match=r"missing from .*Maps/mini_games.*pysc2_evolved/maps/mini_games") as raised:
        check_install("DefeatRoaches")
    subprocess.run(str(raised.value).partition("with: ")[2], shell=True, check=True)
    assert check_install("DefeatRoaches") == tmp_path

    monkeypatch.setitem(sys.modules, "pysc2_evolved", None)
    for attempt in lambda: check_install("DefeatRoaches"), lambda: lay_out(tmp_path):
        with pytest.raises(UserError, match=r'pip install "\.\[sc2\]"'):
            attempt()
