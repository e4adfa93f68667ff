"""Reads from task.toml which hosts each phase may reach, and warns if the lab is sealed."""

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
    """Return the hosts that each phase may reach, and the phases that request hosts explicitly."""
    _policy(agent.table("setup_network"), "mode")  # for an agent installed on a node; ours run outside
    baseline, internet = _stated(environment), environment.flag("allow_internet")
    if internet is not None:
        if baseline is not None and internet != bool(baseline):
            raise environment.error("allow_internet", "it contradicts the network mode; keep one of them")
        baseline = baseline or ((ANY_HOST,) if internet else ())
    written = {"environment": baseline, "agent": _stated(agent), "verifier": _stated(verifier)}
    if written["agent"] and written["agent"] != (ANY_HOST,):
        written["agent"] = ()  # these are the model APIs of an agent that runs in the container
    own = verifier.table("environment")  # of a verifier that has a separate container
    if (own_internet := own.flag("allow_internet")) is not None and _stated(own) is None:
        own_hosts: Hosts | None = (ANY_HOST,) if own_internet else ()
    else:
        own_hosts = _stated(own)
    if written["verifier"] is None:
        written["verifier"] = own_hosts
    stated = {phase: baseline if hosts is None else hosts for phase, hosts in written.items()}
    wants = {phase: (ANY_HOST,) if hosts is None else hosts for phase, hosts in stated.items()}
    return wants, {phase for phase, hosts in stated.items() if hosts}


def notices(wants: Mapping[str, Hosts], required: set[str], allowed: Hosts) -> Iterator[str]:
    phases = [phase for phase, hosts in wants.items() if hosts and (allowed or phase in required)]
    hosts = sorted({host for phase in phases for host in wants[phase]})
    what = f"{'the internet' if ANY_HOST in hosts else summarize(hosts)} for its {', '.join(phases)}"
    if phases and allowed:
        yield f"the lab is not sealed: the task wants {what}, and a proxy lets it reach {summarize(allowed)}"
    elif phases:
        yield f"the task wants {what}, but the lab is sealed; --allow-egress HOST lets it out"


def _stated(table: Table) -> Hosts | None:
    """Read Harbor's `network_mode`, or InfraBench's `network` table."""
    nested = _policy(table.table("network"), "mode") if isinstance(table.get("network"), dict) else None
    flat = _policy(table, "network_mode")
    if flat is not None and nested is not None and set(flat) != set(nested):
        raise table.error("network_mode", "it contradicts the network table; keep one of them")
    return nested if flat is None else flat


def _policy(table: Table, key: str) -> Hosts | None:
    mode, hosts = table.choice(key, _MODES), tuple(host.lower() for host in table.texts("allowed_hosts"))
    if invalid := [host for host in hosts if not HOST.fullmatch(host)]:
        raise table.error(
            "allowed_hosts", f"{shorten(invalid[0], 60)!r} is not a host; write a name, *.name or an address"
        )
    if hosts and mode not in ("", "allowlist"):
        raise table.error("allowed_hosts", f'{mode} takes no hosts; remove them, or set {key} = "allowlist"')
    return {"public": (ANY_HOST,), "no-network": (), "allowlist": hosts, "": hosts or None}[mode]
