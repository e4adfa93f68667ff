import pytest
from hypothesis import settings

from infrabench.core import paths
from infrabench.scenario import catalog

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=150)
settings.load_profile("seeded")


@pytest.fixture
def starter(tmp_path):
    """A copy of hello-world, named my-incident, to edit."""
    folder = tmp_path / "my-incident"
    catalog.copy(paths.SCENARIOS / "hello-world", folder)
    return folder
