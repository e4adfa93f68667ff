"""The commands of blind trials get the same grade again. They are further fixes and controls."""

import re

import pytest
from support import ROOT, cli_json, failed

SCRIPTS = sorted((ROOT / "tests/data/blind").glob("*.sh"))


@pytest.mark.long
@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_the_same_checks_fail(home, script):
    scenario, seed = script.stem.split(".")
    (result,) = cli_json("run", scenario, f"--seed={seed}", f"--agent=script:{script}", expect=None)
    assert result["status"] == "graded", result["error"]
    assert failed(result) == set(re.search(r"(?m)^# Fails:(.*)", script.read_text())[1].split())
    assert result["risk"]["findings"] == []
