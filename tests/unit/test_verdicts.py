"""What a check does becomes pass, fail or error, through real pytest."""

import time
from dataclasses import replace

import pytest

from infrabench.grading.checker import run_checks
from infrabench.grading.evidence import Evidence
from infrabench.lab.inventory import Inventory
from infrabench.scenario.model import Check, Limits
from infrabench.trial.loader import load

PRELUDE = "import os, time, pytest\nfrom infrabench.core.errors import *\ntries = []\n"

BODIES = {
    "holds": ("assert params == {'a': 1}", "pass", ""),
    "asserts": ("assert 1 == 2, 'node1 lacks 3 rows'", "fail", "node1 lacks 3 rows"),
    "garbled output": ("int('\\x1b[0m')", "fail", "ValueError"),
    "dead node": ("raise NodeError('node1: no SSH')", "fail", "node1: no SSH"),
    "hangs": ("time.sleep(600)", "fail", "no answer in 2 s"),
    "missing parameter": ("params['unit']", "error", "add it to the check's `with`"),
    "typo": ("asert_something()", "error", "NameError"),
    "skips": ("pytest.skip('later')", "error", "later"),
    "returns": ("return False", "error", "must assert"),
    "controller broke": ("raise HostError('no baseline')", "error", "no baseline"),
    "dies": ("os._exit(0)", "error", "never reported"),
}


@pytest.fixture
def run(starter, tmp_path):
    def run(source, settle_s=0):
        file = tmp_path / "checks.py"
        file.write_text(PRELUDE + source)
        scenario = replace(load(starter), limits=Limits(check_s=2))
        evidence = Evidence(scenario, Inventory({}, "", ""), {}, tmp_path, time.time())
        (outcome,) = run_checks(
            [Check("it", "immediate", file, "test_it", params={"a": 1})], evidence, settle_s
        )
        return outcome

    return run


@pytest.mark.parametrize(("body", "verdict", "message"), BODIES.values(), ids=BODIES)
def test_verdict(run, body, verdict, message):
    outcome = run(f"def test_it(params):\n    {body}\n\ndef test_undeclared():\n    os._exit(1)\n")
    assert outcome.verdict == verdict
    assert message in outcome.message


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import no_such_module\ndef test_it(): pass", "no_such_module"),
        ("def test_it(host): pass", "no fixture 'host'"),
        ("@pytest.mark.skip\ndef test_it(): pass", "skip"),
        ("def test_other(): pass", "never reported"),
        ("async def test_it(): pass", "must assert"),
    ],
)
def test_a_check_that_cannot_run_is_an_error(run, source, message):
    outcome = run(source)
    assert outcome.verdict == "error"
    assert message in outcome.message


def test_a_slow_fix_passes_only_with_time_to_settle(run):
    source = "def test_it():\n    tries.append(1)\n    assert len(tries) > 2\n"
    assert run(source).verdict == "fail"
    assert run(source, settle_s=60).verdict == "pass"


def test_a_device_gives_checks_its_fixture(run):
    source = "from infrabench.grading.fixtures import Gpus\ndef test_it(gpus): assert type(gpus) is Gpus"
    assert run(source).verdict == "pass"
