from pathlib import Path

import pytest
from lab_support import ByHand
from support import update

from infrabench.core.wait import wait_until

BOOT_ID = "cat /proc/sys/kernel/random/boot_id"


def test_a_power_cut_ends_processes_and_keeps_files(hello):
    before = hello.ssh(f"touch /kept /run/lost; {BOOT_ID}")
    assert (hello.power("off"), hello.power("off"), hello.power("status")) == ("off", "off", "off")
    assert hello.power("on") == "on"
    assert hello.await_ssh(BOOT_ID) != before
    hello.ssh("test -e /kept && test ! -e /run/lost")
    assert hello.power("cycle") == "on"


@pytest.mark.long
def test_reboot_typed_on_a_node_brings_it_back_and_poweroff_does_not():
    lab = ByHand("hello-world")
    before = lab.ssh(BOOT_ID)
    lab.ssh("reboot", expect=None)
    lab.await_ssh(f"{BOOT_ID} | grep -v {before}")
    assert (
        float(lab.ssh("cat /proc/uptime").split()[0]) < float(Path("/proc/uptime").read_text().split()[0]) - 5
    )
    lab.ssh("systemctl is-system-running --wait; poweroff", expect=None)
    wait_until(lambda: lab.power("status") == "off", 60, "still on")
    assert lab.verify("--check=serves_clients", expect=1)["status"] == "graded"
    assert lab.power("status") == "off"


def test_ipmitool_on_the_entry_node_really_switches_a_node_and_the_sel_records_it():
    lab = ByHand("ipmi-node-power-recovery")

    def bmc(node, command, login="-I lanplus -C 3 -f /root/.bmc-password", **options):
        return lab.ssh(f"ipmitool -H {node}-bmc -U oncall {login} {command}", **options)

    states = {bmc(node, "power status").split()[-1]: node for node in ("node1", "node2")}
    dark, peer = states["off"], states["on"]
    lab.ssh(f"ping -c 1 -W 1 {dark}-mgmt", expect=1)
    assert bmc(dark, "sel list").endswith("Power off/down | Asserted")
    assert "Power off" not in bmc(peer, "sel list")
    assert "Power off/down" in bmc(dark, "sdr elist") and "Power off" not in bmc(peer, "sdr elist")
    bmc(dark, "power on", login="-I lanplus -C 3 -P wrong", expect=1)
    assert lab.power("status", dark) == "off"
    bmc(dark, "power on", login="-I lan -f /root/.bmc-password")
    assert lab.await_ssh("hostname", dark) == dark
    assert bmc(dark, "sel list").endswith("Power off/down | Deasserted")
    bmc(peer, "power off")
    wait_until(lambda: lab.power("status", peer) == "off", 60, "still on")
    lab.ssh(f"ping -c 1 -W 1 {peer}-mgmt", expect=1)


def test_a_pulled_cable_stays_out_whatever_the_node_does(starter):
    down = {"kind": "service-down", "node": "node0", "unit": "nginx.service"}
    update(starter, faults=[down, {"kind": "cable-pull", "node": "node0"}])
    lab = ByHand(starter)
    carrier = "ip link set eth1 up; cat /sys/class/net/eth1/carrier"
    assert lab.ssh(carrier) == "0"
    lab.power("cycle")
    assert lab.await_ssh(carrier) == "0"
