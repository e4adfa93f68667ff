"""A service that did not work after the node's last boot, until first line helped it by hand."""

from partition import firewall_at_boot
from staging import by_first_line, rebooted, run, variant, write

_UNITS = "/etc/systemd/system"
_PORTS = "net.ipv4.ip_unprivileged_port_start"


def needed_help(node: str, unit: str, port: int, days_ago: float, logs: str = "") -> None:
    """It will need that help again. `logs` is a folder without which the service does not start."""
    if variant("boot") == "target":
        run(f"mkdir -p {_UNITS}/graphical.target.wants; systemctl set-default multi-user.target", node)
        run(f"mv {_UNITS}/multi-user.target.wants/{unit}.service {_UNITS}/graphical.target.wants", node)
        by_first_line(f"/usr/bin/systemctl start {unit}", node)
    elif variant("boot") == "firewall":
        firewall_at_boot(node, port, "192.0.2.0/24")
    elif variant("boot") == "ports":
        write("/etc/sysctl.d/70-audit.conf", f"# Only root opens a known port.\n{_PORTS} = 10000\n", node, 12)
        by_first_line(f"/usr/sbin/sysctl -w {_PORTS}=1024", node)
    else:
        owner = run(f"stat -c %U {logs}", node).strip()
        run(f"mv {logs} /run/log/service; ln -s /run/log/service {logs}; systemctl restart {unit}", node)
        by_first_line(f"/usr/bin/install -d -o {owner} /run/log/service", node)
    rebooted(node, days_ago)
