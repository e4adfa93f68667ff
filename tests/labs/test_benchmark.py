"""The benchmark still runs. Its figures are not judged."""

import re
import subprocess
import sys

import pytest
from support import ROOT


def benchmark(*options):
    command = [sys.executable, ROOT / "scripts/benchmark.py", "--runs=1", "--keep=kept", *options]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return dict(re.findall(r"^(\S.*?) +(\d+\.\d\d) ", done.stdout, re.MULTILINE))


@pytest.mark.long
def test_the_three_ways_to_a_healthy_lab_are_measured_and_a_second_run_goes_on():
    figures = benchmark("--only=hello-world")
    assert {"minimal script", "plain Ansible", "a healthy lab", "the whole command"} <= figures.keys()
    assert benchmark("--only=hello-world") == figures


@pytest.mark.long
def test_the_other_parts_that_take_minutes():
    parts = ("cassandra", "campaign", "ssh", "nodes")
    figures = benchmark(*(f"--only={part}" for part in parts))
    assert {"plain Ansible", "hello-world trials a minute", "provision, 30-nodes"} <= figures.keys()
