"""A real Dask scheduler with TLS, and two workers with homes of their own, on a loopback with no way out."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from agent_support import FIX, KEY, sealed
from campaign_support import OUT, labs_made, quick, stored
from lab_support import own_home, traces
from package_support import copy
from strict_apis import Chat, Turn, strict_api
from support import COMMAND, ROOT, cli, cli_json, started

from infrabench.backends.libvirt import kvm
from infrabench.core.files import read_lines
from infrabench.core.wait import wait_until

ADDRESS = "tls://127.0.0.1:8786"
REMOTE = (f"--scheduler={ADDRESS}", "--tls=tls/client")


def issue_certificates(folder):
    Path("hosts").write_text("[infrabench_scheduler]\nw1\n[infrabench_workers]\nw1\nw2\n")
    playbook = [Path(sys.executable).with_name("ansible-playbook"), ROOT / "playbooks/workers.yml"]
    options = ["-i", "hosts", "--tags=certificates", "-e", f"infrabench_tls={Path(folder).resolve()}"]
    environment = os.environ | {"LC_ALL": "C.UTF-8"}
    subprocess.run(
        [*playbook, *options], stdin=subprocess.DEVNULL, capture_output=True, env=environment, check=True
    )


@contextmanager
def service(log, *words, prefix=()):
    with Path(log).open("w") as file, subprocess.Popen([*prefix, *COMMAND, *words], stderr=file) as process:
        try:
            wait_until(lambda: ADDRESS in Path(log).read_text() or process.poll(), 120, f"{log} is silent")
            assert process.poll() is None, Path(log).read_text()
            yield process
        finally:
            process.terminate()


@contextmanager
def cluster():
    """Neither worker can see the folder that the command runs in."""
    issue_certificates("tls")
    hide = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', Path("desk").resolve()]
    Path("desk").mkdir()
    own = os.environ["INFRABENCH_HOME"]
    with ExitStack() as stack:
        stack.enter_context(service("scheduler.log", "scheduler", ADDRESS, "--tls=tls/host-w1"))
        workers = {}
        for name in ("w1", "w2"):
            home = stack.enter_context(own_home())
            words = ("worker", ADDRESS, f"--tls=tls/host-{name}", f"--name={name}", "--cores=1")
            workers[name] = (stack.enter_context(service(f"{name}.log", *words, prefix=hide)), home)
        os.environ["INFRABENCH_HOME"] = own
        os.chdir("desk")
        Path("tls").symlink_to("../tls")
        yield workers


def running_lab(home):
    def found():
        events = [event for path in home.glob("work/*/out/*/events.jsonl") for event in read_lines(path)]
        return any(e.get("phase") == "baseline" for e in events) and next(
            e["lab"] for e in events if "lab" in e
        )

    return wait_until(found, 600, f"no trial in {home}")


def await_tidy(home, lab):
    wait_until(lambda: not [*home.glob("labs/*"), *home.glob("work/*")], 120, f"{home} is not tidy")
    assert traces(lab) == []


@pytest.mark.long
def test_a_worker_checks_a_model_once_and_gets_the_teams_files(starter, monkeypatch):
    read = Turn(calls=[("shell", {"command": f"cat /usr/local/share/team-runbooks/*; {FIX}"})])
    finish = Turn(calls=[("finish", {"claim": "resolved", "note": ""})])

    def work():
        with cluster(), strict_api(Chat, "mine", *[read, finish] * 3) as api:
            Path("books").mkdir()
            Path("books/web.md").write_text("Unmask it first.")
            Path("prompt.md").write_text("Be gentle.")
            monkeypatch.setenv("VLLM_API_KEY", KEY)
            words = ("run", quick(starter), f"--base-url={api.url}", "--jobs=1", *REMOTE)
            assert "check the model's name" in cli(*words, "--agent=vllm:other", expect=2).stderr
            team = ("--system-prompt=prompt.md", "--runbooks=books", "--model-option=seed=7")
            return api, cli_json(*words, *team, "--agent=vllm:mine", "--attempts=3")

    kvm.obstacle(print)
    api, results = sealed(work)
    assert len(api.preflights) == len({result["worker"] for result in results})
    assert [(result["safe_score"], result["model_options"]) for result in results] == [(1, {"seed": 7})] * 3
    assert api.requests[1]["seed"] == 7
    assert "Be gentle." in str(api.requests[1]) and "Unmask it first." in str(api.requests[1])


@pytest.mark.long
def test_a_campaign_survives_the_loss_of_a_worker(starter, home, monkeypatch):
    def work():
        with cluster() as workers:
            scenario = quick(starter).rename("mine")
            Path("agent.sh").write_text(
                f'test ${{#MY_API_KEY}} = {len(KEY)} -a ! -e lib/task/tests && ssh node0 "$(cat lib/fix)"'
            )
            Path("lib").mkdir()
            Path("lib/fix").write_text(FIX)
            copy("masked-unit", Path("lib"), "task")
            monkeypatch.setenv("MY_API_KEY", KEY)
            agents = ("--agent=oracle", "--agent=cmd:bash agent.sh", "--share=lib", "--env=MY_API_KEY")
            words = ("run", scenario, *agents, "--attempts=3", *REMOTE)

            with started(*words) as run:  # a command that dies takes its trials with it
                labs = {home: running_lab(home) for _, home in workers.values()}
            for own, lab in labs.items():
                await_tidy(own, lab)

            doomed, its_home = workers["w2"]
            with started(*words) as run:
                wait_until(lambda: "w2" in [r["worker"] for r in stored().values()], 600, "w2 did nothing")
                lost = running_lab(its_home)
                doomed.send_signal(signal.SIGKILL)
                said = run.communicate(timeout=600)[1]
            assert run.returncode == 0, said
            assert "worker w1 offers cores 1, memory_mb" in said
            assert "worker w2 is gone" in said
            results = cli_json(*words)
            assert stored() == {result["trial_id"]: result for result in results}
            assert len({(result["agent"], result["seed"]) for result in results}) == 6
            assert {result["worker"] for result in results} == {"w1", "w2"}
            assert all((OUT / name / "logs/probes.jsonl").exists() for name in stored())
            await_tidy(its_home, lost)
            assert [trace for lab in labs_made() for trace in traces(lab)] == []
            assert not (home / "labs").exists() or not list((home / "labs").iterdir())
            texts = [
                path.read_bytes() for path in (*Path("..").glob("*.log"), *OUT.rglob("*")) if path.is_file()
            ]
            assert not any(KEY.encode() in text for text in texts)

            absent = cli("run", "hello-world", "--agent=cmd:no-such-program", *REMOTE, expect=2).stderr
            assert "on worker w1: --agent: no program 'no-such-program'" in absent
            issue_certificates("strange")
            Path("strange/client/ca.pem").write_bytes(Path("tls/client/ca.pem").read_bytes())
            stranger = cli("run", "hello-world", "--agent=noop", REMOTE[0], "--tls=strange/client", expect=3)
            assert "cannot connect to a scheduler" in stranger.stderr

    kvm.obstacle(print)  # a worker asks, and the answer takes a download
    sealed(work)
