"""Writes a game to a GIF or an MP4, frame by frame, so that memory does not grow with its length."""

import os
from collections.abc import Generator
from pathlib import Path
from typing import Any, Self

import imageio_ffmpeg
import numpy as np
from PIL import Image

from envs.errors import UserError
from envs.sc2 import picture
from envs.sc2.interface import Interface, Observation
from envs.sc2.picture import FRAMES_PER_SECOND, VIDEO_MINIMAP_LAYERS, VIDEO_PARTS, VIDEO_SCREEN_LAYERS, watchable

__all__ = ["VIDEO_MINIMAP_LAYERS", "VIDEO_PARTS", "VIDEO_SCREEN_LAYERS", "Video", "watchable"]

_FORMATS: dict[str, dict[str, Any]] = {
    ".gif": {"codec": "gif", "pix_fmt_in": "pal8", "pix_fmt_out": "pal8"},
    ".mp4": {"codec": "libx264", "output_params": ["-preset", "veryfast"], "quality": 6},
}


class Video:
    """`with Video(path, interface) as video: video.add(...)`, for games with a `watchable` interface.

    A bad path is refused here, before any play. The file is not touched until the first frame.
    """

    def __init__(self, path: str | Path, interface: Interface) -> None:
        self.path = Path(path).expanduser().absolute()  # ffmpeg would read some relative names as options or URLs
        self.interface = interface
        self._suffix = self.path.suffix.lower()
        self._writer: Generator[None, bytes | None] | None = None
        if self._suffix not in _FORMATS:
            raise UserError(f"A video's name must end in .gif or .mp4, not {self.path.name!r}.")
        if not os.path.isdir(self.path.parent):
            raise UserError(f"Cannot write the video {path}: there is no folder {self.path.parent}.")
        try:
            is_new = not os.path.lexists(self.path)
            self.path.open("ab").close()
            if is_new:
                self.path.unlink()
        except OSError as error:
            raise UserError(f"Cannot write the video {path}: {error.strerror}.") from None
        self._palette = _palette()

    def add(self, observation: Observation, action: np.ndarray | None = None, score: float = 0) -> None:
        """Adds a frame: one game's observation (no batch axis), the action that answers it, and the score so far."""
        frame = picture.draw(observation, self.interface, action, score)
        if self._writer is None:
            options = _FORMATS[self._suffix]
            self._writer = imageio_ffmpeg.write_frames(self.path, frame.size, fps=FRAMES_PER_SECOND, **options)
            self._writer.send(None)
        if self._suffix == ".gif":
            # One palette for all frames lets the GIF store only what changed. ffmpeg wants it after each frame.
            colours = Image.new("P", (1, 1))
            colours.putpalette(self._palette[:, :3].tobytes())
            indices = frame.quantize(palette=colours, dither=Image.Dither.NONE)
            self._writer.send(indices.tobytes() + self._palette[:, [2, 1, 0, 3]].tobytes())
        else:
            self._writer.send(frame.tobytes())

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _palette() -> np.ndarray:
    """The picture's colours, and their blends at smoothed edges: uint8 [256, RGBA]."""
    grounds = [*picture.GROUND, picture.PANEL]
    inks = [look.colour for look in picture.LOOKS.values()]
    inks += [picture.TEXT, picture.FAINT, picture.SELECTED, picture.ORDER, picture.ATTACK]
    blends = {
        (*np.rint(share * np.array(ink) + (1 - share) * np.array(ground)).astype(int).tolist(), 255)
        for ink in grounds + inks
        for ground in (picture.GROUND[0], picture.GROUND[-1], picture.PANEL)
        for share in (0.25, 0.5, 0.75, 1)
    }
    # ffmpeg uses the last, transparent entry for pixels that did not change.
    return np.array([*sorted(blends), *[(255, 0, 255, 255)] * (255 - len(blends)), (255, 0, 255, 0)], np.uint8)
