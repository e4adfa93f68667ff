"""Checks that are one bash command on a node."""

from collections.abc import Mapping
from typing import Any

from infrabench.core.text import last_lines
from infrabench.grading.fixtures import Node


def test_command_succeeds(node: Node, params: Mapping[str, Any]) -> None:
    """The command `run` exits with 0. It stops at its first failure, and its last output is the message."""
    done = node.run("bash -e -o pipefail -c %s 2>&1", params["run"])
    assert done.rc == 0, f"{params.get('otherwise', 'the command failed')}: {last_lines(done.stdout, 4)}"


def test_command_fails(node: Node, params: Mapping[str, Any]) -> None:
    """A symptom: the command `run` exits with 1. Any other failure may be a mistake in the command."""
    done = node.run("bash -e -o pipefail -c %s 2>&1", params["run"])
    assert done.rc == 1, f"the command exited with {done.rc}: {last_lines(done.stdout, 4)}"
