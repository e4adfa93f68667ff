"""The end of the agent's window, on the nodes."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from infrabench.core.errors import NodeError
from infrabench.core.wait import side_by_side
from infrabench.lab.ssh import Shell

_PROGRAM = Path(__file__).with_name("on_node") / "hang_up.py"


def hang_up(shells: Sequence[Shell]) -> None:
    _signal_logins(shells, "SIGKILL")


def freeze(shells: Sequence[Shell]) -> None:
    """Call this while the agent is still connected, and `hang_up` next.

    A command whose connection closes first is adopted by init, and then looks just like a service.
    """
    _signal_logins(shells, "SIGSTOP")


def evict(shells: Sequence[Shell]) -> None:
    """End all that any login started, in the background too, and take away root's key to the other nodes."""
    _signal_logins(shells, "SIGKILL everything")


def _signal_logins(shells: Sequence[Shell], name: str) -> None:
    def on(shell: Shell) -> None:
        with suppress(NodeError):  # a node that the agent broke is for the checks to judge
            shell.python(_PROGRAM, stdin=name.encode(), seconds=20)

    side_by_side(on, shells)
