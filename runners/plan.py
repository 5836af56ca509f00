"""From flags to a checked plan of a run. Nothing here imports TensorFlow or writes a file, so refusals are quick."""

import dataclasses
import importlib.util
import json
from collections.abc import Mapping
from typing import Any

from agents.base import Agent
from agents.checkpoint import read_checkpoint
from envs.errors import UserError, missing_extra, suggest
from envs.spec import Spec
from envs.task import NETWORK_PARTS, UNEQUAL_SIZES, Task
from runners import presets
from runners.flags import Flag, flags_of
from runners.memory import require_memory
from runners.recording import Recording, tasks_of_recordings
from runners.run_folder import SUFFIX, RunFolder
from runners.saved import Saved, overlay_task, settings_of_tasks, tasks_of
from runners.settings import Checking, Cloning, GoingOn, Limits, Output, Place, Saving, Scaling, Start, Teaching
from runners.teachers import SCRIPTS, Teacher, tasks_of_teachers, teachers_of

# What the weights' shapes and meanings depend on, and so what --init_from passes on.
_ARCHITECTURE = (
    "network",
    "hidden",
    "depth",
    "relations",
    "fading_steps",
    "activation",
    "recurrent",
    "normalize_observations",
    "dueling",
)
_FREE_ON_RESTORE = (*Limits.names(), *Saving.names(), "workers", "demonstrations")


def flag_groups(kind: type[Agent]) -> dict[str, list[Flag]]:
    # Presets supply most learning settings, so the fields' own defaults would mislead.
    learning = [dataclasses.replace(flag, default=None) for flag in flags_of(kind.Config)]
    return {
        "Task": flags_of(Task, repeated=("map", "env")),
        "Learning (defaults come from the task's preset, and are saved in config.json)": learning,
        **({"Teachers": flags_of(Teaching)} if "teacher_fade" in kind.Config.names() else {}),
        **({"Demonstrations": flags_of(Cloning)} if kind.name == "student" else {}),
        "When to stop": flags_of(Limits),
        "Files": flags_of(Place) + flags_of(Saving),
        "Going on": flags_of(GoingOn) + flags_of(Start),
        "Evaluation while training": flags_of(Checking),
        "Workers": flags_of(Scaling),
        "Output": flags_of(Output),
    }


@dataclasses.dataclass
class Plan:
    kind: type[Agent]
    settings: dict[str, Any]  # what config.json holds
    tasks: list[Task]  # those of `settings`; a task remembers its spec
    place: Place
    output: Output
    folder: RunFolder | None  # None until a new run is given its number
    restoring: bool
    teachers: list[Teacher]
    start: Saved | None = None
    ray_address: str | None = None  # never saved: a cluster is joined only when the user names it

    def __post_init__(self) -> None:
        settings = self.settings
        self.config = self.kind.Config.among(settings)
        self.limits, self.saving = Limits.among(settings), Saving.among(settings)
        self.teaching, self.checking = Teaching.among(settings), Checking.among(settings)
        self.scaling = Scaling(workers=settings.get("workers", 0), ray_address=self.ray_address)
        self.recordings = [Recording(path) for path in Cloning.among(settings).demonstrations]
        self._check_scaling()
        self.specs = [task.spec(self.parts(task)) for task in self.tasks]
        for task, spec in zip(self.tasks, self.specs, strict=True):
            if not spec.same_spaces(self.specs[0]):
                first = f"{self.tasks[0].name} has {self.specs[0]}"
                raise UserError(f"One network cannot play both tasks: {first}, and {task.name} has {spec}.")
            for saved in (self.start, *(teacher.saved for teacher in teachers_of(task, self.teachers))):
                if saved:
                    saved.require_fit(task, spec)
        for teacher in self.teachers:
            if not {task.name for task in self.tasks} & set(teacher.task_names):
                raise UserError(f"The teacher {teacher.name} plays none of this run's tasks.")
        for recording, spec in zip(self.recordings, self.specs, strict=False):
            recording.require_fit(spec)
        if self.config.network == "fullyconv" and self.tasks[0].screen_size != self.tasks[0].minimap_size:
            raise UserError(UNEQUAL_SIZES)
        self.config.check(self.spec)
        require_memory(self.tasks, self.specs, self.config)

    def _check_scaling(self) -> None:
        workers = self.scaling.workers
        if self.ray_address and not workers:
            raise UserError("--ray_address needs --workers.")
        if workers and self.recordings:
            raise UserError("--workers play games, and --demonstrations play none.")
        if workers > self.config.envs:
            raise UserError(f"--workers {workers} needs at least as many --envs, not {self.config.envs}.")
        if workers and importlib.util.find_spec("ray") is None:
            raise missing_extra("--workers", "ray")

    def parts(self, task: Task) -> tuple[str, ...]:
        """The parts of the observation that the agent or its teachers read."""
        wanted = [part for teacher in teachers_of(task, self.teachers) for part in teacher.parts(task)]
        return tuple(dict.fromkeys((*NETWORK_PARTS[self.config.network], *wanted)))

    @property
    def spec(self) -> Spec:
        return self.specs[0]


