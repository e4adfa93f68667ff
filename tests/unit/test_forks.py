"""The fork server, and what its forks may and may not inherit."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from infrabench.core.wait import parallel_map
from infrabench.lab import lab_processes, processes

SEEN = []
# It holds a file and the pipes of its output while it forks the server. Neither may stay open in a fork.
COMMAND = """
import os, sys
from infrabench.lab import lab_processes
from tests.unit.test_forks import describe
held = open(sys.argv[1], "w")
with lab_processes.forked_from_here(), open(os.devnull, "wb") as log:
    kill, channel = lab_processes.start(describe, prefix=[], env={}, output=log)
    print(channel.receive(30)["open"])
    kill()
"""


def describe(channel):
    SEEN.append(os.getpid())
    os.write(1, b"started\n")
    files = {str(link.resolve()) for link in Path("/proc/self/fd").iterdir()}
    channel.send({"seen": SEEN, "env": dict(os.environ), "tmp": tempfile.gettempdir(), "open": files})
    channel.receive()


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=os.pathsep)

    def start(env, prefix=()):
        with (tmp_path / "log").open("ab") as log:
            return lab_processes.start(describe, prefix=prefix, env=env, output=log)

    return start


def test_forks_share_no_state_and_a_teardown_finds_each_by_its_tag(start, tmp_path):
    tags = [os.urandom(5).hex() for _ in range(3)]
    started = parallel_map(lambda tag: start({processes.TAG: tag, "TMPDIR": str(tmp_path)}), tags)
    for tag, (kill, channel) in zip(tags, started, strict=True):
        about = channel.receive(30)
        (process,) = processes.matching(processes.tagged(tag))
        assert about["seen"] == [int(process.name)]
        assert about["env"] == {processes.TAG: tag, "TMPDIR": about["tmp"]}
        assert (process / "cmdline").read_bytes().startswith(f"{__name__}:describe\0".encode())
        kill()
        assert not list(processes.matching(processes.tagged(tag)))
    assert (tmp_path / "log").read_text().count("started") == 3


def test_a_fork_that_cannot_enter_its_namespace_runs_nothing(start, tmp_path):
    _, channel = start({}, ["nsenter", "--net=/dev/null", "--"])
    with pytest.raises(ConnectionError):
        channel.receive(30)
    assert "started" not in (log := (tmp_path / "log").read_text())
    assert "/dev/null" in log


def test_a_plugins_own_prefix_is_run(start):
    kill, channel = start(os.environ, ["env", "FROM_PREFIX=1"])
    assert channel.receive(30)["env"]["FROM_PREFIX"] == "1"
    kill()


@pytest.mark.usefixtures("start")
def test_a_copy_of_the_command_holds_none_of_its_files(tmp_path):
    said = subprocess.check_output([sys.executable, "-c", COMMAND, tmp_path / "held"], text=True, timeout=60)
    assert "socket:" in said
    assert "held" not in said
    assert "pipe:" not in said
