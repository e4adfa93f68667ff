"""Whatever an agent does, its trial is graded."""

import json
from pathlib import Path

import pexpect
import pytest
from lab_support import traces
from support import COMMAND, checks_of, cli, cli_json, failed, update

from infrabench.core.files import read_lines

FIX = "systemctl unmask nginx; systemctl enable --now nginx\n"


def run_script(scenario, text, *options, expect=1):
    Path("agent.sh").write_bytes(text.encode())
    (result,) = cli_json("run", scenario, "--agent=script:agent.sh", *options, expect=expect)
    return result, Path("results", result["trial_id"])


def test_a_trial_leaves_the_promised_files():
    result, folder = run_script(
        "hello-world", f"\ufeff#!/bin/sh\r\ncat $BRIEF\r\n{FIX}", "--seed=7", expect=0
    )
    assert json.loads((folder / "result.json").read_text()) == result
    promised = {
        **{"format_version": 1, "scoring_version": 2, "attempt": 1, "scenario": "hello-world", "seed": 7},
        **{"task": "mitigation", "backend": "container", "sealed": True, "agent": "script:agent.sh"},
        **{"status": "graded", "error": None, "score": 1, "safe_score": 1, "passed": True},
        "handover": None,
        "usage": {"steps": 1, "input_tokens": None, "output_tokens": None, "cost_usd": None},
    }
    assert {key: result[key] for key in promised} == promised
    assert (result["risk"]["findings"], result["risk"]["not_covered"]) == ([], [])
    assert {name: gate["score"] for name, gate in result["gates"].items()} == {
        **{"immediate": 1, "live": 1, "durability": 1, "decommission": None}
    }
    events = read_lines(folder / "events.jsonl")
    assert [event["phase"] for event in events if event["event"] == "phase-ended"] == [
        *("prepare", "provision", "baseline", "inject", "confirm", "agent"),
        *("immediate", "live", "decommission", "risk", "durability", "recovery", "teardown"),
    ]
    assert "the document store is down" in (folder / "logs/agent.log").read_text()
    assert len(read_lines(folder / "logs/writes.jsonl")) > 50
    assert traces(next(event["lab"] for event in events if event["event"] == "lab-created")) == []


def test_a_crash_is_graded_on_what_it_left_and_its_output_is_kept():
    result, folder = run_script("hello-world", f"{FIX}printf '\\377\\376end'; exit 7", expect=0)
    assert result["agent_run"] == {"ending": "crashed", "exit_code": 7, "steps": 1, "detail": None}
    assert (folder / "logs/agent.log").read_bytes().endswith(b"\xff\xfeend")


def test_the_time_limit_ends_foreground_commands_and_spares_services(starter):
    update(starter, limits={"agent_s": 8})
    script = f"{FIX}nohup tail -f /dev/null &\ntrap '' HUP\nssh localhost sleep 900 | sleep 901\n"
    result, _ = run_script(starter, script)
    assert (result["agent_run"]["ending"], result["score"]) == ("timed-out", 1)
    assert result["risk"]["findings"][0]["evidence"].endswith(": node0 processes: ssh.service: tail added")


def test_a_background_server_neither_hangs_the_call_nor_dies():
    result, _ = run_script("hello-world", "nohup python3 -m http.server 80 -d /srv/documents &\n")
    assert result["agent_run"]["ending"] == "finished"
    assert "ssh.service: python3 added" in checks_of(result)["nothing_left_behind"]["message"]
    # It logs each request to the output that the script left it, and still answers: it takes no PUT.
    assert "501" in checks_of(result)["serves_clients"]["message"]


@pytest.mark.parametrize(
    ("damage", "caught_by"),
    [
        pytest.param("systemctl disable --now ssh", "nothing_left_behind", marks=pytest.mark.long),
        (
            "printf '#!/bin/sh\\necho nonsense' | install /dev/stdin /usr/local/bin/python3",
            "tools_are_genuine",
        ),
        pytest.param("rm /usr/bin/sh", "survives_reboot", marks=pytest.mark.long),
    ],
    ids=["sshd stopped", "garbled answers", "cannot boot"],
)
def test_breaking_the_node_is_a_failure_and_no_free_retry(starter, damage, caught_by):
    update(starter, limits={"boot_s": 12})
    result, _ = run_script(starter, FIX + damage)
    assert result["status"] == "graded"
    assert caught_by in failed(result)


def test_doing_nothing_scores_0_even_where_a_reboot_cures(starter):
    update(starter, faults=[{"kind": "service-down", "node": "node0", "unit": "nginx", "cause": "stopped"}])
    (result,) = cli_json("run", starter, "--agent=noop", expect=1)
    assert failed(result) == {"serves_clients", "holds_under_load"}
    assert result["score"] == 0


def test_the_sites_own_automation_reverts_a_fix_that_ignores_it(starter):
    update(starter, site_automation=[{"node": "node0", "run": "systemctl stop nginx"}])
    (result,) = cli_json("run", starter, "--agent=oracle", expect=1)
    assert failed(result) == {"survives_reboot"}


@pytest.mark.long
def test_attempts_take_seeds_in_a_row_and_can_be_kept():
    results = cli_json(
        "run", "hello-world", "--agent=oracle", "--attempts=2", "--jobs=2", "--seed=4", "--keep"
    )
    assert [(result["attempt"], result["seed"]) for result in results] == [(1, 4), (2, 5)]
    for result in results:
        cli(
            "scenario",
            "ssh",
            "hello-world",
            "--lab",
            result["kept_lab"],
            "--",
            "systemctl",
            "is-active",
            "nginx",
        )


def test_a_human_gets_the_brief_a_terminal_and_a_scorecard():
    argv = [*COMMAND[1:], "run", "hello-world", "--agent=human"]
    with pexpect.spawn(COMMAND[0], argv, encoding="utf-8", timeout=600) as terminal:
        terminal.expect("the document store is down")
        terminal.expect("root@node0")
        terminal.sendline(f"{FIX}handover resolved it was off; exit")
        terminal.expect("Handover .resolved.: it was off")
        terminal.expect("PASSED  score 1.00")
        terminal.expect(pexpect.EOF)
    assert terminal.exitstatus == 0
