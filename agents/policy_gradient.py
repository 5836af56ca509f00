"""What A2C, VPG and PPO have in common: advantages, the entropy bonus, and learning from a teacher on the side."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from agents import losses
from agents.base import Agent
from agents.config import AgentConfig
from agents.distributions import Distribution
from agents.graphs import Metrics, merge_time
from agents.lazy import Tensor
from agents.returns import explained_variance, generalized_advantages
from agents.rollout import Rollout
from agents.shaping import ShapingConfig, shaped
from envs.fields import setting


@dataclass(frozen=True, kw_only=True)
class PolicyGradientConfig(ShapingConfig):
    gae_lambda: float = setting(0.95, "Lambda of the advantage estimate; 1 gives plain returns.", least=0, most=1)
    normalize_advantages: bool = setting(True, "Standardise the advantages of each batch.")
    ent_coef: float = setting(0.0, "Weight of the entropy bonus.", least=0)
    argument_ent_coef: float | None = setting(None, "The same, for a map's arguments; follows --ent_coef.", least=0)
    ent_final: float = setting(1.0, "Share of those weights that is left at the horizon.", least=0, most=1)
    floor_coef: float = setting(0.0, "Weight of a pull that keeps each of a map's functions in use.", least=0)
    warmup_steps: int = setting(
        0, "The value alone learns for this many env steps, and the policy eases in over as many more.", least=0
    )


@dataclass(frozen=True, kw_only=True)
class ActorCriticConfig(PolicyGradientConfig):
    vf_coef: float = setting(0.5, "Weight of the value loss.", least=0)
    recurrent: bool = setting(False, "Give the network a memory, cleared at each episode's end.")
    teacher_coef: float = setting(1.0, "Starting weight of the loss from a --teacher.", least=0)
    teacher_fade: float = setting(0.5, "Share of the horizon over which that weight falls to 0.", above=0, most=1)


class Sample(NamedTuple):
    """Transitions to learn from. `steps` holds arrays [T, B, ...], and `memory` is [B, M] from before the first."""

    steps: dict[str, Any]
    memory: Any


def sample_of(agent: Agent, rollout: Rollout, **more: np.ndarray) -> Sample:
    observations = agent.network.select({name: array[:-1] for name, array in rollout.observations.items()})
    steps = {"observations": observations, "weights": rollout.valid.astype(np.float32), **more}
    if rollout.memory is not None:
        steps["ended"] = rollout.ended
    if rollout.advice is not None:
        steps["advice"] = rollout.advice
    return Sample(steps, rollout.memory)


def replay_policy(agent: Agent, sample: Sample) -> tuple[dict[str, Any], Distribution, Tensor]:
    """The sample's steps as [N, ...], with today's policy and values on them."""
    steps = merge_time(sample.steps)
    distribution, values, _ = agent.network(steps["observations"], sample.memory, sample.steps.get("ended"))
    return steps, distribution, values


class PolicyGradient(Agent):
    """A subclass says how the policy learns from advantages, in `policy_loss`."""

    Config: ClassVar[type[AgentConfig]] = PolicyGradientConfig

    def policy_loss(self, log_probs: Tensor, advantages: Tensor, steps: dict[str, Tensor]) -> tuple[Tensor, Metrics]:
        return losses.policy_gradient(log_probs, advantages, steps["weights"]), {}

    def learn(self, rollouts: Sequence[Rollout]) -> dict[str, float]:
        return super().learn([shaped(rollout, self) for rollout in rollouts])

    def prepare(self, rollout: Rollout) -> Sample:
        advantages = generalized_advantages(
            rollout.rewards, rollout.values, rollout.next_values, rollout.terminated, rollout.truncated, rollout.valid,
            self.config.discount, self.config.gae_lambda,
        )  # fmt: skip
        returns = advantages + rollout.values
        return sample_of(
            self, rollout, actions=rollout.actions, log_probs=rollout.log_probs, advantages=advantages, returns=returns
        )

    def loss(self, batch: Sample) -> tuple[Tensor, Metrics]:
        config = self.config
        steps, distribution, values = replay_policy(self, batch)
        weights, advantages = steps["weights"], steps["advantages"]
        if config.normalize_advantages:
            advantages = losses.standardize(advantages, weights)
        log_probs, entropies = distribution.assess(steps["actions"])
        loss, metrics = self.policy_loss(log_probs, advantages, steps)
        metrics["loss/policy"] = loss
        for head, entropy in entropies.items():
            metrics[f"entropy/{head}"] = losses.mean(entropy, weights)
            coefficient = "ent_coef" if head in ("action", "function") else "argument_ent_coef"
            loss -= self.now[coefficient] * metrics[f"entropy/{head}"]
        if "floor_coef" in self.now:
            neglect = distribution.neglect(steps["actions"])  # type: ignore[attr-defined]
            loss += self.now["floor_coef"] * losses.mean(neglect, weights)
        if isinstance(config, ActorCriticConfig):
            metrics["loss/value"] = losses.squared_error(values, steps["returns"], weights)
            loss += config.vf_coef * metrics["loss/value"]
        if "advice" in steps:  # kickstarting (Schmitt et al. 2018)
            metrics["loss/teacher"] = losses.mean(distribution.divergence(steps["advice"]), weights)
            loss += self.now["teacher_weight"] * metrics["loss/teacher"]
        return loss, metrics

    def update(self, rollout: Rollout, task: int) -> dict[str, float]:
        sample = self.prepare(rollout)
        fit = explained_variance(rollout.values, sample.steps["returns"])
        return self.run_training(self.arrange(sample))[0] | {"explained_variance": fit}

    def arrange(self, sample: Sample) -> Any:
        """The input of `train`."""
        return sample

    def schedule(self) -> dict[str, float]:
        schedule, config = super().schedule(), self.config
        fade = 1 - config.progress(self.env_steps) * (1 - config.ent_final)
        schedule["ent_coef"] = config.ent_coef * fade
        if self.spec.is_minigame:
            own = config.argument_ent_coef
            schedule["argument_ent_coef"] = (config.ent_coef if own is None else own) * fade
            if config.floor_coef:
                schedule["floor_coef"] = config.floor_coef * fade
        if config.warmup_steps:
            # Advantages from an untrained value are noise, and would wreck a policy that already plays well.
            schedule["policy_rate_share"] = min(1.0, max(0.0, self.env_steps / config.warmup_steps - 1))
        if self.has_teacher:
            schedule["teacher_weight"] = config.teacher_coef * (
                1 - config.progress(self.env_steps, config.teacher_fade)
            )
        return schedule

    def teacher_share(self) -> float | None:
        return 0.0 if self.schedule().get("teacher_weight") else None
