"""Spreads the games and the acting over Ray actors. Each runs the ordinary collector on its share of the games."""

import contextlib
import copy
import itertools
import sys
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from agents.base import Agent
from agents.checkpoint import grouped, under
from envs.errors import UserError
from envs.workers import WorkerError, count_cores
from runners.building import make_agent, make_batches, make_teachers
from runners.cluster import connected, use_cores
from runners.collector import Experience, Games
from runners.memory import available_bytes
from runners.plan import Plan
from runners.shares import join_experience, share_games

MOST_REPLACEMENTS = 3  # of one worker, with no answer in between
PLACING_SECONDS = 600.0
_CLOSE_SECONDS = 10.0
_WORKER_BYTES = 400e6


def cores_to_play(plan: Plan, games: int) -> int:
    """The real game is a process per env. Tasks take turns, so they share their cores."""
    return games if plan.tasks[0].backend == "sc2" else 1


def cores_of_workers(plan: Plan) -> list[int]:
    workers = plan.scaling.workers
    return [cores_to_play(plan, len(games)) for games in share_games(plan.config.envs, workers)] if workers else []


class RolloutWorker:
    """Lives in an actor. It is built by `start`, as Ray reports an error in a constructor as a death."""

    def __init__(self) -> None:
        self._cleanup = contextlib.ExitStack()

    def start(self, plan: Plan, index: int, cores: int, env_steps: int, updates: int) -> tuple[list[str], str]:
        use_cores(cores)
        games = share_games(plan.config.envs, plan.scaling.workers)[index]
        batches = make_batches(plan, len(games), self._cleanup)
        self._agent = agent = make_agent(plan)
        agent.env_steps, agent.updates = env_steps, updates  # the games' seeds depend on them
        agent.teacher_share = _own_share(agent.teacher_share, games, plan.config.envs)  # type: ignore[method-assign]
        self._games = Games(agent, batches, make_teachers(plan), first_stream=index * len(batches))
        return self._games.names, self._games.backend

    def collect(self, weights: Mapping[str, np.ndarray], env_steps: int, updates: int) -> Experience:
        self._agent.set_weights(weights)
        self._agent.env_steps, self._agent.updates = env_steps, updates
        return self._games.collect()

    def get_state(self) -> dict[str, np.ndarray]:
        return self._games.get_state()

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        self._games.set_state({name: array.copy() for name, array in state.items()})

    def ping(self) -> None:
        """Answers as soon as Ray has placed the actor."""

    def close(self) -> None:
        self._cleanup.close()


def _own_share(share_of_all: Callable[[], float | None], games: range, total: int) -> Callable[[], float | None]:
    """A teacher plays the first games of the whole run. Rounding down on each worker would give it too few."""

    def own_share() -> float | None:
        share = share_of_all()
        if share is None:
            return None
        taught = min(max(int(share * total) - games.start, 0), len(games))
        return (taught + 0.5) / len(games)

    return own_share


