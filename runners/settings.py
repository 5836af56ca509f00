"""The settings of a training command, beyond those of its task and its agent."""

from dataclasses import dataclass

from envs.fields import Settings, setting


@dataclass(frozen=True, kw_only=True)
class Limits(Settings):
    """Whichever comes first. Each counts over the run's whole life, and any of them replaces the preset's."""

    total_steps: int | None = setting(None, "Stop after this many env steps.", least=1, most=10**12 - 10**10)
    max_minutes: float | None = setting(None, "Stop after this many minutes.", above=0)
    target_score: float | None = setting(None, "Stop once the latest 100 episodes average this.")

    def reached(self, env_steps: int, seconds: float, score: float | None) -> str | None:
        if self.total_steps is not None and env_steps >= self.total_steps:
            return f"--total_steps {self.total_steps}"
        if self.max_minutes is not None and seconds >= 60 * self.max_minutes:
            return f"--max_minutes {self.max_minutes:g}"
        if self.target_score is not None and score is not None and score >= self.target_score:
            return f"--target_score {self.target_score:g}"
        return None


@dataclass(frozen=True, kw_only=True)
class Place(Settings):
    root: str = setting(".", "The folder that holds weights/ and logs/.")
    run: str | None = setting(None, "The run's name; a new numbered one if not given.")


@dataclass(frozen=True, kw_only=True)
class Saving(Settings):
    save_seconds: float = setting(60.0, "Seconds between checkpoints.", above=0)
    keep: int = setting(3, "Checkpoints to keep.", least=1)
    snapshot_steps: int | None = setting(None, "Env steps between permanent copies of the weights.", least=1)


@dataclass(frozen=True, kw_only=True)
class GoingOn(Settings):
    restore: bool = setting(False, "Continue --run, or else the task's newest run, with its saved settings.")
    restore_or_init: bool = setting(False, "The same, but start afresh if there is nothing to restore.")


@dataclass(frozen=True, kw_only=True)
class Start(Settings):
    init_from: str | None = setting(None, "Start a new run from these weights, with a fresh optimiser and step count.")


@dataclass(frozen=True, kw_only=True)
class Teaching(Settings):
    teacher: tuple[str, ...] = setting((), "Saved weights, scripted:MAP or simple:MAP.")
    temperature: float = setting(0.01, "Of a Q-network teacher's softmax. At 0, any teacher is greedy.", least=0)


@dataclass(frozen=True, kw_only=True)
class Cloning(Settings):
    demonstrations: tuple[str, ...] = setting((), "A recording to learn from, in place of teachers.")


@dataclass(frozen=True, kw_only=True)
class Scaling(Settings):
    workers: int = setting(0, "Ray actors that share the --envs games; 0 plays them here.", least=0, most=4096)
    ray_address: str | None = setting(None, "The Ray cluster to join. Without it, a private Ray starts on loopback.")


@dataclass(frozen=True, kw_only=True)
class Checking(Settings):
    eval_steps: int | None = setting(
        None, "Env steps between evaluations, which then choose the best weights.", least=1
    )
    eval_episodes: int = setting(32, "Episodes per evaluation.", least=1, most=100_000)


@dataclass(frozen=True, kw_only=True)
class Output(Settings):
    json: bool = setting(False, "End stdout with one JSON object.")
    debug: bool = setting(False, "Log each layer's, observation's and action's health, and the graph.")
    eager: bool = setting(False, "Run without graphs, for a debugger.")
    profile: bool = setting(False, "Write a TensorFlow trace of a few updates.")
