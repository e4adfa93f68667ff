"""Installed outside the checkout, it runs a trial."""

import json
import shutil
import subprocess
import sys

import pytest
from support import ROOT, cli_json, in_ci

from infrabench import __version__
from infrabench.results.grader import grader_digest
from infrabench.trial.loader import by_name, scenario_digest


def run(*argv, **options):
    done = subprocess.run(
        [str(word) for word in argv], capture_output=True, text=True, timeout=900, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def repository(tmp_path):
    """The working tree, committed: what a clone would get."""
    copy = tmp_path / "repository"
    litter = (".git", ".venv", ".*_cache", ".ansible", ".hypothesis", "__pycache__", "dist")
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(*litter))
    git = ("git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for words in (("init",), ("add", "."), ("commit", "-m", "All")):
        run(*git, *words)
    return copy


@pytest.mark.parametrize("source", in_ci(["wheel", "git"], "wheel"))
def test_an_installed_copy_runs_a_trial(source, repository, tmp_path, home):
    requirement = f"git+file://{repository}"
    if source == "wheel":
        run(
            sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path / "dist", cwd=repository
        )
        (requirement,) = (tmp_path / "dist").iterdir()
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    run(tmp_path / "venv/bin/pip", "install", "--quiet", "--no-compile", requirement)
    shutil.rmtree(repository)
    if source == "wheel":  # without the cached snapshot, so that the wheel's own playbooks run
        caches = (home / "cache").resolve()
        (home / "cache").unlink()
        (home / "cache").mkdir()
        (caches / "base").mkdir(exist_ok=True)
        (home / "cache/base").symlink_to(caches / "base")
    command = tmp_path / "venv/bin/infrabench"
    assert (
        str(tmp_path / "venv")
        in json.loads(run(command, "scenario", "show", "hello-world", "--json"))["folder"]
    )
    (result,) = json.loads(run(command, "run", "hello-world", "--agent=oracle", "--json"))
    assert result["passed"]
    assert (result["infrabench_version"], result["grader_digest"]) == (__version__, grader_digest())
    assert result["scenario_digest"] == scenario_digest(by_name("hello-world"))
    installed, here = json.loads(run(command, "scenario", "list", "--json")), cli_json("scenario", "list")
    assert [row["certificates"] for row in installed] == [row["certificates"] for row in here]
