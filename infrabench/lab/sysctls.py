"""Stops a stack that sets a sysctl which a container does not have to itself.

A failed task is not enough to go by. `sysctl` only warns about some keys, and a file in /etc/sysctl.d
is not read until the next boot, which ignores its errors.
"""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from infrabench.core.errors import HostError, NodeError
from infrabench.core.text import shorten, summarize
from infrabench.core.wait import parallel_map
from infrabench.lab.node_script import NodeScript
from infrabench.lab.runner import Runner

_PROGRAM = Path(__file__).with_name("on_node") / "sysctls.py"
# How sysctl, and a shell that writes to /proc/sys, name a key that could not be set.
_COMPLAINT = re.compile(
    r'sysctl: (?:permission denied on|setting) key \\?"([\w./-]+)'
    r"|sysctl: cannot stat /proc/sys/([\w./-]+)"
    r"|/proc/sys/([\w./-]+)'?: (?:Permission denied|Operation not permitted)"
)
# For a key that is read-only in a container, such as net.core.rmem_max, sysctl says this and exits with 0.
_WARNING = re.compile(r'sysctl: setting key "[\w./-]+": Invalid argument')


def warnings_in(result: object) -> str:
    """Return what sysctl only warned about in a task's result. `checked` looks for it in Ansible's log."""
    return "\n".join(dict.fromkeys(_WARNING.findall(str(result))))


@contextmanager
def checked(log: Path, nodes: Collection[Runner]) -> Iterator[None]:
    """Run the roles inside this. `log` is Ansible's."""
    start = log.stat().st_size if log.exists() else 0
    try:
        yield
    except HostError as error:
        # Only a failure that names such a key is explained. Any other must be mended first.
        keys = _keys_in(str(error))
        with suppress(NodeError):
            if keys and (refused := _refused(nodes, keys)).keys() & set(keys):
                raise HostError(f"{error}\n{_explanation(refused)}") from None
        raise
    output = log.read_bytes()[start:].decode(errors="replace") if log.exists() else ""
    if refused := _refused(nodes, _keys_in(warnings_in(output))):
        raise HostError(_explanation(refused))


def _keys_in(text: str) -> list[str]:
    swapped = str.maketrans("./", "/.")
    return [key or (path or other).translate(swapped) for key, path, other in _COMPLAINT.findall(text)]


def _refused(nodes: Collection[Runner], keys: list[str]) -> dict[str, str]:
    """Each key, with the first node and file that set it, if it is in a file."""
    script, refused = NodeScript.python(_PROGRAM, json.dumps(keys).encode()), dict[str, str]()
    for name, answer in parallel_map(lambda node: (node.name, json.loads(script.run(node).text)), nodes):
        for key, file in answer.items():
            refused[key] = refused.get(key) or (file and f" ({name}:{file})")
    return refused


def _explanation(refused: dict[str, str]) -> str:
    keys = summarize([shorten(key + place, 200) for key, place in refused.items()])
    return (
        f"the stack sets a sysctl that needs a VM, because a container has no kernel of its own: {keys}; "
        "add `needs: [kernel]` to scenario.yaml, or leave the sysctl out through the role's variables"
    )
