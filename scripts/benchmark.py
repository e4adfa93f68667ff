#!/usr/bin/env python3
"""Measures the figures in docs/performance.md. Run it as root, with .venv/bin/python, on an idle machine."""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from infrabench.agents.gateway import handle
from infrabench.core import paths
from infrabench.lab import backends, processes
from infrabench.lab.backend import Backend, Origin
from infrabench.lab.lab import Lab, Record, owned
from infrabench.scenario.load import load
from infrabench.scenario.model import Scenario
from infrabench.trial import snapshot
from infrabench.trial.remote import Remote

CASSANDRA = "cassandra-nic-split-brain"
CONTAINERS = "--backend=container"


def infrabench(*words: str) -> tuple[float, str]:
    """The wall time of a whole command, and its output."""
    began = time.monotonic()
    done = subprocess.run(
        [Path(sys.executable).with_name("infrabench"), *words], capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"infrabench {' '.join(words)} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return time.monotonic() - began, done.stdout


def peak_megabytes(lab: str) -> float:
    """The nodes' peak, with the page cache charged to them, plus what the supervisor's processes hold now."""
    counters = (f"memory/ib-{lab}/memory.max_usage_in_bytes", f"ib-{lab}/memory.peak")
    nodes = next(
        int(path.read_text()) for name in counters if (path := Path("/sys/fs/cgroup", name)).exists()
    )
    statuses = [(process / "status").read_text() for process in processes.matching(processes.tagged(lab))]
    ours = sum(int(kilobytes) for status in statuses for kilobytes in re.findall(r"VmRSS:\s*(\d+)", status))
    return nodes / 2**20 + ours / 1024


def incident(seed: int) -> tuple[float, float]:
    """Seconds until it is ready, and megabytes once it has also been under load."""
    seconds, output = infrabench("scenario", "up", CASSANDRA, CONTAINERS, f"--seed={seed}", "--json")
    lab = json.loads(output)["lab"]
    try:
        infrabench("scenario", "verify", CASSANDRA, "--lab", lab, "--check", "no_write_lost")
        return seconds, peak_megabytes(lab)
    finally:
        infrabench("scenario", "down", CASSANDRA, "--lab", lab)


def containers(runs: int) -> None:
    report("--help", "s", [infrabench("--help")[0] for _ in range(5 * runs + 1)][1:])
    with tempfile.TemporaryDirectory() as out:
        trial = ("run", "hello-world", CONTAINERS, "--agent", "oracle", "--out", out)
        report("hello-world trial", "s", [infrabench(*trial)[0] for _ in range(2 * runs + 1)][1:])
    incidents = [incident(seed) for seed in range(runs + 1)][1:]
    report("Cassandra incident ready", "s", [seconds for seconds, _ in incidents])
    report("Cassandra lab's memory", "MB", [megabytes for _, megabytes in incidents])


def vm_start(scenario: Scenario, backend: Backend, origin: Origin) -> float:
    """Seconds from an empty lab to nodes that answer SSH with every unit started."""
    began = time.monotonic()
    with owned(Record("benchmark", backend.name, slowness=backend.slowness)) as lab:
        Remote.start(lab, scenario, backend, origin, lambda _: None).call("boot")
        return time.monotonic() - began


def vms(runs: int) -> None:
    """A boot from the image starts no service of the stack, and so flatters booting."""
    scenario = load(paths.SCENARIOS / "ipmi-node-power-recovery", 1)
    backend = backends.choose(backends.Request("libvirt"), scenario, print)
    saved = snapshot.prepare(scenario, backend, lambda _: None)
    boots = [vm_start(scenario, backend, Origin(saved.image)) for _ in range(runs)]
    restores = [vm_start(scenario, backend, saved) for _ in range(runs)]
    report("3 VMs booted", "s", boots)
    report("3 VMs restored", "s", restores)
    print(f"Restoring is {statistics.median(boots) / statistics.median(restores):.1f} times as fast")


def gateway(runs: int) -> None:
    """`true` on a node, by the stock client with the same ciphers, each way in turn."""
    up = json.loads(infrabench("scenario", "up", "hello-world", CONTAINERS, "--json")[1])
    lab = Lab(paths.home() / "labs" / up["lab"])
    try:
        with handle.started(lab, "root") as through:
            through.open(3600)
            plain = Remote(lab, print).access.ssh("node0", "true")
            ways = {"plain SSH": plain, "gateway": through.entrance.ssh("node0", "true")}
            for login in ("a new login", "a shared login"):
                samples: dict[str, list[float]] = {way: [] for way in ways}
                for _ in range(30 * runs + 1):
                    for number, (way, argv) in enumerate(ways.items()):
                        options = ["-oCiphers=aes128-gcm@openssh.com"]
                        if "shared" in login:
                            socket = lab.private / f"master-{number}"
                            options += ["-oControlMaster=auto", "-oControlPersist=60", f"-S{socket}"]
                        at = argv.index("ssh") + 1
                        began = time.monotonic()
                        subprocess.run(
                            [*argv[:at], *options, *argv[at:]], stdin=subprocess.DEVNULL, check=True
                        )
                        samples[way].append(1000 * (time.monotonic() - began))
                for way in ways:
                    report(f"{way}, {login}", "ms", samples[way][1:])
                added = statistics.median(samples["gateway"]) - statistics.median(samples["plain SSH"])
                print(f"With {login}, the gateway adds {added:.1f} ms")
    finally:
        infrabench("scenario", "down", "hello-world", "--lab", lab.id)


def report(what: str, unit: str, samples: list[float]) -> None:
    spread = f"{min(samples):.2f} to {max(samples):.2f}"
    print(
        f"{what:<28}{statistics.median(samples):9.2f} {unit:<3} ({spread}, {len(samples)} runs)", flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="of the slow ones; the quick ones run more often")
    parser.add_argument("--only", choices=("containers", "gateway", "vms"))
    asked = parser.parse_args()
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}; medians, after one run to warm the caches")
    for part in (containers, gateway, vms):
        if asked.only in (None, part.__name__):
            part(asked.runs)


if __name__ == "__main__":
    main()
