"""Ends the agent's SSH sessions on the nodes."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from infrabench.core.errors import NodeError, ToolError
from infrabench.core.wait import parallel_map
from infrabench.lab.node_script import NodeScript
from infrabench.lab.ssh import Shell

_PROGRAM = Path(__file__).with_name("on_node") / "logins.py"


def mark(shells: Sequence[Shell]) -> dict[str, str]:
    """Return each node's boot id and uptime. Pass this as `spared` to keep the logins that exist now."""

    def on(shell: Shell) -> str:
        with suppress(NodeError):
            return shell.output(
                "echo $(cat /proc/sys/kernel/random/boot_id) $(cut -d' ' -f22 /proc/self/stat)"
            )
        return ""

    return dict(zip((shell.name for shell in shells), parallel_map(on, shells), strict=True))


def kill_sessions(shells: Sequence[Shell], spared: Mapping[str, str]) -> None:
    _signal_logins(shells, "SIGKILL", spared)


def freeze(shells: Sequence[Shell], spared: Mapping[str, str]) -> None:
    """Call this while the agent is still connected, and `kill_sessions` next.

    A command whose connection closes first is adopted by init, and then looks just like a service.
    """
    _signal_logins(shells, "SIGSTOP", spared)


def evict(shells: Sequence[Shell]) -> None:
    """Kill all that any login started, including background jobs. Remove root's key to the other nodes."""
    _signal_logins(shells, "SIGKILL everything", {})


def _signal_logins(shells: Sequence[Shell], name: str, spared: Mapping[str, str]) -> None:
    def on(shell: Shell) -> None:
        with suppress(NodeError, ToolError):  # if the agent broke the node, the checks report it
            stdin = f"{name}\n{spared.get(shell.name, '')}".encode()
            NodeScript.python(_PROGRAM, stdin).run(shell, seconds=20)

    parallel_map(on, shells)
