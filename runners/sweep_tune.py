"""Runs a sweep's trials on Ray Tune, which places them, and stops poor ones early. Import it only inside Ray."""

import dataclasses
import logging
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import ray
from ray import tune

from agents.base import Agent
from runners.cluster import environment
from runners.sweep_folder import Outcome, SweepFolder
from runners.sweep_plan import Sweep, Trial
from runners.sweep_trial import RUNGS, TrialActor

_TUNE_SETTINGS = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",  # each run writes its own logs
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",  # only the results at a rung have a score
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "RAY_AIR_NEW_OUTPUT": "0",
}


@dataclasses.dataclass(frozen=True)
class Job:
    """All that an actor needs to run a trial, on whichever node."""

    kind: type[Agent]
    trial: Trial
    asha: bool
    rung: int  # the last one that it has passed
    root: str
    driver_node: str
    driver_folder: str


def run_trials(
    sweep: Sweep,
    trials: list[Trial],
    folder: SweepFolder,
    at_once: int | None,
    interrupted: Callable[[], object],
    announce: Callable[[Trial], None],
) -> None:
    """Runs `trials` until they are done or `interrupted`, and keeps their outcomes in `folder`."""
    root, node = str(Path(sweep.root).expanduser().absolute()), ray.get_runtime_context().get_node_id()
    jobs = []
    for trial in trials:
        outcome = folder.outcomes[trial.run] = Outcome(rungs=folder.outcomes[trial.run].rungs)
        rung = max((rung for rung, _ in outcome.rungs), default=0)
        jobs.append(Job(sweep.search.kind, trial, sweep.search.asha, rung, root, node, os.getcwd()))
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)  # failures are reported here, in one line each
    with environment(_TUNE_SETTINGS), tempfile.TemporaryDirectory(prefix="rallypoint-tune-") as scratch:
        tune.Tuner(
            tune.with_resources(TrialActor, _resources),
            param_space={"job": tune.grid_search(jobs)},
            tune_config=tune.TuneConfig(
                scheduler=asha(folder.outcomes) if sweep.search.asha else None,
                max_concurrent_trials=at_once,
                reuse_actors=True,
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                storage_path=scratch,
                verbose=0,
                stop=_Interruption(interrupted),
                callbacks=[_Recorder(folder, interrupted, announce)],
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        ).fit()


def asha(outcomes: dict[str, Outcome]) -> Any:
    """A scheduler that knows the scores from before an interruption, so that later trials meet the same bar."""
    scheduler: Any = tune.schedulers.ASHAScheduler(
        "rung", "score", "max", max_t=RUNGS[-1] + 1, grace_period=RUNGS[0], reduction_factor=2, stop_last_trials=False
    )
    for run, outcome in outcomes.items():
        earlier = SimpleNamespace(trial_id=run)
        scheduler.on_trial_add(None, earlier)
        for rung, score in outcome.rungs:
            scheduler.on_trial_result(None, earlier, {"rung": rung, "score": score})
    return scheduler


def _resources(config: dict[str, Any]) -> tune.PlacementGroupFactory:
    candidate = config["job"].trial.candidate
    bundles: list[dict[str, Any]] = [{"CPU": cores} for cores in candidate.cores]
    if candidate.reads_files:  # teachers, recordings and weights to start from are on the driver's disk
        bundles[0][f"node:{ray.util.get_node_ip_address()}"] = 0.001
    return tune.PlacementGroupFactory(bundles)


class _Transient:
    """Tune pickles its callbacks, for a way of resuming that the sweep's own record replaces."""

    def __getstate__(self) -> dict[str, Any]:
        return {}


class _Interruption(_Transient, tune.Stopper):
    def __init__(self, interrupted: Callable[[], object]) -> None:
        self._interrupted = interrupted

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return False

    def stop_all(self) -> bool:
        return bool(self._interrupted())


class _Recorder(_Transient, tune.Callback):
    def __init__(self, folder: SweepFolder, interrupted: Callable[[], object], announce: Callable[[Trial], None]):
        self._folder, self._interrupted, self._announce = folder, interrupted, announce

    def on_trial_result(self, iteration: int, trials: list, trial: Any, result: dict, **info: Any) -> None:
        if "outcome" in result:
            outcome = self._outcome(trial)
            vars(outcome).update(result["outcome"])
            if "rung" in result:
                outcome.rungs.append((result["rung"], result["score"]))
            self._folder.write()

    def on_trial_complete(self, iteration: int, trials: list, trial: Any, **info: Any) -> None:
        if self._outcome(trial).state == "unfinished" and not self._interrupted():
            self._outcome(trial).state = "stopped"
        self._close(trial)

    def on_trial_error(self, iteration: int, trials: list, trial: Any, **info: Any) -> None:
        if not self._interrupted():
            vars(self._outcome(trial)).update(state="failed", error=f"{trial.get_error()}\nIts process died.")
        self._close(trial)

    def _outcome(self, trial: Any) -> Outcome:
        return self._folder.outcomes[trial.config["job"].trial.run]

    def _close(self, trial: Any) -> None:
        self._folder.write()
        if self._outcome(trial).state != "unfinished":
            self._announce(trial.config["job"].trial)
