"""Draws learning curves.

Runs that differ only in seed become a mean, with a band from the worst to the best.

python -m runners.plot logs/A logs/B --out curves.png
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from envs.errors import UserError
from envs.fields import Settings, setting
from runners import flags
from runners.command import run_command
from runners.curves import draw


@dataclass(frozen=True, kw_only=True)
class Options(Settings):
    run: tuple[str, ...] = setting((), "A run's name or folder, or a CSV file. The flag may be left out. Default: all.")
    x: str = setting("steps", "The horizontal axis.", choices=("steps", "time"))
    out: str = setting("curves.png", "The picture to write: PNG, SVG or PDF.")
    root: str = setting(".", "The folder that holds logs/.")


def main(arguments: Sequence[str]) -> None:
    groups = {"Plot": flags.flags_of(Options)}
    given, rest = flags.parse_known(arguments, groups, __doc__)
    flags.parse([word for word in rest if word.startswith("-")], groups, __doc__)  # refuses them by name
    options = Options.among(given)
    logs = Path(options.root).expanduser() / "logs"
    paths = [Path(name) if Path(name).exists() else logs / name for name in (*options.run, *rest)]
    paths = paths or sorted(path.parent for path in logs.glob("*/episodes.csv"))
    if not paths:
        raise UserError(f"There are no runs in {logs}.")
    print(*draw(paths, Path(options.out), options.x), f"Wrote {options.out}", sep="\n")


if __name__ == "__main__":
    run_command(main)
