"""A sweep on disk: `logs/SWEEP/sweep.json` holds its flags, and what has become of each trial so far."""

import contextlib
import dataclasses
import itertools
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock

from agents.checkpoint import write_atomically
from envs.errors import UserError
from runners.flags import read_text
from runners.run_folder import RunFolder


@dataclasses.dataclass
class Outcome:
    state: str = "unfinished"  # or "finished", "stopped" by ASHA, or "failed"
    score: float | None = None
    env_steps: int = 0
    backend: str | None = None
    error: str | None = None
    rungs: list[tuple[int, float]] = dataclasses.field(default_factory=list)  # eighths of the run, and the score there

    @property
    def is_final(self) -> bool:
        """A failed trial is tried again when the sweep goes on, as its cause may have passed."""
        return self.state in ("finished", "stopped")


class SweepFolder:
    def __init__(self, root: str, name: str) -> None:
        self.root, self.name, self.path = root, name, RunFolder(root, name).logs
        self.file = self.path / "sweep.json"
        self.flags: dict[str, Any] = {}
        self.outcomes: dict[str, Outcome] = {}

    @classmethod
    def all_in(cls, root: str) -> Iterator["SweepFolder"]:
        """The newest first."""
        files = Path(root).expanduser().glob("logs/*/sweep.json")
        for file in sorted(files, key=lambda file: file.stat().st_mtime_ns, reverse=True):
            with contextlib.suppress(UserError):
                yield cls(root, file.parent.name).read()

    @classmethod
    def next_numbered(cls, root: str, stem: str) -> "SweepFolder":
        stem = re.sub(r"[^\w.+-]+", "-", stem).strip("-.")[:70]
        names = (f"{stem}-{number}" for number in itertools.count(1))
        return cls(root, next(name for name in names if not any(Path(root).expanduser().glob(f"*/{name}*"))))

    def read(self) -> "SweepFolder":
        try:
            saved = json.loads(read_text(self.file))
            self.flags = {
                name: tuple(value) if isinstance(value, list) else value for name, value in saved["flags"].items()
            }
            self.outcomes = {run: Outcome(**outcome) for run, outcome in saved["trials"].items()}
        except (json.JSONDecodeError, KeyError, TypeError, AttributeError):
            raise UserError(f"{self.file} is damaged, or does not describe a sweep.") from None
        return self

    def write(self) -> None:
        trials = {run: dataclasses.asdict(outcome) for run, outcome in self.outcomes.items()}
        self.write_text(self.file.name, json.dumps({"flags": self.flags, "trials": trials}, indent=2) + "\n")

    def write_text(self, name: str, text: str) -> None:
        write_atomically(self.path / name, lambda partial: partial.write_text(text, encoding="utf-8"))

    @contextlib.contextmanager
    def opened(self, flags: Mapping[str, Any], runs: list[str]) -> Iterator[None]:
        """Holds the sweep against other processes. A new one may take over no existing run."""
        if not self.file.exists():
            for run in (self.name, *runs):
                if RunFolder(self.root, run).exists:
                    raise UserError(f"The run {run!r} already exists. Choose another --run for this sweep.")
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / ".lock").acquire(blocking=False)
        except filelock.Timeout:
            raise UserError(f"Another process is running the sweep {self.name!r}.") from None
        with lock:
            if self.file.exists() and self.read().flags != flags:
                raise UserError(f"The sweep {self.name!r} has other flags. Choose another --run.")
            self.flags, self.outcomes = dict(flags), {run: self.outcomes.get(run, Outcome()) for run in runs}
            self.write()
            yield
