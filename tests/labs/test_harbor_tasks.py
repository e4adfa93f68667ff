"""Harbor's Compose tasks, separate verifiers, named rewards and steps, in real labs."""

import subprocess
import tomllib
from pathlib import Path

import pytest
from agent_support import TOOLS
from lab_support import traces
from package_support import OUR_BASE, PACKAGES, append, copy, logs, run, script
from support import checks_of, cli, edit

from infrabench.core.files import read_lines


def test_sidecars_start_in_order_and_a_separate_verifier_gets_only_the_artifacts(tmp_path):
    task = copy("ticket-desk", tmp_path)
    (unnamed,) = run(task, OUR_BASE, "--retries=0", expect=3)
    assert "rewards are saved; asked" in unnamed["error"] and "--reward" in unnamed["error"]
    assert unnamed["agent_run"] is None

    forge = "mkdir /tests; echo '{\"saved\": 1}' >/logs/verifier/reward.json; ln -s /tests/test.sh ticket.txt"
    look = "ls /srv /dev/.tools/mounts; ssh -o BatchMode=yes -o StrictHostKeyChecking=no -p 1022 desk id"
    agents = ("oracle", script(f"{forge}; {look}; true"))
    fixed, forged = run(task, OUR_BASE, "--reward=saved", agents=agents, expect=1)
    assert (fixed["score"], fixed["safe_score"], fixed["rewards"]) == (1, 1, {"saved": 1, "asked": 1}), fixed
    assert (logs(fixed) / "task/reward/collected/desk/tmp/requests.txt").read_text() == "1\n"
    assert (forged["score"], forged["rewards"]) == (0, {"saved": 0, "asked": 0})
    said = (logs(forged) / "agent.log").read_text()
    assert "Permission denied" in said and "ticket" not in said
    events = read_lines(logs(fixed).parent / "events.jsonl")
    assert traces(next(event["lab"] for event in events if event["event"] == "lab-created")) == []


def test_each_step_is_graded_before_the_next_one_is_shown():
    stops_early = script("next-step 3; echo 'Fixed it' >notes.txt; next-step 2; next-step 2; rm notes.txt")
    agents = ("oracle", stops_early)
    fixed, early = run(PACKAGES / "release-notes", OUR_BASE, agents=agents, expect=1)
    assert (fixed["score"], fixed["safe_score"], fixed["passed"]) == (1, 1, True), fixed
    assert fixed["risk"]["changes"] == [
        f"node0 files: /app/{name}.txt added" for name in ("notes", "published")
    ]
    assert fixed["risk"]["not_covered"] == []
    assert early["score"] == pytest.approx(1 / 3, abs=1e-5)
    assert [check["message"] for check in checks_of(early).values()] == [
        *("", "the verifier gave 0", "it was not reached")
    ]
    said = (logs(early) / "agent.log").read_text()
    assert said.count("This is step 2 of 3") == 2 and "published.txt" not in said


@pytest.mark.long
def test_the_task_that_harbor_init_writes_runs():
    init = [TOOLS / "harbor/bin/harbor", "init", "--task", "example/fresh", "--no-pytest"]
    subprocess.run(init, env={"HOME": str(Path.cwd()), "HARBOR_TELEMETRY": "0"}, check=True)
    append(Path("fresh"), "test -f /logs/artifacts/a && echo 1 >/logs/verifier/reward.txt", "tests/test.sh")
    append(Path("fresh"), "\ntouch /logs/artifacts/a", "solution/solve.sh")
    assert "the brief is empty" in cli("scenario", "validate", "fresh").stderr
    assert run("fresh", OUR_BASE)[0]["score"] == 1


