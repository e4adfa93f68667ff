"""The container in which a Harbor agent is installed and runs. It reaches the lab through the gateway.

It is no node of the lab, so what Harbor and its agents install there is not residue.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from infrabench.agents import sandbox_network
from infrabench.agents.endpoints import Endpoint
from infrabench.agents.sandbox_network import EgressRules
from infrabench.backends.container import podman
from infrabench.backends.container.overlay import Overlay
from infrabench.core.files import append_line
from infrabench.core.text import shorten
from infrabench.lab import cache, debian, identity
from infrabench.lab.egress import settings
from infrabench.lab.lab import LabRecord, owned
from infrabench.recording.gateway.endpoint import KEY, KNOWN_HOSTS, SshEndpoint

_DISK_MB, _MEMORY_MB = 8192, 4096
_TRUST = "/etc/ssl/controller"
_MOST_HOSTS = 1000


@dataclass(frozen=True)
class Workstation:
    container: str
    # For every command in it.
    variables: Mapping[str, str]
    # For the podman process. It marks the process as the lab's, so the teardown ends it.
    podman_variables: Mapping[str, str]

    def command(self, argv: Sequence[str], user: str) -> list[str]:
        return [*podman.PODMAN, "exec", "--interactive", f"--user={user}", self.container, *argv]


@contextmanager
def started(gateway: SshEndpoint, allowed: Sequence[Endpoint], log: Path) -> Iterator[Workstation]:
    """`log` gets each outside host that the workstation tries to reach."""
    ports = [Endpoint(gateway.address, port) for port in gateway.ports.values()]
    seen = {(str(port), "") for port in ports}

    def report(host: str, refusal: str) -> None:
        if (host, refusal) not in seen and len(seen) < _MOST_HOSTS:
            seen.add((host, refusal))
            append_line(log, {"host": shorten(host, 260), "refused": refusal or None})

    with cache.in_use():
        image = debian.base_image(lambda _: None)
    with owned(LabRecord("workstation", uses=[cache.name_of(image)])) as lab:
        overlay, pid_file = Overlay(lab, "workstation", _DISK_MB), lab.private / "workstation.pid"
        overlay.mount([image / "root"])
        options = ["--network=none", "--hostname=workstation", f"--pidfile={pid_file}", "--workdir=/root"]
        options += [f"--memory={_MEMORY_MB}m", "--pids-limit=8192"]
        # bash, as process 1, reaps the processes that an agent leaves behind.
        name = podman.create(
            lab, "workstation", overlay.root, options, ["bash", "-c", "sleep infinity & wait"]
        )
        podman.call(lab, "init", name)
        podman.protect_runtime_files(pid := int(pid_file.read_text()))
        with sandbox_network.private(EgressRules.of(allowed, {}), ports, report, pid) as network:
            _write_files(overlay.root, gateway, network.files)
            podman.call(lab, "start", name)
            variables = {**network.variables, **settings.trust_variables(_TRUST)}
            yield Workstation(name, variables, lab.environment())


def _write_files(root: Path, gateway: SshEndpoint, in_etc: Mapping[str, str]) -> None:
    (trust := root / _TRUST[1:]).mkdir()
    os.chown(trust, debian.ID_BASE, debian.ID_BASE)
    trust.chmod(0o755)
    public = {f"etc/{name}": text for name, text in in_etc.items()}
    public |= {f"{_TRUST[1:]}/{name}": text for name, text in settings.trust_files(_TRUST).items()}
    private = {name: (gateway.keys / name).read_text() for name in (KEY, KNOWN_HOSTS)}
    private["config"] = gateway.config_text(Path("/root/.ssh"))
    files = {path: (text, 0o644) for path, text in public.items()}
    files |= {f"root/.ssh/{name}": (text, 0o600) for name, text in private.items()}
    identity.write_files(root, files, debian.ID_BASE)
