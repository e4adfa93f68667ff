"""Choosing a backend."""

from infrabench.core.errors import HostError, InputError
from infrabench.core.text import suggest
from infrabench.lab.backend import Backend
from infrabench.lab.container.backend import ContainerBackend
from infrabench.scenario.model import Scenario

BACKENDS: dict[str, Backend] = {"container": ContainerBackend()}


def able(scenario: Scenario) -> list[str]:
    """The backends that meet the scenario's needs, on a host that has them."""
    return [name for name, backend in BACKENDS.items() if scenario.needs <= backend.provides]


def choose(requested: str, scenario: Scenario) -> tuple[Backend, str]:
    """The backend, and why. One that cannot run the scenario is refused before anything starts."""
    requested = requested.lower()
    if requested != "auto" and requested not in BACKENDS:
        raise InputError(
            f"--backend: this release has no {requested!r}; {suggest(requested, ['auto', *BACKENDS])}"
        )
    name = next(iter(able(scenario) or BACKENDS)) if requested == "auto" else requested
    backend = BACKENDS[name]
    if lacking := scenario.needs - backend.provides:
        raise InputError(
            f"{scenario.name} needs {', '.join(sorted(lacking))}, which the {name} backend does not provide; "
            "`infrabench scenario list` shows where each scenario runs"
        )
    if problems := [f"{line.subject}: {line.detail}" for line in backend.diagnose() if not line.ok]:
        raise HostError(f"the {name} backend cannot run here: {'; '.join(problems)}")
    return backend, "it meets the scenario's needs on this host" if requested == "auto" else "as asked"
