"""Writes a node's past before the baseline, and gives each fault a date in it."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from infrabench.core.errors import NodeError
from infrabench.core.wait import parallel_map
from infrabench.history import plan
from infrabench.lab.node_script import NodeScript
from infrabench.lab.ssh import Shell

_ON_NODE = Path(__file__).with_name("on_node")


class History:
    def __init__(self, seed: int, running: Callable[[], Sequence[Shell]]) -> None:
        self._seed = seed
        self._running = running
        # By node: the time on its clock after which a changed file is a fault's.
        self._since: dict[str, float] = {}
        # By node: where its logs ended before the current fault.
        self._marks: dict[str, Any] = {}

    def write(self) -> None:
        def on(shell: Shell) -> None:
            past = plan.of_node(self._seed, shell.name, time.time())
            self._since[shell.name] = _run(shell, "write_past", past)

        parallel_map(on, self._running())

    @contextmanager
    def backdating(self, days_ago: float | None) -> Iterator[None]:
        """What the block changes and logs, on any node, gets this age. With None, `conclude` dates it."""
        if days_ago:
            self._marks = self._on_each("mark", lambda node: {})
        yield
        if days_ago:
            age = {"age_s": days_ago * plan.DAY_S, "boot_id": plan.boot_id(self._seed)}
            self._on_each("backdate", lambda node: age | {"mark": self._marks.get(node)})

    def conclude(self) -> None:
        """Date the other faults' files, and let routine activity follow the faults."""
        self._on_each("conclude", lambda node: plan.ending(self._seed, node) | {"since": self._since[node]})

    def _on_each(self, step: str, options: Callable[[str], dict[str, Any]]) -> dict[str, Any]:
        def on(shell: Shell) -> Any:
            with suppress(NodeError):  # a fault may have cut the node off, or filled its disk
                return _run(shell, step, options(shell.name)) if shell.listens() else None
            return None

        shells = self._running()
        return dict(zip((shell.name for shell in shells), parallel_map(on, shells), strict=True))


def _run(shell: Shell, step: str, options: dict[str, Any]) -> Any:
    included = [_ON_NODE / "file_times.py", _ON_NODE / "journal.py"]
    script = NodeScript.python(_ON_NODE / "steps.py", json.dumps([step, options]).encode(), include=included)
    return json.loads(script.run(shell, seconds=120).text)
