"""Finds the real GPUs of a real host. It only reads from them."""

import json
from collections.abc import Mapping
from typing import Any

from infrabench.core import paths
from infrabench.core.errors import NodeError
from infrabench.lab.node_script import NodeScript
from infrabench.lab.runner import Runner

_PROGRAM = paths.PLAYBOOKS / "roles/gpu/files/real_gpus.py"


def find(host: Runner) -> list[str]:
    text = NodeScript.python(_PROGRAM).run(host, seconds=120).text
    try:  # a login script may print lines before the answer
        return [describe(gpu) for gpu in json.loads(text.rpartition("\n")[2])["gpus"]]
    except (ValueError, RecursionError, TypeError, KeyError):
        raise NodeError(f"{host.name}: its python3 answered nonsense: {text[-80:]!r}") from None


def describe(gpu: Mapping[str, Any]) -> str:
    return f"{gpu['bus']} ({gpu['name']}): {', '.join(map(str, gpu['troubles'])) or 'healthy'}"
