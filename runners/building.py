"""Builds the parts that a plan describes, in the training process or on a worker."""

import contextlib
import dataclasses

from agents.base import Agent
from agents.players import Player
from envs.batch import Batch
from envs.sc2.spaces import RULES_VERSION
from runners.command import start_tensorflow
from runners.plan import Plan
from runners.teachers import combined

SMALL_PRODUCT = 2**25  # multiplications in one layer; below this, sharing it among threads costs more than it saves


def is_small(plan: Plan) -> bool:
    config = plan.config
    if plan.spec.is_minigame or plan.spec.has_images or config.threads > 1:
        return False
    inputs = sum(sum(leaf.sizes) or leaf.width for leaf in plan.spec.observations.values())
    return config.gradient_rows * config.hidden * max(config.hidden, inputs) <= SMALL_PRODUCT


def make_agent(plan: Plan) -> Agent:
    start_tensorflow(one_thread=is_small(plan))
    agent = plan.kind(plan.spec, eager=plan.output.eager, **dataclasses.asdict(plan.config))
    agent.header = {"tasks": [dataclasses.asdict(task) for task in plan.tasks]}
    if plan.tasks[0].map:
        agent.header["rules_version"] = RULES_VERSION
    return agent


def make_batches(plan: Plan, count: int, cleanup: contextlib.ExitStack, *, training: bool = True) -> list[Batch]:
    return [
        cleanup.enter_context(task.make(count, task.interface(plan.parts(task)), training=training))
        for task in plan.tasks
    ]


def make_teachers(plan: Plan) -> list[Player | None]:
    return [
        combined(plan.teachers, task, spec, plan.teaching.temperature)
        for task, spec in zip(plan.tasks, plan.specs, strict=True)
    ]
