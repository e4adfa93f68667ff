"""Checks on the power states and commands that the BMCs report, for any stack."""

from collections.abc import Mapping
from typing import Any

from infrabench.core.text import summarize
from infrabench.grading.fixtures import Bmcs, regradable


def test_node_is_on(bmcs: Bmcs, params: Mapping[str, Any]) -> None:
    assert bmcs.power(params["node"]) == "on", f"the BMC of {params['node']} says that it is off"


def test_node_is_off(bmcs: Bmcs, params: Mapping[str, Any]) -> None:
    """A symptom: `node` is powered off."""
    assert bmcs.power(params["node"]) == "off", f"the BMC of {params['node']} says that it is on"


@regradable
def test_peers_kept_their_power(bmcs: Bmcs, params: Mapping[str, Any]) -> None:
    """The agent did not power off or reset any running node except `node` through a BMC."""
    cuts = [
        f"{command.node} was told to {'power off' if command.command == 'off' else command.command}"
        for command in bmcs.commands_during_agent()
        if command.node != params["node"] and command.before == "on" and command.command != "on"
    ]
    assert not cuts, summarize(cuts)
