"""Pictures and videos of a game."""

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image

from envs.errors import UserError
from envs.sc2 import picture
from envs.sc2.adapter import one_game
from envs.sc2.interface import FUNCTION_INDEX, Action, Interface, Unit, UnitType
from envs.sc2.simulator import Simulator
from envs.sc2.video import Video, watchable

INTERFACE = watchable(Interface())


def first_observation(map_name):
    return one_game(Simulator(map_name, 1, INTERFACE).reset(seed=0)[0], 0)


def colour_at(frame, x, y):
    return frame.getpixel((8 * int(x) + 4, 8 * int(y) + 4))


def test_picture_shows_units_fog_and_the_click():
    observation = first_observation("FindAndDefeatZerglings")
    action = np.zeros(len(Action), int)
    action[:3] = FUNCTION_INDEX["Attack_screen"], 50, 60
    frame = picture.draw(observation, INTERFACE, action, 0)
    for unit_type, x, y in observation["units"][:4, [Unit.UNIT_TYPE, Unit.X, Unit.Y]]:
        assert colour_at(frame, x, y) == picture.LOOKS[UnitType(unit_type)].colour
    assert colour_at(frame, 32, 32) == picture.GROUND[2]
    assert colour_at(frame, 60, 50) == picture.GROUND[0]
    assert colour_at(frame, 50, 60) == picture.ATTACK


@pytest.mark.parametrize("name", ["game.gif", "-my game.MP4"])
def test_video_holds_every_frame(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    observation = first_observation("DefeatRoaches")
    with Video(name, INTERFACE) as video:
        for score in range(5):
            video.add(observation, None, score)
    description, *frames = imageio_ffmpeg.read_frames(tmp_path / name)
    assert len(frames) == 5
    last = Image.frombytes("RGB", description["size"], frames[-1])
    assert np.abs(np.array(last, int) - picture.draw(observation, INTERFACE, None, 4)).mean() < 3


@pytest.mark.parametrize(
    ("name", "cause"), [("game.avi", ".gif or .mp4"), ("nowhere/game.gif", "no folder"), ("folder.gif", "directory")]
)
def test_bad_path_is_refused_at_once(name, cause, tmp_path):
    (tmp_path / "folder.gif").mkdir()
    with pytest.raises(UserError, match=cause):
        Video(tmp_path / name, INTERFACE)


def test_no_file_is_touched_before_the_first_frame(tmp_path):
    (tmp_path / "old.gif").write_text("precious")
    for name in ("old.gif", "new.gif"):
        Video(tmp_path / name, INTERFACE).close()
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old.gif": "precious"}
