"""What users see without a lab: help, exit codes, variants and imports."""

import importlib
import json

import pytest
import typer
from golden_support import GOLDEN, assert_frozen, differences, lost_words
from support import ROOT, cli

from infrabench.cli.main import app
from infrabench.cli.options import Exit
from infrabench.scenario import catalog
from infrabench.trial.loader import load


def help_pages(command, name, parent=None):
    context = command.make_context(name, [], parent=parent, resilient_parsing=True, terminal_width=200)
    yield command.get_help(context)
    for word, inner in getattr(command, "commands", {}).items():
        yield from help_pages(inner, word, context)


def test_help():
    assert_frozen("help.txt", "\n\n".join(help_pages(typer.main.get_command(app), "infrabench")) + "\n")


def test_exit_codes(tmp_path, monkeypatch):
    monkeypatch.setenv("INFRABENCH_HOME", str(tmp_path))
    commands = [
        "--version",
        "scenario validate hello-world",
        "scenario validate no-such-scenario",
        "scenario verify hello-world",
        "scenario down hello-world",
        "run hello-world --agent no-such-agent",
        "run hello-world --no-such-option",
        "report tests/data/results/0.1.0",
        "replay no-such-trial",
    ]
    codes = {line: cli(*line.split(), expect=None, cwd=ROOT).returncode for line in commands}
    assert_frozen(
        "exit-codes.json", {"meanings": {code.name: code.value for code in Exit}, "commands": codes}
    )


def test_variants():
    def incident(folder, seed):
        scenario = load(folder, seed)
        return {
            "variant": scenario.variant,
            "problem": scenario.problem and scenario.problem.label,
            "faults": [f"{fault.kind} on {fault.node}" for fault in scenario.faults],
        }

    drawn = {
        name: {str(seed): incident(folder, seed) for seed in (1, 2, 3)}
        for name, folder in catalog.bundled().items()
    }
    assert_frozen("variants.json", json.loads(json.dumps(drawn)))


@pytest.mark.parametrize("name", (GOLDEN / "imports.txt").read_text().split())
def test_imports_of_the_docs_and_of_copied_checks_and_clients(name):
    module, _, attribute = name.partition(":")
    assert hasattr(importlib.import_module(module), attribute)


def test_the_comparison_allows_only_additions():
    assert lost_words("--seed N  The seed.", "--new X\n--seed N The\n seed.") == []
    assert lost_words("--seed N  The seed.", "--seed N The first.") == ["seed."]
    assert list(differences({"a": [{"b": 1}]}, {"a": [{"b": 1, "c": 2}], "d": 3})) == []
    assert list(differences({"a": [{"b": 1}], "c": 1}, {"a": [{"b": 2}]})) == [
        "$.a[0].b was 1, and is 2",
        "$.c is gone",
    ]
