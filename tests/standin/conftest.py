import psutil
import pytest

from envs.sc2.interface import MAP_NAMES
from envs.sc2.standin.layout import lay_out
from envs.sc2.standin.session import warm_up


@pytest.fixture(scope="session")
def standin_folder(tmp_path_factory):
    for name in MAP_NAMES:
        warm_up(name)
    return lay_out(tmp_path_factory.mktemp("standin") / "Star Craft's")


@pytest.fixture
def standin(standin_folder, monkeypatch):
    """Points SC2PATH at a stand-in, and fails a test that leaves a process behind."""
    monkeypatch.setenv("SC2PATH", str(standin_folder))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    before = set(psutil.Process().children(recursive=True))
    yield standin_folder
    assert set(psutil.Process().children(recursive=True)) <= before
