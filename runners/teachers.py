"""From --teacher flags to teachers, each with the task that it brings."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from agents.players import Adviser, Committee, Player, Script
from agents.scripted import make_player
from envs.errors import UserError
from envs.sc2.interface import find_map
from envs.spec import Spec
from envs.task import Task
from runners.saved import Saved, overlay_task, tasks_of

SCRIPTS = ("scripted", "simple")


@dataclasses.dataclass(frozen=True)
class Teacher:
    """A saved run, or KIND:MAP for a script."""

    name: str
    saved: Saved | None = None

    @classmethod
    def find(cls, name: str, root: str = ".") -> "Teacher":
        kind, _, map_name = name.partition(":")
        return cls(f"{kind}:{find_map(map_name)}") if kind in SCRIPTS else cls(name, Saved.find(name, root))

    @property
    def task_names(self) -> tuple[str, ...]:
        if self.saved is None:
            return (self.name.partition(":")[2],)
        own = self.saved.task_settings()
        return own.get("map") or own.get("env") or ()

    def parts(self, task: Task) -> tuple[str, ...]:
        return self.saved.parts if self.saved else self._script(task).parts

    def player(self, task: Task, spec: Spec, temperature: float) -> Player:
        return Adviser(self.saved.agent(spec), temperature) if self.saved else Script(self._script(task), spec)

    def _script(self, task: Task) -> Any:
        return script(self.name.partition(":")[0], task)


def script(kind: str, task: Task, seed: int = 0) -> Any:
    if task.map is None:
        raise UserError(f"Only the maps have a {kind} player, and {task.name} is not one.")
    return make_player(kind, task.map, task.interface(), seed, macro=task.actions == "macro")


def tasks_of_teachers(teachers: Sequence[Teacher], given: Mapping[str, Any]) -> list[Task]:
    """Refuses teachers that cannot share a student. A script adopts the sizes of the saved teachers beside it."""
    shared = {name: value for name, value in given.items() if name not in ("map", "env")}
    brought = [(teacher, task) for teacher in teachers if teacher.saved for task in teacher.saved.tasks(shared)]
    model = dataclasses.asdict(brought[0][1]) if brought and brought[0][1].map else {}
    for teacher in teachers:
        if teacher.saved is None:
            brought += [(teacher, task) for task in tasks_of(overlay_task(model | {"map": teacher.task_names}, shared))]
    first, first_task = brought[0]
    first_spec = first_task.spec()
    for teacher, task in brought[1:]:
        spec = task.spec()
        if not spec.same_spaces(first_spec):
            reason = f"one has {first_spec}, and the other {spec}"
        elif task.step_mul != first_task.step_mul:
            reason = f"their step_mul is {first_task.step_mul} and {task.step_mul}"
        else:
            continue
        raise UserError(f"The teachers {first.name} and {teacher.name} cannot share a student: {reason}.")
    names = dict.fromkeys(name for teacher in teachers for name in teacher.task_names)
    return [Task.of(dataclasses.asdict(first_task) | {"map" if first_task.map else "env": name}) for name in names]


def teachers_of(task: Task, teachers: Sequence[Teacher]) -> list[Teacher]:
    return [teacher for teacher in teachers if task.name in teacher.task_names]


def combined(teachers: Sequence[Teacher], task: Task, spec: Spec, temperature: float) -> Player | None:
    players = [teacher.player(task, spec, temperature) for teacher in teachers_of(task, teachers)]
    return Committee(players, spec) if len(players) > 1 else players[0] if players else None
