"""Policy distillation (Rusu et al. 2016) on the states that the student itself visits (Ross et al. 2011)."""

from dataclasses import dataclass

from agents import losses
from agents.base import Agent
from agents.config import AgentConfig
from agents.graphs import Metrics
from agents.lazy import Tensor
from agents.policy_gradient import Sample, replay_policy, sample_of
from agents.rollout import Rollout
from envs.errors import UserError
from envs.fields import setting


@dataclass(frozen=True, kw_only=True)
class StudentConfig(AgentConfig):
    clip_grads: float = setting(2.0, "Largest global norm of a gradient.", above=0)
    vf_coef: float = setting(0.1, "Weight of matching the teacher's value, where it has one.", least=0)
    recurrent: bool = setting(False, "Give the network a memory, cleared at each episode's end.")
    teacher_share: float = setting(0.5, "Share of the games that the teacher plays at first.", least=0, most=1)
    teacher_fade: float = setting(0.3, "Share of the horizon over which that falls to 0.", above=0, most=1)


class Student(Agent):
    Config = StudentConfig

    def teacher_share(self) -> float:
        return self.config.teacher_share * (1 - self.config.progress(self.env_steps, self.config.teacher_fade))

    def schedule(self) -> dict[str, float]:
        return super().schedule() | ({"teacher_share": self.teacher_share()} if self.has_teacher else {})

    def prepare(self, rollout: Rollout) -> Sample:
        if rollout.advice is None:
            raise UserError("A student needs a teacher for each of its tasks.")
        return sample_of(self, rollout)

    def loss(self, batch: Sample) -> tuple[Tensor, Metrics]:
        steps, distribution, values = replay_policy(self, batch)
        advice, weights = steps["advice"], steps["weights"]
        loss = losses.mean(distribution.divergence(advice), weights)
        metrics = {"loss/teacher": loss}
        for head, entropy in distribution.assess(advice["actions"])[1].items():
            metrics[f"entropy/{head}"] = losses.mean(entropy, weights)
        if "values" in advice:
            # Relative to the values' size, so that a task with large rewards does not drown the others.
            error = losses.squared_error(values, advice["values"], weights)
            metrics["loss/value"] = error / (1 + losses.mean(advice["values"] ** 2, weights))
            loss += self.config.vf_coef * metrics["loss/value"]
        return loss, metrics
