"""The settings that every agent has."""

from dataclasses import dataclass

from envs.fields import Settings, setting
from envs.spec import Spec
from envs.task import MOST_ENVS

MOST_STEPS = 65_536


@dataclass(frozen=True, kw_only=True)
class AgentConfig(Settings):
    network: str = setting(
        "units", "A map's network: on the unit list, or on the feature layers.", choices=("units", "fullyconv")
    )
    hidden: int = setting(64, "Width of the network's hidden layers.", least=4, most=8192)
    depth: int = setting(2, "Hidden layers: of a vector network, or per unit of `units`.", least=1, most=16)
    relations: bool = setting(True, "Give `units` more inputs on how units stand to each other, at some speed.")
    fading_steps: int = setting(0, "Steps until `units` sees explored ground as unexplored again; 0 is never.", least=0)
    activation: str = setting("tanh", "Activation of a vector network.", choices=("tanh", "relu"))
    envs: int = setting(8, "Games played side by side, per task.", least=1, most=MOST_ENVS)
    steps: int = setting(16, "Steps of each game per rollout.", least=1, most=MOST_STEPS)
    threads: int = setting(1, "Threads that share the games, in a command without --workers.", least=1, most=256)
    overlap: bool = setting(False, "Play the next rollout during each update, with weights one update old.")
    optimizer: str = setting("adam", "The optimiser.", choices=("rmsprop", "adam"))
    lr: float = setting(7e-4, "Learning rate.", above=0, most=10)
    lr_schedule: str = setting(
        "constant",
        "How the learning rate falls on the way to the horizon.",
        choices=("constant", "linear", "exponential"),
    )
    lr_final: float = setting(0.02, "Share of --lr that a falling schedule ends on, and then holds.", above=0, most=1)
    lr_stairs: int = setting(10, "Number of drops in the exponential schedule.", least=1)
    horizon: int = setting(1_000_000, "Env steps over which schedules run; follows --total_steps.", least=1)
    discount: float = setting(0.99, "Discount per step.", above=0, most=1)
    clip_grads: float = setting(0.5, "Largest global norm of a gradient.", above=0)
    normalize_observations: bool = setting(False, "Scale Box observations by their running mean and spread.")
    normalize_rewards: bool = setting(False, "Scale rewards by the running spread of returns. Scores stay raw.")
    seed: int = setting(0, "Seed of the weights, the games and the sampling.", least=0, most=2**63 - 1)

    @property
    def gradient_rows(self) -> float:
        """Transitions in one gradient step."""
        return self.envs * self.steps

    def check(self, spec: Spec) -> None:
        """Refuses settings that do not suit the task."""

    def progress(self, env_steps: int, share: float = 1.0) -> float:
        """How far `env_steps` is through the first `share` of the horizon: from 0 to 1, where it stays."""
        return min(1.0, env_steps / (share * self.horizon))

    def learning_rate(self, env_steps: int) -> float:
        progress = self.progress(env_steps)
        if self.lr_schedule == "linear":
            return self.lr * (1 - progress * (1 - self.lr_final))
        if self.lr_schedule == "exponential":
            return self.lr * self.lr_final ** (int(progress * self.lr_stairs) / self.lr_stairs)
        return self.lr
