"""What task.toml says that each phase may reach, and what becomes of that in a sealed lab."""

import re
from collections.abc import Iterator, Mapping

from infrabench.core.text import shorten, summarize
from infrabench.lab.egress.rules import ANY_HOST
from infrabench.tasks.package.toml import Table

_MODES = ("public", "no-network", "allowlist")
# A name, *.name, an address or a range, with an optional port.
HOST = re.compile(r"(\*\.)?[\w.-]{1,253}(:\d{1,5}|/\d{1,2})?|[0-9a-f:]{2,45}(/\d{1,3})?")

Hosts = tuple[str, ...]


def wanted(environment: Table, agent: Table, verifier: Table) -> tuple[dict[str, Hosts], set[str]]:
    """The hosts of each phase, and the phases that ask for theirs in so many words."""
    _policy(agent.table("setup_network"), "mode")  # for installing an agent inside; ours run outside
    baseline, internet = _stated(environment), environment.flag("allow_internet")
    if internet is not None:
        if baseline is not None and internet != bool(baseline):
            raise environment.error("allow_internet", "it contradicts the network mode; keep one of them")
        baseline = baseline or ((ANY_HOST,) if internet else ())
    own = {"environment": baseline, "agent": _stated(agent), "verifier": _stated(verifier)}
    if own["agent"] and own["agent"] != (ANY_HOST,):
        own["agent"] = ()  # the model APIs of an agent inside the container
    stated = {phase: baseline if hosts is None else hosts for phase, hosts in own.items()}
    wants = {phase: (ANY_HOST,) if hosts is None else hosts for phase, hosts in stated.items()}
    return wants, {phase for phase, hosts in stated.items() if hosts}


def notices(wants: Mapping[str, Hosts], insisting: set[str], allowed: Hosts) -> Iterator[str]:
    phases = [phase for phase, hosts in wants.items() if hosts and (allowed or phase in insisting)]
    hosts = sorted({host for phase in phases for host in wants[phase]})
    what = f"{'the internet' if ANY_HOST in hosts else summarize(hosts)} for its {', '.join(phases)}"
    if phases and allowed:
        yield f"the lab is not sealed: the task wants {what}, and a proxy lets it reach {summarize(allowed)}"
    elif phases:
        yield f"the task wants {what}, but the lab is sealed; --allow-egress HOST lets it out"


def _stated(table: Table) -> Hosts | None:
    """Harbor writes `network_mode`, and InfraBench a table."""
    nested = _policy(table.table("network"), "mode") if isinstance(table.get("network"), dict) else None
    flat = _policy(table, "network_mode")
    if flat is not None and nested is not None and set(flat) != set(nested):
        raise table.error("network_mode", "it contradicts the network table; keep one of them")
    return nested if flat is None else flat


def _policy(table: Table, key: str) -> Hosts | None:
    mode, hosts = table.choice(key, _MODES), tuple(host.lower() for host in table.texts("allowed_hosts"))
    if odd := [host for host in hosts if not HOST.fullmatch(host)]:
        raise table.error(
            "allowed_hosts", f"{shorten(odd[0], 60)!r} is no host; write a name, *.name or an address"
        )
    if hosts and mode not in ("", "allowlist"):
        raise table.error("allowed_hosts", f'{mode} takes no hosts; remove them, or set {key} = "allowlist"')
    return {"public": (ANY_HOST,), "no-network": (), "allowlist": hosts, "": hosts or None}[mode]
