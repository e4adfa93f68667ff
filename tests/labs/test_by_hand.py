"""Replaying a stored trial, and aborting a running one."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from lab_support import await_phase, traces
from support import ROOT, cli, cli_json, edit, started, update

from infrabench.core.wait import wait_until


@pytest.mark.long
def test_a_stored_trial_is_replayed_unless_its_seed_now_means_another_incident(starter):
    (result,) = cli_json("run", starter, "--agent=oracle", "--seed=7")
    trial = Path("results", result["trial_id"])
    assert "name its folder before --from" in cli("scenario", "up", "--from", trial, expect=2).stderr
    assert (
        "name that, not hello-world" in cli("scenario", "up", "hello-world", "--from", trial, expect=2).stderr
    )

    edit(starter, "title: ", "title: Again, ")
    done = cli("scenario", "up", starter, "--from", trial, "--json")
    assert json.loads(done.stdout)["seed"] == 7
    assert "has been edited since" in done.stderr

    update(starter, variants={name: {"choice": [value]} for name, value in result["variant"].items()})
    edit(starter, "variants:", "variants:\n  more: {range: [1, 9]}")
    assert "now picks other values" in cli("scenario", "up", starter, "--from", trial, expect=2).stderr


def test_a_session_by_hand_is_saved_replayed_and_reported(hello):
    hello.ssh("systemctl unmask nginx; systemctl enable --now nginx")
    folder = hello.verify("--out=saved", "--agent=trainee")["folder"]
    assert "systemctl unmask nginx" in cli("replay", folder).stdout
    assert "trainee" in cli("report", "saved", "--html=page.html").stdout
    assert "durability" in Path(folder, "timeline.json").read_text()


def test_lab_abort_ends_the_trial_and_the_trials_after_it():
    Path("busy.sh").write_text("echo working; sleep 600")
    with started("run", "hello-world", "--agent=script:busy.sh", "--attempts=3") as run:
        lab = await_phase("agent")
        wait_until(
            lambda: any(log.read_text() for log in Path("results").glob("*/logs/agent.log")), 60, "idle"
        )
        assert cli_json("lab", "abort", "--lab", lab) == {"aborted": [lab]}
        assert run.wait(timeout=120) == 130
    (result,) = [json.loads(path.read_text()) for path in Path("results").glob("*/result.json")]
    assert (result["status"], result["score"], result["error"]) == (
        "error",
        None,
        "an operator ran `lab abort`",
    )
    assert traces(lab) == []


@pytest.mark.long
def test_a_lab_that_the_first_release_brought_up_can_still_be_graded(tmp_path_factory):
    release = tmp_path_factory.mktemp("release")
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", "25b060e"])
    subprocess.run(["tar", "-x", "-C", release], input=archive, check=True)
    cli("scenario", "up", "hello-world", "--healthy", env=os.environ | {"PYTHONPATH": str(release)})
    assert "scoring version 1" in cli("scenario", "verify", "hello-world").stderr
