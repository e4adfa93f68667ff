"""How a task package was run, where that is not as its author meant."""

import re

from infrabench.lab.backend import Backend
from infrabench.results.model import Provenance
from infrabench.scenario.model import Scenario

_STAND_INS = {
    ("vm", "container"): "VM: container",
    ("vm-cluster", "container"): "VMs: containers",
    ("cloudlab", "container"): "bare metal: containers, with simulated BMCs",
    ("cloudlab", "libvirt"): "bare metal: VMs, with simulated BMCs",
}


def of(scenario: Scenario, backend: Backend) -> Provenance | None:
    if not (package := scenario.package):
        return None
    made = [*package.substitutions, *filter(None, [_STAND_INS.get((package.type, backend.name))])]
    if (image := getattr(backend, "cloud_image", None)) and not package.cloud_image:
        made.append(f"image base: {image.absolute()}")
    if not backend.sealed:
        made = [re.sub(r": base$", ": the hosts' own system", text) for text in made]
    notices = package.notices if backend.sealed else ()
    return Provenance(package.type, tuple(made), notices, package.package_options.to_json())
