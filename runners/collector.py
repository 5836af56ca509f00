"""Plays a batch of games with an agent, and hands back rollouts."""

import itertools
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from agents.base import Agent
from agents.checkpoint import grouped, under
from agents.players import Player
from agents.rollout import Decision, Rollout
from envs.batch import Batch, Episode

_ADVICE = ("actions", "log_probs", "summary", "values")


class Experience(NamedTuple):
    """One rollout per task, and what happened on the way."""

    rollouts: list[Rollout]
    episodes: list[list[Episode]]  # per task: whole ones that the agent played with no help from a teacher
    env_seconds: float
    acting_seconds: float


class Source(Protocol):
    """Whatever feeds the loop: games here, games on workers, or a recording."""

    names: list[str]  # of the tasks
    backend: str

    def collect(self) -> Experience: ...

    def get_state(self) -> dict[str, np.ndarray]: ...

    def set_state(self, state: Mapping[str, np.ndarray]) -> None: ...

    def close(self) -> None: ...


def game_seed(*entropy: int) -> int:
    """Game i of a batch gets seed + i, so batches with neighbouring seeds would share their games without this."""
    return int(np.random.SeedSequence(entropy).generate_state(1)[0] >> 2)


def forget(memory: np.ndarray | None, ended: np.ndarray) -> np.ndarray | None:
    return None if memory is None else np.where(ended[:, None], np.float32(0), memory)


class Collector:
    """One task's games. Collectors of one agent differ in `stream`, which separates their random numbers."""

    def __init__(self, agent: Agent, batch: Batch, teacher: Player | None = None, stream: int = 0) -> None:
        self.agent, self.batch, self.teacher, self._stream = agent, batch, teacher, 1000 + stream
        self._memories = {
            "agent": agent.blank_memory(batch.count),
            "teacher": teacher.blank_memory(batch.count) if teacher else None,
        }
        # With overlap, one buffer is learned from while the other fills.
        self._buffers = itertools.cycle(
            [batch.spec.blank_observation(agent.config.steps + 1, batch.count) for _ in range(1 + agent.config.overlap)]
        )
        batch.reset(game_seed(agent.config.seed, agent.updates, self._stream))
        self._unscored = batch.stagger()  # running episodes that were shortened, or that a teacher has acted in

    def collect(self) -> Experience:
        agent, batch, memories = self.agent, self.batch, self._memories
        random, share = agent.random_for(self._stream), agent.teacher_share()
        teacher = None if share is None else self.teacher
        first_memory, started, env_seconds = memories["agent"], time.perf_counter(), 0.0
        decisions, advice, steps, episodes, final_values = [], [], [], [], {}
        self._observations = next(self._buffers)

        for index in range(agent.config.steps):
            self._store(index)
            decision = agent.decide(batch.observation, memories["agent"], random)
            if teacher:
                advice.append(teacher.decide(batch.observation, memories["teacher"], random))
                # A teacher plays whole games, as its orders make sense only after its own selections.
                taught = int((share or 0) * batch.count)
                decision.actions[:taught], self._unscored[:taught] = advice[-1].actions[:taught], True
            before = time.perf_counter()
            step = batch.step(decision.actions)
            env_seconds += time.perf_counter() - before

            if step.final_observation is not None and decision.values is not None:
                final_values[index] = agent.decide(step.final_observation, decision.memory, random).values
            if decision.memory is not None or teacher:
                ended = step.terminated | step.truncated
                memories["agent"] = forget(decision.memory, ended)
                memories["teacher"] = forget(advice[-1].memory, ended) if teacher else memories["teacher"]
            for episode in step.episodes:
                if not self._unscored[episode.env]:
                    episodes.append(episode)
                self._unscored[episode.env] = False
            decisions.append(decision)
            steps.append(step[1:])
        self._store(len(steps))

        *columns, finals, _ = zip(*steps, strict=True)
        rewards, terminated, truncated, valid = map(np.array, columns)
        chosen = _stack(decisions, ("actions", "log_probs", "values"))
        values = next_values = chosen.get("values", np.zeros_like(rewards))
        if "values" in chosen:
            next_values = np.empty_like(values)
            next_values[:-1] = values[1:]
            next_values[-1] = agent.decide(batch.observation, memories["agent"], random).values
            for index, final in final_values.items():
                next_values[index] = np.where(truncated[index], final, next_values[index])  # type: ignore[arg-type]
        rollout = Rollout(
            self._observations, chosen["actions"], chosen.get("log_probs", values), values, next_values, rewards,
            terminated, truncated, valid, {index: final for index, final in enumerate(finals) if final is not None},
            first_memory, _stack(advice, _ADVICE) if advice else None,
        )  # fmt: skip
        return Experience([rollout], [episodes], env_seconds, time.perf_counter() - started - env_seconds)

    def get_state(self) -> dict[str, np.ndarray]:
        """Empty where the games cannot be saved: they start again, and so do the memories."""
        games = self.batch.get_state()
        memories = {name: memory for name, memory in self._memories.items() if memory is not None}
        return games and {**grouped("batch", games), **grouped("memory", memories), "unscored": self._unscored.copy()}

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        if state:
            self.batch.set_state(under("batch", state))
            self._memories.update(under("memory", state))
            self._unscored[:] = state["unscored"]

    def _store(self, index: int) -> None:
        for name, buffer in self._observations.items():
            buffer[index] = self.batch.observation[name]


class Games:
    """The source that plays every task in this process. `teachers` has one entry per batch."""

    def __init__(
        self, agent: Agent, batches: Sequence[Batch], teachers: Sequence[Player | None] = (), first_stream: int = 0
    ) -> None:
        agent.has_teacher = any(teachers)
        pairs = zip(batches, teachers or [None] * len(batches), strict=True)
        self.collectors = [Collector(agent, *pair, first_stream + task) for task, pair in enumerate(pairs)]
        self.names, self.backend = [batch.name for batch in batches], batches[0].backend

    def collect(self) -> Experience:
        parts = [collector.collect() for collector in self.collectors]
        return Experience(
            [part.rollouts[0] for part in parts],
            [part.episodes[0] for part in parts],
            sum(part.env_seconds for part in parts),
            sum(part.acting_seconds for part in parts),
        )

    def get_state(self) -> dict[str, np.ndarray]:
        states = [grouped(str(task), collector.get_state()) for task, collector in enumerate(self.collectors)]
        return {name: array for state in states for name, array in state.items()}

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        for task, collector in enumerate(self.collectors):
            collector.set_state(under(str(task), state))

    def close(self) -> None:
        for collector in self.collectors:
            collector.batch.close()


def _stack(decisions: list[Decision], fields: tuple[str, ...]) -> dict[str, np.ndarray]:
    known = [field for field in fields if getattr(decisions[0], field) is not None]
    return {field: np.array([getattr(decision, field) for decision in decisions]) for field in known}
