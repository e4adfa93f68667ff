"""`scenario ssh`. Scripts call it in loops, so its usual form runs before typer and pydantic are imported."""

import json
import os
import shlex
import signal
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from infrabench.core.errors import InfrabenchError, InputError
from infrabench.core.host_names import find_node
from infrabench.lab import inventory
from infrabench.lab.lab import Lab
from infrabench.lab.openssh import Access
from infrabench.trial import kept_labs


def attempt(arguments: Sequence[str]) -> None:
    """It returns if anything is unusual or wrong. The whole command line then runs, and reports the error."""
    end = arguments.index("--") if "--" in arguments else len(arguments)
    words, command, lab_id = list(arguments[:end]), arguments[end + 1 :], None
    if "--lab" in words[:-1]:
        lab_id = words.pop(words.index("--lab") + 1)
        words.remove("--lab")
    if words and all(word and not word.startswith("-") for word in words) and os.geteuid() == 0:
        with suppress(InfrabenchError, OSError, ValueError, TypeError, LookupError, AttributeError):
            lab = kept_labs.living_lab(words[0], lab_id)
            stored = json.loads((lab.folder / inventory.FILE).read_bytes())
            log_in(lab, inventory.Inventory.unchecked(stored), words[1:], command)


def log_in(lab: Lab, hosts: inventory.Inventory, nodes: Sequence[str], command: Sequence[str]) -> NoReturn:
    node = find_node(nodes[0], hosts.hosts) if nodes else hosts.entry
    if not node or len(nodes) > 1:
        names = ", ".join(hosts.hosts)
        raise InputError(
            f"{' '.join(nodes)!r} is not a node; use one of {names}, and put -- before a command"
        )
    # One word is a shell line; several are a program and its arguments.
    line = command if len(command) < 2 else [shlex.join(command)]
    argv = Access(hosts, lab.record.slowness).ssh(node, *line, terminal=os.isatty(0) and os.isatty(1))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execvpe(argv[0], argv, lab.environment())
