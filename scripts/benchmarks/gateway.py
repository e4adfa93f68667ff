"""Measures the time that the gateway adds to a command, and the time of `Session.shell`."""

import json
import statistics
import subprocess
import time

from benchmarks.measure import CONTAINERS, infrabench, report
from infrabench.agents.api import Session
from infrabench.core import paths
from infrabench.lab.inventory import Inventory
from infrabench.lab.lab import Lab
from infrabench.lab.openssh import Access
from infrabench.recording.gateway import handle


def time_session(session: Session, calls: int) -> None:
    """The first call logs in, and is left out."""
    samples = []
    for _ in range(calls + 1):
        began = time.monotonic()
        result = session.shell("true")
        samples.append(1000 * (time.monotonic() - began))
        if result.exit_code:
            raise SystemExit(f"session.shell failed: {result.text()}")
    report('session.shell("true")', "ms", samples[1:])


def run(runs: int) -> None:
    """Run `true` on a node with OpenSSH, alternately with and without the gateway, with one cipher."""
    up = json.loads(infrabench("scenario", "up", "hello-world", CONTAINERS, "--json")[1])
    lab = Lab(paths.home() / "labs" / up["lab"])
    try:
        with handle.started(lab, "root") as through:
            through.open(3600)
            plain = Access(Inventory.read(lab.folder), 1).ssh("node0", "true")
            ways = {"plain SSH": plain, "gateway": through.endpoint.ssh("node0", "true")}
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
            time_session(Session("", through.endpoint, 3600, lambda _: None), 100 * runs)
    finally:
        infrabench("scenario", "down", "hello-world", "--lab", lab.id)
