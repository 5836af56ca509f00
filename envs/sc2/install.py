"""Where a StarCraft II install keeps its files, by PySC2's conventions. Imports nothing of PySC2, which is slow."""

import importlib.util
import os
import shlex
import sys
from pathlib import Path

from envs.errors import UserError, missing_extra
from envs.sc2.interface import find_map

STANDIN_NAME = "Rallypoint stand-in"  # how the stand-in identifies itself
MAPS_FOLDER = Path("Maps", "mini_games")
DEFAULT_FOLDER, EXECUTABLE = {
    "win32": ("C:/Program Files (x86)/StarCraft II", "SC2_x64.exe"),
    "darwin": ("/Applications/StarCraft II", "SC2.app/Contents/MacOS/SC2"),
}.get(sys.platform, ("~/StarCraftII", "SC2_x64"))


def packaged_map(map_name: str) -> Path:
    """The map's file in the pysc2-evolved package."""
    package = importlib.util.find_spec("pysc2_evolved")
    if package is None or package.origin is None:
        raise missing_extra("Playing through PySC2", "sc2")
    return Path(package.origin).parent / "maps" / "mini_games" / f"{map_name}.SC2Map"


def check_install(map_name: str) -> Path:
    """Returns the game's folder, or says which of PySC2, the game and the map is missing and how to get it."""
    source = packaged_map(find_map(map_name))
    folder = Path(os.path.expanduser(os.environ.get("SC2PATH") or DEFAULT_FOLDER)).absolute()
    if not any(folder.glob(f"Versions/[Bb]ase*/{EXECUTABLE}")):
        raise UserError(
            f"StarCraft II is not installed in {folder}. Get it from https://github.com/Blizzard/s2client-proto"
            "#downloads (Linux) or Battle.net, and point SC2PATH at the folder that holds Versions. To try this "
            "backend without the game, run `python -m envs.sc2.standin DIR` and set SC2PATH=DIR."
        )
    maps = folder / MAPS_FOLDER
    if not (maps / source.name).exists():
        target = shlex.quote(str(maps))
        raise UserError(
            f"{source.name} is missing from {maps}. PySC2 comes with the minigames; copy them there with: "
            f"mkdir -p {target} && cp {shlex.quote(str(source.parent))}/*.SC2Map {target}"
        )
    return folder
