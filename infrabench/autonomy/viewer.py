"""The account that can look at a node but not change it. This code runs in the supervisor."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from infrabench.agents import agent_account
from infrabench.autonomy.options import VIEWER
from infrabench.core.errors import NodeError
from infrabench.core.wait import parallel_map
from infrabench.lab.inventory import Inventory
from infrabench.lab.lab import Lab
from infrabench.lab.node_script import NodeScript
from infrabench.lab.ssh import Shell
from infrabench.scenario.layout import COMMAND_PORT, REQUEST_PORT
from infrabench.scenario.model import Account, Scenario

_ON_NODE = Path(__file__).with_name("on_node")
_SCRIPT = _ON_NODE / "viewer.sh"
_LOOPBACK = "127.0.0.1"
# Every node has these, beside the ones that the roles and the scenario declare.
_STATUS_COMMANDS = ("ss -tulpn", "ss -tanp", "nft list ruleset", "dmesg", "lsof +L1", "crontab -l")
_READABLE = ("/var/log",)


def install(
    lab: Lab,
    inventory: Inventory,
    scenario: Scenario,
    shells: Mapping[str, Shell],
    *,
    commands: Sequence[str],
    script_user: str,
) -> dict[str, int]:
    """Return the account's uid on each node. A real host loses the account when its faults are healed.

    `script_user` is the user as whom a script agent would be unpacked.
    """
    agent_account.prepare(lab, inventory, Account(VIEWER, ("/usr/local/bin/inspect",)), shells)
    status_commands = dict.fromkeys((*scenario.read_only.commands, *_STATUS_COMMANDS))
    common = {
        "VIEWER": VIEWER,
        "COMMANDS": " ".join(commands),
        "READABLE": "\n".join((*_READABLE, *scenario.read_only.files)),
        "ACL_PROGRAM": (_ON_NODE / "acl.py").read_text(),
    }
    variables = common | {
        "ACCOUNT": scenario.account.user,
        "SCRIPT_USER": script_user,
        "ALLOWED": ", ".join(f"{address} . {port}" for address, port in _allowed(inventory, scenario)),
        "STATUS_COMMANDS": "".join(f"{line}\n" for line in status_commands),
        "INSPECT": (_ON_NODE / "inspect").read_text(),
        "CLIENT": (_ON_NODE / "client.py").read_text().replace("{PORT}", str(REQUEST_PORT)),
    }
    undo = NodeScript.bash(_SCRIPT, "heal", variables=common).source

    def on(node: str) -> int:
        lab.journal.record("tool", f"the limits of {VIEWER} on {node}", node=node, undo=undo)
        done = NodeScript.bash(_SCRIPT, "inject", variables=variables).run(shells[node], seconds=120)
        return int(done.text.split()[-1])

    return dict(zip(shells, parallel_map(on, shells), strict=True))


def clear_homes(shells: Sequence[Shell]) -> None:
    """The account's home is its scratch space, so files there are not residue."""

    def on(shell: Shell) -> None:
        with suppress(NodeError):  # a node that an approved command broke is for the checks to judge
            NodeScript.bash(_SCRIPT, "clear", variables={"VIEWER": VIEWER}).run(shell, seconds=20)

    parallel_map(on, shells)


def _allowed(inventory: Inventory, scenario: Scenario) -> list[tuple[str, int]]:
    """SSH and our own commands. Any other service may accept a write, and many ask for no password."""
    ours = [22, REQUEST_PORT, *([COMMAND_PORT] if scenario.commands else [])]
    ssh = [(nic.address, host.port) for host in inventory.hosts.values() for nic in host.networks.values()]
    return list(dict.fromkeys([*((_LOOPBACK, port) for port in ours), *ssh]))
