"""An object that lives in a process of its own and is called through a pipe.

The process is a fresh interpreter. `multiprocessing` would import the parent's main module in it, and TensorFlow
with that, and would need every user's script to guard its main code.
"""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterable
from typing import IO, Any, cast

import cloudpickle
import psutil

from envs.errors import UserError

CLOSE_SECONDS = 5.0
_BOOT = "import sys; sys.path[:] = sys.argv[2:]; from envs.workers import serve; serve(int(sys.argv[1]))"


class WorkerError(RuntimeError):
    """A worker raised an exception, whose traceback is the message, or died, or ran out of time."""


def count_cores() -> int:
    """The cores that this process may use. Rallypoint sets the variable for Ray workers, which share a machine."""
    if "RALLYPOINT_CORES" in os.environ:
        return int(os.environ["RALLYPOINT_CORES"])
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Worker:
    """Builds `make()` in a new process. Each `send` is answered by one `receive`, and so is the construction."""

    def __init__(self, make: Callable[[], Any]) -> None:
        recipe = cloudpickle.dumps(make)
        self._process = psutil.Popen(
            [sys.executable, "-c", _BOOT, str(os.getpid()), *map(os.path.abspath, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # so that the terminal's Ctrl-C reaches the parent alone
        )
        self._requests, self._replies = cast(IO[bytes], self._process.stdin), cast(IO[bytes], self._process.stdout)
        self._descendants: set[psutil.Process] = set()
        self._awaited = False
        self._write(recipe)

    def send(self, method: str, *arguments: Any) -> None:
        """Starts a call of the object's method."""
        if self._awaited:  # the last caller was interrupted, and its answer must not pass for this one's
            with contextlib.suppress(WorkerError, UserError):
                self.receive()
        self._write((method, arguments))

    def receive(self, timeout: float | None = None) -> Any:
        """Waits for the call's result. A worker that takes more than `timeout` seconds is killed."""
        timer = None if timeout is None else threading.Timer(timeout, self.kill)
        started = time.monotonic()
        if timer:
            timer.start()
        try:
            failure, result = pickle.load(self._replies)
        except (EOFError, pickle.UnpicklingError):
            self.kill()
            late = timeout is not None and time.monotonic() - started >= timeout
            cause = f"gave no answer in {timeout:g} s" if late else f"died with exit code {self._process.wait()}"
            failure, result = WorkerError(f"A worker process {cause}."), None
        finally:
            if timer:
                timer.cancel()
        self._awaited = False
        if failure:
            raise failure
        return result

    def note_descendants(self) -> None:
        """Remembers the processes that the worker has started, so that `kill` finds them even after it has died."""
        with contextlib.suppress(psutil.NoSuchProcess):
            self._descendants.update(self._process.children(recursive=True))

    def kill(self) -> None:
        """Ends the worker and whatever it started, at once."""
        with contextlib.suppress(psutil.NoSuchProcess):
            self._process.suspend()  # so that it starts nothing more
        self.note_descendants()
        _kill([*self._descendants, self._process])

    def _write(self, message: Any) -> None:
        self._awaited = True
        with contextlib.suppress(BrokenPipeError):  # `receive` reports the death
            self._requests.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
            self._requests.flush()


def close_workers(workers: Iterable[Worker], patience: float = CLOSE_SECONDS) -> None:
    """Lets each worker close its object, and kills whatever is left after `patience` seconds."""
    workers = list(workers)
    for worker in workers:
        worker.note_descendants()
        for pipe in worker._requests, worker._replies:
            with contextlib.suppress(BrokenPipeError):
                pipe.close()
    deadline = time.monotonic() + patience
    try:
        for worker in workers:
            with contextlib.suppress(psutil.TimeoutExpired):
                worker._process.wait(max(0.0, deadline - time.monotonic()))
    finally:
        for worker in workers:
            worker.kill()
            worker._process.wait()


def exit_with(pid: int) -> None:
    """Ends this process and its descendants soon after process `pid` has ended, however that came about."""

    def watch() -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            watched = psutil.Process(pid)
            while watched.is_running() and watched.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.25)
        _kill(psutil.Process().children(recursive=True))
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def serve(parent: int) -> None:
    """The worker's main function: answers calls until the parent closes the pipe."""
    for stop in signal.SIGINT, signal.SIGTERM:  # the parent decides when to stop, after it has saved
        signal.signal(stop, lambda *_: None)  # SIG_IGN would be inherited by a game that the worker launches
    exit_with(parent)
    # The pipes move aside, so that an env can print, and its own children do not hold them open.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    target = None
    with contextlib.suppress(EOFError, BrokenPipeError), replies:
        while True:
            message = pickle.load(requests)
            try:
                if target is None:
                    target, result = pickle.loads(message)(), None
                else:
                    result = getattr(target, message[0])(*message[1])
                reply = pickle.dumps((None, result), pickle.HIGHEST_PROTOCOL)
            except UserError as error:
                reply = pickle.dumps((UserError(str(error)), None))
            except Exception:
                reply = pickle.dumps((WorkerError(f"A worker process failed:\n{traceback.format_exc()}"), None))
            replies.write(reply)
            replies.flush()
    try:
        if target is not None:
            target.close()
    finally:
        _kill(psutil.Process().children(recursive=True))


def _kill(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
