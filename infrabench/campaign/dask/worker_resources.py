"""What a worker declares, and what a trial asks of one, as Dask resources."""

import math
from collections.abc import Iterable, Mapping

from infrabench.backends.libvirt import kvm
from infrabench.backends.libvirt.kind import LIBVIRT
from infrabench.lab import backend_selection, capacity
from infrabench.results.events import Note
from infrabench.scenario.model import Scenario

Resources = Mapping[str, float]


def of_this_machine(cores: int | None, memory_mb: int | None, rack: bool, note: Note) -> Resources:
    """Each VM lab takes one of `vms` or `kvm`, so there are as many as there can be labs."""
    host = capacity.of_host()
    offer = {"cores": cores or host.cores, "memory_mb": memory_mb or host.memory_mb}
    for kind in backend_selection.kinds().values():
        if kind.worker_resource and all(check.ok for check in kind.preflight()):
            if "inventory" not in kind.options:
                offer[kind.worker_resource] = offer["cores"]
            elif rack:
                offer[kind.worker_resource] = 1
    if all(check.ok for check in LIBVIRT.preflight()) and not kvm.obstacle(note):
        offer["kvm"] = offer["cores"]
    return offer


def special_need(scenario: Scenario, backend: str) -> str | None:
    """With `auto`, a worker must offer at least what the last resort for the scenario needs."""
    name = backend_selection.automatic(scenario.needs)[-1] if backend == "auto" else backend
    return backend_selection.kind_of(name).worker_resource


def demand(scenario: Scenario, backend: str, offers: Iterable[Resources]) -> Resources | None:
    """None if no worker can take it. A lab too large for every worker gets all of the largest."""
    need, offers = special_need(scenario, backend), list(offers)
    if need == "vms" and any(offer.get("kvm") for offer in offers):
        need = "kvm"
    size = capacity.Size(1, 500) if backend_selection.uses_real_hosts(backend) else capacity.of_lab(scenario)

    def share(offer: Resources) -> dict[str, float]:
        return {key: min(offer[key], vars(size)[key]) for key in ("memory_mb", "cores") if key in offer}

    able = [offer for offer in offers if not need or offer.get(need)]
    if not able:
        return None
    best = max(map(share, able), key=lambda own: (own.get("memory_mb", 0), own.get("cores", 0)))
    return best | ({need: 1} if need else {})


def room_for(wanted: Resources, offer: Resources, threads: int) -> int:
    """How many such trials the worker runs at once."""
    return min(
        [threads, *(math.floor(offer.get(key, 0) / amount) for key, amount in wanted.items() if amount)]
    )
