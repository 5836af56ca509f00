"""The base class of every agent: sampling, the optimiser step, saving, and the session log."""

import copy
import dataclasses
import math
import os
import statistics
import zlib
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from agents.checkpoint import Checkpoint, grouped, read_checkpoint, under, write_checkpoint
from agents.compiled import Compiled
from agents.config import AgentConfig
from agents.graphs import Metrics, assign, copy_weights, merge_time
from agents.lazy import Tensor, import_tensorflow, tf
from agents.optimizer import Optimizer
from agents.returns import RewardScale
from agents.rollout import Decision, Rollout
from envs.errors import UserError
from envs.finite import NotFiniteError, require_finite
from envs.spec import Observation, Spec

if TYPE_CHECKING:
    from agents.session_log import EventLog

WEIGHT_GROUPS = ("network/", "reward_scale/")


class Agent:
    """An algorithm is a subclass with a `Config` and a `loss`. It may also override `prepare`, `schedule` and `train`.

    `encoder` is a Keras layer or model of your own, from observations to features [N, width]; the agent adds its
    heads. `eager` runs without graphs. Other keywords are fields of the class's `Config`.
    """

    Config: ClassVar[type[AgentConfig]] = AgentConfig
    name: ClassVar[str] = "agent"
    kinds: ClassVar[dict[str, type["Agent"]]] = {}
    acts_greedily: ClassVar[bool] = False  # in evaluation, unless told otherwise
    refresh: Callable[[], object]  # of an `actor` alone

    def __init_subclass__(cls) -> None:
        cls.name = cls.__name__.lower()
        Agent.kinds.setdefault(cls.name, cls)

    def __init__(self, spec: Spec, *, encoder: Any = None, eager: bool = False, **settings: Any) -> None:
        self.spec, self.eager = spec, eager
        self.config: Any = self.Config.of(settings)
        self.check(spec)
        self.config.check(spec)
        import_tensorflow()
        from agents.networks import build_network

        self.network = build_network(spec, self.config, encoder)
        self.env_steps = self.updates = 0
        self.optimizers: dict[str, Optimizer] = {}
        self.reward_scales: dict[int, RewardScale] = defaultdict(RewardScale)
        self.header: dict[str, Any] = {}  # saved with the weights: the runner notes the task here
        self.has_teacher = False  # set by the collector
        self._own_encoder = encoder is not None
        self._decide, self._track = self.compile(self.policy_step), self.compile(self._track_observations)
        self._train, self._recall = self.compile(self._train_and_pack), self.compile(self._recall_observations)
        self._metric_names: dict[int, list[str]] = {}
        self._random = np.random.default_rng(self.config.seed)
        self._memory = self.blank_memory(1)

    @classmethod
    def check(cls, spec: Spec) -> None:
        """Refuses a task that this algorithm cannot play, before anything slow has started."""

    def compile(self, function: Callable[..., dict[str, Tensor]]) -> Compiled:
        return Compiled(function, jit=self.network.jit, eager=self.eager)

    # Acting

    def policy_step(self, observation: dict[str, Tensor], memory: Tensor | None, noise: Tensor | None) -> Metrics:
        """The graph of one decision, under the mask."""
        distribution, values, memory = self.network(observation, memory)
        actions, log_probs = distribution.sample(noise)
        outputs = {"actions": actions, "log_probs": log_probs, "values": values, "memory": memory}
        return {name: output for name, output in outputs.items() if output is not None}

    def decide(
        self, observation: Observation, memory: np.ndarray | None, random: np.random.Generator | None
    ) -> Decision:
        """Samples a batch of actions with `random`, or takes the likeliest if it is None."""
        return Decision(**self._decide(self.network.select(observation), memory, self.noise(observation, random)))

    def noise(self, observation: Observation, random: np.random.Generator | None) -> np.ndarray | None:
        count = len(next(iter(observation.values())))
        return None if random is None else random.random((count, self.network.noise_width), np.float32)

    def blank_memory(self, count: int) -> np.ndarray | None:
        return self.network.blank_memory(count)

    def act(self, observation: Any, *, greedy: bool | None = None, first: bool = False) -> Any:
        """The action for one observation of a plain env. `first` marks an episode's start, for a policy's memory."""
        if first:
            self._memory = self.blank_memory(1)
        greedy = self.acts_greedily if greedy is None else greedy
        decision = self.decide(self.spec.from_env(observation), self._memory, None if greedy else self._random)
        self._memory = decision.memory
        return self.spec.to_env(decision.actions)[0]

    def actor(self) -> Self:
        """A copy that can `decide` while this agent learns. It keeps the weights of its latest `refresh()`."""
        weights = {name: tf.Variable(weight, trainable=False) for name, weight in self.network.variables.items()}

        def policy_step(*inputs: Any) -> Metrics:
            with self.network.using(weights):
                return self.policy_step(*inputs)

        actor = copy.copy(self)
        actor._decide = self.compile(policy_step)
        actor.refresh = self.compile(lambda: copy_weights(self.network.variables, weights))
        return actor

    def teacher_share(self) -> float | None:
        """The share of the games that a teacher should play now, or None if no advice is wanted."""
        return None

    # Learning

    def prepare(self, rollout: Rollout) -> Any:
        """What `loss` needs of one task's rollout: NumPy arrays, in dicts, lists or tuples."""
        raise NotImplementedError

    def loss(self, batch: Any) -> tuple[Tensor, Metrics]:
        """The loss on that batch, now as tensors, and any scalars to log."""
        raise NotImplementedError

    def schedule(self) -> dict[str, float]:
        """The numbers that change as the run goes on. Graphs read them from `self.now`, and they are logged."""
        return {"learning_rate": self.config.learning_rate(self.env_steps)}

    def train(self, batch: Any) -> Metrics:
        """The graph of one update. By default it takes one step on the whole batch."""
        return self.optimize_loss(self.loss, batch)

    def update(self, rollout: Rollout, task: int) -> dict[str, float]:
        return self.run_training(self.prepare(rollout))[0]

    def learn(self, rollouts: Sequence[Rollout]) -> dict[str, float]:
        """Updates on each task's rollout in turn, and returns the mean metrics.

        Every task gets its own clipped step, so none drowns the others, and graphs depend on one task's shapes alone.
        """
        reports = []
        for task, rollout in enumerate(rollouts):
            if self.config.normalize_rewards:
                scaled = self.reward_scales[task](rollout.rewards, rollout.ended, self.config.discount)
                rollout = rollout._replace(rewards=scaled)
            reports.append(self.update(rollout, task))
            self.env_steps += rollout.env_steps
        self.updates += 1
        # The statistics move only now, so that the update saw the inputs that the acting saw.
        if "normalizer" in self.network.layers:
            for rollout in rollouts:
                self._track({name: array[:-1] for name, array in self.network.select(rollout.observations).items()})
        if len(reports) == 1:
            return reports[0]
        names = dict.fromkeys(name for report in reports for name in report)
        return {name: statistics.fmean(report[name] for report in reports if name in report) for name in names}

    def as_remembered(self, rollout: Rollout) -> Observation:
        """The observations [T + 1, B, ...] that the network read, with what it recalled by a fixed rule drawn in."""
        seen = self.network.select(rollout.observations)
        if not self.network.recall_width:
            return seen
        return seen | self._recall(seen, rollout.memory, np.pad(rollout.ended, ((0, 1), (0, 0))))

    def optimizer_groups(self) -> dict[str, dict[str, Tensor]]:
        """The weights that each optimiser trains."""
        return {"main": self.network.trainable}

    def optimize_loss(self, loss: Callable[[Any], tuple[Tensor, Metrics]], batch: Any, group: str = "main") -> Metrics:
        """One step of the optimiser `group` on `loss(batch)`, clipped, at the scheduled learning rate."""
        optimizer = self.optimizers[group]
        with tf.GradientTape() as tape:
            total, metrics = loss(batch)
        found = tape.gradient(total, optimizer.trainable)
        gradients = {name: tf.convert_to_tensor(gradient) for name, gradient in found.items() if gradient is not None}
        if tf.executing_eagerly():
            for name, tensor in {**metrics, "loss": total, **grouped("gradient", gradients)}.items():
                require_finite(f"The tensor {name!r}", np.asarray(tensor))
        rate = self.now["learning_rate"]
        policy_rate = rate * self.now.get("policy_rate_share", 1.0)
        rates = {name: rate if name.startswith("value") else policy_rate for name in gradients}
        return {**metrics, "loss/total": total, "gradient_norm": optimizer.apply(total, gradients, rates)}

    def run_training(self, batch: Any) -> tuple[dict[str, float], dict[str, np.ndarray]]:
        """Runs `train` as a graph. Returns its scalars with the schedule's, and its other outputs."""
        self.build_optimizers()
        schedule = self.schedule()
        self._schedule_names = list(schedule)
        arguments = (batch, np.array(list(schedule.values()), np.float32))
        outputs = self._train(*arguments)
        scalars = outputs.pop("scalars").tolist()
        if not math.isfinite(sum(scalars)):
            # The step was skipped. Without a graph, `optimize_loss` can name the first bad tensor.
            Compiled(self._train_and_pack, jit=False, eager=True)(*arguments)
            raise NotFiniteError("The gradient's norm is not finite")
        return dict(zip(self._metric_names[int(outputs.pop("trace"))], scalars, strict=True)) | schedule, outputs

    def build_optimizers(self) -> None:
        """Left until needed, as an agent that only plays has no use for them."""
        if not self.optimizers:
            for group, trainable in self.optimizer_groups().items():
                self.optimizers[group] = Optimizer(self.config.optimizer, trainable, self.config.clip_grads)

    def random_for(self, purpose: int) -> np.random.Generator:
        """A stream for this update alone. It depends on nothing but the counters, so a restore needs no more."""
        return np.random.default_rng([self.config.seed, self.updates, purpose])

    def training_graph(self) -> bytes | None:
        graphs = list(self._train.graphs.values())
        return graphs[0].concrete.graph.as_graph_def().SerializeToString() if graphs else None

    def _train_and_pack(self, batch: Any, schedule: Tensor) -> Metrics:
        """Every input and output of a graph has a price, so scalars travel as one array each way."""
        self.now = dict(zip(self._schedule_names, tf.unstack(schedule), strict=True))
        metrics = self.train(batch)
        names = [name for name, metric in metrics.items() if metric.shape.rank == 0]
        trace = zlib.crc32(" ".join(names).encode()) >> 1
        self._metric_names[trace] = names
        return {"scalars": tf.stack([metrics.pop(name) for name in names]), "trace": tf.constant(trace), **metrics}

    def _track_observations(self, observations: dict[str, Tensor]) -> Metrics:
        return self.network.track(merge_time(observations))

    def _recall_observations(self, observations: dict[str, Tensor], memory: Tensor, ended: Tensor) -> Metrics:
        merged = merge_time(observations)
        recalled = self.network.recall(merged, memory[:, : self.network.recall_width], ended)[0]
        return {
            name: tf.reshape(tf.cast(recalled[name], plain.dtype), plain.shape)
            for name, plain in observations.items()
            if recalled[name] is not merged[name]
        }

    # Saving

    @property
    def parameter_count(self) -> int:
        return sum(math.prod(variable.shape) for variable in self.network.trainable.values())

    def get_weights(self) -> dict[str, np.ndarray]:
        """All that playing needs, and the scale of rewards that the values are in."""
        weights = grouped("network", {name: variable.numpy() for name, variable in self.network.variables.items()})
        return weights | {f"reward_scale/{task}": scale.moments.copy() for task, scale in self.reward_scales.items()}

    def set_weights(self, arrays: Mapping[str, np.ndarray]) -> None:
        assign(self.network.variables, under("network", arrays))
        for task, moments in under("reward_scale", arrays).items():
            self.reward_scales[int(task)].moments = moments.copy()

    def get_state(self) -> dict[str, np.ndarray]:
        """All that an exact restore needs."""
        state = self.get_weights()
        for group, optimizer in self.optimizers.items():
            state |= {f"optimizer/{group}/{name}": variable.numpy() for name, variable in optimizer.variables.items()}
        return state | {f"returns/{task}": scale.returns for task, scale in self.reward_scales.items()}

    def set_state(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.set_weights(arrays)
        if under("optimizer", arrays):
            self.build_optimizers()
            for group, optimizer in self.optimizers.items():
                assign(optimizer.variables, under(f"optimizer/{group}", arrays))
        for task, returns in under("returns", arrays).items():
            self.reward_scales[int(task)].returns = returns

    def checkpoint(self, *, weights_only: bool = False) -> Checkpoint:
        header = {
            **self.header,
            "agent": self.name,
            "config": dataclasses.asdict(self.config),
            "spec": dataclasses.asdict(self.spec),
            "own_encoder": self._own_encoder,
            "env_steps": self.env_steps,
            "updates": self.updates,
        }
        arrays = self.get_weights() if weights_only else self.get_state()
        for name, array in under("network", arrays).items():
            require_finite(f"The weight {name!r}", array)
        return Checkpoint(header, arrays)

    def restore(self, checkpoint: Checkpoint) -> None:
        self.set_state(checkpoint.arrays)
        self.env_steps, self.updates = checkpoint.header["env_steps"], checkpoint.header["updates"]

    def save(self, path: str | os.PathLike, *, weights_only: bool = False) -> None:
        write_checkpoint(Path(path), self.checkpoint(weights_only=weights_only))

    @classmethod
    def load(cls, path: str | os.PathLike, *, encoder: Any = None) -> Self:
        """The saved agent, ready to act or to go on learning. Pass `encoder` again if it was your own."""
        return cls.from_checkpoint(read_checkpoint(Path(path)), encoder=encoder)

    @classmethod
    def from_checkpoint(cls, checkpoint: Checkpoint, spec: Spec | None = None, *, encoder: Any = None) -> Self:
        header = checkpoint.header
        kind: Any = cls if cls.name == header["agent"] else Agent.kinds.get(header["agent"])
        if kind is None or not issubclass(kind, cls):
            raise UserError(f"These weights are of the agent {header['agent']!r}: load them with that class.")
        if header["own_encoder"] and encoder is None:
            raise UserError("These weights are of a network of your own: load them in Python, and pass encoder=.")
        agent = kind(spec or Spec.from_dict(header["spec"]), encoder=encoder, **header["config"])
        agent.restore(checkpoint)
        agent.header = {name: header[name] for name in ("tasks", "rules_version") if name in header}
        return agent

    def open_log(self, folder: str | os.PathLike) -> "EventLog":
        """Starts a TensorBoard session that goes on from this agent's step."""
        from agents.session_log import EventLog

        return EventLog(Path(folder), self.env_steps)
