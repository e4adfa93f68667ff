"""Waiting for nodes to boot and reboot."""

import shlex
from collections.abc import Iterable
from contextlib import suppress

from infrabench.core.errors import DeadlineError, NodeError
from infrabench.core.text import last_lines
from infrabench.core.wait import wait_until
from infrabench.lab import power
from infrabench.lab.backend import Machine
from infrabench.lab.ssh import Shell


def await_boot(machine: Machine, shell: Shell, seconds: float) -> None:
    """Return once SSH answers and systemd has started, or failed to start, every unit."""
    seconds = max(seconds, machine.boot_s)

    def booted() -> bool:
        if not shell.listens():
            raise NodeError(f"port {shell.host.port} is closed")
        if shell.host.bare:
            return shell.output("echo up").endswith("up\n")
        state = shell.run("systemctl is-system-running --wait", seconds=seconds).stdout.strip()
        if state not in (b"running", b"degraded"):
            raise NodeError(f"systemd says {state[:40].decode(errors='replace')!r}")
        return True

    try:
        wait_until(booted, seconds, f"{shell.name}: not booted", every=0.5 if machine.boot_s else 0.02)
    except DeadlineError as error:
        console = last_lines(machine.console())
        raise NodeError(f"{error}; the console ends with:\n{console}" if console else str(error)) from None


def reboot(machine: Machine, shell: Shell, seconds: float) -> None:
    """Reboot cleanly. If the node does not react, cycle its power."""
    shell.close()
    try:
        machine.reboot(max(seconds, machine.boot_s))
    except DeadlineError:
        power.cycle(machine)
    await_boot(machine, shell, seconds)


def failed_units(shells: Iterable[Shell]) -> str:
    """Return the first failed unit's log for an error message, as the lab is gone when the user reads it."""
    for shell in shells:
        with suppress(NodeError):
            if failed := shell.output("systemctl --failed --plain --no-legend", seconds=10).split():
                log = shell.output(f"journalctl -o cat -n 25 -u {shlex.quote(failed[0])}", seconds=10)
                return f"\n{failed[0]} on {shell.name} logged:\n{last_lines(log, 25)}"
    return ""
