"""Decides whether an unused key in task.toml is a warning or an error."""

import re
from collections.abc import Iterator

from infrabench.tasks.package.toml import Table

# Key -> the unsupported feature that it requests, unless its value is empty.
_UNSUPPORTED = {
    "gpus": "GPUs",
    "gpu_types": "GPUs",
    "tpu": "TPUs",
    # The task's own tables have the keys below. They are unused only in a step's or a verifier's table.
    "user": "another agent user for one step",
    "network_mode": "another network mode for one step",
    "allowed_hosts": "other allowed hosts for one step",
    "mcp_servers": "MCP servers for a verifier",
    "healthcheck": "a healthcheck for a verifier's environment",
}
_PLACES = dict.fromkeys(("user", "network_mode", "allowed_hosts"), (("steps",),))
# An unknown key with one of these words probably changes the nodes, or what they may reach.
_SIGNIFICANT = re.compile(
    "network|internet|egress|proxy|dns|host|port(s|$)|gpu|tpu|device|disk|volume|mount|privileg|^cap"
    "|kernel|image|compose|service|sidecar|entrypoint|command|script|^env|user|timeout|reward|step|secret"
)


def judge(top: Table) -> Iterator[str]:
    """Yield a warning for each harmless unused key. Raise `InputError` for any other unused key."""
    for table, key, value in top.unused():
        if key in _UNSUPPORTED and table.place[:1] in _PLACES.get(key, [table.place[:1]]):
            if value not in (0, "0", "", [], {}):
                raise table.error(
                    key, f"infrabench does not support {_UNSUPPORTED[key]}; remove it, or leave this task out"
                )
        elif meant := table.closest_key(key):
            raise table.error(key, f"unknown key; did you mean {meant!r}?")
        elif _SIGNIFICANT.search(key):
            raise table.error(
                key, "not supported, and it looks as if it changes the task; remove it if it does not"
            )
        else:
            yield str(table.error(key, "unknown key; it is ignored"))
