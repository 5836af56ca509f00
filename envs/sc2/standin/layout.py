"""Lays out a folder that PySC2 takes for a game install."""

import os
import shlex
import sys
from pathlib import Path

from envs.errors import UserError
from envs.sc2.install import EXECUTABLE, MAPS_FOLDER, STANDIN_NAME, packaged_map
from envs.sc2.interface import MAP_NAMES

BUILD = 75689  # of game 4.10.0, whose data the simulator follows
LAUNCHER = Path("Versions", f"Base{BUILD}", EXECUTABLE)
_LAUNCHER_HEAD = f"#!/bin/sh\n# {STANDIN_NAME}. This is not StarCraft II.\n".encode()


def lay_out(folder: str | os.PathLike[str]) -> Path:
    """Fills a new or empty folder, or renews an earlier stand-in. Returns the value for SC2PATH."""
    if sys.platform == "win32":
        raise UserError("The stand-in is launched by a shell script, so it needs Linux, macOS or WSL.")
    root = Path(os.path.expanduser(folder)).absolute()
    files = {MAPS_FOLDER / source.name: source.read_bytes() for source in map(packaged_map, MAP_NAMES)}
    files[LAUNCHER] = _launcher()
    try:
        if root.exists():
            _refuse_other_files(root, files)
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content)
        (root / LAUNCHER).chmod(0o755)
    except OSError as error:
        raise UserError(f"Cannot lay out a stand-in in {root}: {error.strerror}.") from error
    return root


def _launcher() -> bytes:
    # The bot may live in another Python, so its interpreter, its paths and its current folder must not count.
    project = shlex.quote(str(Path(__file__).resolve().parents[3]))
    command = f'PYTHONPATH={project} exec {shlex.quote(sys.executable)} -P -m envs.sc2.standin.server "$@"'
    return _LAUNCHER_HEAD + os.fsencode(f"unset PYTHONHOME\n{command}\n")


def _refuse_other_files(root: Path, files: dict[Path, bytes]) -> None:
    if not root.is_dir():
        raise UserError(f"{root} is a file. Choose a new or empty folder.")
    folders = {parent for name in files for parent in name.parents}
    for path in root.rglob("*"):
        name = path.relative_to(root)
        if path.is_symlink():
            ours = False
        elif name not in files:
            ours = name in folders and path.is_dir()
        else:
            expected = _LAUNCHER_HEAD if name == LAUNCHER else files[name]
            with path.open("rb") as file:
                ours = file.read(len(expected) + (name != LAUNCHER)) == expected
        if not ours:
            raise UserError(f"{root} holds {name}, which is no part of a stand-in. Choose a new or empty folder.")
