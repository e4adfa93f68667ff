from pathlib import Path

from lab_support import ByHand

from infrabench.core.wait import wait_until

BOOT_ID = "cat /proc/sys/kernel/random/boot_id"


def test_a_power_cut_ends_processes_and_keeps_files(hello):
    before = hello.ssh(f"touch /kept /run/lost; {BOOT_ID}")
    assert (hello.power("off"), hello.power("off"), hello.power("status")) == ("off", "off", "off")
    assert hello.power("on") == "on"
    assert hello.await_ssh(BOOT_ID) != before
    hello.ssh("test -e /kept && test ! -e /run/lost")
    assert hello.power("cycle") == "on"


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
