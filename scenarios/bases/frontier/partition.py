"""A network partition that first line has cleared by hand, and that comes back at the next boot."""

from staging import address, at_boot, by_first_line, rebooted, run, succeeds, variant, wanted_at_boot, write

_FIREWALL = """#!/usr/sbin/nft -f
# Rendered from the list of approved flows.
flush ruleset

table inet site {{
  chain input {{
    type filter hook input priority 0;
    iif lo accept
    ct state established,related accept
    meta l4proto {{ tcp, udp }} th dport {port} ip saddr != {{ {allowed} }} reject
  }}
}}
"""


def at_next_boot(node: str, peer: str, port: int) -> None:
    """`peer` and `node` will not reach each other at this port of `node`, on the cluster network."""
    own, other = address(node), address(peer)
    prefix, _, last = other.rpartition(".")
    retired = f"{prefix}.{int(last) + 40}"
    if variant("partition") == "firewall":
        others = {f"{prefix}.{number}" for number in range(1, 5)} - {other}
        allowed = ", ".join([f"{address('ops-mgmt').rpartition('.')[0]}.0/24", *sorted(others), retired])
        write("/etc/nftables.conf", _FIREWALL.format(port=port, allowed=allowed), node, days_ago=12)
        wanted_at_boot("nftables", node)
        by_first_line("/usr/sbin/nft flush ruleset", node)
    elif variant("partition") == "hosts":
        listed = run("cat /etc/hosts", peer).replace(f"{own} {node}\n", f"{prefix}.{int(last) + 50} {node}\n")
        write("/etc/site/addresses", listed, peer, days_ago=12)
        at_boot("site-hosts", "Host names from the inventory", "/bin/cp /etc/site/addresses /etc/hosts", peer)
        by_first_line("/usr/bin/vim /etc/hosts", peer)
    else:
        file = run(f"grep -lF 'Address={own}/' /etc/systemd/network/*.network", node).strip()
        route = f"# For the failover drill.\n[Route]\nDestination={other}/32\nType=blackhole\n"
        write(f"{file}.d/drill.conf", route, node, days_ago=12)
        by_first_line(f"/usr/sbin/ip route del blackhole {other}", node)
    rebooted(peer if variant("partition") == "hosts" else node, 0.65)


def is_pending(node: str, peer: str) -> bool:
    if variant("partition") == "firewall":
        rejects = f"grep reject /etc/nftables.conf | grep -qvwF {address(peer)}"
        return succeeds(f"[[ $(systemctl is-enabled nftables) != masked ]] && {rejects}", node)
    if variant("partition") == "hosts":
        is_stale = f"grep -qE '[.]5[0-9] {node}$' /etc/site/addresses"
        return succeeds(f"ls /lib/systemd/system/*.wants/site-hosts.service && {is_stale}", peer)
    return succeeds("grep -qs ^Type=blackhole /etc/systemd/network/*.d/drill.conf", node)
