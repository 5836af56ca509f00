"""A run on disk: `weights/RUN/` holds its settings and checkpoints, and `logs/RUN/` its logs."""

import json
import re
import shutil
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock

from agents.checkpoint import Checkpoint, DamagedFileError, read_checkpoint, write_atomically, write_checkpoint
from envs.errors import UserError
from runners.flags import read_text

SUFFIX = ".safetensors"


class RunFolder:
    def __init__(self, root: str | Path, name: str) -> None:
        if not re.fullmatch(r"\w[\w.+=,@ -]{0,119}", name) or name.endswith((".", " ")) or name.lower() == "pretrained":
            raise UserError(f"--run {name!r} cannot name a run's folder. Use letters, digits, '-', '_' and '.'.")
        self.name, self.root = name, Path(root).expanduser()
        self.weights, self.logs = self.root / "weights" / name, self.root / "logs" / name
        self.best = self.weights / f"best{SUFFIX}"
        self._lock = filelock.FileLock(self.weights / ".lock", blocking=False)

    @classmethod
    def all_in(cls, root: str | Path) -> Iterator["RunFolder"]:
        """The runs under `root` that can be restored, the most recently saved first."""
        saved = {
            path.parent.name: path for path in sorted(Path(root).expanduser().glob(f"weights/*/checkpoint-*{SUFFIX}"))
        }
        for name in sorted(saved, key=lambda name: saved[name].stat().st_mtime_ns, reverse=True):
            try:
                yield cls(root, name)
            except UserError:
                continue

    @classmethod
    def create_numbered(cls, root: str | Path, stem: str) -> "RunFolder":
        """Claims the next free name, even against other processes that are starting now."""
        stem = re.sub(r"[^\w.+-]+", "-", stem).strip("-.")[:100]
        taken = [path.name.rpartition("-")[2] for path in Path(root).expanduser().glob(f"*/{stem}-*")]
        number = max((int(digits) for digits in taken if digits.isdecimal()), default=0)
        while True:
            number += 1
            folder = cls(root, f"{stem}-{number}")
            try:
                folder.weights.mkdir(parents=True)
                return folder
            except FileExistsError:
                if not folder.weights.exists():
                    raise

    @property
    def exists(self) -> bool:
        return any(folder.is_dir() and any(folder.iterdir()) for folder in (self.weights, self.logs))

    @property
    def can_restore(self) -> bool:
        return bool(checkpoints_in(self.weights))

    @property
    def died_at_birth(self) -> bool:
        """Whether all that is here is what a start writes before its first checkpoint."""
        early = (".", "config.json", "teacher-", f"initial{SUFFIX}")
        return not any(self.logs.glob("*")) and all(path.name.startswith(early) for path in self.weights.glob("*"))

    def lock(self) -> None:
        """The system releases the lock however the process ends, so a killed run needs no cleaning up."""
        self.weights.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire()
        except filelock.Timeout:
            raise UserError(f"Another process is training the run {self.name!r}.") from None
        for partial in self.weights.glob(".*.partial"):
            partial.unlink()
        for partial in self.weights.glob(".tmp*"):  # safetensors' own
            partial.unlink()

    def unlock(self) -> None:
        self._lock.release()

    def discard(self) -> None:
        """Removes a new run that failed before it learned anything."""
        self.unlock()
        for folder in (self.weights, self.logs):
            shutil.rmtree(folder, ignore_errors=True)
            if folder.parent.is_dir() and not any(folder.parent.iterdir()):
                folder.parent.rmdir()

    def read_settings(self) -> dict[str, Any]:
        return read_settings(self.weights / "config.json")

    def write_settings(self, settings: Mapping[str, Any]) -> None:
        text = json.dumps(settings, indent=2) + "\n"
        write_atomically(self.weights / "config.json", lambda partial: partial.write_text(text, encoding="utf-8"))

    def save(self, kind: str, checkpoint: Checkpoint) -> None:
        numbered = f"-{checkpoint.header['env_steps']:012d}" if kind in ("checkpoint", "snapshot") else ""
        write_checkpoint(self.weights / f"{kind}{numbered}{SUFFIX}", checkpoint)

    def prune(self, keep: int) -> None:
        for path in checkpoints_in(self.weights)[keep:]:
            path.unlink()


def read_settings(path: Path) -> dict[str, Any]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        for name, value in pairs:
            if dict(pairs)[name] != value:
                raise UserError(f"{path} gives {name!r} twice, with different values.")
        return dict(pairs)

    try:
        settings = json.loads(read_text(path), object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise UserError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}).") from None
    if not isinstance(settings, dict) or "agent" not in settings:
        raise UserError(f"{path} does not hold a run's settings.")
    return settings


def checkpoints_in(folder: Path) -> list[Path]:
    """Newest first."""
    return sorted(folder.glob(f"checkpoint-{'[0-9]' * 12}{SUFFIX}"), reverse=True)


def newest_checkpoint(folder: Path, groups: tuple[str, ...] = ("",)) -> Checkpoint:
    """The newest that is whole. Says so if it had to pass over any."""
    errors: list[DamagedFileError] = []
    for path in checkpoints_in(folder):
        try:
            checkpoint = read_checkpoint(path, groups)
        except DamagedFileError as error:
            errors.append(error)
            continue
        if errors:
            print(f"warning: {errors[0]} Falling back to {path.name}.", file=sys.stderr)
        return checkpoint
    raise errors[0] if errors else UserError(f"There are no weights in {folder}.")
