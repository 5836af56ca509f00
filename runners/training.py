"""The training command, which `runners.a2c` and its siblings each run with their own agent."""

import contextlib
import json
import shlex
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from agents.base import Agent
from agents.checkpoint import Checkpoint, grouped, under
from agents.players import Player
from agents.scripted.baselines import BASELINES
from envs.errors import UserError
from envs.task import Task
from runners import flags
from runners.building import make_agent, make_batches, make_teachers
from runners.collector import Source
from runners.command import deferred_signals
from runners.demonstrations import Demonstrations
from runners.display import Display
from runners.evaluation import game_count, score
from runners.loop import Report, play_here
from runners.plan import Plan, flag_groups, make_plan
from runners.run_folder import RunFolder, checkpoints_in, newest_checkpoint
from runners.saved import warn_of_other_rules
from runners.session import Session
from runners.shares import share_games

_TEACHER_EPISODES = 32


def command_name(kind: type[Agent]) -> str:
    return "distill" if kind.name == "student" else kind.name


def main(kind: type[Agent], arguments: Sequence[str], usage: str | None) -> int:
    given = flags.parse(arguments, flag_groups(kind), usage or "")
    result = run_training(kind, given)
    if given.get("json"):
        print(json.dumps(result))
    return 128 + result["signal"] if "signal" in result else 0


def run_training(
    kind: type[Agent], given: Mapping[str, Any], watch: Callable[[Report], object] | None = None
) -> dict[str, Any]:
    """Carries out the flags `given`, and returns what --json prints. Training stops early if `watch` returns true."""
    started = time.monotonic()
    plan = make_plan(kind, given)
    with contextlib.ExitStack() as cleanup:
        folder, checkpoint = plan.folder, None
        if folder and plan.restoring:
            folder.lock()
            cleanup.callback(folder.unlock)
            checkpoint = newest_checkpoint(folder.weights)
            header = checkpoint.header
            if limit := plan.limits.reached(header["env_steps"], header["seconds"], header["settled_score"]):
                print(f"The run {folder.name} has reached {limit} already. A larger limit continues it.")
                return _result(folder, header["backend"], header["env_steps"], None, header["score"])
        session = _start(plan, checkpoint, cleanup, started)
        del checkpoint  # it may hold a whole replay memory
        return _train(session, watch)


def _start(plan: Plan, checkpoint: Checkpoint | None, cleanup: contextlib.ExitStack, started: float) -> Session:
    """All that can still refuse the run comes first, and only then is its folder made."""
    plays_here = not (plan.scaling.workers or plan.recordings)
    shares = share_games(plan.config.envs, min(plan.config.threads, plan.config.envs)) if plays_here else []
    batches = [make_batches(plan, len(games), cleanup) for games in shares]
    agent, teachers = make_agent(plan), make_teachers(plan)
    if checkpoint:
        warn_of_other_rules("This run", checkpoint)
        agent.restore(checkpoint)
    elif plan.start:
        weights = plan.start.checkpoint.arrays
        # The values are in the units of the old task's rewards, which mean nothing on another.
        same_tasks = plan.start.tasks({}) == plan.tasks if plan.start.task_settings().get("map") else False
        agent.set_weights(weights if same_tasks else grouped("network", under("network", weights)))
    source = play_here(agent, batches, teachers, cleanup) if plays_here else _other_source(plan, agent, cleanup)
    references = checkpoint.header["references"] if checkpoint else _references(plan, teachers, source.backend)

    count = game_count(plan.tasks[0], plan.checking.eval_episodes, plan.config.network)
    trials = make_batches(plan, count, cleanup, training=False) if plan.checking.eval_steps else []

    def evaluate() -> dict[str, float]:
        return {
            batch.name: score(agent, batch, plan.checking.eval_episodes, seed=plan.config.seed + 1).mean
            for batch in trials
        }

    folder = plan.folder if plan.folder and plan.restoring else _create_folder(plan, agent, cleanup)
    session = Session(plan, folder, agent, source, references, evaluate, started)
    if checkpoint:
        session.restore(checkpoint)
        # Damaged newer checkpoints would otherwise outrank the ones to come.
        for path in checkpoints_in(folder.weights):
            if int(path.stem.rpartition("-")[2]) > agent.env_steps:
                path.replace(path.with_suffix(".damaged"))
    folder.write_settings(plan.settings)
    return session


