"""Vanilla policy gradient: REINFORCE (Williams 1992) with a learned baseline."""

from dataclasses import dataclass

from agents import losses
from agents.graphs import Metrics, repeat
from agents.lazy import Tensor
from agents.policy_gradient import PolicyGradient, PolicyGradientConfig, Sample, replay_policy
from envs.fields import setting


@dataclass(frozen=True, kw_only=True)
class VPGConfig(PolicyGradientConfig):
    gae_lambda: float = setting(1.0, "Lambda of the advantage estimate; 1 gives plain returns.", least=0, most=1)
    value_steps: int = setting(4, "Optimiser steps on the baseline per rollout.", least=1, most=1000)


class VPG(PolicyGradient):
    """The policy and the baseline each have an optimiser. Layers that they share are trained by the policy's."""

    Config = VPGConfig

    def optimizer_groups(self) -> dict[str, dict[str, Tensor]]:
        weights = self.network.trainable
        value = {name: weight for name, weight in weights.items() if name.startswith("value")}
        return {"main": {name: weight for name, weight in weights.items() if name not in value}, "value": value}

    def train(self, batch: Sample) -> Metrics:
        metrics = self.optimize_loss(self.loss, batch)
        value = repeat(lambda _: self.optimize_loss(self.value_loss, batch, "value"), self.config.value_steps)
        return metrics | {"loss/value": value["loss/total"], "value_gradient_norm": value["gradient_norm"]}

    def value_loss(self, batch: Sample) -> tuple[Tensor, Metrics]:
        steps, _, values = replay_policy(self, batch)
        return losses.squared_error(values, steps["returns"], steps["weights"]), {}
