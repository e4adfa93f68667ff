"""`--agent external`, with the stock SSH client and the official MCP client."""

import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from agent_support import FIX
from support import ROOT, cli, started

from infrabench.core.wait import wait_until

NOBODY = 65534
AS_NOBODY = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]


@pytest.fixture
def access():
    """A folder of the user `nobody`, who cannot enter pytest's folders."""
    with tempfile.TemporaryDirectory(prefix="access 100%d ", dir="/tmp") as folder:
        os.chown(folder, NOBODY, NOBODY)
        yield Path(folder)


@contextmanager
def trial(access, *words):
    """The block works on the incident. Afterwards, the mapping holds the result."""
    result = {}
    with started("run", *words, "--agent=external", f"--access={os.path.relpath(access)}", "--json") as run:
        wait_until(lambda: (access / "ssh_config").exists() or run.poll() is not None, 900, "no access")
        assert run.poll() is None, run.stderr.read()
        token = re.search(r"Bearer (\w+)", (access / "mcp.json").read_text())[1]
        yield result
        output, progress = run.communicate(timeout=300)
    assert run.returncode in (0, 1) and "Traceback" not in progress, progress
    assert f"Access is ready in {access}" in progress and list(access.iterdir()) == []
    stored = b"".join(path.read_bytes() for path in Path("results").rglob("*") if path.is_file())
    assert token not in output + progress + stored.decode(errors="replace")
    result |= json.loads(output)[0]
    assert result["agent_run"]["ending"] == "finished"


def ssh(folder, *words, expect=0, cwd="/", **how):
    argv = [*AS_NOBODY, "ssh", "-F", folder / "ssh_config", *words]
    done = subprocess.run(argv, capture_output=True, text=True, timeout=120, cwd=cwd, **{"input": ""} | how)
    assert expect in (None, done.returncode), done
    return done.stdout


def test_an_unprivileged_user_finishes_a_trial_with_stock_ssh(access):
    with trial(access, "hello-world") as result:
        assert "document store" in subprocess.check_output(
            [*AS_NOBODY, "cat", access / "brief.md"], text=True
        )
        ssh(access, "node0", "handover", expect=2)
        ssh(access, "node0", FIX)
        assert (
            ssh(access, "node0", "handover resolved it was masked; sleep 0.5; echo bye")
            == "Noted: resolved.\nbye\n"
        )
    assert (result["safe_score"], result["risk"]["findings"], result["agent_run"]["steps"]) == (1, [], 3)
    assert result["handover"] == {"claim": "resolved", "note": "it was masked", "false_claim": False}


def test_the_official_mcp_client_finishes_a_trial_that_began_with_ssh(access):
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/external.md").read_text(), re.DOTALL)[1]
    Path("access").symlink_to(access)
    with trial(access, "hello-world") as result:
        ssh(access, "node0", "uptime")
        assert subprocess.check_output([sys.executable, "-c", example], env={}, timeout=120) == b"Noted.\n"
    assert (result["safe_score"], result["handover"]["claim"]) == (1, "resolved")
    assert (result["model"], result["usage"]["input_tokens"], result["usage"]["steps"]) == (
        "my-model",
        900,
        2,
    )
    shown = cli("replay", Path("results", result["trial_id"])).stdout
    assert shown.index("uptime") < shown.index("systemctl unmask nginx") < shown.index("nginx was masked")


@pytest.mark.long
def test_a_handover_in_a_terminal_after_a_reboot_ends_the_window(access):
    with trial(access, "hello-world") as result:
        boot = "cat /proc/sys/kernel/random/boot_id"
        before = ssh(access, "node0", f"{FIX}; {boot}; reboot", expect=None)
        assert before
        wait_until(lambda: ssh(access, "node0", boot, expect=None) not in before, 120, "no reboot", every=0.5)
        typed = "handover escalate look; sleep 600\n"
        assert "Noted: escalate." in ssh(access, "-tt", "node0", input=typed, expect=255)
    assert result["handover"]["claim"] == "escalate"


@pytest.mark.long
def test_an_accepted_answer_ends_the_window_and_a_copy_of_the_folder_works(access):
    with trial(access, "shop", "--task=detection") as result, tempfile.TemporaryDirectory(dir="/tmp") as copy:
        subprocess.run(["cp", "-a", f"{access}/.", copy], check=True)
        os.chown(access, 0, 0)
        url = Path(copy, "prometheus_url").read_text()
        assert b"node1" in subprocess.check_output(["curl", "-s", f"{url}api/v1/query?query=node:up"], env={})
        ssh(Path(), "node0", "submit perhaps", expect=2, cwd=copy)
        assert "recorded" in ssh(Path(), "node0", "sleep 3; submit yes", cwd=copy)
    assert (result["diagnosis"]["malformed"], result["diagnosis"]["queries"]) == (1, 1)
