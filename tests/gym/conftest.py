import sys
from pathlib import Path

import pytest


@pytest.fixture
def user_folder(monkeypatch):
    """Makes the folder that holds `toy_envs.py` the current one, as a user with their own env would."""
    monkeypatch.chdir(Path(__file__).parent)
    monkeypatch.setattr(sys, "path", list(sys.path))
