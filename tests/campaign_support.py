"""Looking at a campaign's folder."""

import json
from pathlib import Path

from support import update

from infrabench.core.files import read_lines
from infrabench.core.wait import wait_until

OUT = Path("results")


def quick(folder):
    """The scenario with only its first gate, for tests that need many trials."""
    check = {"name": "serves_clients", "gate": "immediate", "test": "clients.py::test_requests_succeed"}
    update(folder, checks=[check], controls={}, limits={"settle_s": 1})
    for control in (folder / "controls").iterdir():
        control.unlink()
    return folder


def stored(out=OUT):
    return {path.parent.name: json.loads(path.read_text()) for path in out.glob("[!.]*/result.json")}


def await_results(count, run):
    def enough():
        assert run.poll() is None, run.communicate()
        return len(stored()) >= count

    wait_until(enough, 900, f"fewer than {count} results", every=0.2)


def logs(out=OUT):
    return [read_lines(path) for path in out.glob("*/events.jsonl")]


def labs_made(out=OUT):
    return [event["lab"] for log in logs(out) for event in log if event["event"] == "lab-created"]


def span(log, phase):
    times = [event["time"] for event in log if event.get("phase") == phase]
    return times[0], times[-1]
