"""Faults that write or edit one file."""

import base64
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from infrabench.core.errors import HostError
from infrabench.faults.fault import NodeFault, program
from infrabench.lab.journal import Journal
from infrabench.lab.ssh import Shell

_SCRIPT = Path(__file__).with_name("on_node") / "file.sh"


class FileFault(NodeFault):
    """The original is kept in the controller's journal, where the agent cannot find it."""

    def __init__(self, kind: str, shell: Shell, journal: Journal, params: Mapping[str, Any]) -> None:
        super().__init__(kind, shell, journal)
        self._params = params
        self._broken: bytes | None = None

    def is_active(self) -> bool:
        return self._broken is not None and self._read() == self._broken

    def _plan_deed(self) -> str:
        if "content" in self._params:
            self._broken = self._params["content"].encode()
            return self._writer(self._broken)
        old, new, text = self._params["old"].encode(), self._params["new"].encode(), self._read()
        if text is None or old not in text:
            raise HostError(f"{self.label}: {self._params['path']} does not hold {self._params['old']!r}")
        self._broken = text.replace(old, new)
        return self._writer(self._broken)

    def _plan_undo(self) -> str:
        return self._writer(self._read())

    def _read(self) -> bytes | None:
        done = self._shell.run(f"cat -- {shlex.quote(self._params['path'])}")
        return None if done.status else done.stdout

    def _writer(self, content: bytes | None) -> str:
        variables = {"FILE": self._params["path"], "RESTART": self._params.get("restart", "")}
        # Not exported: the kernel limits the size of a variable in the environment.
        data = f"content={base64.b64encode(content or b'').decode()}\n"
        return data + program(_SCRIPT.read_text(), "remove" if content is None else "write", variables)
