"""The rules of `--agent external`, on the in-memory backend."""

import json
import os
import subprocess
from pathlib import Path

import httpx2
import memory_backend
import pytest

from infrabench import InputError, run_campaign
from infrabench.agents import external
from infrabench.agents.access import AccessFolder
from infrabench.core.errors import HostError
from infrabench.recording.gateway.endpoint import KEY, KNOWN_HOSTS, SshEndpoint

NAME, NOBODY = "hello-world", 65534
FILES = ["brief.md", "mcp.json", "on-call.id_ed25519", "on-call.known_hosts", "ssh_config"]


@pytest.fixture(autouse=True)
def world(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(external, "_ANSWER_S", 0)
    return memory_backend.install(monkeypatch, tmp_path / "home")


@pytest.fixture
def endpoint(tmp_path):
    for name in (KEY, KNOWN_HOSTS):
        (tmp_path / name).write_text(name)
    return SshEndpoint("127.0.0.1", {"node0": 2222}, "root", tmp_path, 1)


def names(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def test_each_attempt_has_its_own_token_and_only_that_token_is_accepted():
    tokens, statuses = ["Bearer wrong", "Bearer é", "Bearer"], []
    finish = {"name": "finish", "arguments": {"claim": "escalate"}}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": finish}

    def work(event):
        if event.get("phase") == "provision":
            assert names("access") == []
        if event["event"] == "access-ready":
            assert names("access") == FILES
            server = json.loads(Path("access/mcp.json").read_text())["mcpServers"]["on-call"]
            assert server["url"].startswith("http://127.0.0.1:")
            tokens.append(server["headers"]["Authorization"])
            finish["arguments"]["note"] = f"I have {tokens[-1]}"
            with httpx2.Client(trust_env=False, timeout=60) as client:
                for headers in [{}, *({"Authorization": token.encode()} for token in tokens)]:
                    statuses.append(client.post(server["url"], json=request, headers=headers).status_code)

    results = run_campaign(NAME, "external", access="access", attempts=2, on_event=work)
    assert statuses == [*[401] * 4, 200, *[401] * 5, 200]
    assert [(r.agent_run.ending, r.handover.note) for r in results] == [("finished", "I have Bearer ***")] * 2
    stored = "".join(path.read_text() for path in Path("results").rglob("*") if path.is_file())
    assert not any(token.split()[1] in stored for token in tokens[3:])
    assert names("access") == []


@pytest.mark.parametrize(
    ("step", "value", "ending"), [("limit", 0.3, "timed-out"), ("handed over", True, "finished")]
)
def test_the_window_ends_at_the_time_limit_or_with_a_handover_on_the_node(world, step, value, ending):
    world.scripted[step] = [lambda: value] * 9
    (result,) = run_campaign(NAME, "external", access="access")
    assert (result.status, result.agent_run.ending, names("access")) == ("graded", ending, [])


@pytest.mark.parametrize(
    ("agent", "options", "problem"),
    [
        ("external", {}, "add --access DIR"),
        ("noop", {"access": "a"}, "add --agent external"),
        ("external", {"access": "a", "jobs": 2}, "one trial at a time"),
        ("external", {"access": "a", "scheduler": "tcp://127.0.0.1:9"}, "leave out --scheduler"),
        ("external", {"access": "a", "max_steps": 2}, "takes no such option"),
        ("external", {"access": "file/a"}, "Not a directory"),
        ("external", {"access": "${HOME}"}, "ssh cannot use"),
        ("external", {"access": "busy"}, "another run is using"),
        ("external", {"access": "."}, "did not write .*mcp.json"),
    ],
)
def test_bad_options_start_no_lab(world, agent, options, problem):
    for name in ("file", "mcp.json"):
        Path(name).write_text("mine")
    with AccessFolder(Path("busy")), pytest.raises(InputError, match=problem):
        run_campaign(NAME, agent, **options)
    assert "create" not in world.steps and Path("mcp.json").read_text() == "mine"


def test_only_the_files_of_a_killed_run_are_removed():
    Path("access").mkdir()
    for name in (*FILES, "prometheus_url", "id_ed25519", "notes.txt"):
        Path("access", name).touch()
    with AccessFolder(Path("access")):
        assert names("access") == ["id_ed25519", "notes.txt"]


def test_a_new_folder_belongs_to_the_sudo_user_and_ssh_reads_its_odd_name(endpoint, monkeypatch):
    monkeypatch.setenv("SUDO_UID", str(NOBODY))
    path = Path("new/it's 100%d #1")
    with AccessFolder(path) as folder, folder.published(endpoint, brief="", mcp_config=""):
        modes = {
            (file.stat().st_uid, file.stat().st_mode & 0o77) for file in (path.parent, path, *path.iterdir())
        }
        assert modes == {(NOBODY, 0)}
        options = subprocess.check_output(["ssh", "-G", "-F", path / "ssh_config", "node0"], text=True)
        assert f"userknownhostsfile {path.resolve()}/on-call.known_hosts on-call.known_hosts\n" in options


@pytest.mark.parametrize("name", [*FILES, "on-call.partial"])
def test_a_link_that_appears_during_staging_is_not_followed(endpoint, name):
    target = Path("target").absolute()
    target.write_text("root's")
    Path("access").mkdir()
    os.chown("access", NOBODY, NOBODY)
    with AccessFolder(Path("access")) as folder:
        Path("access", name).symlink_to(target)
        with pytest.raises((HostError, FileExistsError)), folder.published(endpoint, brief="", mcp_config=""):
            pass
    assert (target.read_text(), target.stat().st_uid) == ("root's", 0)
    assert set(names("access")) <= {name}


def test_a_folder_that_is_replaced_by_a_link_during_staging_is_still_the_one_written(endpoint):
    Path("roots").mkdir()
    with AccessFolder(Path("access")) as folder:
        Path("access").rename("moved")
        Path("access").symlink_to("roots")
        with folder.published(endpoint, brief="", mcp_config=""):
            assert (names("moved"), names("roots")) == (FILES, [])
