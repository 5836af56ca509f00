"""Learning curves from the runs' `episodes.csv`: one chart per task, and one line per group of seeds."""

import json
import os
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from agents.checkpoint import write_atomically
from agents.scripted.baselines import BASELINES
from envs.errors import UserError
from runners.run_folder import read_settings
from runners.settings import Limits, Saving
from runners.tables import read_rows

POINTS = 100
FORMATS = ("png", "svg", "pdf")
_COLUMNS = {"steps": "env_steps", "time": "seconds"}
_NOT_PART_OF_A_GROUP = ("seed", "workers", *Limits.names(), *Saving.names())


class Curve(NamedTuple):
    run: str
    task: str
    backend: str
    settings: dict[str, Any]  # empty if unknown, and then the run is a group of its own
    x: np.ndarray
    rewards: np.ndarray


def read_curves(path: Path, x: str) -> list[Curve]:
    """`path` is a run's folder under logs/ or weights/, or a CSV file with the columns of `episodes.csv`."""
    name = path.resolve().name
    if path.is_dir() and not (path / "episodes.csv").exists():
        path = path.resolve().parent.parent / "logs" / name
    file = path if path.is_file() else path / "episodes.csv"
    if not file.is_file():
        raise UserError(f"There is no {file}.")
    run = file.resolve().parent.name if file.name == "episodes.csv" else file.stem
    config = file.resolve().parent.parent.parent / "weights" / run / "config.json"
    settings = read_settings(config) if config.exists() else {}
    points: dict[tuple[str, str], array] = defaultdict(lambda: array("d"))
    spellings = {name.casefold(): name for name in BASELINES}
    for place, reward, task, backend in read_rows(file, (_COLUMNS[x], "reward"), ("task", "backend")):
        task = unicodedata.normalize("NFKC", task)
        task = spellings.setdefault(task.casefold(), task)
        points[task or "task", backend or "an unknown backend"].extend((place, reward))
    return [Curve(run, *key, settings, *smooth(*np.reshape(values, (-1, 2)).T)) for key, values in points.items()]


def smooth(x: np.ndarray, rewards: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean place and reward of the episodes in each of `POINTS` equal spans."""
    spans = np.minimum(x * POINTS / max(x.max(), 1e-9), POINTS - 1).clip(0).astype(int)
    counts = np.bincount(spans)
    return np.bincount(spans, x)[counts > 0] / counts[counts > 0], np.bincount(spans, rewards)[counts > 0] / counts[
        counts > 0
    ]


def group_seeds(curves: Sequence[Curve]) -> dict[str, list[Curve]]:
    """Runs that differ only in their seed, labelled by what sets each group apart from the others."""
    groups: dict[str, list[Curve]] = defaultdict(list)
    for index, curve in enumerate(curves):
        shared = {name: value for name, value in curve.settings.items() if name not in _NOT_PART_OF_A_GROUP}
        groups[json.dumps([shared or index, curve.backend], sort_keys=True)].append(curve)
    labelled: dict[str, list[Curve]] = {}
    for members in groups.values():
        first = members[0]
        rivals = [
            other[0].settings
            for other in groups.values()
            if other[0].settings.get("agent") == first.settings.get("agent")
        ]
        apart = [
            f"{name}={value}"
            for name, value in first.settings.items()
            if name not in _NOT_PART_OF_A_GROUP and any(other.get(name) != value for other in rivals)
        ]
        label = (
            first.run
            if len(members) == 1
            else " ".join([first.settings["agent"], *apart[:3]]) + f", {len(members)} seeds"
        )
        label = f"{label} ({first.backend})"
        labelled[label if label not in labelled else f"{label} #{len(labelled) + 1}"] = members
    return labelled


def band(members: Sequence[Curve]) -> tuple[np.ndarray, np.ndarray]:
    """Places [P] that every run reached, and each run's reward there [runs, P]."""
    if len(members) == 1:
        return members[0].x, members[0].rewards[None]
    end = min(curve.x[-1] for curve in members)
    x = np.linspace(min(max(curve.x[0] for curve in members), end), end, POINTS)
    return x, np.array([np.interp(x, curve.x, curve.rewards) for curve in members])


def draw(log_folders: Sequence[Path], out: Path, x: str = "steps") -> list[str]:
    """Writes the picture, and returns one line of text per curve."""
    kind = out.suffix.lower().removeprefix(".")
    if kind not in FORMATS or not out.parent.is_dir():
        raise UserError(f"--out {out} must end in .png, .svg or .pdf, in a folder that exists.")
    by_task: dict[str, list[Curve]] = defaultdict(list)
    for folder in dict.fromkeys(log_folders):
        for curve in read_curves(folder, x):
            by_task[curve.task].append(curve)
    if not by_task:
        raise UserError(f"No episode has finished in {', '.join(map(os.fspath, log_folders))}.")
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter

    lines, columns = [], min(len(by_task), 2 if len(by_task) <= 4 else 3)
    rows, unit = -(-len(by_task) // columns), "env steps" if x == "steps" else "seconds"
    with matplotlib.rc_context({"text.parse_math": False}):  # a run's name is text, even with a $ in it
        figure = Figure(figsize=(6.4 * columns, 4.2 * rows), layout="constrained")
        for index, (task, curves) in enumerate(by_task.items()):
            axes, groups = figure.add_subplot(rows, columns, index + 1), group_seeds(curves)
            for label, members in groups.items():
                places, rewards = band(members)
                (line,) = axes.plot(places, rewards.mean(0), marker="o" if len(places) < 3 else None)
                axes.fill_between(
                    places, rewards.min(0), rewards.max(0), color=line.get_color(), alpha=0.2, linewidth=0
                )
                end = f"{rewards[:, -1].mean():,.2f}, after {places[-1]:,.0f} {unit}"
                lines.append(f"{task}: {label} ends at {end}")
            marks = _references(task, curves[0].settings)
            for style, reward in zip((":", "--", "-.", (0, (8, 3))), marks.values(), strict=False):
                axes.axhline(reward, color="0.4", linestyle=style, linewidth=1)
            axes.legend(axes.get_lines(), [*groups, *marks], fontsize="small")
            axes.set(title=task, xlabel=unit, ylabel="episode reward", xlim=(0, None))
            axes.xaxis.set_major_formatter(EngFormatter())
            axes.grid(alpha=0.2)
        write_atomically(out, lambda partial: figure.savefig(partial, format=kind, dpi=110))
    return lines


def _references(task: str, settings: dict[str, Any]) -> dict[str, float]:
    if task not in BASELINES or settings.get("step_mul", 8) != 8:
        return {}
    return {
        "random (sim)": BASELINES[task].random,
        "scripted (sim)": BASELINES[task].scripted,
        "SC2LE's best agent (real game)": BASELINES[task].published_agent,
        "SC2LE's human (real game)": BASELINES[task].published_human,
    }
