"""The minigames on StarCraft II itself, through PySC2, with the simulator's observations and actions."""

import functools
import logging
import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from envs.errors import UserError
from envs.sc2.install import check_install
from envs.sc2.interface import Interface, Observation, find_map
from envs.sc2.spaces import action_space, observation_space
from envs.workers import Worker, WorkerError, close_workers

__all__ = ["RealGame", "check_install"]

MAX_RESTARTS = 3  # of one game, with no finished episode in between
LAUNCH_SECONDS = 180
STEP_SECONDS = 60.0

logger = logging.getLogger(__name__)


class RealGame(VectorEnv):
    """One worker process and one game for each env. `backend` is "sc2", or "standin" if that is what answered.

    A game that crashes, or gives no answer to a step in `step_seconds`, is replaced. That step is truncated, has no
    reward and is marked in `info["dropped"]`: its episode must be neither scored nor learned from as an ending.
    """

    def __init__(
        self, map_name: str, num_envs: int, interface: Interface | None = None, step_seconds: float = STEP_SECONDS
    ) -> None:
        self.map_name, self.num_envs, self.interface = find_map(map_name), num_envs, interface or Interface()
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}
        self.single_observation_space = observation_space(self.map_name, self.interface)
        self.single_action_space = action_space(self.interface)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._install = check_install(self.map_name)
        self._step_seconds = step_seconds
        self._scratch = tempfile.TemporaryDirectory(prefix="rallypoint-sc2-", ignore_cleanup_errors=True)
        self._restarts = [0] * num_envs
        self._observations: list[Observation] = []
        self._workers: list[Worker] = []
        try:
            self._workers.extend(self._spawn(index) for index in range(num_envs))
            for index in range(num_envs):
                self.backend = self._await_first_launch(index)
        except BaseException:
            self.close(patience=0)
            raise

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=None if seed is None else int(seed))
        first = self._draw_seed() if seed is None else int(seed)
        for index, worker in enumerate(self._workers):
            worker.send("create", first + index)
        self._observations = [self._await_start(index) for index in range(self.num_envs)]
        return _stack(self._observations), {}

    def step(self, actions: np.ndarray) -> tuple[Observation, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        for worker, action in zip(self._workers, np.asarray(actions).tolist(), strict=True):
            worker.send("step", action)
        rewards = np.zeros(self.num_envs, np.float32)
        terminated, dropped = np.zeros((2, self.num_envs), bool)
        finals, causes = list(self._observations), {}
        for index, worker in enumerate(self._workers):
            try:
                finals[index], rewards[index], terminated[index] = worker.receive(self._step_seconds)
            except WorkerError as error:
                dropped[index], causes[index] = True, error
            if terminated[index]:
                # A call of its own, so that an episode still counts if the game breaks just after it.
                self._restarts[index] = 0
                worker.send("restart")
        self._observations = list(finals)
        ended = terminated | dropped
        for index in np.flatnonzero(ended).tolist():
            start = self._replace(index, causes[index]) if dropped[index] else self._await_start(index)
            self._observations[index] = start
        info: dict[str, Any] = {"dropped": dropped}
        if ended.any():
            info |= {"final_obs": np.where(ended, np.fromiter(finals, object), np.array(None)), "_final_obs": ended}
        return _stack(self._observations), rewards, terminated, dropped.copy(), info

    def close_extras(self, **kwargs: Any) -> None:
        close_workers(self._workers, **kwargs)
        self._scratch.cleanup()

    def _draw_seed(self) -> int:
        return int(self.np_random.integers(2**31))

    def _log_path(self, index: int) -> Path:
        return Path(self._scratch.name, f"game-{index}.log")

    def _spawn(self, index: int) -> Worker:
        return Worker(functools.partial(_launch, self.map_name, self.interface, self._install, self._log_path(index)))

    def _await_launch(self, index: int) -> str:
        worker = self._workers[index]
        worker.receive(LAUNCH_SECONDS)
        worker.note_descendants()
        worker.send("identify")
        return worker.receive(LAUNCH_SECONDS)

    def _await_first_launch(self, index: int) -> str:
        try:
            return self._await_launch(index)
        except WorkerError as error:
            advice = " Each game needs memory of its own, so try a smaller --envs." if self.num_envs > 1 else ""
            cause = self._describe(index, error)
            raise UserError(f"Game {index + 1} of {self.num_envs} failed to launch: {cause}.{advice}") from error

    def _await_start(self, index: int) -> Observation:
        try:
            return self._workers[index].receive(LAUNCH_SECONDS)
        except WorkerError as error:
            return self._replace(index, error)

    def _replace(self, index: int, error: WorkerError) -> Observation:
        """Launches another game in place of a broken one, and returns its first observation."""
        while self._restarts[index] < MAX_RESTARTS:
            logger.warning("Restarting game %d: %s.", index + 1, self._describe(index, error))
            self._restarts[index] += 1
            close_workers([self._workers[index]], patience=0)
            worker = self._workers[index] = self._spawn(index)
            try:
                self._await_launch(index)
                worker.send("create", self._draw_seed())  # the old seed would replay episodes already seen
                return worker.receive(LAUNCH_SECONDS)
            except WorkerError as again:
                error = again
        cause = self._describe(index, error)
        self.close(patience=0)
        raise UserError(f"Game {index + 1} broke again after {MAX_RESTARTS} restarts in a row: {cause}.") from error

    def _describe(self, index: int, error: WorkerError) -> str:
        """The last line of the error, and that of the game's own output."""
        cause = str(error).strip().splitlines()[-1].rstrip(".")
        log = self._log_path(index)
        output = log.read_text(errors="replace").strip().splitlines() if log.exists() else []
        return f"{cause} (its last output: {output[-1][:200]})" if output else cause


def _launch(map_name: str, interface: Interface, install: Path, log_path: Path) -> Any:
    """Runs in the worker, because importing PySC2 prints, configures logging and starts pygame."""
    os.environ.update(
        SC2PATH=str(install),
        TIMEOUT_SECONDS=str(LAUNCH_SECONDS),
        PYTHON_DOTENV_DISABLED="1",
        no_proxy="127.0.0.1",  # PySC2 would reach its own game through `http_proxy`
    )
    tempfile.tempdir = str(log_path.parent)  # so that a killed game's files go too
    logging.disable()  # the parent reports what goes wrong
    from envs.sc2.backend_client import Client

    with log_path.open("wb") as log:
        return Client(map_name, interface, log)


def _stack(observations: list[Observation]) -> Observation:
    return {key: np.stack([observation[key] for observation in observations]) for key in observations[0]}
