"""One trial in a Ray Tune actor: an ordinary run, which reports to Tune and keeps its files on the driver."""

import contextlib
import csv
import os
import queue
import tempfile
import threading
import time
import traceback
from pathlib import Path
from typing import Any

import ray
from ray import tune
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from agents.checkpoint import write_atomically
from envs.errors import UserError
from runners import training
from runners.cluster import use_cores
from runners.loop import Report
from runners.run_folder import RunFolder, checkpoints_in

RUNGS = (1, 2, 4)  # in eighths of a trial's steps
_HEARTBEAT_SECONDS = 1.0


class TrialActor(tune.Trainable):
    """Tune calls `step` until it is told that the trial is done. One actor serves many trials, to import once."""

    def setup(self, config: dict[str, Any]) -> None:
        self._job = job = config["job"]
        use_cores(job.trial.candidate.cores[0])
        self._results: queue.Queue[dict[str, Any]] = queue.Queue()
        self._verdict, self._stopping = threading.Semaphore(0), False
        self._at_rung, self._rung = False, job.rung
        self._thread = threading.Thread(target=self._run, daemon=True)

    def step(self) -> dict[str, Any]:
        if self._thread.ident is None:
            self._thread.start()
        if self._at_rung:  # Tune asks for more, so the trial has passed
            self._verdict.release()
        try:
            result = self._results.get(timeout=_HEARTBEAT_SECONDS)
        except queue.Empty:
            result = {"done": False}  # Tune can stop a trial only between steps
        self._at_rung = "rung" in result
        return result

    def cleanup(self) -> None:
        """The run saves as it stops."""
        self._stopping = True
        self._verdict.release()
        if self._thread.is_alive():
            self._thread.join()

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.cleanup()
        self.setup(new_config)
        return True

    def _run(self) -> None:
        try:
            outcome = self._train()
        except Exception as error:
            cause = str(error) if isinstance(error, UserError) else traceback.format_exc()
            outcome = {"state": "failed", "error": cause}
        except SystemExit as error:
            outcome = {"state": "failed", "error": f"The env called exit({error.code})."}
        self._results.put({"done": True, "outcome": outcome})

    def _train(self) -> dict[str, Any]:
        job = self._job
        with contextlib.ExitStack() as cleanup:
            root, self._mirror = job.root, None
            if ray.get_runtime_context().get_node_id() == job.driver_node:
                os.chdir(job.driver_folder)
            else:
                root = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="rallypoint-trial-"))
                self._mirror = Mirror(RunFolder(root, job.trial.run), job.root, job.driver_node)
                cleanup.callback(self._mirror.send)
            given = job.trial.flags | {"root": root, "run": job.trial.run, "restore_or_init": True}
            result = training.run_training(job.kind, given, self._watch)
            score = _last_evaluation(RunFolder(root, job.trial.run), result["score"])
        return {"state": "finished", "score": score, "env_steps": result["env_steps"], "backend": result["backend"]}

    def _watch(self, report: Report) -> bool:
        if self._mirror:
            self._mirror.send_if_saved()
        total = self._job.trial.candidate.total_steps
        if self._job.asha and report.score is not None and report.env_steps < total and not self._stopping:
            rung = max((rung for rung in RUNGS if 8 * report.env_steps >= rung * total), default=0)
            if rung > self._rung:
                self._rung = rung
                outcome = {"score": report.score, "env_steps": report.env_steps, "backend": report.backend}
                self._results.put({"rung": rung, "score": report.score, "outcome": outcome})
                self._verdict.acquire()
        return self._stopping


def _last_evaluation(folder: RunFolder, otherwise: float | None) -> float | None:
    with (folder.logs / "metrics.csv").open(newline="", encoding="utf-8") as file:
        scores = [row["evaluation/reward"] for row in csv.DictReader(file) if row["evaluation/reward"]]
    return float(scores[-1]) if scores else otherwise


class Mirror:
    """A run's folders on another node, fetched from the driver at the start and sent back after each checkpoint."""

    def __init__(self, folder: RunFolder, driver_root: str, driver_node: str) -> None:
        self._folder, self._driver_root, self._checked_at = folder, driver_root, 0.0
        on_driver = {"num_cpus": 0, "scheduling_strategy": NodeAffinitySchedulingStrategy(driver_node, soft=False)}
        self._write = ray.remote(write_files).options(**on_driver)
        saved = ray.get(ray.remote(read_run).options(**on_driver).remote(driver_root, folder.name))
        write_files(folder.root, saved, [])
        self._sent, self._checkpoints = _versions(folder), checkpoints_in(folder.weights)

    def send_if_saved(self) -> None:
        if time.monotonic() - self._checked_at >= _HEARTBEAT_SECONDS:
            self._checked_at = time.monotonic()
            if checkpoints_in(self._folder.weights) != self._checkpoints:
                self.send()

    def send(self) -> None:
        versions, root = _versions(self._folder), self._folder.root
        changed = {name: (root / name).read_bytes() for name in versions if versions[name] != self._sent.get(name)}
        ray.get(self._write.remote(self._driver_root, changed, list(self._sent.keys() - versions.keys())))
        self._sent, self._checkpoints = versions, checkpoints_in(self._folder.weights)


def read_run(root: str, run: str) -> dict[str, bytes]:
    return {name: Path(root, name).read_bytes() for name in _versions(RunFolder(root, run))}


def write_files(root: str | Path, files: dict[str, bytes], removed: list[str]) -> None:
    """Checkpoints go last, so that after a crash none refers to logs or settings that are missing."""
    for name in sorted(files, key=lambda name: Path(name).name.startswith("checkpoint-")):
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, lambda partial, name=name: partial.write_bytes(files[name]))  # type: ignore[misc]
    for name in removed:
        Path(root, name).unlink(missing_ok=True)


def _versions(folder: RunFolder) -> dict[str, tuple[int, int]]:
    paths = [path for part in (folder.weights, folder.logs) for path in part.rglob("[!.]*") if path.is_file()]
    return {path.relative_to(folder.root).as_posix(): (path.stat().st_mtime_ns, path.stat().st_size) for path in paths}
