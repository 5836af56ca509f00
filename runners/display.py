"""Progress for a person: a live panel on a terminal, and plain lines in a pipe."""

import sys
import time
from collections.abc import Mapping
from typing import NamedTuple, Self

from rich.console import Console
from rich.live import Live
from rich.panel import Panel
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from runners.loop import Report


class Status(NamedTuple):
    report: Report
    seconds: float
    progress: float | None  # towards the nearest limit of steps or time
    seconds_left: float | None
    steps_per_second: float | None
    time_shares: Mapping[str, float]


class Display:
    """`references` gives each task's scores to compare with, by label."""

    def __init__(self, title: str, references: Mapping[str, Mapping[str, float]]) -> None:
        self._title, self._references = title, references
        self._live = Live(console=Console(), auto_refresh=False) if sys.stdout.isatty() else None
        self._shown_at, self._shown_steps = 0.0, -1

    def __enter__(self) -> Self:
        if self._live:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._shown_at >= (0.25 if self._live else 5.0)

    def show(self, status: Status) -> None:
        self._shown_at = time.monotonic()
        if self._live:
            self._live.update(self._panel(status), refresh=True)
        elif status.report.env_steps != self._shown_steps:
            self._shown_steps = status.report.env_steps
            scores = [f"{name} {self._score(status.report, name)}" for name in self._references]
            parts = [f"{_clock(status.seconds)}  {status.report.env_steps:,} steps", _speed(status), *scores]
            losses = _metrics(status.report, "loss/")
            print(" | ".join([*parts, f"loss: {losses}"] if losses else parts), flush=True)

    def _panel(self, status: Status) -> Panel:
        report, table = status.report, Table.grid(padding=(0, 2))
        table.add_column(style="bold", no_wrap=True)
        if status.progress is not None:
            table.add_row("Progress", ProgressBar(1.0, status.progress, width=40))
        left = "" if status.seconds_left is None else f", {_clock(status.seconds_left)} left"
        shares = ", ".join(f"{name} {share:.0%}" for name, share in status.time_shares.items())
        rows = {
            "Steps": f"{report.env_steps:,} in {_clock(status.seconds)}{left}",
            **{name: self._score(report, name) for name in self._references},
            "Speed": _speed(status) + (f" ({shares})" if shares else ""),
            "Losses": _metrics(report, "loss/"),
            "Entropy": _metrics(report, "entropy/"),
        }
        for label, text in rows.items():
            if text:
                table.add_row(Text(label), Text(text))
        return Panel(table, title=Text(self._title), title_align="left")

    def _score(self, report: Report, name: str) -> str:
        score, references = report.scores.get(name), self._references[name]
        notes = [f"{label} {value:,.1f}" for label, value in references.items()]
        if score is not None and "teacher" in references:
            notes.append(f"kept {share_kept(score, references['teacher']):.0%}")
        text = "no episode yet" if score is None else f"score {score:,.2f} on {report.backend}"
        return text + (f" ({', '.join(notes)})" if notes else "")


def share_kept(score: float, reference: float) -> float:
    """score / reference, and its like for a negative reference: 1 when equal, and less when worse."""
    return 1 + (score - reference) / max(abs(reference), 1e-9)


def _speed(status: Status) -> str:
    return "warming up" if status.steps_per_second is None else f"{status.steps_per_second:,.0f} steps/s"


def _metrics(report: Report, prefix: str) -> str:
    return ", ".join(
        f"{name.removeprefix(prefix)} {value:.3g}" for name, value in report.metrics.items() if name.startswith(prefix)
    )


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02d}:{seconds:02d}" if minutes >= 60 else f"{minutes}:{seconds:02d}"
