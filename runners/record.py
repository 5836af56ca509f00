"""Records a teacher's episodes, for `distill --demonstrations`.

python -m runners.record --teacher scripted:CollectMineralShards --episodes 200 --out shards
"""

import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from agents.players import Player, Script
from envs.batch import Batch, Step
from envs.errors import UserError
from envs.fields import Settings, setting
from envs.spec import Observation
from envs.task import NETWORK_PARTS, Task
from runners import flags
from runners.command import run_command
from runners.evaluation import Evaluation, game_count, quotas, score
from runners.recording import Writer
from runners.teachers import Teacher, script, tasks_of_teachers

_GAMES = 16  # each holds an unfinished episode in memory


@dataclass(frozen=True, kw_only=True)
class Options(Settings):
    teacher: str | None = setting(None, "Saved weights, scripted:MAP or simple:MAP.")
    out: str | None = setting(None, "The folder to make.")
    episodes: int = setting(100, "Episodes to record.", least=2, most=10_000_000)
    network: str = setting(
        "units", "On a map, the student network to keep observations for.", choices=tuple(NETWORK_PARTS)
    )
    greedy: bool | None = setting(
        None, "Take the likeliest action. A policy samples by default, and a Q-network does not."
    )
    seed: int = setting(0, "Seed of the games and the sampling.", least=0, most=2**63 - 1)
    root: str = setting(".", "The folder that holds weights/.")
    json: bool = setting(False, "End stdout with one JSON object.")


def main(arguments: Sequence[str]) -> None:
    groups = {
        "Recording": flags.flags_of(Options),
        "Task (by default, the teacher's)": flags.flags_of(Task, repeated=("map", "env")),
    }
    given = flags.parse(arguments, groups, __doc__)
    options = Options.among(given)
    if not options.teacher or not options.out:
        raise UserError("Say who plays with --teacher, and where the recording goes with --out.")
    folder, teacher = Path(options.out).expanduser(), Teacher.find(options.teacher, options.root)
    if folder.exists():
        raise UserError(f"{folder} already exists. Choose another --out.")
    tasks = teacher.saved.tasks(given) if teacher.saved else tasks_of_teachers([teacher], given)
    if len(tasks) > 1:
        raise UserError(f"{teacher.name} plays several tasks. Choose one with --map or --env.")
    task, kept = tasks[0], NETWORK_PARTS[options.network]
    interface = task.interface(tuple(dict.fromkeys((*kept, *teacher.parts(task)))))
    with task.make(min(_GAMES, game_count(task, options.episodes)), interface, training=False) as batch:
        if teacher.saved:
            teacher.saved.require_fit(task, batch.spec)
        player: Player = (
            teacher.saved.agent(batch.spec) if teacher.saved else Script(script(teacher.name.partition(":")[0], task))
        )
        folder.mkdir(parents=True)
        try:
            writer = Writer(folder, task, Path(teacher.name).name, batch.backend)
            result = _record(player, batch, writer, list(task.spec(kept).observations), options)
        except BaseException:
            shutil.rmtree(folder)
            raise
    print(f"Recorded {options.episodes} episodes of {task.name} in {folder}")
    print(f"Their mean score is {result.mean:,.2f} on {result.backend}")
    if options.json:
        print(json.dumps(result.summary()))


def _record(player: Player, batch: Batch, writer: Writer, names: list[str], options: Options) -> Evaluation:
    running: list[list[dict[str, np.ndarray]]] = [[] for _ in range(batch.count)]
    wanted = quotas(options.episodes, batch.count)

    def watch(observation: Observation, actions: np.ndarray, step: Step) -> None:
        columns = {f"observations/{name}": observation[name] for name in names}
        columns |= {"actions": batch.spec.to_env(actions), "rewards": step.rewards}
        for env in np.flatnonzero(wanted):
            if step.valid[env]:
                running[env].append({name: column[env].copy() for name, column in columns.items()})
            else:
                running[env] = []  # a broken game's episode is dropped
        for episode in step.episodes:
            if wanted[episode.env]:
                wanted[episode.env] -= 1
                writer.add({name: np.array([row[name] for row in running[episode.env]]) for name in columns})
                running[episode.env] = []

    result = score(player, batch, options.episodes, seed=options.seed, greedy=options.greedy, watch=watch)
    writer.finish()
    return result


if __name__ == "__main__":
    run_command(main)
