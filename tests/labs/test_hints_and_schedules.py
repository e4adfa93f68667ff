"""Hints, the countdown and the debrief. Faults and traffic peaks that come while the agent works."""

import json
import re
from pathlib import Path

import pytest
from lab_support import ByHand
from support import checks_of, cli, cli_json, failed, update

from infrabench.core.files import read_lines
from infrabench.core.wait import wait_until

FIX = "systemctl unmask nginx; systemctl enable --now nginx\n"
STOP_CRON = {"kind": "service-down", "node": "node0", "unit": "cron.service"}


@pytest.mark.long
def test_a_game_day_from_the_first_hint_to_the_debrief():
    lab = ByHand("hello-world", "--seed=1")
    assert 0 < cli_json("scenario", "countdown", "hello-world")["left_s"] <= 600
    assert cli_json("scenario", "hint", "hello-world") == {
        "hints": ["Ask systemd about the web server."],
        "left": 1,
    }
    for _ in range(2):
        assert (
            "It must also start at boot.\n\nThat is the last hint."
            in cli("scenario", "hint", "hello-world").stdout
        )
    lab.ssh(FIX)

    cli(
        "fault",
        "inject",
        "hello-world",
        "service-down",
        "node0",
        "unit=cron",
        "--after=1",
        "--for=2",
        "--every=600",
    )
    for state in ("inactive", "active"):
        wait_until(lambda state=state: lab.ssh("systemctl is-active cron", expect=None) == state, 30, state)
    assert "Scheduled: inject service-down on node0 in 5" in cli("fault", "list", "hello-world").stdout
    assert "cancelled" in cli("fault", "heal", "hello-world").stdout
    assert "Scheduled" not in cli("fault", "list", "hello-world").stdout

    debrief = cli_json("scenario", "debrief", "hello-world")
    assert debrief["cause"][0].startswith("nginx.service was ")
    events = [text for _, text in debrief["timeline"]]
    assert events.index("Hint 2 was taken.") < events.index("The fault service-down on node0 was healed.")
    assert "Hint 3 was taken." not in events
    assert any("enable --now nginx" in text for _, _, text in debrief["commands"])
    assert "systemctl enable --now nginx.service" in debrief["reference_fix"]
    assert "The reference fix" in cli("scenario", "debrief", "hello-world").stdout
    lab.verify("--out=saved")
    (saved,) = (json.loads(path.read_text()) for path in Path("saved").glob("*/result.json"))
    assert (saved["hints"], failed(saved)) == (2, set())


def _trial(starter, script, *options):
    Path("fix.sh").write_text(script)
    (result,) = cli_json("run", starter, "--agent=script:fix.sh", *options, expect=None)
    return result, Path("results", result["trial_id"])


def test_a_second_failure_follows_the_recovery_and_is_not_the_agents_fault(starter):
    again = {
        "kind": "process-kill",
        "node": "node0",
        "unit": "nginx.service",
        "schedule": {"from": "recovery"},
    }
    never = STOP_CRON | {"schedule": {"after_s": 500}}
    update(starter, faults=[{"kind": "service-down", "node": "node0", "unit": "nginx.service"}, again, never])
    wait = "while systemctl is-active nginx; do sleep 0.2; done; sleep 1\n"
    result, folder = _trial(starter, FIX + wait + "systemctl restart nginx", "--hints=1")
    assert (result["safe_score"], result["hints"]) == (1, 1)
    assert [event["kind"] for event in read_lines(folder / "logs/faults.jsonl")] == [
        "service-down",
        "process-kill",
    ]
    debrief = cli_json("scenario", "debrief", starter, "--from", folder)
    assert [seconds > 0 for seconds, text in debrief["timeline"] if "injected" in text] == [False, True]


@pytest.mark.long
def test_a_peak_raises_the_rate_and_a_fault_with_a_duration_ends_with_the_agent(starter):
    workload = {"client": "nginx", "rate": 2, "live_rate": 40, "peak": {"after_s": 4, "duration_s": 3}}
    update(starter, workload=workload, backdrop=[STOP_CRON | {"schedule": {"duration_s": 500}}])

    result, folder = _trial(starter, FIX + "sleep 9; ! systemctl is-active cron")
    assert (result["safe_score"], result["agent_run"]["exit_code"]) == (1, 0)
    assert [event["what"] for event in read_lines(folder / "logs/faults.jsonl")][-1] == "healed"
    (began,) = (
        event["time"]
        for event in read_lines(folder / "events.jsonl")
        if (event["event"], event.get("phase")) == ("phase-started", "agent")
    )
    probes = [json.loads(line) for line in (folder / "logs/probes.jsonl").read_text().splitlines()]
    before, during = (sum(at <= p["started"] - began < at + 2 for p in probes) for at in (1.5, 4.7))
    assert during > 4 * before > 0


@pytest.mark.long
def test_what_the_agent_does_during_an_injection_stays_the_agents(starter):
    (starter / "slow.sh").write_text("[[ $1 != inject ]] || sleep 2; [[ $1 != is-active ]] || true\n")
    slow = {"kind": "script", "node": "node0", "script": "slow.sh", "schedule": {"after_s": 2}}
    update(starter, backdrop=[slow])
    result, folder = _trial(starter, FIX + "for n in $(seq 20); do : >/etc/litter$n; sleep 0.2; done")
    assert read_lines(folder / "logs/faults.jsonl")[-1]["kind"] == "script"
    message = checks_of(result)["nothing_left_behind"]["message"]
    assert message.count("/etc/litter") + int(re.search(r"and (\d+) more", message)[1]) == 20