def _other_source(plan: Plan, agent: Agent, cleanup: contextlib.ExitStack) -> Source:
    if plan.recordings:
        return Demonstrations(agent, plan.recordings)
    from runners.workers import Workers  # imports Ray

    return cleanup.enter_context(contextlib.closing(Workers(plan, agent)))


def _create_folder(plan: Plan, agent: Agent, cleanup: contextlib.ExitStack) -> RunFolder:
    tasks = plan.tasks[0].name if len(plan.tasks) == 1 else f"{len(plan.tasks)}-tasks"
    folder = plan.folder or RunFolder.create_numbered(plan.place.root, f"{command_name(plan.kind)}-{tasks}")
    folder.lock()
    cleanup.callback(folder.unlock)
    if not folder.died_at_birth:
        raise UserError(f"The run {folder.name!r} already exists: another process has just made it.")
    cleanup.callback(lambda: None if agent.updates else folder.discard())
    for index, teacher in enumerate(plan.teachers):
        if teacher.saved:
            folder.save(f"teacher-{index}", teacher.saved.checkpoint)
    return folder


def _references(plan: Plan, teachers: Sequence[Player | None], backend: str) -> dict[str, dict[str, float]]:
    """The scores that the panel sets beside the agent's."""
    references = {task.name: _baselines(task, backend) for task in plan.tasks}
    references |= {recording.task.name: {"teacher": recording.mean_reward} for recording in plan.recordings}
    for task, teacher in zip(plan.tasks, teachers, strict=True):
        if teacher:
            episodes = _TEACHER_EPISODES if task.backend == "sim" else 2
            with task.make(game_count(task, episodes), task.interface(plan.parts(task)), training=False) as batch:
                references[task.name] = {"teacher": score(teacher, batch, episodes, seed=plan.config.seed).mean}
    return references


def _baselines(task: Task, backend: str) -> dict[str, float]:
    if task.map not in BASELINES or task.actions != "full" or task.step_mul != Task.step_mul:
        return {}
    baseline, suffix = BASELINES[task.name], "" if backend == "sim" else " on sim"
    return {f"random{suffix}": baseline.random, f"scripted{suffix}": baseline.scripted}


def _train(session: Session, watch: Callable[[Report], object] | None) -> dict[str, Any]:
    plan, folder, agent = session.plan, session.folder, session.agent
    going_on = f", from step {agent.env_steps:,}" if plan.restoring else ""
    title = f"{plan.kind.__name__} on {', '.join(session.source.names)} ({session.source.backend})"
    with deferred_signals() as signals:
        print(f"{title}: {agent.parameter_count:,} parameters{going_on}")
        print(f"Weights go to {folder.weights}, and logs to {folder.logs}", flush=True)
        with Display(folder.name, session.references) as display:
            for report, last in session.run(lambda report: (watch and watch(report)) or signals):
                if last or display.is_due:
                    display.show(session.status(report))

    result = _result(folder, report.backend, report.env_steps, session.steps_per_second, report.score)
    result |= {"seconds": session.seconds, "scores": report.scores}
    if isinstance(session.source, Demonstrations):
        result |= {name.replace("/", "_"): value for name, value in session.source.held_out().items()}
        print(f"Held-out episodes: {session.source.describe(result)}")
    limit = session.limit_reached
    if signals and not limit:
        root = [] if plan.place.root == "." else ["--root", plan.place.root]
        command = ["python", "-m", f"runners.{command_name(plan.kind)}", *root, "--run", folder.name, "--restore"]
        print(f"Saved at step {report.env_steps:,}. Continue with: {shlex.join(command)}")
        return result | {"signal": signals[0]}
    print(f"Stopped at {limit}." if limit else "Stopped.", end=" ")
    print(f"Evaluate with: python -m runners.evaluate --weights {shlex.quote(str(folder.weights))}")
    return result


def _result(
    folder: RunFolder, backend: str, env_steps: int, speed: float | None, score: float | None
) -> dict[str, Any]:
    return {"run": folder.name, "backend": backend, "env_steps": env_steps, "steps_per_second": speed, "score": score}
