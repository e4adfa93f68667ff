"""What the agent finds on the nodes: its account, and the `handover` command."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from infrabench.core.errors import NodeError
from infrabench.core.wait import parallel_map
from infrabench.lab.inventory import Inventory
from infrabench.lab.lab import Lab
from infrabench.lab.node_script import NodeScript
from infrabench.lab.ssh import Shell
from infrabench.results.model import CLAIMS, Handover
from infrabench.scenario.model import Account

_ON_NODE = Path(__file__).with_name("on_node")


def prepare(lab: Lab, inventory: Inventory, account: Account, shells: Mapping[str, Shell]) -> None:
    """On a real host, the account and the command are removed when its faults are healed."""
    script, variables = _ON_NODE / "agent_account.sh", {"ACCOUNT": account.user}
    undo = NodeScript.bash(script, "heal", variables=variables).source
    if account.is_restricted:
        key = lab.private / f"account-{account.user}"
        lab.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "ops", "-f", key])
        variables |= {
            "KEY": key.read_text(),
            "AUTHORIZED": "".join(Path(f"{name}.pub").read_text() for name in (inventory.key, key)),
            "SUDOERS": "".join(f"{account.user} ALL=(root) NOPASSWD: {line}\n" for line in account.sudo),
        }

    def on(node: str) -> None:
        handover = (_ON_NODE / "handover").read_text() if node == inventory.entry else ""
        lab.journal.record("tool", f"the agent's tools on {node}", node=node, undo=undo)
        NodeScript.bash(script, "inject", variables=variables | {"HANDOVER": handover}).run(shells[node])

    parallel_map(on, shells if account.is_restricted else [inventory.entry])


def read_handover(entry: Shell) -> Handover | None:
    with suppress(NodeError):
        claim, _, note = entry.output("head -c 65536 /var/log/handover", seconds=10).partition("\n")
        if claim in CLAIMS:
            return Handover(claim, note.strip())
    return None
