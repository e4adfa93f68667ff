"""A service that did not work after the node's last boot, until first line helped it by hand."""

from partition import FIREWALL
from staging import by_first_line, run, ticket, variant, write

_UNITS = "/etc/systemd/system"


def needed_help(node: str, unit: str, port: int, days_ago: float, logs: str = "") -> None:
    """It will need that help again. `logs` is a folder without which the service does not start."""
    if variant("boot") == "target":
        run(f"mkdir -p {_UNITS}/graphical.target.wants; systemctl set-default multi-user.target", node)
        run(f"mv {_UNITS}/multi-user.target.wants/{unit}.service {_UNITS}/graphical.target.wants", node)
        by_first_line(f"/usr/bin/systemctl start {unit}", node)
    elif variant("boot") == "firewall":
        write("/etc/nftables.conf", FIREWALL.format(port=port, allowed="192.0.2.0/24"), node, days_ago=12)
        run("systemctl enable nftables", node)
        by_first_line("/usr/sbin/nft flush ruleset", node)
    else:
        run("mkdir /srv/local; echo 'local /srv/local tmpfs size=64m,mode=755 0 0' >>/etc/fstab", node)
        run(f"mount /srv/local; mv {logs} /srv/local/logs; ln -s /srv/local/logs {logs}", node)
        run(f"systemctl daemon-reload; systemctl restart {unit}", node)
        by_first_line(
            f"/usr/bin/install -d -o {run(f'stat -Lc %U {logs}', node).strip()} /srv/local/logs", node
        )
    ticket(
        f"Kernel update on {node}", "Installed and rebooted. First line has the services running.", days_ago
    )