class Workers:
    """The source that plays on Ray. Every rollout is played with the learner's latest weights."""

    def __init__(self, plan: Plan, agent: Agent) -> None:
        self._agent, self._count = agent, plan.scaling.workers
        self._shares, self._cores = share_games(plan.config.envs, self._count), cores_of_workers(plan)
        self._threads = 1
        self._actors: dict[int, Any] = {}
        agent.has_teacher = bool(plan.teachers)
        with contextlib.ExitStack() as cleanup:
            # A sweep's trial is inside Ray already.
            if not ("ray" in sys.modules and sys.modules["ray"].is_initialized()):
                if not plan.scaling.ray_address:
                    _require_memory(self._count)
                    self._threads = max(1, count_cores() // self._count)
                cleanup.enter_context(connected(plan.scaling.ray_address, sum(self._cores)))
            import ray

            self._ray: Any = ray
            self._actor_class = self._ray.remote(RolloutWorker)
            portable = copy.copy(plan)
            portable.folder = portable.start = None
            self._plan = ray.put(portable)
            cleanup.callback(self._close_actors)
            self._actors = {index: self._new_actor(index) for index in range(self._count)}
            self._await_placing(list(self._actors.values()))
            answers = self._ask(self._start)
            self.names, self.backend = answers[0]
            if len(backends := sorted({backend for _, backend in answers})) > 1:
                raise UserError(f"The workers play on different backends: {' and '.join(backends)}. Check SC2PATH.")
            self._cleanup = cleanup.pop_all()

    def collect(self) -> Experience:
        agent, started = self._agent, time.perf_counter()
        weights = self._ray.put(agent.get_weights())
        parts = self._ask(lambda index: self._actors[index].collect.remote(weights, agent.env_steps, agent.updates))
        return join_experience(parts, self._shares, time.perf_counter() - started)

    def get_state(self) -> dict[str, np.ndarray]:
        state: dict[str, np.ndarray] = {}
        for index, own in enumerate(self._ask(lambda index: self._actors[index].get_state.remote())):
            state |= grouped(self._group(index), own)
        return state

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        self._ask(lambda index: self._actors[index].set_state.remote(under(self._group(index), state)))

    def close(self) -> None:
        self._cleanup.close()

    def _group(self, index: int) -> str:
        """With another number of workers, none finds its state, and so the games start again."""
        return f"worker-{index}-of-{self._count}"

    def _new_actor(self, index: int) -> Any:
        return self._actor_class.options(num_cpus=self._cores[index]).remote()

    def _start(self, index: int) -> Any:
        agent = self._agent
        return self._actors[index].start.remote(self._plan, index, self._threads, agent.env_steps, agent.updates)

    def _await_placing(self, actors: list[Any]) -> None:
        pings = [actor.ping.remote() for actor in actors]
        if waiting := self._ray.wait(pings, num_returns=len(pings), timeout=PLACING_SECONDS)[1]:
            raise UserError(f"Ray found no free cores for {len(waiting)} of the --workers in {PLACING_SECONDS:g} s.")

    def _ask(self, call: Callable[[int], Any]) -> list[Any]:
        """Makes a call on every worker at once, and returns their answers in order."""
        pending = [call(index) for index in range(self._count)]
        return [self._answer(index, future, call) for index, future in enumerate(pending)]

    def _answer(self, index: int, future: Any, call: Callable[[int], Any]) -> Any:
        errors, name = self._ray.exceptions, f"Worker {index + 1} of {self._count}"
        for replacements in itertools.count():
            try:
                if replacements:
                    self._ray.kill(self._actors[index])
                    self._actors[index] = self._new_actor(index)
                    self._await_placing([self._actors[index]])
                    future = self._start(index)
                    if call != self._start:
                        self._ray.get(future)
                        future = call(index)
                return self._ray.get(future)
            except errors.RayTaskError as error:
                if isinstance(error.cause, UserError):
                    raise error.cause from None
                raise WorkerError(f"{name} failed:\n{error}") from None
            except (errors.RayActorError, errors.ObjectLostError, errors.OutOfMemoryError) as error:
                if replacements == MOST_REPLACEMENTS:
                    raise UserError(f"{name} died {replacements + 1} times in a row. {error}") from None
                print(f"warning: {name} died. Another takes its place, with new games.", file=sys.stderr)

    def _close_actors(self) -> None:
        closing = [actor.close.remote() for actor in self._actors.values()]
        self._ray.wait(closing, num_returns=len(closing), timeout=_CLOSE_SECONDS)
        for actor in self._actors.values():
            self._ray.kill(actor)


def _require_memory(workers: int) -> None:
    if workers * _WORKER_BYTES > (room := available_bytes()):
        raise UserError(
            f"{workers} workers need about {workers * _WORKER_BYTES / 1e9:,.1f} GB of memory, and {room / 1e9:,.1f} GB "
            "is free. Lower --workers, or give --ray_address."
        )
