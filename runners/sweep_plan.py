"""From a sweep's flags to its checked list of trials. Nothing here imports Ray or TensorFlow, or writes a file."""

import dataclasses
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from agents.base import Agent
from envs.errors import UserError, suggest
from envs.fields import Settings, setting
from runners.flags import Flag, convert
from runners.memory import needed_bytes
from runners.plan import flag_groups, make_plan
from runners.settings import GoingOn, Output, Place
from runners.workers import cores_of_workers, cores_to_play

MOST_TRIALS = 10_000
AGENTS = {"a2c": "a2c", "ppo": "ppo", "vpg": "vpg", "dqn": "dqn", "distill": "student"}  # command -> agent
# These say where and how the sweep runs, and may change when it goes on.
UNSAVED = (*Place.names(), *GoingOn.names(), "json", "ray_address", "cores")
_OTHER_TASK = "scores of different tasks cannot be ranked together. Run one sweep for each"
_FIXED = {
    **dict.fromkeys((*UNSAVED, *Output.names()), "it does not change what a run learns"),
    **dict.fromkeys(("map", "env", "backend"), _OTHER_TASK),
    "seed": "use --seeds",
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Search(Settings):
    agent: str | None = setting(None, "The training command of every trial.", choices=tuple(AGENTS))
    grid: tuple[str, ...] = setting((), "NAME=A,B,C: tries each of these values of a flag.")
    random: tuple[str, ...] = setting((), "NAME=LOW:HIGH, or NAME=LOW:HIGH:log: draws a flag's value from a range.")
    samples: int = setting(8, "Draws from the --random ranges, for each point of the grid.", least=1, most=MOST_TRIALS)
    seeds: int = setting(1, "Trials of each setting, with seeds counting up from --seed.", least=1, most=MOST_TRIALS)
    asha: bool = setting(False, "Stop the worse half of the trials at 1/8, 1/4 and 1/2 of the steps.")
    cores: int = setting(1, "Cores for each trial.", least=1, most=4096)

    @property
    def kind(self) -> type[Agent]:
        if self.agent is None:
            raise UserError(f"Name the algorithm with --agent: one of {', '.join(AGENTS)}.")
        return Agent.kinds[AGENTS[self.agent]]


class Candidate(NamedTuple):
    """One point of the search, which is run once per seed."""

    values: dict[str, Any]
    cores: list[int]  # of the learner, then of each worker
    memory: float  # bytes
    total_steps: int | None
    reads_files: bool


class Trial(NamedTuple):
    run: str
    candidate: Candidate
    flags: dict[str, Any]


class Sweep:
    """`given` holds the sweep's own flags and those that pass through to the trials."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self.search, self.root = Search.among(given), Place.among(given).root
        self.shared = {name: value for name, value in given.items() if name not in (*Search.names(), *UNSAVED)}
        self.candidates = [self._check(values) for values in self._points()]

    def trials(self, name: str) -> list[Trial]:
        """Seed by seed, so that an unfinished sweep has tried every setting, and ASHA compares unlike ones first."""
        return [
            Trial(f"{name}-{number}-seed{seed}", candidate, self.shared | candidate.values | {"seed": seed})
            for seed in self._seeds
            for number, candidate in enumerate(self.candidates, 1)
        ]

    @property
    def _seeds(self) -> range:
        first = self.search.kind.Config.of({"seed": self.shared.get("seed", 0)}).seed
        return range(first, first + self.search.seeds)

    def _points(self) -> list[dict[str, Any]]:
        search, names = self.search, set[str]()
        known = {flag.name: flag for group in flag_groups(search.kind).values() for flag in group}

        def split(option: str, text: str) -> tuple[Flag, str]:
            name, equals, rest = (part.strip() for part in text.strip().lstrip("-").partition("="))
            if not equals:
                raise UserError(f"--{option} takes NAME={'A,B,C' if option == 'grid' else 'LOW:HIGH'}, not {text!r}.")
            if name not in known:
                raise UserError(f"--{option} {text}: {search.agent} has no flag {name!r}.{suggest(name, known)}")
            if name in _FIXED or (name == "total_steps" and search.asha):
                raise UserError(f"--{name} cannot be swept: {_FIXED.get(name, '--asha needs trials of one length')}.")
            if name in names or name in self.shared:
                raise UserError(f"--{name} is swept, so it cannot be given a second time.")
            names.add(name)
            return known[name], rest

        grid = {flag.name: _grid_values(flag, rest) for flag, rest in (split("grid", text) for text in search.grid)}
        ranges = [_Range.parse(*split("random", text)) for text in search.random]
        samples = search.samples if ranges else 1
        if (count := math.prod(map(len, grid.values())) * samples * search.seeds) > MOST_TRIALS:
            raise UserError(f"This sweep has {count:,} trials, and the limit is {MOST_TRIALS:,}.")
        random = np.random.default_rng(self._seeds[0])
        points = [
            dict(zip(grid, values, strict=True)) | {each.flag.name: each.draw(random) for each in ranges}
            for values in itertools.product(*grid.values())
            for _ in range(samples)
        ]
        return list({tuple(point.values()): point for point in points}.values())

    def _check(self, values: dict[str, Any]) -> Candidate:
        plan = make_plan(self.search.kind, self.shared | values | {"seed": self._seeds[-1], "root": self.root})
        if self.search.asha and plan.limits.total_steps is None:
            raise UserError("--asha compares trials at shares of their length, so it needs --total_steps.")
        if self.search.asha and plan.recordings:
            raise UserError("--asha compares the scores of episodes played, and --demonstrations play none.")
        workers = cores_of_workers(plan)
        learner = max(self.search.cores, 1 if workers else cores_to_play(plan, plan.config.envs))
        memory = sum(needed_bytes(plan.tasks, plan.specs, plan.config).values())
        reads_files = bool(plan.start or plan.recordings or any(teacher.saved for teacher in plan.teachers))
        return Candidate(values, [learner, *workers], memory, plan.limits.total_steps, reads_files)


class _Range(NamedTuple):
    flag: Flag
    low: float
    high: float
    logarithmic: bool

    @classmethod
    def parse(cls, flag: Flag, text: str) -> "_Range":
        parts = [part.strip() for part in text.lower().split(":")]
        if flag.kind not in (int, float):
            raise UserError(f"--random draws numbers, and --{flag.name} takes none. Use --grid.")
        if len(parts) < 2 or parts[2:] not in ([], ["log"]):
            raise UserError(f"--random takes {flag.name}=LOW:HIGH or {flag.name}=LOW:HIGH:log, not {text!r}.")
        low, high = (convert(flag, part) for part in parts[:2])
        if not (low < high and math.isfinite(float(high) - float(low))) or (parts[2:] and low <= 0):
            raise UserError(f"--random {flag.name}={text} needs a finite LOW below HIGH, and above 0 with :log.")
        return cls(flag, low, high, bool(parts[2:]))

    def draw(self, random: np.random.Generator) -> float:
        """Both ends are included. Three digits are plenty, and are easy to type again."""
        low, high, share = self.low, self.high + (self.flag.kind is int), random.random()
        value = low * (high / low) ** share if self.logarithmic else low + (high - low) * share
        return min(max(math.floor(value) if self.flag.kind is int else float(f"{value:.3g}"), self.low), self.high)


def _grid_values(flag: Flag, text: str) -> Sequence[Any]:
    words = [word.strip() for word in text.split(",")]
    if not all(words):
        raise UserError(f"--grid {flag.name}={text} has an empty value. Write the values with no space between them.")
    if flag.kind is not bool:
        return [convert(flag, [word] if flag.kind is tuple else word) for word in words]
    if not {word.lower() for word in words} <= {"true", "false"}:
        raise UserError(f"--grid {flag.name} takes true and false, not {text!r}.")
    return [word.lower() == "true" for word in words]
