"""Tuned settings per task and agent. Later layers override earlier ones, and flags override them all."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from agents.base import Agent
from envs.sc2.interface import MACRO_MAPS, find_map
from envs.task import Task
from runners.presets_gym import GYM_PRESETS
from runners.presets_maps import MAP_PRESETS
from runners.settings import Limits

PRESETS = GYM_PRESETS | MAP_PRESETS


def preset(agent: type[Agent] | str, task: Task, **overrides: Any) -> dict[str, Any]:
    """The settings that the command line would give this agent on this task. `horizon` is how long they train for."""
    kind = Agent.kinds[agent] if isinstance(agent, str) else agent
    family = next((name for base in kind.__mro__ if (name := getattr(base, "name", "")) in PRESETS["vector"]), "a2c")
    settings = settings_for(family, [task], overrides)
    return {name: value for name, value in settings.items() if name in kind.Config.names() or name in overrides}


def task_defaults(agent: str, given: Mapping[str, Any]) -> dict[str, Any]:
    maps = given.get("map", ())
    if agent == "dqn" and maps and all(find_map(name) in MACRO_MAPS for name in maps):
        return {"map": maps, "actions": "macro"}
    return {}


def settings_for(
    agent: str, tasks: Sequence[Task], given: Mapping[str, Any], *, fine_tuning: bool = False
) -> dict[str, Any]:
    """The preset under the flags `given`, with its other values changed to fit them."""
    settings = _layered(agent, tasks, given)
    if len(tasks) > 1:
        # The tasks share the steps equally, so the slowest to learn sets the length.
        longest = max(_layered(agent, [task], given)["total_steps"] for task in tasks)
        settings |= {"total_steps": longest * len(tasks), "target_score": None}
    if tasks[0].backend == "sc2":
        # Each game is a process that wants a core and gigabytes, so the rollout is made long instead of wide.
        settings |= {"envs": 2, "threads": 1, "overlap": False, "steps": max(settings["steps"], 64)}

    if "workers" in given:
        settings["envs"] = max(settings["envs"], given["workers"] * (2 if tasks[0].backend == "sc2" else 1))
    if "demonstrations" in given:
        # A clone plays no episode while it learns, so only evaluations can give it a score.
        settings["eval_steps"] = max(1, (given.get("total_steps") or settings["total_steps"]) // 5)

    # A larger rollout gets more gradient steps, so that each stays the size that was tuned.
    growth = (
        given.get("envs", settings["envs"])
        * given.get("steps", settings["steps"])
        / (settings["envs"] * settings["steps"])
    )
    for name in settings.keys() & {"minibatches", "gradient_steps"}:
        settings[name] = min(max(1, round(settings[name] * growth)), 65_536)
    settings["horizon"] = given.get("total_steps") or settings["total_steps"]
    if given.keys() & set(Limits.names()):
        settings |= dict.fromkeys(Limits.names())
    if fine_tuning and agent in ("a2c", "ppo", "vpg"):
        settings |= {
            "lr": settings["lr"] / 3,
            "floor_coef": min(settings.get("floor_coef", 0), 0.04),  # a stronger pull undoes what the weights know
            "warmup_steps": math.ceil(min(settings["horizon"], settings.get("total_steps") or math.inf) / 25),
        }
    return settings | dict(given)


def _layered(agent: str, tasks: Sequence[Task], given: Mapping[str, Any]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for key in _keys(tasks, given):
        settings |= PRESETS.get(key, {}).get("all", {}) | PRESETS.get(key, {}).get(agent, {})
    return settings


def _keys(tasks: Sequence[Task], given: Mapping[str, Any]) -> list[str]:
    """The tables that apply, from general to particular."""
    task = tasks[0]
    if task.map and task.actions == "macro":
        return ["vector", "macro"]
    if task.map:
        if given.get("network") == "fullyconv":
            return ["units", "fullyconv"]
        return ["units", task.map if len(tasks) == 1 else "several maps"]
    from envs.gym import canonical_id

    spec, name = task.spec(), canonical_id(task.name)
    kinds = {"continuous": spec.action.kind == "box", "images": spec.has_images, "atari": name.startswith("ALE/")}
    return ["vector", *(kind for kind, applies in kinds.items() if applies), name]
