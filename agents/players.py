"""Scripts and saved agents in one shape, as players to evaluate and as teachers to learn from."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from agents.base import Agent
from agents.distributions import Categorical, certain_summary
from agents.graphs import Metrics
from agents.lazy import Tensor
from agents.rollout import Decision
from envs.spec import Observation, Spec


class Player(Protocol):
    """Every agent is one. A teacher is a player whose decisions carry `log_probs` and a `summary`."""

    def blank_memory(self, count: int) -> np.ndarray | None: ...

    def decide(
        self, observation: Observation, memory: np.ndarray | None, random: np.random.Generator | None
    ) -> Decision: ...


class Script:
    """A player of `agents.scripted`. Given the task's `spec`, it can teach."""

    def __init__(self, player: Any, spec: Spec | None = None) -> None:
        self._player, self._spec = player, spec

    def blank_memory(self, count: int) -> None:
        return None

    def decide(
        self, observation: Observation, memory: np.ndarray | None, random: np.random.Generator | None
    ) -> Decision:
        actions = np.asarray(self._player.act(observation), np.int32)
        actions = actions.reshape(len(actions), -1)
        return Decision(actions) if self._spec is None else _certain(self._spec, Decision(actions))


def _certain(spec: Spec, decision: Decision) -> Decision:
    """As advice from a teacher that would take no other action."""
    actions = decision.actions
    return decision._replace(log_probs=np.zeros(len(actions), np.float32), summary=certain_summary(spec, actions))


class Uniform:
    """The random agent of a Gymnasium task: uniform over the allowed actions."""

    def __init__(self, spec: Spec) -> None:
        self._spec, self._random = spec, np.random.default_rng(0)

    def blank_memory(self, count: int) -> None:
        return None

    def decide(
        self, observation: Observation, memory: np.ndarray | None, random: np.random.Generator | None
    ) -> Decision:
        return Decision(self._spec.uniform_actions(observation, random or self._random))


class Adviser:
    """A saved agent as a teacher. A Q-network teaches the softmax of its values over `temperature`.

    At a temperature of 0, any agent teaches its likeliest action alone.
    """

    def __init__(self, agent: Agent, temperature: float = 0.01) -> None:
        self._agent, self._temperature = agent, temperature
        self._advise = agent.compile(self._advice)

    def blank_memory(self, count: int) -> np.ndarray | None:
        return self._agent.blank_memory(count)

    def decide(
        self, observation: Observation, memory: np.ndarray | None, random: np.random.Generator | None
    ) -> Decision:
        agent = self._agent
        if not self._temperature:
            return _certain(agent.spec, agent.decide(observation, memory, None))
        return Decision(**self._advise(agent.network.select(observation), memory, agent.noise(observation, random)))

    def _advice(self, observation: dict[str, Tensor], memory: Tensor | None, noise: Tensor | None) -> Metrics:
        distribution: Any
        distribution, values, memory = self._agent.network(observation, memory)
        if self._agent.acts_greedily:
            distribution = Categorical(distribution.logits / self._temperature, self._agent.spec.action.sizes)
        actions, log_probs = distribution.sample(noise)
        decision = Decision(actions, log_probs, values, memory, distribution.summary())
        return {name: output for name, output in decision._asdict().items() if output is not None}


class Committee:
    """Several teachers of one task, averaged: their mean distribution, and each row's sample from one of them."""

    def __init__(self, teachers: Sequence[Player], spec: Spec) -> None:
        self._teachers, self._spec = teachers, spec
        memories = [teacher.blank_memory(1) for teacher in teachers]
        self._edges = np.cumsum([0, *(0 if memory is None else memory.shape[1] for memory in memories)])

    def blank_memory(self, count: int) -> np.ndarray | None:
        return np.zeros((count, self._edges[-1]), np.float32) if self._edges[-1] else None

    def decide(
        self, observation: Observation, memory: np.ndarray | None, random: np.random.Generator | None
    ) -> Decision:
        decisions: list[Any] = [
            teacher.decide(observation, memory[:, start:end] if memory is not None and end > start else None, random)
            for teacher, start, end in zip(self._teachers, self._edges[:-1], self._edges[1:], strict=True)
        ]
        rows = np.arange(len(decisions[0].actions))
        speakers = np.zeros_like(rows) if random is None else random.integers(len(decisions), size=len(rows))
        actions, log_probs, summaries = (
            np.stack([getattr(decision, field) for decision in decisions])
            for field in ("actions", "log_probs", "summary")
        )
        actions, log_probs, summary = actions[speakers, rows], log_probs[speakers, rows], summaries.mean(0)
        if self._spec.is_minigame:
            # The function now has the mixture's probability, and the arguments keep their speaker's.
            functions = actions[:, 0]
            log_probs = log_probs + np.log(summary[rows, functions] / summaries[speakers, rows, functions])
        values = [decision.values for decision in decisions if decision.values is not None]
        memories = [decision.memory for decision in decisions if decision.memory is not None]
        return Decision(
            actions,
            log_probs,
            np.mean(values, 0) if values else None,
            np.hstack(memories) if memories else None,
            summary,
        )
