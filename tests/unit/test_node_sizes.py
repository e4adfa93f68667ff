import pytest

from infrabench.backends.container import disk
from infrabench.lab import capacity


@pytest.mark.parametrize(
    ("free_mb", "expected"), [(100_000, {"a": 6000, "b": 2000}), (4000, {"a": 1500, "b": 500})]
)
def test_a_labs_disks_leave_half_of_the_free_space(free_mb, expected):
    assert disk.sizes({"a": 6000, "b": 2000}, free_mb) == expected


@pytest.mark.parametrize(("cpus", "cores", "limit"), [(1, 1, 0.75), (1, 2, 1.5), (1, 64, 2), (256, 8, 6)])
def test_no_node_gets_every_core(cpus, cores, limit):
    assert capacity.cpu_limit(cpus, cores) == limit
