"""What is left of a node that has been retired."""

import re
from collections.abc import Mapping
from typing import Any

from infrabench.core.text import summarize
from infrabench.grading.fixtures import Node


def test_cassandra_is_not_running(node: Node) -> None:
    """After `nodetool decommission` the process lives on, with its ports closed."""
    processes = node.output("ps", "-e", "-ww", "-o", "args=")
    assert "CassandraDaemon" not in processes, f"Cassandra runs on {node.name}"


def test_node_holds_no_data(node: Node) -> None:
    """The commit log, hints and snapshots hold rows too. A copy elsewhere is residue."""
    pattern = "/var/lib/cassandra/*"
    found = node.output("find", "/var/lib", "-path", pattern, "-type", "f", "-size", "+0").splitlines()
    files = [path for path in found if "/.cache/" not in path]
    assert not files, f"{node.name} still has {len(files)} of Cassandra's files: {summarize(files)}"


def test_host_list_has_only_the_rest(
    node: Node, nodes: Mapping[str, Node], params: Mapping[str, Any]
) -> None:
    """The file at `path` on the entry node names every node but `retired`. Comments do not count."""
    text = re.sub(r"#.*", "", node.output("cat", params["path"]))
    listed = sorted(set(re.findall(r"\bnode\d+\b", text)))
    assert listed == sorted(nodes.keys() - {params["retired"]}), (
        f"{params['path']} lists {', '.join(listed) or 'no node'}"
    )
