"""The format of recorded episodes: a folder with `recording.json` and files of whole episodes. No pickle."""

import dataclasses
import json
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from agents.checkpoint import write_atomically
from envs.errors import UserError
from envs.finite import require_finite
from envs.sc2.interface import used_columns
from envs.spec import MASK, Spec
from envs.task import Task
from runners.flags import read_text
from runners.saved import overlay_task, require_named, settings_of_tasks, tasks_of

FORMAT_VERSION = 1
INDEX = "recording.json"
FILE_BYTES = 32_000_000  # a file is closed after the episode that passes this

Arrays = dict[str, np.ndarray]


class Writer:
    """The index is written last, so a recording that was interrupted is never taken for a whole one."""

    def __init__(self, folder: Path, task: Task, player: str, backend: str) -> None:
        self._folder, self._episodes, self._bytes = folder, list[Arrays](), 0
        self._index: dict[str, Any] = {"format_version": FORMAT_VERSION, "task": settings_of_tasks([task])}
        self._index |= {"player": player, "backend": backend, "files": {}}

    def add(self, episode: Arrays) -> None:
        self._episodes.append(episode)
        self._bytes += sum(array.nbytes for array in episode.values())
        if self._bytes >= FILE_BYTES:
            self._flush()

    def finish(self) -> None:
        self._flush()
        text = json.dumps(self._index, indent=2) + "\n"
        write_atomically(self._folder / INDEX, lambda partial: partial.write_text(text, encoding="utf-8"))

    def _flush(self) -> None:
        if self._episodes:
            arrays = {name: np.concatenate([episode[name] for episode in self._episodes]) for name in self._episodes[0]}
            arrays["episode_lengths"] = np.array([len(episode["rewards"]) for episode in self._episodes], np.int64)
            path = self._folder / f"episodes-{len(self._index['files']):05d}.safetensors"
            write_atomically(path, lambda partial: safetensors.numpy.save_file(arrays, partial))
            self._index["files"][path.name] = _checksum(path)
            self._episodes, self._bytes = [], 0


