"""Advantage actor-critic (Mnih et al. 2016), synchronous: one gradient step per rollout."""

from dataclasses import dataclass

from agents.policy_gradient import ActorCriticConfig, PolicyGradient


@dataclass(frozen=True, kw_only=True)
class A2CConfig(ActorCriticConfig):
    """A2C has no settings beyond an actor-critic's."""


class A2C(PolicyGradient):
    """Minimises -A log p(a|s) + vf_coef (V - R)^2 - ent_coef H, which is `PolicyGradient.loss` as it stands."""

    Config = A2CConfig
