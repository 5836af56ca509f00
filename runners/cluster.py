"""Starts a private Ray, or joins the cluster that the user names.

Ray reads its settings when it is imported, so other modules import it only once they are inside `connected`.
"""

import contextlib
import functools
import logging
import os
import re
import secrets
import signal
import site
import socket
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import psutil

from envs.errors import UserError

_CONNECT_SECONDS = 5.0
_EXIT_SECONDS = 3.0
_HOMES = ("HOME", "USERPROFILE")
_THREADS = ("RALLYPOINT_CORES", "OMP_NUM_THREADS", "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS")
# Without this, Ray turns 127.0.0.1 into the machine's LAN address. Despite the name, it holds on Linux too.
_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
_NO_TELEMETRY = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_USAGE_STATS_REPORT_URL": ""}
# Spare workers would go unused, and at Ray's usual low priority any other program would stall the learner's.
_SYSTEM = {"enable_worker_prestart": False, "prestart_worker_first_driver": False, "worker_niceness": 0}
_IN_ACTORS = {"KERAS_BACKEND": "tensorflow", "TF_CPP_MIN_LOG_LEVEL": "3", "RAY_CHDIR_TO_TRIAL_DIR": "0"}


@contextlib.contextmanager
def connected(address: str | None, cores: int, *, show_output: bool = True) -> Iterator[None]:
    """Joins the cluster at `address`, which must have `cores`, or else starts a private Ray that offers so many."""
    options = {"log_to_driver": show_output, "logging_level": logging.ERROR}
    with _joined(address, cores, options) if address else _private(cores, options):
        yield


@contextlib.contextmanager
def environment(values: Mapping[str, str]) -> Iterator[None]:
    previous = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in previous.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def use_cores(count: int) -> None:
    """Keeps this process to its share of a node. Call it before TensorFlow starts."""
    os.environ.update(dict.fromkeys(_THREADS, str(count)))


def split_address(address: str) -> tuple[str, int]:
    match = re.fullmatch(r"([\w.-]+|\[[0-9a-fA-F:]+\]):(\d{1,5})", address.strip())
    if not match or not 0 < int(match[2]) < 2**16:
        raise UserError(f"--ray_address takes the HOST:PORT that `ray start --head` printed, not {address!r}.")
    return match[1].strip("[]"), int(match[2])


@contextlib.contextmanager
def _private(cores: int, options: dict[str, Any]) -> Iterator[None]:
    settings = _LOOPBACK | _NO_TELEMETRY | {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": _token()}
    # The folder holds Unix sockets, whose paths have room for about 100 bytes, so TMPDIR may be too deep.
    parent = os.environ.get("RAY_TMPDIR", "/tmp" if os.name == "posix" else None)
    with (
        environment(settings),
        tempfile.TemporaryDirectory(prefix="rallypoint-", dir=parent, ignore_cleanup_errors=True) as scratch,
    ):
        import ray

        _require_private_settings()
        # Even with statistics off, Ray asks the clouds' metadata addresses where it is, unless its home has this file.
        Path(scratch, "ray_bootstrap_config.yaml").write_text("{}")
        in_actors = _IN_ACTORS | {name: os.environ[name] for name in _HOMES if name in os.environ}
        in_ray = dict.fromkeys(_HOMES, scratch) | {"PYTHONUSERBASE": site.getuserbase()}
        earlier, started = set(psutil.Process().children()), set()
        try:
            try:
                with environment(in_ray):
                    _init(
                        address="local",  # never RAY_ADDRESS, nor a cluster that happens to run here
                        num_cpus=cores,
                        resources={"TPU": 0},  # on finding one, Ray would ask Google's metadata address about it
                        include_dashboard=False,
                        runtime_env={"env_vars": in_actors},
                        _node_ip_address="127.0.0.1",
                        _temp_dir=str(Path(scratch, "ray")),  # which Ray opens to all users, unlike its parent
                        _system_config=_SYSTEM,
                        **options,
                    )
            except Exception as error:  # Ray raises a bare one when its node takes over 30 s to start
                raise UserError(f"Ray did not start, which happens on a very busy machine. {error}") from error
            finally:
                started = set(psutil.Process().children()) - earlier
            yield
        finally:
            family = _with_descendants(started)
            ray.shutdown()
            _end(family)


@contextlib.contextmanager
def _joined(address: str, cores: int, options: dict[str, Any]) -> Iterator[None]:
    host, port = split_address(address)
    try:
        # Ray itself would go on trying for minutes.
        with socket.create_connection((host, port), _CONNECT_SECONDS) as probe:
            own_address = probe.getsockname()[0]
    except OSError as error:
        raise UserError(f"No Ray cluster answers at {address}: {error.strerror or error}.") from None
    settings = _NO_TELEMETRY | {"RAY_AUTH_MODE": os.environ.get("RAY_AUTH_MODE", "token")}
    with environment(settings | (_LOOPBACK if own_address in ("127.0.0.1", "::1") else {})):
        import ray

        try:
            try:
                _init(address=address.strip(), runtime_env={"env_vars": _IN_ACTORS}, **options)
            except ray.exceptions.AuthenticationError:
                raise UserError(
                    f"The cluster at {address} needs its token. Set RAY_AUTH_TOKEN_PATH to the file that holds it."
                ) from None
            except (ConnectionError, RuntimeError) as error:
                raise UserError(
                    f"Cannot join the cluster at {address}; run this on one of its nodes. {error.__cause__ or error}"
                ) from None
            if (offered := ray.cluster_resources().get("CPU", 0)) < cores:
                raise UserError(f"This needs {cores} cores at once, and the cluster at {address} has {offered:g}.")
            yield
        finally:
            ray.shutdown()


def _init(**options: Any) -> None:
    import ray

    handler = signal.getsignal(signal.SIGTERM)
    ray.init(**options)
    with contextlib.suppress(ValueError):  # outside the main thread, Ray has left it alone too
        signal.signal(signal.SIGTERM, handler)


@functools.cache
def _token() -> str:
    """One for the life of this process, as Ray keeps the first that it reads."""
    return secrets.token_hex(32)


def _require_private_settings() -> None:
    from ray._private import ray_constants
    from ray._raylet import AuthenticationMode, get_authentication_mode  # type: ignore[attr-defined]

    if ray_constants.ENABLE_RAY_CLUSTER or get_authentication_mode() != AuthenticationMode.TOKEN:
        raise UserError("Ray was imported too early to be kept private. Remove that import, or give --ray_address.")


def _with_descendants(processes: set[psutil.Process]) -> set[psutil.Process]:
    family = set(processes)
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            family.update(process.children(recursive=True))
    return family


def _end(processes: set[psutil.Process]) -> None:
    """Ray's agents and idle workers would outlive its shutdown by some seconds."""
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(processes, _EXIT_SECONDS)