class Recording:
    """Holds only where each episode lies. Steps are read from disk when they are wanted."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser()
        self.folder = self.folder.parent if self.folder.name == INDEX else self.folder
        index = self._read_index()
        self.backend, self.files = str(index.get("backend", "unknown")), [self.folder / name for name in index["files"]]
        self._checksums = (
            list(index["files"].values()) if isinstance(index["files"], dict) else [None] * len(self.files)
        )
        self.task_settings = index["task"]
        self.task = tasks_of(self.task_settings)[0]
        rows, total = [], 0.0
        for number in range(len(self.files)):
            arrays = self.read(number, ("episode_lengths", "rewards"))
            lengths = arrays["episode_lengths"]
            if (
                lengths.ndim != 1
                or lengths.dtype.kind not in "iu"
                or (lengths < 1).any()
                or (lengths.sum(),) != arrays["rewards"].shape
            ):
                raise UserError(
                    f"{self.files[number]}: episode_lengths must be positive, and add up to the rows of rewards."
                )
            lengths = lengths.astype(np.int64)
            rows.append(np.stack([np.full_like(lengths, number), np.cumsum(lengths) - lengths, lengths], -1))
            total += float(arrays["rewards"].sum(dtype=np.float64))
        self.episodes = np.concatenate(rows) if rows else np.zeros((0, 3), np.int64)  # file, first row, length
        if len(self.episodes) < 2:
            raise UserError(f"{self.folder} needs at least two episodes, as some are held out.")
        self.mean_reward = total / len(self.episodes)

    def read(self, file: int, names: Sequence[str], spans: Sequence[tuple[int, int]] | None = None) -> Arrays:
        """Whole arrays of one file, or the rows of `spans` (start, end) one after another."""
        try:
            with safetensors.safe_open(self.files[file], "numpy") as opened:
                for name in set(names) - set(opened.keys()):
                    raise UserError(f"{self.files[file]} has no {name!r}, which this student needs.")
                if spans is None:
                    return {name: opened.get_tensor(name) for name in names}
                slices = {name: opened.get_slice(name) for name in names}
                return {name: np.concatenate([slices[name][start:end] for start, end in spans]) for name in names}
        except (safetensors.SafetensorError, FileNotFoundError):
            raise UserError(f"{self.files[file]} is missing, cut off or damaged.") from None

    def require_fit(self, spec: Spec) -> None:
        """Checks every file, one at a time, so that training cannot fail half-way."""
        shapes = {f"observations/{name}": leaf.shape for name, leaf in spec.observations.items()}
        for file, path in enumerate(self.files):
            if self._checksums[file] not in (None, _checksum(path)):
                raise UserError(f"{path} is damaged: its checksum does not match {INDEX}.")
            arrays = self.read(file, (*shapes, "actions", "rewards"))
            rows = len(arrays["rewards"])
            for name, array in arrays.items():
                require_finite(f"{name} of {path}", array)
                if name in shapes and array.shape != (rows, *shapes[name]):
                    raise UserError(f"{path}: {name} has shape {array.shape}, not {(rows, *shapes[name])}.")
            if arrays["actions"].shape[:1] != (rows,) or arrays["actions"].size != rows * spec.action.width:
                raise UserError(
                    f"{path}: actions has shape {arrays['actions'].shape}, not {(rows, *spec.action.shape)}."
                )
            wrong = np.flatnonzero(
                _illegal(spec, spec.from_env_actions(arrays["actions"]), arrays.get(f"observations/{MASK}"))
            )
            if wrong.size:
                raise UserError(f"{path}: the action in row {wrong[0]} is out of range or not available.")

    def _read_index(self) -> dict[str, Any]:
        path = self.folder / INDEX
        try:
            index = json.loads(read_text(path))
            if index["format_version"] > FORMAT_VERSION:
                raise UserError(
                    f"{path} has format version {index['format_version']}, newer than this Rallypoint's. Upgrade it."
                )
            if not isinstance(index["task"], dict) or any(Path(name).name != name for name in index["files"]):
                raise TypeError
        except (json.JSONDecodeError, KeyError, TypeError):
            raise UserError(
                f"{path} is damaged: it must be JSON, with format_version, a task and the names of files."
            ) from None
        return index


def tasks_of_recordings(recordings: Sequence[Recording], given: Mapping[str, Any]) -> list[Task]:
    """Each recording brings its task. Flags cannot change what was recorded, only who plays the evaluations."""
    first, tasks = recordings[0], []
    for recording in recordings:
        require_named(recording.task.env, given, str(recording.folder))
        task = dataclasses.replace(recording.task, backend="sim")
        wanted = tasks_of(overlay_task(settings_of_tasks([task]), given))
        if not any(dataclasses.replace(each, backend="sim") == task for each in wanted):
            raise UserError(f"{recording.folder} brings its own task and sizes, which flags cannot change.")
        same_name: dict[str, Any] = {"map": first.task.map, "env": first.task.env}
        if bool(task.map) != bool(first.task.map) or dataclasses.replace(task, **same_name) != dataclasses.replace(
            first.task, backend="sim"
        ):
            raise UserError(f"The recordings {first.folder} and {recording.folder} cannot share a student.")
        tasks.append(dataclasses.replace(task, backend=wanted[0].backend))
    if len(set(tasks)) < len(tasks):
        raise UserError("Give one recording per task. To join two, list the files of both in one recording.json.")
    return tasks


def _illegal(spec: Spec, actions: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    """bool [N]."""
    if spec.action.kind == "box":
        return np.zeros(len(actions), bool)
    sizes = np.array(spec.action.sizes)
    outside = (actions < 0) | (actions >= sizes)
    choices = np.clip(actions, 0, sizes - 1)
    if spec.is_minigame:
        outside &= used_columns()[choices[:, 0]]
        choices, sizes = choices[:, :1], sizes[:1]
    masked = False if mask is None else (np.take_along_axis(mask, choices + np.cumsum(sizes) - sizes, 1) == 0).any(1)
    return np.asarray(outside.any(1) | masked)


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum
