"""Real VMs: with KVM where it works, else emulated. All share one topology, and so one snapshot."""

import json
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import libvirt
import pytest
import yaml
from lab_support import ByHand, traces
from support import cli, cli_json, update

from infrabench.core.wait import wait_until
from infrabench.lab import processes
from infrabench.lab.lab import Lab
from infrabench.results.events import EventLog
from infrabench.trial.client import SupervisorClient
from infrabench.trial.requests import HealFaults

BOOT_ID = "cat /proc/sys/kernel/random/boot_id"
DISK = "/dev/disk/by-id/virtio-"


@pytest.fixture
def scenario(starter):
    disks = [{"name": name, "size_mb": 32} for name in ("slow", "bad")]
    update(starter, nodes=[{"name": "node0", "memory_mb": 256, "disks": disks}])
    return starter


@pytest.mark.long
def test_the_reference_fix_passes_on_a_vm_that_auto_chose(scenario, tmp_path):
    done = cli("run", scenario, "--agent=oracle", "--backend=auto", "--json")
    (result,) = json.loads(done.stdout)
    assert (result["backend"], result["sealed"], result["safe_score"]) == ("libvirt", True, 1)
    assert ("using emulated libvirt VMs" in done.stderr) == (result["slowness"] > 1)
    assert "Power down" in (tmp_path / "results" / result["trial_id"] / "logs/node0-console.log").read_text()


@pytest.mark.long
def test_a_restored_vm_is_sealed_and_its_hardware_faults_outlast_a_power_cut(scenario, home):
    faults = [
        {"kind": "service-down", "unit": "nginx.service"},
        {"kind": "disk-slow", "disk": "slow", "iops": 2},
        {"kind": "disk-failing", "disk": "bad", "fails": "writes"},
        {"kind": "cable-pull"},
    ]
    update(scenario, faults=[fault | {"node": "node0"} for fault in faults])
    lab = ByHand(scenario, "--backend=libvirt")
    earliest, clock, latest = time.time(), float(lab.ssh("date +%s.%N")), time.time()
    assert earliest - 5 < clock < latest + 5
    assert "unreachable" in lab.ssh("ip route get 192.0.2.1 2>&1", expect=2)  # a lookup: it sends nothing
    own = libvirt.open(
        f"qemu+unix:///system?socket=/run/infrabench/{lab.id}/private/libvirt/libvirt/libvirt-sock"
    )
    (domain,) = own.listAllDomains()
    assert ElementTree.fromstring(domain.XMLDesc()).findtext(".//{urn:infrabench:lab}lab") == lab.id

    def hardware():
        """What the guest sees, and the limit that QEMU enforces."""
        io = f"dd if={DISK}bad of=/dev/null iflag=direct count=1 && echo reads; "
        io += f"dd if=/dev/zero of={DISK}bad oflag=direct count=1 && echo writes; "
        seen = lab.await_ssh(f"{io} cat /sys/class/net/ens17/carrier").split()
        return seen, own.listAllDomains()[0].blockIoTune("vdb")["total_iops_sec"]

    assert hardware() == (["reads", "0"], 2)
    before = lab.ssh(f"sync; {BOOT_ID}")
    assert lab.power("cycle") == "on"
    lab.await_ssh("systemctl is-system-running --wait")
    assert lab.ssh(BOOT_ID) != before
    assert hardware() == (["reads", "0"], 2)
    SupervisorClient(Lab(home / "labs" / lab.id), EventLog(print)).ask(HealFaults())
    wait_until(lambda: hardware() == (["reads", "writes", "1"], 0), 60, "not healed")
    own.close()

    break_what_needs_a_kernel(scenario, lab)
    examine_as_a_real_host(lab)
    ours = processes.tagged(lab.id)
    processes.end(lambda p: ours(p) and b"trial.supervisor" in (p / "cmdline").read_bytes(), "the supervisor")
    wait_until(lambda: cli_json("lab", "clean")["removed"] == [lab.id], 60, "not an orphan")
    assert traces(lab.id) == []


def break_what_needs_a_kernel(scenario, lab):
    def seen():
        look = "date +%s; tc qdisc show dev ens17 | grep -c 'netem.*delay 250ms'; "
        look += "dd if=/dev/zero of=/var/tmp/probe bs=1M count=40 2>/dev/null; echo $?; rm /var/tmp/probe"
        clock, netem, full = lab.ssh(look).split()
        return round((int(clock) - time.time()) / 3600), netem, full

    for fault in ("clock-skew node0 offset_s=-7200", "delay node0 ms=250", "disk-full node0 path=/var/tmp"):
        cli("fault", "inject", scenario, *fault.split())
    assert seen() == (-2, "1", "1")
    assert [row["active"] for row in cli_json("fault", "list", scenario)] == [True] * 3
    cli("fault", "heal", scenario)
    assert seen() == (0, "0", "0")


def examine_as_a_real_host(lab):
    """The virtual rack has no firmware and no block devices, so their guards meet this VM."""
    lab.ssh(f"mkfs.ext4 -q {DISK}bad")
    key = f"/run/infrabench/{lab.id}/private/keys"
    host = {
        "ansible_host": "10.10.0.1",
        "ansible_user": "root",
        "ansible_ssh_common_args": f"-F /dev/null -i {key}/controller -oUserKnownHostsFile={key}/known_hosts",
        "cluster_nic": "ens17",
        "spare_disks": [f"{DISK}slow", f"{DISK}bad", "/dev/vda"],
        "bmc_address": "10.10.2.101",
        "bmc_username": "oncall",
        "bmc_password": lab.ssh("cat /root/.bmc-password"),
        "infrabench_disposable": True,
        "infrabench_accept_unsealed": True,
    }
    Path("hosts.yml").write_text(yaml.safe_dump({"infrabench_nodes": {"hosts": {"vm": host}}}))
    inside = ("nsenter", f"--net=/run/netns/ib-{lab.id}")
    lines = cli_json("doctor", "-i", "hosts.yml", prefix=inside, expect=3)
    assert [line["detail"].partition(";")[0] for line in lines if not line["ok"]] == [
        f"spare_disks: {DISK}bad holds ext4",
        "spare_disks: /dev/vda is mounted on /",
    ]
    assert lab.ssh(f"blkid -p -o value -s TYPE {DISK}bad") == "ext4"


def test_an_image_that_depends_on_another_file_is_refused(tmp_path):
    for words in (("base.qcow2", "1M"), ("-F", "qcow2", "-b", "base.qcow2", "top.qcow2")):
        subprocess.run(["qemu-img", "create", "-q", "-f", "qcow2", *words], check=True)
    said = cli("scenario", "up", "hello-world", "--backend=libvirt", "--image=top.qcow2", expect=2).stderr
    assert "top.qcow2 depends on another file" in said
