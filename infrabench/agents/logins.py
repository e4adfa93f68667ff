"""The end of the agent's window, on the nodes."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from infrabench.core.errors import NodeError, ToolError
from infrabench.core.wait import parallel_map
from infrabench.lab.node_script import NodeScript
from infrabench.lab.ssh import Shell

_PROGRAM = Path(__file__).with_name("on_node") / "logins.py"


def mark(shells: Sequence[Shell]) -> dict[str, str]:
    """Each node's boot and moment. Given as `spared`, it keeps the logins that are there by now."""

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
    """End all that any login started, in the background too, and take away root's key to the other nodes."""
    _signal_logins(shells, "SIGKILL everything", {})


def _signal_logins(shells: Sequence[Shell], name: str, spared: Mapping[str, str]) -> None:
    def on(shell: Shell) -> None:
        with suppress(NodeError, ToolError):  # a node that the agent broke is for the checks to judge
            stdin = f"{name}\n{spared.get(shell.name, '')}".encode()
            NodeScript.python(_PROGRAM, stdin).run(shell, seconds=20)

    parallel_map(on, shells)
