"""Finds the timers and scheduled jobs that are pending on the nodes."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from infrabench.core.errors import NodeError
from infrabench.core.wait import parallel_map
from infrabench.lab.node_script import NodeScript
from infrabench.lab.ssh import Shell

_PROGRAM = Path(__file__).with_name("on_node") / "timers.py"


def pending(shells: Iterable[Shell]) -> list[float]:
    """Return the number of seconds until each timer is due."""

    def ask(shell: Shell) -> list[float]:
        with suppress(NodeError):  # the fault may have made the node unreachable
            answer = NodeScript.python(_PROGRAM).run(shell, seconds=120).text
            return [float(due) for due in json.loads(answer.rpartition("\n")[2])]
        return []

    return [due for timers in parallel_map(ask, shells) for due in timers]