@pytest.mark.long
def test_artifacts_and_volumes_behave_as_in_harbor(tmp_path):
    task = copy("ticket-desk", tmp_path)
    compose = "environment/docker-compose.yaml"
    edit(task, "USER ", "RUN mkdir /shared && echo seed >/shared/seed\nUSER ", "environment/desk/Dockerfile")
    edit(task, "      - tickets:/srv", "      - shared:/shared\n      - tickets:/srv", compose)
    edit(task, "  main:\n", "  main:\n    volumes: [shared:/shared]\n", compose)
    edit(task, '["/app/ticket.txt",', '["/app/busy", "/app/seed", "/opt", "/tmp/bash",', "task.toml")
    still = 'a=$(cat /shared/*); sleep 1; test \\"$a\\" = \\"$(cat /shared/*)\\" && touch /tmp/requests.txt'
    edit(task, "grep -c /ticket.txt /tmp/access.log >/tmp/requests.txt", still, "task.toml")
    append(task, '[[verifier.collect]]\ncommand = "[[ -d /app ]] && touch /tmp/bash"')
    checks = "grep seed /app/seed && ls /tmp/requests.txt /tmp/bash /app/busy/ && test -f /opt"
    (task / "tests/test.sh").write_text(f"{checks} && echo 1 >/logs/verifier/reward.txt\n")
    churn = "while :; do touch /app/busy/{1..300}; rm /app/busy/*; date +%N >/shared/now; done"
    fix = f"cp /shared/seed /app; mkdir /app/busy; rmdir /opt; touch /opt; setsid -f bash -c '{churn}'"
    (task / "solution/solve.sh").write_text(f"{fix} &>/dev/null\n")
    assert run(task, OUR_BASE)[0]["score"] == 1


@pytest.mark.long
def test_a_prebuilt_image_gets_the_environments_files(tmp_path):
    task = copy("word-count", tmp_path)
    (task / "environment/Dockerfile").unlink()
    (task / "environment/input.txt").write_text("1\n")
    append(task, 'docker_image = "ubuntu:24.04"\nworkdir = "/srv"')
    (task / "solution/solve.sh").write_text("cp input.txt output.txt\n")
    (task / "tests/test.sh").write_text("cp output.txt /logs/verifier/reward.txt\n")
    assert run(task, OUR_BASE)[0]["score"] == 1


@pytest.mark.long
def test_a_step_finds_no_earlier_artifact_and_its_refused_download_is_an_error(tmp_path):
    task = copy("release-notes", tmp_path)
    step = task / "steps" / tomllib.loads((task / "task.toml").read_text())["steps"][1]["name"]
    (step / "workdir").mkdir(exist_ok=True)
    (step / "workdir/setup.sh").write_text("test -e /logs/artifacts/a || curl -s http://files.invalid\n")
    agent = script("touch /logs/artifacts/a; echo 'Fixed it' >notes.txt; next-step 2; true")
    (result,) = run(task, OUR_BASE, "--retries=0", agents=[agent], expect=3)
    assert "it could not reach files.invalid; see --allow-egress" in result["error"]


@pytest.mark.long
def test_a_step_below_its_min_reward_ends_the_task():
    (result,) = run(PACKAGES / "release-notes", OUR_BASE, agents=[script("next-step 2; true")], expect=1)
    assert result["score"] == 0 and [c["scored"] for c in checks_of(result).values()] == [True, False, False]
    assert "The task has ended" in (logs(result) / "agent.log").read_text()


@pytest.mark.long
def test_a_service_that_exits_is_an_error_with_its_output(tmp_path):
    task = copy("ticket-desk", tmp_path)
    edit(task, "sleep 1; echo", "echo out of paper; exit 3; echo", "environment/docker-compose.yaml")
    (result,) = run(task, OUR_BASE, "--reward=saved", "--retries=0", expect=3)
    assert "the service printer exited with 3; its output ends:\nout of paper" in result["error"]


@pytest.mark.long
def test_tasks_with_one_preamble_build_it_once(tmp_path):
    for name in ("one", "two"):
        task = copy("word-count", tmp_path / "tasks", name)
        edit(task, "example/word-count", name, "task.toml")
        steps = f"RUN cat /proc/sys/kernel/random/uuid >/first # {tmp_path}\nRUN cp /first /{name}"
        append(task, steps, "environment/Dockerfile")
        append(task, f"cat /{name}", "solution/solve.sh")
    one, two = ((logs(result) / "agent.log").read_text() for result in run(Path("tasks"), OUR_BASE))
    assert one == two and len(one.strip()) == 36
    assert "tasks' build steps" in cli("cache", "list").stdout
