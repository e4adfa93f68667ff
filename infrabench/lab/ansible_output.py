"""Finds the reason for a failure in Ansible's events and output."""

import re
from collections.abc import Mapping
from typing import Any

from infrabench.core.text import last_lines, redact, shorten

_FAILURE = re.compile(r"^(?:\[ERROR\]:|ERROR!|fatal: |failed: )", re.MULTILINE)
_NEXT_PART = re.compile(r"^(?:\[(?:DEPRECATION )?WARNING\]|PLAY RECAP|NO MORE HOSTS LEFT)", re.MULTILINE)


def failure_in(output: str) -> str:
    """The last error in the output of an Ansible command, without the warnings around it."""
    output = output.replace("\r\n", "\n")
    if not (found := list(_FAILURE.finditer(output))):
        return last_lines(output, 15)
    return shorten(redact(_NEXT_PART.split(output[found[-1].start() :])[0].strip()), 3000)


class Failures:
    """Collects failed tasks. A task that was ignored or rescued is not why a run failed."""

    def __init__(self) -> None:
        self._latest: dict[str, str] = {}
        self.reason = ""

    def add(self, kind: str, data: Mapping[str, Any]) -> None:
        if kind in ("runner_on_failed", "runner_on_unreachable") and not data.get("ignore_errors"):
            self._latest[data["host"]] = (
                f"{data.get('task_path')}: {data['task']!r} on {data['host']}: {_why(data['res'])}"
            )
        elif kind == "playbook_on_stats":
            failed = {host for key in ("failures", "dark") for host, n in data.get(key, {}).items() if n}
            self.reason = next((text for host, text in self._latest.items() if host in failed), "")


def _why(result: Mapping[str, Any]) -> str:
    items = [item for item in result.get("results", ()) if isinstance(item, dict) and item.get("failed")]
    result = items[0] if items else result
    keys = ("stdout", "stderr", "module_stdout", "module_stderr", "censored", "msg")
    return last_lines("\n".join(str(result[key]).strip() for key in keys if result.get(key)))
