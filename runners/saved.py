"""Finds saved weights from what a user types, and fits them to a task."""

import dataclasses
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agents.base import WEIGHT_GROUPS, Agent
from agents.checkpoint import Checkpoint, read_checkpoint
from envs.errors import UserError
from envs.sc2.spaces import RULES_VERSION
from envs.spec import Spec
from envs.task import NETWORK_PARTS, Task
from runners.command import start_tensorflow
from runners.run_folder import SUFFIX, newest_checkpoint


@dataclasses.dataclass(frozen=True)
class Saved:
    """Weights that have been read and checked, before TensorFlow is imported."""

    name: str
    checkpoint: Checkpoint

    @classmethod
    def find(cls, name: str, root: str | Path = ".", *, best: bool = False) -> "Saved":
        """`name` is a checkpoint file, a run's folder, the name of a run under `root`, or pretrained:NAME."""
        root = Path(root).expanduser()
        if name.startswith("pretrained:"):
            path = shipped(name.removeprefix("pretrained:"))
        else:
            candidates = (root / name, Path(name).expanduser(), root / "weights" / name)
            path = next((candidate for candidate in candidates if candidate.exists()), Path(name))
        if path.is_dir() and not best:
            return cls(name, newest_checkpoint(path, WEIGHT_GROUPS))
        return cls(name, read_checkpoint(path / f"best{SUFFIX}" if path.is_dir() else path, WEIGHT_GROUPS))

    @property
    def config(self) -> dict[str, Any]:
        return self.checkpoint.header["config"]

    @property
    def spec(self) -> Spec:
        return Spec.from_dict(self.checkpoint.header["spec"])

    @property
    def parts(self) -> tuple[str, ...]:
        return NETWORK_PARTS[self.config["network"]]

    def task_settings(self) -> dict[str, Any]:
        """The Task flags that these weights were trained with."""
        tasks = self.checkpoint.header.get("tasks")
        return settings_of_tasks([Task.of(task) for task in tasks]) if tasks else {}

    def tasks(self, given: Mapping[str, Any]) -> list[Task]:
        """The weights' own tasks, changed by the Task flags in `given`."""
        own = self.task_settings()
        if not own and not given.keys() & {"map", "env"}:
            raise UserError(f"{self.name} does not say what it was trained on. Name the task with --map or --env.")
        for env_id in own.get("env", ()):
            require_named(env_id, given, self.name)
        return tasks_of(overlay_task(own, given))

    def require_fit(self, task: Task, spec: Spec) -> None:
        # Clicks of the `units` network do not depend on the screen's size.
        resizable = spec.is_minigame and self.spec.is_minigame and self.config["network"] == "units"
        if not resizable and not self.spec.same_spaces(spec):
            raise UserError(f"{self.name} was made for another task: it has {self.spec}, and {task.name} has {spec}.")

    def agent(self, spec: Spec) -> Agent:
        warn_of_other_rules(self.name, self.checkpoint)
        start_tensorflow()
        return Agent.from_checkpoint(self.checkpoint, spec)


def shipped(name: str) -> Path:
    known = {path.stem: path for path in (Path(__file__).parent.parent / "weights" / "pretrained").glob(f"*{SUFFIX}")}
    if name not in known:
        raise UserError(f"No weights are shipped as {name!r}. These are: {', '.join(sorted(known))}.")
    return known[name]


def warn_of_other_rules(name: str, checkpoint: Checkpoint) -> None:
    version = checkpoint.header.get("rules_version", RULES_VERSION)
    if version != RULES_VERSION:
        print(
            f"warning: {name} learned under version {version} of the rules; this is {RULES_VERSION}.", file=sys.stderr
        )


def overlay_task(own: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Task flags `given` over those of saved weights. A task of the other kind replaces them all."""
    given = {name: given[name] for name in Task.names() if name in given}
    if ("map" in given and not own.get("map")) or "env" in given:
        own = {}
    if "screen_size" in given:
        own = {name: value for name, value in own.items() if name != "minimap_size"}
    return {**own, **given}


def tasks_of(settings: Mapping[str, Any]) -> list[Task]:
    """One task per --map or --env, which share the other Task flags."""
    shared = {name: settings[name] for name in Task.names() if name in settings and name not in ("map", "env")}
    if "screen_size" in shared:
        shared.setdefault("minimap_size", shared["screen_size"])
    kinds = [kind for kind in ("map", "env") if settings.get(kind)]
    if len(kinds) != 1:
        raise UserError("Name the task with either --map or --env, such as --map MoveToBeacon.")
    names = settings[kinds[0]]
    names = names if isinstance(names, list | tuple) else [names]
    return list(dict.fromkeys(Task.of({kinds[0]: name, **shared}) for name in names))


def settings_of_tasks(tasks: list[Task]) -> dict[str, Any]:
    """The inverse of `tasks_of`."""
    names = tuple(task.name for task in tasks)
    if tasks[0].env:
        return {"env": names}
    return {name: value for name, value in dataclasses.asdict(tasks[0]).items() if name != "env"} | {"map": names}


def require_named(env_id: str | None, given: Mapping[str, Any], source: str) -> None:
    """A file from elsewhere must not decide what code is imported, unless that code is in the current folder."""
    module = (env_id or "").rpartition(":")[0].removesuffix(".py").partition(".")[0]
    is_local = module.isidentifier() and (Path(module).is_dir() or Path(f"{module}.py").is_file())
    if module not in ("", "envs") and not is_local and not given.keys() & {"map", "env"}:
        raise UserError(f"{source} is of {env_id}, which is not in this folder. To import it, add --env {env_id}.")
