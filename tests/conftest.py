import os

import pytest
from hypothesis import settings
from lab_support import own_home

from infrabench.core import paths
from infrabench.scenario import catalog

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=150)
settings.load_profile("seeded")

# `auto` would take VMs on a machine whose KVM works.
os.environ["INFRABENCH_BACKEND"] = "container"
# Most tests of an error want to see it once.
os.environ["INFRABENCH_RETRIES"] = "0"


@pytest.fixture
def home(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with own_home() as home:
        yield home


@pytest.fixture
def starter(tmp_path):
    """A copy of hello-world, named my-incident, to edit."""
    folder = tmp_path / "my-incident"
    catalog.copy(paths.SCENARIOS / "hello-world", folder)
    return folder
