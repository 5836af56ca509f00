"""Tries many settings and seeds on Ray Tune, and ranks them.

python -m runners.sweep --agent a2c --map MoveToBeacon --seeds 2 --grid lr=1e-3,3e-3 --total_steps 100000
python -m runners.sweep --agent ppo --env CartPole-v1 --random lr=1e-4:1e-2:log --samples 16 --asha

Any other flag of the agent's own command passes through to every trial.
The same command again goes on with an interrupted sweep.
"""

import importlib.util
import json
import shlex
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from envs.errors import UserError, missing_extra
from envs.workers import count_cores
from runners import flags
from runners.cluster import connected, split_address
from runners.command import deferred_signals, run_command
from runners.flags import Flag, flags_of
from runners.memory import available_bytes
from runners.plan import flag_groups
from runners.settings import GoingOn, Output, Place, Scaling
from runners.sweep_folder import SweepFolder
from runners.sweep_plan import UNSAVED, Search, Sweep, Trial
from runners.sweep_results import rank, table, text_of, write_results

GROUPS = {
    "Search": flags_of(Search),
    "Files": [*flags_of(Place, without=("run",)), Flag("run", str, "The sweep's name, which its trials' start with.")],
    "Going on": [Flag("restore", bool, "Continue the sweep --run, or else the newest, with its saved flags.")],
    "Cluster": flags_of(Scaling, without=("workers",)),
    "Output": flags_of(Output, without=("debug", "eager", "profile")),
}


def main(arguments: Sequence[str]) -> int:
    given, folder = read_flags(arguments)
    sweep, address = Sweep(given), given.get("ray_address")
    if address:
        split_address(address)
    if not all(importlib.util.find_spec(name) for name in ("ray", "pyarrow", "pandas")):
        raise missing_extra("A sweep", "ray")
    trials, signals = sweep.trials(folder.name), list[int]()
    with folder.opened(_saved_part(given), [trial.run for trial in trials]):
        left = [trial for trial in trials if not folder.outcomes[trial.run].is_final]
        print(f"Sweep {folder.name}: {len(trials)} trials, {len(left)} of them to run", flush=True)
        if left:
            signals = _run(sweep, left, folder, address)
        done = [outcome for outcome in folder.outcomes.values() if outcome.is_final]
        result: dict[str, Any] = {"run": folder.name, "trials": len(trials), "done": len(done)}
        if signals:
            place = {"root": given.get("root"), "ray_address": address, "cores": given.get("cores"), "run": folder.name}
            words = [word for name, value in place.items() if value for word in (f"--{name}", str(value))]
            command = shlex.join(["python", "-m", "runners.sweep", *words, "--restore"])
            print(f"{len(done)} of {len(trials)} trials are done. Continue with: {command}")
        else:
            result |= _conclude(sweep, trials, folder)
    if given.get("json"):
        print(json.dumps(result))
    return 128 + signals[0] if signals else 0


def read_flags(arguments: Sequence[str]) -> tuple[dict[str, Any], SweepFolder]:
    """The sweep's flags, and the folder that it has or will have."""
    own = flags.parse_known(arguments, GROUPS, __doc__)[0]
    place = Place.among(own)
    named = None if place.run is None else SweepFolder(place.root, place.run)
    earlier = [named.read()] if named and named.file.exists() else [] if named else list(SweepFolder.all_in(place.root))
    nothing_to_restore = UserError(f"There is nothing to restore: {place.root} has no such sweep.")
    if own.get("restore") and not earlier:
        raise nothing_to_restore
    kind = Search.among(earlier[0].flags | own if own.get("restore") else own).kind
    listed = {flag.name for group in GROUPS.values() for flag in group}
    passed = [flag for group in flag_groups(kind).values() for flag in group if flag.name not in listed]
    given = flags.parse(arguments, {**GROUPS, "Trials": passed}, __doc__)
    wanted = _saved_part(given)
    if GoingOn.among(given).restore:
        for folder in earlier:
            if all(folder.flags.get(name) == value for name, value in wanted.items()):
                return folder.flags | given, folder
        if named:
            raise UserError(f"A sweep's flags cannot change on a restore. Those of {named.name!r} are in {named.file}.")
        raise nothing_to_restore
    tasks = given.get("map") or given.get("env") or ()
    stem = f"sweep-{given['agent']}-{'+'.join(tasks) or 'tasks'}"
    same = next((folder for folder in earlier if folder.flags == wanted), None)
    return given, named or same or SweepFolder.next_numbered(place.root, stem)


def _saved_part(given: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in given.items() if name not in UNSAVED}


def _run(sweep: Sweep, trials: list[Trial], folder: SweepFolder, address: str | None) -> list[int]:
    """Returns the signals that interrupted it."""

    def announce(trial: Trial) -> None:
        outcome = folder.outcomes[trial.run]
        values = "".join(f" {name}={text_of(value)}" for name, value in trial.candidate.values.items())
        if outcome.error:
            print(f"warning: {trial.run}{values} failed: {_last_line(outcome.error)}", file=sys.stderr)
            return
        score = "no episode" if outcome.score is None else f"score {outcome.score:,.2f} on {outcome.backend}"
        print(f"{trial.run}{values}: {outcome.state} at {outcome.env_steps:,} steps, {score}", flush=True)

    cores, at_once = max(sum(trial.candidate.cores) for trial in trials), None
    if not address:
        cores = max(cores, count_cores())
        fitting = max(1, int(available_bytes() / max(trial.candidate.memory for trial in trials)))
        at_once = fitting if fitting < cores else None
    with connected(address, cores, show_output=False), deferred_signals() as signals:
        from runners.sweep_tune import run_trials

        run_trials(sweep, trials, folder, at_once, lambda: signals, announce)
    return signals


def _conclude(sweep: Sweep, trials: list[Trial], folder: SweepFolder) -> dict[str, Any]:
    rows = rank(trials, folder.outcomes)
    if rows[0].mean is None:
        errors = [_last_line(outcome.error) for outcome in folder.outcomes.values() if outcome.error]
        cause = f"{errors[0]} More is in {folder.file}." if errors else "No episode ended: give them more steps."
        raise UserError(f"No trial has a score. {cause}")
    print(f"\n{table(rows)}\n")
    write_results(sweep, folder, rows)
    print(f"results.csv, curves.png and best.flags are in {folder.path}")
    return {"backend": rows[0].backend, "best": rows[0].settings, "ranking": [row._asdict() for row in rows]}


def _last_line(text: str) -> str:
    return text.strip().splitlines()[-1]


if __name__ == "__main__":
    run_command(main)
