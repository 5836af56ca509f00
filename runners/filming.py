"""Plays one episode into a video."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from agents.players import Player
from envs.batch import Step
from envs.errors import UserError
from envs.sc2.video import Video, watchable
from envs.spec import Observation
from envs.task import Task
from runners.evaluation import score


def film(
    make_player: Callable[[], Player], task: Task, parts: tuple[str, ...], path: Path, seed: int, greedy: bool | None
) -> None:
    if task.map is None:
        raise UserError("--video draws the minigames. For a Gymnasium env, use its own RecordVideo wrapper.")
    interface = watchable(task.interface(parts))
    with Video(path, interface) as video, task.make(1, interface, training=False) as batch:
        total = 0.0

        def draw(observation: Observation, actions: np.ndarray, scores: Any) -> None:
            video.add({name: array[0] for name, array in observation.items()}, actions[0], float(scores[0]))

        def watch(observation: Observation, actions: np.ndarray, step: Step) -> None:
            nonlocal total
            draw(observation, actions, [total])
            total += float(step.rewards[0])

        macros: Any = batch.envs if task.actions == "macro" else None
        if macros:
            macros.on_step = draw  # a macro is several ordinary steps, and each gets a frame
        score(make_player(), batch, 1, seed=seed, greedy=greedy, watch=None if macros else watch)
