"""Which workers a trial may go to."""

from dataclasses import replace

from infrabench.campaign.dask import worker_resources
from infrabench.core import paths
from infrabench.trial.loader import load

RING = load(paths.SCENARIOS / "cassandra-nic-split-brain")
SMALL = {"cores": 2, "memory_mb": 8000}
EMULATING = {"cores": 8, "memory_mb": 8000, "vms": 8}
FAST = {"cores": 8, "memory_mb": 64000, "vms": 8, "kvm": 8}


def rooms(scenario, backend, *offers):
    wanted = worker_resources.demand(scenario, backend, offers)
    return wanted and [worker_resources.room_for(wanted, own, 64) for own in offers]


def test_cores_and_memory_bound_each_worker():
    assert rooms(RING, "auto", SMALL, EMULATING, FAST | {"cores": 12}) == [0, 2, 4]
    assert rooms(RING, "auto", SMALL, SMALL) == [1, 1]


def test_vms_go_where_kvm_works_and_else_to_emulation():
    kernel = replace(RING, needs=frozenset({"kernel"}))
    assert rooms(kernel, "auto", SMALL, EMULATING, FAST) == [0, 0, 2]
    assert rooms(RING, "libvirt", SMALL, EMULATING) == [0, 2]
    assert rooms(kernel, "auto", SMALL) is None


def test_a_rack_takes_one_trial_at_a_time():
    assert rooms(RING, "metal", FAST, SMALL | {"rack": 1}) == [0, 1]
    assert rooms(RING, "metal", FAST) is None
