"""What a sweep ends with: its settings ranked by their mean over seeds, a plot, and a flag file of the best."""

import csv
import io
import statistics
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from runners.logs import as_text
from runners.run_folder import RunFolder
from runners.sweep_folder import Outcome, SweepFolder
from runners.sweep_plan import Sweep, Trial


class Row(NamedTuple):
    settings: dict[str, Any]
    mean: float | None  # of the seeds that have a score; one that was stopped early counts with its last
    std: float | None
    scored: int
    stopped: int
    failed: int
    backend: str | None
    runs: list[str]


def rank(trials: Sequence[Trial], outcomes: Mapping[str, Outcome]) -> list[Row]:
    """Best first. A setting with a seed that gave no score comes after the rest, as its mean leaves the worst out."""
    groups: dict[tuple, list[Trial]] = {}
    for trial in trials:
        groups.setdefault(tuple(trial.candidate.values.values()), []).append(trial)
    rows = []
    for group in groups.values():
        own = [outcomes[trial.run] for trial in group]
        scores = [outcome.score for outcome in own if outcome.is_final and outcome.score is not None]
        states = [outcome.state for outcome in own]
        rows.append(
            Row(
                group[0].candidate.values,
                statistics.fmean(scores) if scores else None,
                statistics.stdev(scores) if len(scores) > 1 else None,
                len(scores),
                states.count("stopped"),
                states.count("failed"),
                next((outcome.backend for outcome in own if outcome.backend), None),
                [trial.run for trial in group],
            )
        )
    return sorted(rows, key=lambda row: (row.mean is None, row.scored < len(row.runs), -(row.mean or 0.0)))


def table(rows: Sequence[Row]) -> str:
    lines = [["rank", *rows[0].settings, "mean", "std", "seeds", "backend", ""]]
    for place, row in enumerate(rows, 1):
        counts = {"stopped early": row.stopped, "failed": row.failed}
        notes = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
        figures = ["-" if figure is None else f"{figure:,.2f}" for figure in (row.mean, row.std)]
        values = map(text_of, row.settings.values())
        lines.append([str(place), *values, *figures, str(row.scored), row.backend or "-", notes])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def text_of(value: Any) -> str:
    return (
        " ".join(value) if isinstance(value, tuple) else str(value).lower() if isinstance(value, bool) else str(value)
    )


def flag_file(command: str | None, flags: Mapping[str, Any]) -> str:
    lines = [f"# For: python -m runners.{command} --flagfile best.flags"]
    for name, values in flags.items():
        for value in values if isinstance(values, tuple) else [values]:
            if isinstance(value, bool):
                lines.append(f"--{'' if value else 'no'}{name}")
            else:
                lines.append(f'--{name}="{value}"' if " " in str(value) else f"--{name}={value}")
    return "\n".join(lines) + "\n"


def write_results(sweep: Sweep, folder: SweepFolder, rows: Sequence[Row]) -> None:
    from runners.curves import draw  # imports Matplotlib

    sheet = io.StringIO()
    writer = csv.writer(sheet, lineterminator="\n")
    writer.writerow(["rank", *rows[0].settings, *Row._fields[1:]])
    for place, row in enumerate(rows, 1):
        values = [as_text(text_of(each)) if isinstance(each, str | tuple) else each for each in row.settings.values()]
        writer.writerow([place, *values, *row[1:-1], as_text(" ".join(row.runs))])
    folder.write_text("results.csv", sheet.getvalue())
    best = {name: value for name, value in (sweep.shared | rows[0].settings).items() if name != "seed"}
    folder.write_text("best.flags", flag_file(sweep.search.agent, best))
    scored = [run for run, outcome in folder.outcomes.items() if outcome.is_final and outcome.score is not None]
    if kept := [logs for run in scored if (logs := RunFolder(folder.root, run).logs).exists()]:
        draw(kept, folder.path / "curves.png")
