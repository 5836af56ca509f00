"""Whatever starts Ray runs in processes of its own, in a network with no way out where the machine allows one."""

import contextlib
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

HERE = Path(__file__).parent
# Loopback, and a LAN that leads nowhere: both ends of its cable are inside.
SEALED_NETWORK = (
    "ip link set lo up && ip link add lan0 type veth peer name lan1 && ip addr add 10.99.0.1/24 dev lan0"
    " && ip link set lan0 up && ip link set lan1 up && ip route add default dev lan0 && echo ready && exec cat"
)


@pytest.fixture(scope="session")
def sealed():
    """The words that put a command inside the sealed network."""
    pytest.importorskip("pyarrow", reason='needs the "ray" extra')
    if not all(map(shutil.which, ("unshare", "nsenter", "ip"))):
        yield []
        return
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "-rn", "sh", "-c", SEALED_NETWORK], **pipes) as holder:
        ready = holder.stdout.readline()
        yield ["nsenter", "-t", str(holder.pid), "-U", "-n", "--preserve-credentials"] if ready else []


class Machine:
    """Starts Python in one folder. Ray's processes inherit it, and so can be found even as orphans."""

    def __init__(self, prefix, folder):
        self.prefix, self.folder, self.started = prefix, folder, []
        self.environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(HERE), os.environ["PYTHONPATH"]])}

    def start(self, line, **variables):
        process = psutil.Popen(
            [*self.prefix, sys.executable, *line.split()], cwd=self.folder, env=self.environment | variables, text=True,
            stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True,
        )  # fmt: skip
        self.started.append(process)
        return process

    def run(self, line, **variables):
        process = self.start(line, **variables)
        out, err = process.communicate(timeout=600)
        return subprocess.CompletedProcess(line, process.returncode, out, err)

    def processes(self):
        return [each for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == str(self.folder)]

    def clear(self):
        for process in self.processes():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


@pytest.fixture
def machine(sealed, tmp_path):
    machine = Machine(sealed, tmp_path.resolve())
    yield machine
    machine.clear()


@pytest.fixture(scope="module")
def cluster(sealed, tmp_path_factory):
    """Two nodes, kept as quiet as a private Ray. Yields the address and the token's file."""
    nodes = Machine(sealed, tmp_path_factory.mktemp("nodes").resolve())
    (nodes.folder / "ray_bootstrap_config.yaml").write_text("{}")
    (nodes.folder / "token").write_text(secrets.token_hex(32))
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as scratch:
        nodes.environment |= {
            "HOME": str(nodes.folder),
            "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),
            "RAY_TMPDIR": scratch,
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN_PATH": str(nodes.folder / "token"),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "",
            "RAY_worker_niceness": "0",
            "RAY_enable_worker_prestart": "0",
            "RAY_prestart_worker_first_driver": "0",
        }
        try:
            process = nodes.start("-m two_nodes")
            address = next((line.split()[1] for line in process.stdout if line.startswith("address")), None)
            assert address, process.stderr.read()
            yield address, str(nodes.folder / "token")
        finally:
            nodes.clear()
