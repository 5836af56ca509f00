"""A run's logs: TensorBoard events, `metrics.csv` and `episodes.csv`.

A checkpoint records where each file ended. A restore cuts the files back to there, so that what is played again is
logged once, whichever way TensorBoard or a spreadsheet reads it.
"""

import contextlib
import csv
import os
import sys
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from agents.base import Agent
from envs.errors import UserError
from runners.loop import Report

EPISODE_COLUMNS = ("episode", "env_steps", "seconds", "task", "backend", "reward", "length")
_EVENTS = "events.out.tfevents.*.rallypoint"


def as_text(name: str) -> str:
    """A spreadsheet would run a name that starts like a formula."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) or name.startswith(("\t", "\r")) else name


class Logs:
    def __init__(self, folder: Path, agent: Agent, marks: Mapping[str, Any], late_columns: Sequence[str]) -> None:
        """`marks` come from `marks()`, or are empty. The first row may lack values for `late_columns`."""
        self._folder, self._late_columns = folder, late_columns
        self._episodes, self._columns = marks.get("episodes", 0), marks.get("columns")
        with self._writing():
            _rewind(folder, marks.get("files", {}))
            self.events = agent.open_log(folder)
            self._files = {
                name: (folder / name).open("a", newline="", encoding="utf-8")
                for name in ("metrics.csv", "episodes.csv")
            }
            self._writers = {name: csv.writer(file, lineterminator="\n") for name, file in self._files.items()}
            for name, columns in (("episodes.csv", EPISODE_COLUMNS), ("metrics.csv", self._columns)):
                if columns and self._files[name].tell() == 0:
                    self._writers[name].writerow(columns)

    def episodes(self, report: Report, seconds: float) -> None:
        for task, episodes in report.episodes.items():
            if episodes:
                shared = (report.env_steps, f"{seconds:.3f}", as_text(task), report.backend)
                numbered = enumerate(episodes, self._episodes + 1)
                self._episodes += len(episodes)
                with self._writing():
                    self._writers["episodes.csv"].writerows(
                        (number, *shared, f"{episode.reward:.9g}", episode.length) for number, episode in numbered
                    )

    def metrics(self, report: Report, seconds: float, values: Mapping[str, float]) -> None:
        with self._writing():
            self.events.scalars(report.env_steps, values)
            # The columns are known once the agent has begun to learn, which a Q-network does late.
            if self._columns is None and "loss/total" in values:
                self._columns = list(dict.fromkeys(("env_steps", "seconds", "backend", *self._late_columns, *values)))
                self._writers["metrics.csv"].writerow(self._columns)
            if self._columns is not None:
                row = {name: f"{value:.7g}" for name, value in values.items()}
                row |= {"env_steps": str(report.env_steps), "seconds": f"{seconds:.3f}", "backend": report.backend}
                self._writers["metrics.csv"].writerow([row.get(column, "") for column in self._columns])
            for file in self._files.values():
                file.flush()

    def marks(self) -> dict[str, Any]:
        """Puts the logs on disk, and says where they end."""
        files = {}
        with self._writing():
            for file in self._files.values():
                file.flush()
            for path in (self.events.path, *(self._folder / name for name in self._files)):
                if path.exists():
                    with path.open("r+b") as opened:
                        os.fsync(opened.fileno())
                    size = path.stat().st_size
                    files[path.name] = [size, _fingerprint(path, size)]
        return {"episodes": self._episodes, "columns": self._columns, "files": files}

    def close(self) -> None:
        for close in (self.events.close, *(file.close for file in self._files.values())):
            with contextlib.suppress(OSError):  # a full disk has been reported already
                close()

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UserError(f"Cannot write the logs in {self._folder}: {error.strerror}.") from None


def _rewind(folder: Path, files: Mapping[str, Sequence[int]]) -> None:
    last_events = max((name for name in files if name.startswith("events")), default="")
    for path in folder.glob(_EVENTS):
        if path.name > last_events:
            path.unlink()
    for path in (*folder.glob(_EVENTS), folder / "metrics.csv", folder / "episodes.csv"):
        if not path.exists() or (path.name not in files and path.suffix != ".csv"):
            continue
        size, fingerprint = files.get(path.name, (0, 0))
        if _fingerprint(path, size) == fingerprint:
            os.truncate(path, size)
        elif path.suffix == ".csv":
            # A spreadsheet has saved it in another form, which we must neither cut nor append to.
            kept = path.with_name(f"{path.stem}-edited-{path.stat().st_mtime_ns}.csv")
            path.rename(kept)
            print(f"warning: {path} was changed since it was written, and is kept as {kept.name}.", file=sys.stderr)


def _fingerprint(path: Path, size: int) -> int:
    with path.open("rb") as file:
        file.seek(max(0, size - 256))
        return zlib.crc32(file.read(min(size, 256)))
