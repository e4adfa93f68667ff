"""Decides whether an unused key in task.toml is a warning or an error."""

import re
from collections.abc import Iterator

from infrabench.tasks.package.toml import Table

# Key -> the unsupported feature that it requests, unless its value is empty.
_UNSUPPORTED = {
    "steps": "multi-step tasks",
    "multi_step_reward_strategy": "multi-step tasks",
    "gpus": "GPUs",
    "gpu_types": "GPUs",
    "tpu": "TPUs",
    "mcp_servers": "a task's own MCP servers",
    "skills_dir": "a task's own skills",
    "environment": "a verifier in an environment of its own",
    "collect": "commands that collect from other services",
}
# An unknown key with one of these words probably changes the nodes, or what they may reach.
_SIGNIFICANT = re.compile(
    "network|internet|egress|proxy|dns|host|port(s|$)|gpu|tpu|device|disk|volume|mount|privileg|^cap"
    "|kernel|image|compose|service|sidecar|entrypoint|command|script|^env|user|timeout|reward|step|secret"
)


def judge(top: Table) -> Iterator[str]:
    """Yield a warning for each harmless unused key. Raise `InputError` for any other unused key."""
    for table, key, value in top.unused():
        if key in _UNSUPPORTED:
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
