"""Refuses a run that cannot fit in memory, before it starts."""

import contextlib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import psutil

from envs.errors import UserError
from envs.spec import Spec
from envs.task import Task

_TENSORFLOW = 700e6
_TENSORFLOW_ADDRESSES = 3e9  # it maps far more than it touches
_GAME = 60e3  # the largest map's state


def available_bytes() -> float:
    """What is free on the machine, within the container's limit and the process's."""
    room = [float(psutil.virtual_memory().available)]
    for path in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with contextlib.suppress(OSError, ValueError):
            room.append(int(Path(path).read_text()))
    if sys.platform != "win32":
        import resource

        limit = resource.getrlimit(resource.RLIMIT_AS)[0]
        if limit != resource.RLIM_INFINITY:
            room.append(max(0.0, limit - _TENSORFLOW_ADDRESSES))
    return min(room)


def needed_bytes(tasks: Sequence[Task], specs: Sequence[Spec], config: Any) -> dict[str, float]:
    """Rough needs, keyed by the flags that lower each."""
    transitions = config.envs * (config.steps + 1)
    sizes = "--envs, --steps or --screen_size" if config.network == "fullyconv" else "--envs or --steps"
    network = "--screen_size" if config.network == "fullyconv" else "--hidden or --depth"
    # Weights, gradients, two optimiser slots and the copies made while saving, at four bytes each.
    needs = {sizes: _TENSORFLOW, network: 32.0 * _parameters(tasks[0], specs[0], config)}
    for task, spec in zip(tasks, specs, strict=True):
        needs[sizes] += transitions * ((2 + 2 * config.overlap) * spec.observation_bytes + 200)
        needs[sizes] += config.envs * _GAME * bool(task.map)
        needs[sizes] += 4 * max(config.gradient_rows, config.envs) * _activations(task, spec, config)
        if hasattr(config, "replay_size"):
            replay = config.replay_size * (spec.observation_bytes / spec.frame_stack + 42)
            burst = 4 * config.gradient_steps * config.batch_size * spec.observation_bytes
            needs["--replay_size"] = needs.get("--replay_size", 0) + replay
            needs["--gradient_steps or --batch_size"] = burst
    return needs


def require_memory(tasks: Sequence[Task], specs: Sequence[Spec], config: Any) -> None:
    needs, room = needed_bytes(tasks, specs, config), available_bytes()
    if sum(needs.values()) > room:
        raise UserError(
            f"This run needs about {sum(needs.values()) / 1e9:,.1f} GB of memory, and {room / 1e9:,.1f} GB is free. "
            f"Lower {max(needs, key=lambda flags: needs[flags])}."
        )


def _parameters(task: Task, spec: Spec, config: Any) -> float:
    if spec.is_minigame:
        return (
            task.screen_size**2 * 64 * 256 if config.network == "fullyconv" else (6 + config.depth) * config.hidden**2
        )
    inputs = sum(
        sum(leaf.sizes) or leaf.width / (8 if leaf.kind == "image" else 1) for leaf in spec.observations.values()
    )
    return 2 * config.hidden * (inputs + (config.depth - 1) * config.hidden + sum(spec.action.sizes))


def _activations(task: Task, spec: Spec, config: Any) -> float:
    """Numbers held per transition during a gradient step."""
    if not spec.is_minigame:
        inputs = sum(sum(leaf.sizes) or leaf.width for leaf in spec.observations.values())
        return 4 * (inputs + config.depth * config.hidden + sum(spec.action.sizes))
    if config.network == "fullyconv":
        return 450 * task.screen_size**2
    return spec.observations["units"].shape[0] * (80 + (1 + config.depth) * config.hidden) + 30 * config.hidden
