"""Checks that the `puppet` role's runs still happen, and still have their effect."""

from collections.abc import Mapping, Sequence
from typing import Any

from infrabench.core.text import summarize
from infrabench.grading.fixtures import Node


def test_puppet_is_scheduled(nodes: Mapping[str, Node]) -> None:
    """In the durability gate, this also shows that the timer is enabled."""
    stopped = [name for name, node in nodes.items() if node.run("systemctl is-active puppet-run.timer").rc]
    assert not stopped, f"puppet-run.timer is not active on {summarize(stopped)}"


def test_puppet_repairs_drift(nodes: Mapping[str, Node], params: Mapping[str, Any]) -> None:
    """Changes each of `paths` (a file's content or a folder's mode), and expects a Puppet run to undo it.

    This is done on every node in turn, or only on `node`.
    """
    for name in [params["node"]] if "node" in params else nodes:
        _require_repair(nodes[name], params["paths"])


def _require_repair(node: Node, paths: Sequence[str]) -> None:
    before = {path: _state(node, path) for path in paths}
    folders = {path for path in before if node.file(path).is_directory}
    modes = {path: node.file(path).mode for path in folders}
    try:
        # Neither change harms a program that uses the path: an empty last line, and the setgid bit.
        for path in before:
            if path in folders:
                node.output("chmod", f"{modes[path] ^ 0o2000:05o}", path)
            else:
                node.run_expect([0], "echo >>%s", path)
        run = node.run("systemctl start puppet-run.service")
    finally:
        left = [path for path in before if _state(node, path) != before[path]]
        for path in left:
            undo = ("chmod", f"{modes[path]:05o}") if path in folders else ("truncate", "--size=-1")
            node.output(*undo, path)
    assert run.rc == 0, f"Puppet's run fails on {node.name}"
    assert not left, f"Puppet on {node.name} does not restore {summarize(left)}"


def _state(node: Node, path: str) -> str:
    return str(node.run("stat --format=%%a %s; sha256sum %s", path, path).stdout)
