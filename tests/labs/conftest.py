"""Tests here run real labs. Each has a home of its own, with the machine's caches linked in."""

import shutil
import tempfile
from pathlib import Path

import pytest
from lab_support import ByHand
from support import cli, cli_json

from infrabench.core import paths

MACHINE_HOME = paths.home()


@pytest.fixture(autouse=True)
def home(monkeypatch, tmp_path):
    (MACHINE_HOME / "cache").mkdir(parents=True, exist_ok=True, mode=0o700)
    # Beside the caches, because what is built here is renamed into them. The name needs quoting everywhere.
    home = Path(tempfile.mkdtemp(prefix="test, 100%: ", dir=MACHINE_HOME))
    (home / "cache").symlink_to(MACHINE_HOME / "cache")
    monkeypatch.setenv("INFRABENCH_HOME", str(home))
    monkeypatch.chdir(tmp_path)
    yield home
    monkeypatch.setenv("INFRABENCH_HOME", str(home))
    for lab in cli_json("lab", "list"):
        if lab["kept"]:
            cli("scenario", "down", lab["scenario"], "--lab", lab["id"])
    assert cli_json("lab", "clean")["spared"] == []
    shutil.rmtree(home)


@pytest.fixture
def hello():
    return ByHand("hello-world")
