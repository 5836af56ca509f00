"""Writes saved weights as a SavedModel that needs TensorFlow alone.

python -m runners.export --weights weights/A --out model
"""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from agents.export import export
from envs.errors import UserError
from envs.fields import Settings, setting
from runners import flags
from runners.command import run_command
from runners.saved import Saved


@dataclass(frozen=True, kw_only=True)
class Options(Settings):
    weights: str | None = setting(None, "A run's folder or name, a checkpoint file, or pretrained:NAME.")
    out: str | None = setting(None, "The folder to make.")
    best: bool = setting(False, "Export a run's best weights, not its newest.")
    map: str | None = setting(None, "The map to export for, where the weights play several.")
    root: str = setting(".", "The folder that holds weights/.")


def main(arguments: Sequence[str]) -> None:
    options = Options.of(flags.parse(arguments, {"Export": flags.flags_of(Options)}, __doc__))
    if not options.weights or not options.out:
        raise UserError("Say what to export with --weights, and where it goes with --out.")
    saved, folder = Saved.find(options.weights, options.root, best=options.best), Path(options.out).expanduser()
    if folder.exists() or not folder.parent.is_dir():
        raise UserError(f"--out {folder} must be a new folder, inside one that exists.")
    spec = saved.spec
    if options.map or len(saved.task_settings().get("map", ())) > 1:
        tasks = saved.tasks({"map": (options.map,)} if options.map else {})
        specs = [task.spec(saved.parts) for task in tasks]
        if len(specs) > 1:
            raise UserError("A model takes one map's observations, and these weights play several. Add --map.")
        spec = specs[0]
        saved.require_fit(tasks[0], spec)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        export(saved.agent(spec), Path(scratch) / "model")
        (Path(scratch) / "model").rename(folder)
    print(f"Wrote {folder}")


if __name__ == "__main__":
    run_command(main)
