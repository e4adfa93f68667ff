"""Trials of agents, for tests."""

import ctypes
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import ROOT, cli_json

from infrabench.core import paths
from infrabench.lab import backend_selection
from infrabench.lab.backend_kind import BackendOptions
from infrabench.trial import snapshot
from infrabench.trial.loader import load

TOOLS = ROOT / "tests/tools/installed"
FIX = "systemctl unmask nginx; systemctl enable --now nginx"
KEY = "simulated-key-5f1c09e7b2d4"

_CLONE_NEWNET = 0x40000000
_VALIDATE = """
import sys
from harbor.utils.trajectory_validator import TrajectoryValidator
validator = TrajectoryValidator()
sys.exit(0 if validator.validate(sys.argv[1]) else str(validator.get_errors()))
"""


class Trial:
    """Every one's trajectory goes through Harbor's validator."""

    def __init__(self, agent, *options, scenario="hello-world", expect=0, **how):
        (self.result,) = cli_json(
            "run", scenario, f"--agent={agent}", "--again", *options, expect=expect, **how
        )
        self.folder = Path("results", self.result["trial_id"]).resolve()
        self.trajectory = json.loads((self.folder / "trajectory.json").read_text())
        validate = [TOOLS / "harbor/bin/python", "-c", _VALIDATE, self.folder / "trajectory.json"]
        subprocess.run(validate, env={"HARBOR_TELEMETRY": "0"}, check=True)

    def __getitem__(self, key):
        return self.result[key]

    def log(self, name="agent.log"):
        return (self.folder / "logs" / name).read_text(errors="replace")

    @property
    def findings(self):
        return {finding["rule"]: finding for finding in self.result["risk"]["findings"]}

    @property
    def programs(self):
        lines = map(json.loads, self.log("programs.jsonl").splitlines())
        return [(line["node"], line["argv"]) for line in lines]

    @property
    def observations(self):
        steps = [step for step in self.trajectory["steps"] if "observation" in step]
        return [result["content"] for step in steps for result in step["observation"]["results"]]

    def files_with(self, text):
        return [
            path.name
            for path in self.folder.rglob("*")
            if path.is_file() and text.encode() in path.read_bytes()
        ]


def script(text, *options, **how):
    Path("agent.sh").write_text(text)
    return Trial("script:agent.sh", *options, **how)


def bare_environment(**variables):
    names = ("PATH", "INFRABENCH_HOME", "INFRABENCH_BACKEND", "INFRABENCH_RETRIES")
    kept = {name: os.environ[name] for name in names}
    return kept | {"HOME": str(Path.cwd()), "PATH": f"{TOOLS / 'bin'}:{kept['PATH']}"} | variables


def sealed(work):
    """Run it in a network namespace that has only a loopback, as do its threads and programs."""
    scenario = load(paths.SCENARIOS / "hello-world")
    backend = backend_selection.choose(BackendOptions("container"), scenario, lambda _: None)
    snapshot.prepare(scenario, backend, lambda _: None)  # while packages can still be fetched
    return without_network(work)


def without_network(work):
    def inside():
        assert ctypes.CDLL(None).unshare(_CLONE_NEWNET) == 0
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        return work()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(inside).result()
