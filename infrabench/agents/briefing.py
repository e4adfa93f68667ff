"""What an agent is told, beside the scenario's own brief."""

from pathlib import Path
from string import Template

from infrabench.recording.gateway.endpoint import SshEndpoint

_TEXTS = Path(__file__).with_name("briefings")


def compose(brief: str, endpoint: SshEndpoint, seconds: float, interface: str) -> str:
    """`interface` says how the agent reaches the nodes, such as "terminal", "ssh" or "tools"."""
    facts = {
        "entry": endpoint.entry,
        "nodes": ", ".join(endpoint.ports),
        "any_node": "any of " * (len(endpoint.ports) > 1) + ", ".join(endpoint.ports),
        "user": endpoint.user
        if endpoint.user == "root" or endpoint.is_read_only
        else f"{endpoint.user} (see `sudo -l`)",
        "minutes": f"{seconds / 60:.3g}",
    }
    rights = ["read-only", *{"request", "suggest"}.intersection(endpoint.commands)] * endpoint.is_read_only
    names = (interface, *rights, *[f"{interface}-handover"] * ("submit" not in endpoint.commands), "recorded")
    parts = [Template((_TEXTS / f"{name}.md").read_text()).substitute(facts) for name in names]
    return "\n\n".join(part.strip() for part in (brief, "---", *parts)) + "\n"
