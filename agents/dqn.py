"""Deep Q-network (Mnih et al. 2015), with Double, duelling, n-step and prioritised replay as settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from agents import losses
from agents.base import Agent
from agents.checkpoint import grouped, under
from agents.config import AgentConfig
from agents.graphs import Metrics, assign, copy_weights, repeat
from agents.lazy import Tensor, tf
from agents.replay import Replay
from agents.rollout import Decision, Rollout
from envs.errors import UserError
from envs.fields import setting
from envs.spec import Observation, Spec

MOST_REPLAY = 100_000_000


@dataclass(frozen=True, kw_only=True)
class DQNConfig(AgentConfig):
    activation: str = setting("relu", "Activation of a vector network.", choices=("tanh", "relu"))
    clip_grads: float = setting(10.0, "Largest global norm of a gradient.", above=0)
    replay_size: int = setting(100_000, "Transitions that replay holds, per task.", least=1, most=MOST_REPLAY)
    learning_starts: int = setting(1000, "Env steps before the first update.", least=0)
    batch_size: int = setting(64, "Transitions per gradient step.", least=1, most=65_536)
    gradient_steps: int = setting(16, "Gradient steps after each rollout.", least=1, most=65_536)
    target_period: int = setting(500, "Env steps between copies to the target network.", least=1)
    epsilon_final: float = setting(0.05, "Share of random actions that exploration falls to.", least=0, most=1)
    epsilon_share: float = setting(0.15, "Share of the horizon over which it falls.", above=0, most=1)
    double: bool = setting(True, "Choose the next action with the online network (van Hasselt et al. 2016).")
    dueling: bool = setting(False, "Split Q into a value and advantages (Wang et al. 2016).")
    n_step: int = setting(3, "Steps of real reward before bootstrapping.", least=1, most=1000)
    prioritized: bool = setting(False, "Replay surprising transitions more often (Schaul et al. 2016).")
    priority_exponent: float = setting(0.6, "How strongly errors set priorities.", least=0, most=1)

    @property
    def gradient_rows(self) -> float:
        return self.batch_size


class DQN(Agent):
    """The network's logits are the Q-values, so its mask and its likeliest action serve here unchanged."""

    Config = DQNConfig
    acts_greedily = True

    def __init__(self, spec: Spec, **options: Any) -> None:
        super().__init__(spec, **options)
        self.replays: dict[int, Replay] = {}
        self._copy_to_target = self.compile(lambda: copy_weights(self.network.trainable, self.target))

    @classmethod
    def check(cls, spec: Spec) -> None:
        if spec.is_minigame:
            raise UserError("DQN plays only macro actions, on the economy maps. A2C, VPG and PPO play every map.")
        if len(spec.action.sizes) != 1:
            raise UserError(f"DQN needs one Discrete action, not {spec.action}. A2C, VPG and PPO can play this task.")

    @cached_property
    def target(self) -> dict[str, Tensor]:
        return {name: tf.Variable(weight, trainable=False) for name, weight in self.network.trainable.items()}

    def schedule(self) -> dict[str, float]:
        progress = self.config.progress(self.env_steps, self.config.epsilon_share)
        return super().schedule() | {"epsilon": 1 - progress * (1 - self.config.epsilon_final)}

    def decide(
        self, observation: Observation, memory: np.ndarray | None, random: np.random.Generator | None
    ) -> Decision:
        if random is None:
            return Decision(super().decide(observation, None, None).actions)
        exploring = random.random(len(next(iter(observation.values())))) < self.schedule()["epsilon"]
        explorers = np.count_nonzero(exploring)
        if explorers == len(exploring):
            return Decision(self.spec.uniform_actions(observation, random))
        actions = super().decide(observation, None, None).actions
        if explorers:
            actions[exploring] = self.spec.uniform_actions(observation, random)[exploring]
        return Decision(actions)

    def loss(self, batch: dict[str, Any]) -> tuple[Tensor, Metrics]:
        with self.network.using(self.target):
            next_q_values = self.network(batch["next_observations"])[0].logits
        chooser = self.network(batch["next_observations"])[0].logits if self.config.double else next_q_values
        targets = losses.q_targets(
            batch["rewards"], batch["discounts"], next_q_values, tf.argmax(chooser, -1, tf.int32)
        )
        q_values = losses.pick(self.network(batch["observations"])[0].logits, batch["actions"])
        errors, ones = targets - q_values, tf.ones_like(targets)
        metrics = {
            "q_value": tf.reduce_mean(q_values),
            "explained_variance": 1 - losses.variance(errors, ones) / (losses.variance(targets, ones) + 1e-8),
        }
        if self.config.prioritized:
            metrics["errors"] = tf.abs(errors)
        return tf.reduce_mean(batch["weights"] * losses.huber(errors)), metrics

    def train(self, batch: dict[str, Any]) -> Metrics:
        def step(index: Tensor) -> Metrics:
            return self.optimize_loss(self.loss, tf.nest.map_structure(lambda burst: burst[index], batch))

        return repeat(step, self.config.gradient_steps)

    def update(self, rollout: Rollout, task: int) -> dict[str, float]:
        config, env_steps = self.config, self.env_steps + rollout.env_steps
        replay = self._replay(task, *rollout.rewards.shape)
        replay.add(rollout)
        _ = self.target  # made outside any graph
        # Counted in env steps, so the period does not depend on how often training runs.
        if env_steps // config.target_period > self.env_steps // config.target_period:
            self._copy_to_target()
        if env_steps < config.learning_starts or replay.is_empty:
            return self.schedule()
        drawn, burst = self._draw(task)
        metrics, outputs = self.run_training(burst)
        if config.prioritized:
            replay.prioritize(drawn, (outputs["errors"].ravel() + 1e-6) ** config.priority_exponent)
        return metrics

    def get_state(self) -> dict[str, np.ndarray]:
        state = super().get_state() | {f"target/{name}": weight.numpy() for name, weight in self.target.items()}
        for task, replay in self.replays.items():
            state |= grouped(f"replay/{task}", replay.get_state())
        return state

    def set_state(self, arrays: Mapping[str, np.ndarray]) -> None:
        super().set_state(arrays)
        if under("target", arrays):
            assign(self.target, under("target", arrays))
        while state := under(f"replay/{len(self.replays)}", arrays):
            self._replay(len(self.replays), self.config.steps, len(state["newest"])).set_state(state)

    def _replay(self, task: int, steps: int, games: int) -> Replay:
        if task not in self.replays:
            self.replays[task] = Replay(self.spec, self.config.replay_size, games, steps, self.config.prioritized)
        return self.replays[task]

    def _draw(self, task: int) -> tuple[np.ndarray, dict[str, Any]]:
        """A whole burst of minibatches, [gradient_steps, batch_size, ...], and where they came from."""
        config, replay = self.config, self.replays[task]
        shape = (config.gradient_steps, config.batch_size)
        indices, odds = replay.draw(shape[0] * shape[1], self.random_for(task))
        # Importance weights undo the priorities' bias, and do so fully by the horizon.
        weights = (odds.min() / odds) ** (0.4 + 0.6 * config.progress(self.env_steps))
        batch = replay.transitions(indices, config.n_step, config.discount) | {"weights": weights.astype(np.float32)}
        return indices, tf.nest.map_structure(lambda array: array.reshape(*shape, *array.shape[1:]), batch)
