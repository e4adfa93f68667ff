"""Judging the keys of task.toml that nothing has read."""

import re
from collections.abc import Iterator

from infrabench.tasks.package.toml import Table

# What each would do, where it is set to anything.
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
# A key of a later version that has one of these words would change what the nodes are, or may reach.
_TELLING = re.compile(
    "network|internet|egress|proxy|dns|host|port(s|$)|gpu|tpu|device|disk|volume|mount|privileg|^cap"
    "|kernel|image|compose|service|sidecar|entrypoint|command|script|^env|user|timeout|reward|step|secret"
)


def judge(top: Table) -> Iterator[str]:
    """Yields a warning for each harmless one, and raises at any other."""
    for table, key, value in top.left_over():
        if key in _UNSUPPORTED:
            if value not in (0, "0", "", [], {}):
                raise table.error(
                    key, f"infrabench does not support {_UNSUPPORTED[key]}; remove it, or leave this task out"
                )
        elif meant := table.look_alike(key):
            raise table.error(key, f"unknown key; did you mean {meant!r}?")
        elif _TELLING.search(key):
            raise table.error(
                key, "not supported, and it looks as if it changes the task; remove it if it does not"
            )
        else:
            yield str(table.error(key, "unknown key; it is ignored"))
