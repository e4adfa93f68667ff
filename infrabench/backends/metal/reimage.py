"""Running the operator's playbook that reinstalls hosts, through their MAAS, Foreman or Ironic."""

from collections.abc import Collection

from infrabench.backends.metal.ansible_inventory import Server
from infrabench.backends.metal.variables import Source
from infrabench.core.errors import HostError, NodeError
from infrabench.core.text import last_lines
from infrabench.core.wait import parallel_map, wait_until
from infrabench.lab import host
from infrabench.lab.lab import Lab

_LONGEST_S = 4 * 3600


def run(lab: Lab, source: Source, servers: Collection[Server]) -> None:
    """Returns once each host has booted its new system."""
    for playbook in {server.reimage_playbook for server in servers}:
        names = ",".join(server.name for server in servers if server.reimage_playbook == playbook)
        argv = [*source.command("playbook"), f"--limit={names}", playbook]
        environment = lab.environment() | source.environment()
        done = host.attempt(argv, env=environment, cwd=source.cwd, seconds=_LONGEST_S)
        output = (done.stderr + done.stdout).decode(errors="replace")
        for server in servers:
            output = server.hide_secrets(output)
        if done.status or "ok=" not in output.partition("PLAY RECAP")[2]:
            raise HostError(f"{playbook} did not re-image {names}: {last_lines(output)}")
    parallel_map(await_login, servers)


def await_login(server: Server) -> None:
    def booted() -> bool:
        state = server.login.run("systemctl is-system-running --wait", seconds=server.boot_s).stdout.split()
        if state[-1:] not in ([b"running"], [b"degraded"]):
            raise NodeError("systemd is not running")
        return True

    wait_until(booted, server.boot_s, f"{server.name}: not booted", every=0.5)
