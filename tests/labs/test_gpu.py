"""Simulated GPUs on real labs. scripts/certify certifies their scenarios."""

import pytest
from lab_support import ByHand
from rack_support import Rack
from support import cli, cli_json, failed

from infrabench.core import paths

pytestmark = pytest.mark.long
NAME = "gpu-ecc-remap-pending"


def test_a_lost_gpu_outlasts_what_root_does_until_the_power_is_cycled():
    lab = ByHand(NAME, "--healthy")
    which = (NAME, "--lab", lab.id)
    assert lab.ssh("gpustat; nvitop --once; nvidia-smi", "node1").count("H100") == 24
    cli("fault", "inject", *which, "gpu", "node1", "gpu=3", "cause=off-bus", "remedy=power-cycle")
    lost = "nvidia-smi -L | grep 'GPU is lost'"
    assert "GPU3" in lab.await_ssh(lost, "node1")
    assert "fallen off the bus" in lab.ssh("dmesg", "node1")
    assert "fallen off the bus" not in lab.ssh("/usr/bin/dmesg", "node1", expect=None)

    lab.ssh("systemctl stop gpu-driver; rm -rf /run/gpu/*; systemctl start gpu-driver", "node1")
    assert "GPU3" in lab.await_ssh(lost, "node1")
    lab.ssh("touch /run/old-boot; systemctl reboot", "node1", expect=None)
    assert "GPU3" in lab.await_ssh(f"test ! -e /run/old-boot && {lost}", "node1")
    lab.power("cycle", "node1")
    assert lab.await_ssh("nvidia-smi -L >/dev/null && nvidia-smi -L", "node1").count("H100") == 8


def test_the_fix_passes_on_vms():
    (result,) = cli_json("run", NAME, "--agent=oracle", "--backend=libvirt", timeout=5400)
    assert (failed(result), result["passed"]) == (set(), True)


def test_the_fix_passes_on_the_virtual_rack_and_the_gpus_are_gone_afterwards(tmp_path):
    cli("rack", "up", tmp_path / "rack", NAME, timeout=3600)
    rack = Rack(tmp_path / "rack", paths.home())
    try:
        options = rack.inventory(reimage_playbook="")
        (result,) = cli_json("run", NAME, "--agent=oracle", *options, "--yes", timeout=5400)
        assert (failed(result), result["passed"], result["teardown_error"]) == (set(), True, None)
        assert rack.ssh("r2", "ls -d /dev/nvidia* /opt/gpu; command -v nvidia-smi", check=False) == ""
    finally:
        rack.command("down")
