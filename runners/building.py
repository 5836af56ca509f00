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


def make_agent(plan: Plan) -> Agent:
    start_tensorflow()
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
