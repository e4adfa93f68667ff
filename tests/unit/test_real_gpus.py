"""Looking at a host's real GPUs. The host is a made-up tree, and its nvidia-smi a script."""

import runpy
from types import SimpleNamespace

import pytest
from gpu_support import FILES

from infrabench.backends.metal import guards
from infrabench.devices.gpu.real import describe

survey = runpy.run_path(str(FILES / "real_gpus.py"))["survey"]
SMI = """#!/bin/sh
echo "$*" >>"$0.calls"
case $1 in
  *,name) echo "00000000:1A:00.0, NVIDIA H100" ;;
  *,driver_version) echo "00000000:1A:00.0, 550.90.07" ;;
  *.pending) echo "00000000:1A:00.0, Yes" ;;
  *.total) echo "00000000:1A:00.0, 0" ;;
  *) echo "Field is not valid" && exit 2 ;;
esac
"""


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


@pytest.fixture
def host(tmp_path):
    devices = {
        "1a": ("0x10de", "0x030200"),
        "2b": ("0x10de", "0x030200"),
        "3c": ("0x10de", "0x068000"),
        "4d": ("0x1a03", "0x030000"),
    }
    for bus, (vendor, kind) in devices.items():
        write(tmp_path / f"sys/bus/pci/devices/0000:{bus}:00.0/vendor", vendor)
        write(tmp_path / f"sys/bus/pci/devices/0000:{bus}:00.0/class", kind)
    return tmp_path


def test_gpus_are_listed_with_their_health_by_queries_alone(host):
    write(host / "usr/bin/nvidia-smi", SMI)
    assert [describe(gpu) for gpu in survey(host)["gpus"]] == [
        "0000:1a:00.0 (NVIDIA H100, driver 550.90.07): a row remap is pending",
        "0000:2b:00.0 (an NVIDIA GPU): the driver does not see it",
    ]
    calls = (host / "usr/bin/nvidia-smi.calls").read_text().splitlines()
    assert {call.partition("=")[0] for call in calls} == {"--query-gpu"}


def test_gpus_without_a_driver_are_found(host):
    found = survey(host)
    assert not found["has_driver"] and [gpu["troubles"] for gpu in found["gpus"]] == [["no driver"]] * 2


def test_a_container_does_not_count_its_hosts_gpus(host):
    write(host / "run/systemd/container", "podman")
    assert survey(host)["gpus"] == []


@pytest.mark.parametrize(
    ("real", "opted_in", "refused"), [(1, False, True), (1, True, False), (0, False, False)]
)
def test_simulated_gpus_join_real_ones_only_by_consent(real, opted_in, refused):
    facts = SimpleNamespace(devices={"gpus": ["0000:1a:00.0 (NVIDIA H100): healthy"] * real})
    problems = list(guards.simulated_device(SimpleNamespace(simulates=("gpus",) * opted_in), facts, "gpus"))
    assert ["infrabench_simulate_gpus: true" in problem for problem in problems] == [True] * refused
