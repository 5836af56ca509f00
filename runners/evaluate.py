"""Scores saved weights or a scripted player.

python -m runners.evaluate --weights weights/A [--weights weights/B]
python -m runners.evaluate --map MoveToBeacon [--agent random|scripted]
"""

import csv
import functools
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from agents.checkpoint import write_atomically
from agents.players import Player, Script, Uniform
from agents.scripted import KINDS
from envs.errors import UserError
from envs.fields import Settings, setting
from envs.task import MOST_ENVS, Task
from runners import flags
from runners.command import run_command
from runners.evaluation import Evaluation, game_count, score
from runners.logs import as_text
from runners.saved import Saved, tasks_of
from runners.teachers import script


@dataclass(frozen=True, kw_only=True)
class Options(Settings):
    weights: tuple[str, ...] = setting((), "A run's folder or name, a checkpoint file, or pretrained:NAME.")
    agent: str | None = setting(None, "A player that does not learn; simple is PySC2's own strategy.", choices=KINDS)
    best: bool = setting(False, "Play a run's best weights, not its newest.")
    greedy: bool | None = setting(
        None, "Take the likeliest action. A policy samples by default, and a Q-network does not."
    )
    episodes: int = setting(100, "Episodes per task.", least=1, most=10_000_000)
    envs: int | None = setting(None, "Games played side by side.", least=1, most=MOST_ENVS)
    seed: int = setting(0, "Seed of the games and the sampling.", least=0, most=2**63 - 1)
    root: str = setting(".", "The folder that holds weights/.")
    json: bool = setting(False, "End stdout with one JSON object.")
    csv: str | None = setting(None, "Write every episode to this file.")
    video: str | None = setting(None, "Draw the first episode into this GIF or MP4.")


class Entry(NamedTuple):
    """One player on one task."""

    name: str
    task: Task
    parts: tuple[str, ...]
    make_player: Callable[[], Player]
    network: str | None = None


def main(arguments: Sequence[str]) -> None:
    groups = {
        "Task (by default, that of the weights)": flags.flags_of(Task, repeated=("map", "env")),
        "Evaluation": flags.flags_of(Options),
    }
    given = flags.parse(arguments, groups, __doc__)
    options = Options.among(given)
    entries = _entries(options, given)
    if options.csv and (Path(options.csv).is_dir() or not Path(options.csv).parent.is_dir()):
        raise UserError(f"--csv {options.csv} must name a file in a folder that exists.")
    if options.video:
        if len(entries) > 1:
            raise UserError("--video draws one player on one task.")
        _film(entries[0], options)

    # Every entry plays as many games side by side, so that all of them meet the same seeds.
    count = min(
        options.envs or min(game_count(entry.task, options.episodes, entry.network) for entry in entries),
        options.episodes,
    )
    results = []
    for entry in entries:
        with entry.task.make(count, entry.task.interface(entry.parts), training=False) as batch:
            results.append(
                score(entry.make_player(), batch, options.episodes, seed=options.seed, greedy=options.greedy)
            )
    rows = [
        {"player": entry.name, "task": entry.task.name, **result.summary()}
        for entry, result in zip(entries, results, strict=True)
    ]
    print(_table(rows))
    if options.csv:
        write_atomically(Path(options.csv), lambda partial: _write_episodes(partial, entries, results))
    if options.json:
        print(json.dumps(rows[0] if len(rows) == 1 else {"results": rows}))


def _entries(options: Options, given: dict[str, Any]) -> list[Entry]:
    if not options.weights and not given.keys() & {"map", "env"}:
        raise UserError("Say what to play, with --weights RUN or --map NAME.")
    if options.best and not options.weights:
        raise UserError("--best chooses among a run's weights, so it needs --weights.")
    players = [
        (saved := Saved.find(name, options.root, best=options.best), saved.tasks(given)) for name in options.weights
    ]
    if not players and not options.agent:
        if "map" not in given or given.get("actions") == "macro":
            raise UserError("The shipped weights play the maps with full actions. Give --weights, or --agent random.")
        for task in tasks_of(given):
            saved = Saved.find(f"pretrained:{task.name}")
            players.append((saved, saved.tasks(given | {"map": task.name})))
    entries = []
    for saved, tasks in players:
        for task in tasks:
            spec = task.spec(saved.parts)
            saved.require_fit(task, spec)
            entries.append(
                Entry(saved.name, task, saved.parts, functools.partial(saved.agent, spec), saved.config["network"])
            )
    if options.agent:
        for task in list(dict.fromkeys(entry.task for entry in entries)) or tasks_of(given):
            if task.env and options.agent == "random":
                entries.append(Entry("random", task, (), functools.partial(Uniform, task.spec())))
            else:
                player = script(options.agent, task, options.seed)
                entries.append(Entry(options.agent, task, player.parts, functools.partial(Script, player)))
    return entries


def _film(entry: Entry, options: Options) -> None:
    from runners.filming import film

    film(entry.make_player, entry.task, entry.parts, Path(options.video or ""), options.seed, options.greedy)
    print(f"Wrote {options.video}")


def _table(rows: list[dict[str, Any]]) -> str:
    def cell(value: Any) -> str:
        return "-" if value is None else f"{value:,.2f}" if isinstance(value, float) else str(value)

    headings = {name: "95% interval" if name == "ci95" else name.replace("_", " ") for name in rows[0]}
    cells = [
        {name: ("+/- " if name == "ci95" and value is not None else "") + cell(value) for name, value in row.items()}
        for row in rows
    ]
    order = ("player", "task", "backend", "episodes", "mean", "ci95", "std", "min", "max", "mean_length")
    widths = {name: max(len(line[name]) for line in (headings, *cells)) for name in order}
    return "\n".join(
        "  ".join(
            line[name].ljust(widths[name]) if name in order[:3] else line[name].rjust(widths[name]) for name in order
        )
        for line in (headings, *cells)
    )


def _write_episodes(path: Path, entries: list[Entry], results: list[Evaluation]) -> None:
    with path.open("w", newline="", encoding="utf-8-sig") as file:  # the mark makes Excel read it as UTF-8
        writer = csv.writer(file)
        writer.writerow(("player", "task", "backend", "episode", "reward", "length"))
        for entry, result in zip(entries, results, strict=True):
            for number, episode in enumerate(result.episodes, 1):
                names = (as_text(entry.name), as_text(entry.task.name), result.backend)
                writer.writerow((*names, number, f"{episode.reward:.9g}", episode.length))


if __name__ == "__main__":
    run_command(main)
