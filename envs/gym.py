"""From a Gymnasium id to a batch of envs, made in whichever way steps fastest."""

import contextlib
import functools
import importlib
import importlib.util
import os
import pickle
import re
import statistics
import sys
import time
from collections.abc import Callable

import cloudpickle
import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec, find_highest_version, get_env_id, parse_env_id
from gymnasium.vector import AutoresetMode, VectorEnv

from envs.errors import UserError, missing_extra, suggest
from envs.gym_vector import GroupedEnvs
from envs.spec import Spec
from envs.workers import count_cores

# Workers pay once stepping costs several times as much as the pipe does.
SLOW_STEP_SECONDS = 100e-6
SLOW_BATCH_SECONDS = 2e-3
WAITING_STEP_SECONDS = 1e-3
MAX_WAITING_WORKERS = 16
FEW_ENVS = 3  # of which single CartPoles step faster than their NumPy batch
PROBE_STEPS = 15
PROBE_SECONDS = 0.2

_ATARI_SETTINGS = {"game", "repeat_action_probability", "full_action_space", "frameskip", "max_num_frames_per_episode"}


def make_gym_envs(env_id: str, count: int, training: bool) -> VectorEnv:
    """Returns `count` envs, not yet reset. Their autoreset mode is in `metadata`. `training` matters to Atari alone."""
    spec = find_spec(env_id)
    if _plays_atari(spec):
        from envs.atari import make_atari  # needs the extra

        return make_atari(spec, count, training)
    try:
        few = count <= FEW_ENVS and str(spec.entry_point).startswith("gymnasium.envs.classic_control")
        if spec.vector_entry_point and not spec.additional_wrappers and not few:
            envs = gymnasium.make_vec(spec, count, "vector_entry_point")
            mode = AutoresetMode(envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
            envs.metadata = {**envs.metadata, "autoreset_mode": mode}
            return envs
        make = functools.partial(gymnasium.make, spec, disable_env_checker=True)
        return GroupedEnvs(make, count, choose_workers(make, count))
    except (gymnasium.error.DependencyNotInstalled, ImportError) as error:
        if "gymnasium.envs.box2d" in str(spec.entry_point):
            raise missing_extra(spec.id, "box2d") from error
        raise UserError(f"{spec.id} needs something that is not installed: {error}") from error


def canonical_id(env_id: str) -> str:
    """The name to look presets up by: the id with its version, or "ALE/Pong" for every id of Pong."""
    spec = find_spec(env_id)
    return "ALE/" + spec.kwargs["game"].title().replace("_", "") if _plays_atari(spec) else spec.id


def find_spec(env_id: str) -> EnvSpec:
    """Looks up `Id` or `module:Id`. With no version it means the newest. `module:Class` needs no registration."""
    module_name, _, name = env_id.strip().rpartition(":")
    module = _import_module(module_name.removesuffix(".py")) if module_name else None
    spec = _look_up(name)
    if spec:
        return spec
    env_class = getattr(module, name, None)
    if isinstance(env_class, type) and issubclass(env_class, gymnasium.Env):
        return EnvSpec(name, f"{env_class.__module__}:{env_class.__name__}")
    has_atari = importlib.util.find_spec("ale_py") is not None
    if has_atari:
        importlib.import_module("ale_py")  # registers the games
    spec = _look_up(name)
    if spec is None:
        raise _explain_unknown(name, has_atari)
    return spec


def choose_workers(make: Callable[[], gymnasium.Env], count: int) -> int:
    """How many worker processes should share `count` envs; 0 keeps them in this process."""
    if count == 1:
        return 0
    step_seconds, busy_share = _probe(make)
    waits = step_seconds > WAITING_STEP_SECONDS and busy_share < 0.5
    workers = min(count, max(MAX_WAITING_WORKERS, count_cores()) if waits else count_cores())
    if workers == 1 or step_seconds < SLOW_STEP_SECONDS or count * step_seconds < SLOW_BATCH_SECONDS:
        return 0
    try:
        cloudpickle.dumps(make)
    except (pickle.PicklingError, TypeError):  # an env that holds a lock or an open file cannot leave this process
        return 0
    return workers


def _probe(make: Callable[[], gymnasium.Env]) -> tuple[float, float]:
    """Times a spare env, leaving the real ones untouched. Returns seconds a step, and the share spent computing."""
    durations: list[float] = []
    with contextlib.closing(make()) as env:
        spec, random = Spec.of(env.observation_space, env.action_space), np.random.default_rng(0)
        observation, computing = env.reset(seed=0)[0], 0.0
        while len(durations) < PROBE_STEPS and (len(durations) < 3 or sum(durations) < PROBE_SECONDS):
            action = spec.to_env(spec.uniform_actions(spec.from_env(observation), random))[0]
            started, cpu_started = time.perf_counter(), time.process_time()
            observation, _, terminated, truncated, _ = env.step(action)
            durations.append(time.perf_counter() - started)
            computing += time.process_time() - cpu_started
            if terminated or truncated:
                observation = env.reset()[0]
    # The median leaves out a first step that warms up, and steps during which another program had the core.
    step_seconds = statistics.median(durations)
    return step_seconds, computing / max(step_seconds * len(durations), 1e-9)


def _plays_atari(spec: EnvSpec) -> bool:
    # A user's own registration with a mode, a difficulty or wrappers is more than the vector env can honour.
    plain = spec.kwargs.keys() <= _ATARI_SETTINGS and not spec.additional_wrappers and not spec.max_episode_steps
    return spec.entry_point == "ale_py.env:AtariEnv" and plain


def _import_module(name: str) -> object:
    if not all(part.isidentifier() for part in name.split(".")):
        raise UserError(f"{name!r} is not a module name. For an env in my_env.py in this folder, write my_env:Id.")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())  # stays, because an entry point may import more from here later
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name == "ale_py":
            raise missing_extra("Atari", "atari") from error
        if f"{name}.".startswith(f"{error.name}."):
            raise UserError(f"There is no module {name!r} in {os.getcwd()} or among the installed packages.") from error
        raise UserError(f"The module {name!r} imports {error.name!r}, which is not installed.") from error


def _newest(name: str) -> EnvSpec | None:
    try:
        namespace, stem, _ = parse_env_id(name)
    except gymnasium.error.Error:
        return None
    return gymnasium.registry.get(get_env_id(namespace, stem, find_highest_version(namespace, stem)))


def _look_up(name: str) -> EnvSpec | None:
    return gymnasium.registry.get(name) or (None if re.search(r"-v\d+$", name) else _newest(name))


def _explain_unknown(name: str, has_atari: bool) -> UserError:
    game = re.sub(r"^ALE/|-ram|Deterministic|NoFrameskip|-v\d+$", "", name)
    replacement = _newest(f"ALE/{game}") or _newest(name)
    if replacement:
        return UserError(f"Gymnasium has no {name}. Use {replacement.id}.")
    if not has_atari and re.search(r"^ALE/|NoFrameskip|Deterministic", name):
        return missing_extra(name, "atari")
    message = f"Unknown env {name!r}.{suggest(name, gymnasium.registry)}"
    if not has_atari and re.fullmatch(r"[A-Za-z]+(-v[045])?", name):  # only ale-py knows the names of its games
        message += f" {missing_extra('An Atari game', 'atari')}"
    return UserError(message)
