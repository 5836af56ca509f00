import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))


@pytest.fixture(scope="session")
def tf():
    from agents.lazy import import_tensorflow
    from runners.command import start_tensorflow

    start_tensorflow()
    return import_tensorflow()


@pytest.fixture
def plain_graphs(tf, monkeypatch):
    """Runs networks without XLA in this process. For a short test, compiling takes far longer than playing."""
    monkeypatch.setattr("agents.networks.network.Network.jit", False)


@pytest.fixture
def command(tmp_path):
    """Runs `python -m runners.NAME ...` in a process of its own, in an empty folder."""

    def run(name, *arguments, **options):
        line = [sys.executable, "-m", f"runners.{name}", *map(str, arguments)]
        return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=600, **options)

    return run


@pytest.fixture
def call(tmp_path, monkeypatch, capsys):
    """The same within this process, which saves importing TensorFlow. Returns the JSON result, or else stdout."""
    import importlib
    import json

    from agents import Agent
    from runners import training

    monkeypatch.chdir(tmp_path)

    def run(line):
        name, *arguments = line.split() if isinstance(line, str) else line
        kind = Agent.kinds.get("student" if name == "distill" else name)
        capsys.readouterr()
        if kind:
            training.main(kind, arguments, "")
        else:
            importlib.import_module(f"runners.{name}").main(arguments)
        run.out, run.err = capsys.readouterr()
        return json.loads(run.out.splitlines()[-1]) if "--json" in arguments else run.out

    return run
