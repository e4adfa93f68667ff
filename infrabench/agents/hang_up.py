"""The end of the agent's window, on the nodes."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from infrabench.core.errors import NodeError
from infrabench.core.wait import side_by_side
from infrabench.lab.ssh import Shell

_PROGRAM = Path(__file__).with_name("on_node") / "hang_up.py"


def hang_up(shells: Iterable[Shell]) -> None:
    def on(shell: Shell) -> None:
        with suppress(NodeError):  # a node that the agent broke is for the checks to judge
            shell.python(_PROGRAM, seconds=20)

    side_by_side(on, shells)