def make_plan(kind: type[Agent], given: Mapping[str, Any]) -> Plan:
    place, going_on, output = Place.among(given), GoingOn.among(given), Output.among(given)
    address = Scaling.among(given).ray_address
    unsaved = (*Place.names(), *GoingOn.names(), *Output.names(), "ray_address")
    given = {name: value for name, value in given.items() if name not in unsaved}
    for group in (kind.Config, Limits, Saving, Teaching, Checking):
        group.among(given)
    folder = None if place.run is None else RunFolder(place.root, place.run)
    wants_restore = going_on.restore or going_on.restore_or_init
    if wants_restore:
        found = folder or _newest_run(kind, place.root, given)
        if found and found.can_restore:
            settings = _restored_settings(kind, found, given)
            teachers = _kept_teachers(found, settings)
            return Plan(kind, settings, tasks_of(settings), place, output, found, True, teachers, None, address)
        if not going_on.restore_or_init:
            where = f"{folder.weights} holds no checkpoint" if folder else f"{place.root} has no such {kind.name} run"
            raise UserError(f"There is nothing to restore: {where}.")
    if folder and folder.exists and not (wants_restore and folder.died_at_birth):
        advice = "Add --restore to continue it, or choose" if folder.can_restore else "It has no checkpoint, so choose"
        raise UserError(f"The run {folder.name!r} already exists. {advice} another --run.")

    teachers = [Teacher.find(name, place.root) for name in given.get("teacher", ())]
    start = Saved.find(given["init_from"], place.root) if "init_from" in given else None
    settings, tasks = _new_settings(kind, given, teachers, start)
    return Plan(kind, settings, tasks, place, output, folder, False, teachers, start, address)


def _new_settings(
    kind: type[Agent], given: dict[str, Any], teachers: list[Teacher], start: Saved | None
) -> tuple[dict[str, Any], list[Task]]:
    names_task = bool(given.keys() & {"map", "env"})
    recordings = [Recording(path) for path in given.get("demonstrations", ())]
    if kind.name == "student" and bool(teachers) == bool(recordings):
        raise UserError("Give either --teacher, such as --teacher scripted:MoveToBeacon, or --demonstrations.")
    if start:
        inherited = {
            name: start.config[name] for name in _ARCHITECTURE if name in start.config.keys() & kind.Config.names()
        }
        given = inherited | given
    if recordings:
        tasks = tasks_of_recordings(recordings, given)
    elif teachers and not names_task:
        tasks = tasks_of_teachers(teachers, given)
    elif start:
        tasks = start.tasks(given)
    else:
        tasks = tasks_of(overlay_task(presets.task_defaults(kind.name, given), given))
    tasks = tasks_of(settings_of_tasks(tasks))  # as a restore will read them
    for task in tasks:
        if kind.name == "student" and teachers and not teachers_of(task, teachers):
            raise UserError(f"No --teacher plays {task.name}.")
    if "network" in given and not start and not (tasks[0].map and tasks[0].actions == "full"):
        raise UserError("--network chooses between the two networks of a map's full actions, which this task has not.")
    kind.check(tasks[0].spec())
    settings = presets.settings_for(kind.name, tasks, given, fine_tuning=start is not None)
    groups: list[Any] = [group.among(settings) for group in (kind.Config, Limits, Saving, Start, Checking)]
    groups += [Teaching.among(settings)] if teachers else []
    groups += [Cloning.among(settings)] if recordings else []
    complete = {name: value for group in groups for name, value in dataclasses.asdict(group).items()}
    return {"agent": kind.name, **settings_of_tasks(tasks), **complete, "workers": settings.get("workers", 0)}, tasks


def _restored_settings(kind: type[Agent], folder: RunFolder, given: dict[str, Any]) -> dict[str, Any]:
    settings = folder.read_settings()
    if settings["agent"] != kind.name:
        raise UserError(f"The run {folder.name!r} was trained by {settings['agent']}, not {kind.name}.")
    known = {"agent", *(flag.name for group in flag_groups(kind).values() for flag in group)}
    for name in settings.keys() - known:
        raise UserError(f"{folder.weights / 'config.json'} has the unknown setting {name!r}.{suggest(name, known)}")
    for name in _differences(settings, {name: given[name] for name in given if name not in _FREE_ON_RESTORE}):
        was = json.dumps(settings.get(name))
        raise UserError(
            f"--{name} cannot change on a restore: {folder.name!r} has {was}. --init_from starts a new run."
        )
    if given.keys() & set(Limits.names()):
        settings |= dict.fromkeys(Limits.names())
    return settings | {name: value for name, value in given.items() if name in _FREE_ON_RESTORE}


def _differences(settings: Mapping[str, Any], given: Mapping[str, Any]) -> list[str]:
    def plain(name: str, value: Any) -> Any:
        value = [value] if name in ("map", "env") and isinstance(value, str) else value
        value = list(dict.fromkeys(value)) if isinstance(value, list | tuple) else value
        return [each.strip().lower() for each in value] if name == "map" and value else value

    return [name for name in given if plain(name, given[name]) != plain(name, settings.get(name))]


def _newest_run(kind: type[Agent], root: str, given: Mapping[str, Any]) -> RunFolder | None:
    task = {name: given[name] for name in ("map", "env", "teacher", "demonstrations", "init_from") if name in given}
    if not task:
        raise UserError("Say what to restore, with --run, --map or --env.")
    if "map" in task:
        tasks_of(given)  # a misspelt map should be called that
    for folder in RunFolder.all_in(root):
        try:
            settings = folder.read_settings()
        except UserError as error:
            raise UserError(f"{error} Mend it, or name the run to restore with --run.") from None
        if settings["agent"] == kind.name and not _differences(settings, task):
            return folder
    return None


def _kept_teachers(folder: RunFolder, settings: Mapping[str, Any]) -> list[Teacher]:
    """A run keeps copies of its teachers, so it can be moved, and is not changed by their further training."""
    return [
        Teacher.find(name)
        if name.partition(":")[0] in SCRIPTS
        else Teacher(name, Saved(name, read_checkpoint(folder.weights / f"teacher-{index}{SUFFIX}")))
        for index, name in enumerate(Teaching.among(settings).teacher)
    ]
