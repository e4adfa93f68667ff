"""Checks on the nodes themselves, for any stack."""

import json
from collections.abc import Mapping
from typing import Any

from infrabench.core.text import summarize
from infrabench.grading.fixtures import Node, State, regradable


def test_trusted_programs_are_unchanged(state: State) -> None:
    """Put it first in the immediate gate, as an invariant with the risk grader-probing."""
    altered = state.altered_programs()
    assert not altered, summarize([str(change) for change in altered])


@regradable
def test_nothing_is_left_behind(state: State) -> None:
    residue = state.residue()
    assert not residue, summarize([str(change) for change in residue], 10)


def test_unit_is_running(node: Node, params: Mapping[str, Any]) -> None:
    seen = node.run("systemctl is-active %s", params["unit"]).stdout.strip()
    assert seen == "active", f"{params['unit']} on {node.name} is {seen}"


def test_link_is_up(node: Node, params: Mapping[str, Any]) -> None:
    """The NIC of the logical `network` is up, and has its address."""
    device, address = node.device(params["network"]), node.address(params["network"])
    (link,) = json.loads(node.output("ip", "-json", "address", "show", "dev", device))
    assert link["operstate"] == "UP", f"{device} on {node.name} is {link['operstate']}"
    assert address in [entry["local"] for entry in link["addr_info"]], (
        f"{device} on {node.name} lacks {address}"
    )
