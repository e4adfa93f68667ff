"""What a trial leaves for users: its exit code, `result.json` and `events.jsonl`."""

import json
from pathlib import Path

import pytest
from golden_support import assert_frozen, masked
from support import ROOT, assert_regrades_alike, cli

from infrabench.core.files import read_lines

DATA = ROOT / "tests/data"
TRIALS = {
    "mitigation-fixed": ["hello-world", "--agent=oracle"],
    "mitigation-residue": ["hello-world", "--agent=control:residue-left", "--seed=2"],
    "package": [DATA / "packages/word-count", "--agent=oracle", "--image=ubuntu:24.04=base"],
    "diagnosis": ["shop", "--agent=oracle", "--task=localization", "--problem=service-stopped:cart"],
    # The first release's tutorial, with its own role, client and checks.
    "first-release-scenario": [DATA / "scenarios/0.1.0/session-store", "--agent=oracle"],
}
VOLATILE = {
    *("trial_id", "lab", "started_at", "time", "timings", "seconds"),
    *("fault_at", "seconds_to_correct", "first_change_s", "watched", "not_covered"),
    *("scenario_digest", "grader_digest", "setup_digest", "infrabench_version"),
}


@pytest.mark.parametrize("name", TRIALS)
def test_a_trial(name):
    done = cli("run", *TRIALS[name], expect=None)
    (folder,) = Path("results").iterdir()
    # Notes are progress lines for people, and depend on what is cached.
    events = [event for event in read_lines(folder / "events.jsonl") if event["event"] != "note"]
    left = {
        "exit_code": done.returncode,
        "files": {path.name: True for path in sorted(folder.iterdir())},
        "result.json": json.loads((folder / "result.json").read_text()),
        "events.jsonl": events,
    }
    assert_frozen(f"trials/{name}.json", masked(left, VOLATILE))
    assert_regrades_alike(left["result.json"])
