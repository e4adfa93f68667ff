"""What every bundled scenario must have, and that the manual keeps up with them."""

import re
import runpy

import pytest
from support import ROOT

from infrabench.core import paths
from infrabench.lab import capacity
from infrabench.lab.backend_selection import able
from infrabench.results.model import GATES
from infrabench.scenario.checks import defined_names
from infrabench.trial.loader import load

NAMES = sorted(folder.name for folder in paths.SCENARIOS.iterdir() if (folder / "scenario.yaml").exists())


@pytest.mark.parametrize("name", NAMES)
def test_a_scenario_has_every_gate_and_three_controls_and_varies_with_the_seed(name):
    scenario = load(paths.SCENARIOS / name)
    assert {check.gate for check in scenario.checks} == set(GATES)
    assert len(scenario.controls) >= 3
    assert len({str(load(scenario.folder, seed).variant) for seed in range(1, 5)}) > 1
    if "container" in able(scenario):
        assert capacity.of_lab(scenario).memory_mb < 8192


def test_the_catalogues_tables_are_current():
    script = runpy.run_path(str(ROOT / "scripts/catalogue.py"))
    page = script["PAGE"].read_text()
    assert script["updated"](page) == page, "run .venv/bin/python scripts/catalogue.py"
    assert [name for name in NAMES if f"\n| `{name}` |" not in page] == []


def test_the_manual_names_every_role_and_shared_test():
    named = set(re.findall(r"`([\w.]+)`", (ROOT / "docs/stacks.md").read_text()))
    tests = {name for file in paths.VERIFIERS.glob("*.py") for name in (file.name, *defined_names(file))}
    wanted = {name.removeprefix("test_") for name in tests if not name.startswith("_")}
    wanted |= {role.name for role in (paths.PLAYBOOKS / "roles").iterdir()}
    assert wanted - named == set()
