"""Stock clients through the gateway, on one lab of two nodes."""

import json
import multiprocessing
import os
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pexpect
import pytest
from agent_support import KEY
from lab_support import ByHand, own_home
from support import update

from infrabench.agents.api import Result, Session
from infrabench.agents.events import ToolCall
from infrabench.core import paths
from infrabench.core.wait import parallel_map, wait_until
from infrabench.lab.lab import Lab
from infrabench.recording.gateway import handle
from infrabench.results.actions import ActionLog
from infrabench.scenario import catalog


class Through:
    def __init__(self, by_hand, lab, gateway):
        self.by_hand, self.gateway, self.folder = by_hand, gateway, lab.folder
        self.config = str(gateway.endpoint.config)
        self.events = []
        self.session = Session("", gateway.endpoint, 600, self.events.append)

    def run(self, program, *words, expect=0, **how):
        how = {"input": b"", "timeout": 120} | how
        done = subprocess.run([program, "-F", self.config, *words], capture_output=True, **how)
        assert expect in (None, done.returncode), done
        return done

    def ssh(self, *words, **how):
        return self.run("ssh", *words, **how).stdout.decode(errors="replace").strip()

    def last(self, kind="command"):
        def ended():
            command = [c for c in ActionLog(self.folder).commands() if c.kind == kind][-1]
            return command if command.ended else None

        return wait_until(ended, 30, "it has not ended")


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gateway") / "pair"
    catalog.copy(paths.SCENARIOS / "hello-world", folder)
    fault = {"kind": "service-down", "node": "node1", "unit": "nginx.service"}
    update(
        folder,
        nodes=[{"name": f"node{n}", "memory_mb": 256} for n in range(2)],
        faults=[fault],
        symptoms=[{"test": "clients.py::test_requests_fail", "with": {"node": "node1"}}],
    )
    with own_home():
        yield ByHand(folder)


@contextmanager
def gateway_to(pair, seconds=600):
    lab = Lab(pair.home / "labs" / pair.id)
    with handle.started(lab, "root", [KEY]) as gateway:
        gateway.open(seconds)
        yield Through(pair, lab, gateway)


@pytest.fixture
def through(pair, monkeypatch):
    with monkeypatch.context() as patch, gateway_to(pair) as through:
        patch.setenv("INFRABENCH_HOME", str(pair.home))
        yield through


def test_a_command_is_recorded_with_its_input_output_code_and_times(through):
    done = through.run(
        "ssh", "root@node1-mgmt", "cat; hostname >&2; printf '\\377'; exit 3", input=b"hi", expect=3
    )
    assert (done.stdout, done.stderr) == (b"hi\xff", b"node1\n")
    seen = through.last()
    assert (seen.node, seen.stdin, seen.stdout, seen.stderr, seen.exit_code) == (
        "node1",
        "hi",
        "hi\ufffd",
        "node1\n",
        3,
    )
    assert seen.started < seen.ended


@pytest.mark.parametrize("protocol", [(), ("-O",)], ids=["sftp", "legacy"])
def test_scp_copies_both_ways(through, protocol):
    Path("up").write_bytes(os.urandom(20 << 20))
    through.run("scp", *protocol, "up", "node1:/var/tmp/copy")
    through.run("scp", *protocol, "node1:/var/tmp/copy", "down")
    assert Path("down").read_bytes() == Path("up").read_bytes()


def test_sftp_is_recorded_as_file_operations(through):
    Path("up").write_text("text")
    through.run("sftp", "-b-", "node0", input=b"put up '/tmp/a b'\nrename '/tmp/a b' /tmp/c\nrm /tmp/c\n")
    assert through.last("sftp").text.splitlines() == ["cat >'/tmp/a b'", "mv '/tmp/a b' /tmp/c", "rm /tmp/c"]


def test_a_terminal_is_an_asciicast(through):
    with pexpect.spawn(
        "ssh", ["-F", through.config, "node0"], encoding="utf-8", dimensions=(30, 100)
    ) as terminal:
        terminal.expect("root@node0")
        terminal.setwinsize(40, 120)
        # cat prints the mark itself, so it is running when the interrupt comes.
        terminal.sendline("sleep 0.3; stty size; echo waiting$? | cat - /dev/tty")
        terminal.expect("40 120\r\nwaiting0")
        terminal.sendintr()
        terminal.expect("root@node0")
        terminal.sendline("exit 4")
        terminal.expect(pexpect.EOF)
    assert terminal.exitstatus == 4
    header, *events = map(
        json.loads, (through.folder / through.last("terminal").cast).read_text().splitlines()
    )
    assert (header["version"], header["width"], header["height"]) == (2, 100, 30)
    assert ["r", "120x40"] in [event[1:] for event in events]
    assert "40 120" in "".join(event[2] for event in events)


def test_ansible_works(through):
    ansible = [Path(sys.executable).with_name("ansible"), "all", "-inode0,node1", "-uroot", "-mcopy"]
    variables = os.environ | {"ANSIBLE_SSH_ARGS": f"-F {through.config}", "ANSIBLE_HOME": str(Path.cwd())}
    words = [*ansible, "-acontent={{inventory_hostname}} dest=/tmp/played"]
    done = subprocess.run(words, env=variables, input=b"", capture_output=True)
    assert done.returncode == 0, done
    assert through.by_hand.ssh("cat /tmp/played", "node1") == "node1"


def test_more_commands_at_once_than_one_login_allows(through):
    answers = parallel_map(lambda n: through.ssh("node0", f"sleep 2; echo {n}"), range(14))
    assert answers == list(map(str, range(14)))


def test_as_many_clients_as_may_run_commands_can_be_logging_in(through):
    endpoint = through.gateway.endpoint
    address = (endpoint.address, endpoint.ports["node0"])
    with ExitStack() as stack:
        clients = [stack.enter_context(socket.create_connection(address, 30)) for _ in range(64)]
        assert {client.recv(4) for client in clients} == {b"SSH-"}


def test_a_jump_is_recorded_like_any_command(through):
    assert through.ssh("-J", "node0", "node1", "hostname") == "node1"
    assert (through.last().node, through.last().text) == ("node1", "hostname")


def test_a_jump_ends_where_sighup_is_ignored(through):
    """ssh ends its helper with SIGHUP. Under nohup, that holds stderr open until the gateway closes."""
    argv = ["nohup", "ssh", "-F", through.config, "-J", "node0", "node1", "hostname"]
    assert subprocess.run(argv, input=b"", capture_output=True, timeout=60).stdout == b"node1\n"


def test_it_forwards_to_the_labs_nodes_and_nothing_else(through):
    request = b"GET /none HTTP/1.0\r\n\r\n"
    assert "nginx" in through.ssh("-W", "node0:80", "node1", input=request)
    assert "nginx" in through.ssh("-W", "localhost:80", "node0", input=request)
    with socket.create_server(("127.0.0.1", 0)) as ours:
        ours.setblocking(False)
        port = ours.getsockname()[1]
        through.run("ssh", "-W", f"127.0.0.1:{port}", "node0", expect=255)  # that is the node's own loopback
        through.run(
            "ssh", "-oExitOnForwardFailure=yes", f"-R8000:127.0.0.1:{port}", "node0", "true", expect=255
        )
        with pytest.raises(BlockingIOError):
            ours.accept()
    through.run("ssh", "-W", "10.10.0.254:80", "node0", expect=255)  # the lab's own bridge
    assert through.last("forward").remark == "refused: not a node of this lab"


def test_a_forward_that_both_sides_have_ended_loses_nothing(through):
    echo = """import os, socket
server = socket.create_server(("", 8001))
if not os.fork():
    link = server.accept()[0]
    link.sendall(link.makefile("rb").read())
"""
    through.ssh("node0", "python3 >/dev/null", input=echo.encode())
    sent = os.urandom(20 << 20)
    answer = through.run("ssh", "-W", "node0:8001", "node1", input=sent).stdout
    assert (len(answer), hash(answer)) == (len(sent), hash(sent))


def test_it_listens_on_loopback_and_takes_only_its_own_key(through, pair):
    endpoint = through.gateway.endpoint
    listening = subprocess.run(["ss", "-Hltn"], capture_output=True, text=True).stdout.split()
    assert [a for a in listening if a.endswith(f":{endpoint.ports['node0']}")] == [
        f"127.0.0.1:{endpoint.ports['node0']}"
    ]
    with gateway_to(pair) as other:
        done = other.run(
            "ssh",
            f"-p{endpoint.ports['node0']}",
            f"-oUserKnownHostsFile={endpoint.keys}/known_hosts",
            "node0",
            "true",
            expect=255,
        )
    assert b"Permission denied" in done.stderr


def test_a_secret_reaches_no_node_and_no_record(through):
    Path("env").write_text("x" * 32750 + KEY)
    through.run("ssh", "node0", f"echo {KEY} >/tmp/leak1", expect=255)
    through.run("ssh", "node0", "cat >/tmp/leak2", input=Path("env").read_bytes(), expect=255)
    assert through.run("scp", "env", "node0:/tmp/leak3", expect=None).returncode
    assert KEY not in through.ssh(
        "-oSendEnv=LC_KEY", "node0", "env; cat /tmp/leak*; true", env={"LC_KEY": KEY}
    )
    assert KEY not in (through.folder / "commands.jsonl").read_text()


def test_a_command_does_not_outlive_its_timeout_or_its_client(through):
    done = through.run(
        "ssh", "-oSetEnv=COMMAND_TIMEOUT=0.5", "node0", "trap '' HUP; sleep 701 | sleep 702", expect=124
    )
    assert b"killed after 0.5 s" in done.stderr
    with subprocess.Popen(
        ["ssh", "-nF", through.config, "node0", "echo; sleep 703"], stdout=subprocess.PIPE
    ) as ssh:
        ssh.stdout.read(1)
        ssh.kill()
    wait_until(lambda: not through.ssh("node0", "pgrep -x sleep", expect=None), 20, "sleep still runs")


def test_a_command_ends_when_nobody_reads_it(through):
    line = f"ssh -nF {through.config} node0 'while echo more; do sleep 0.1; done' | head -n 1"
    assert subprocess.run(line, shell=True, capture_output=True, timeout=60).stdout == b"more\n"


def test_a_background_job_neither_hangs_the_call_nor_dies_of_its_output(through):
    assert "begun" in through.ssh(
        "node0", "nohup sh -c 'while echo .; do echo >>/tmp/ticks; sleep .1; done' & echo begun"
    )
    ticks = int(through.ssh("node0", "wc -l </tmp/ticks"))
    wait_until(lambda: int(through.ssh("node0", "wc -l </tmp/ticks")) > ticks + 5, 20, "the job has died")
    through.ssh("node0", "pkill -f '^sh -c while'")


def connections_to(port):
    return subprocess.check_output(["ss", "-Htn", f"dst 127.0.0.1:{port}"], text=True).splitlines()


def test_a_sessions_threads_share_one_connection_which_ends_with_the_gateway(pair):
    with gateway_to(pair) as through:
        session, port = through.session, through.gateway.endpoint.ports["node0"]
        results = parallel_map(lambda n: session.shell(f"cat; echo {n}; echo no >&2; exit {n}"), range(20))
        assert results == [Result(n, f"{n}\n", "no\n") for n in range(20)]
        assert len({event.id for event in through.events if isinstance(event, ToolCall)}) == 20
        assert len(connections_to(port)) == 1
        through.gateway.shut()
        assert session.shell("true") == Result(255, "", "gateway: refused: the time is up\r\n")
    wait_until(lambda: not connections_to(port), 20, "a connection is left")
    lost = session.shell("true")
    assert lost.exit_code == 255 and "no connection to the gateway" in lost.stderr


def test_a_session_limits_time_and_output_and_works_in_a_forked_child(through):
    session = through.session
    slow = session.shell("echo begun; sleep 704", timeout=0.3)
    assert (slow.exit_code, slow.stdout, slow.timed_out) == (124, "begun\n", True)
    flood = session.shell("yes | head -c 5M | tee /dev/stderr")
    assert f"[{4 << 20} bytes left out]" in flood.stdout and flood.stderr == flood.stdout
    assert through.last().output_bytes == 10 << 20

    fork = multiprocessing.get_context("fork")
    child = fork.Process(target=lambda: os._exit(session.shell("exit 7").exit_code), daemon=True)
    child.start()
    child.join(30)
    assert (child.exitcode, session.shell("true").exit_code) == (7, 0)


def test_it_survives_a_reboot_and_a_power_cut(through):
    def boot_id():
        return through.session.shell("cat /proc/sys/kernel/random/boot_id", "node1").stdout

    first = boot_id()
    through.run("ssh", "node1", "reboot; sleep 600", expect=255)
    second = wait_until(boot_id, 60, "no answer")
    through.by_hand.power("cycle", "node1")
    assert len({first, second, wait_until(boot_id, 60, "no answer")}) == 3


def test_it_takes_nothing_once_the_time_is_up(through):
    with subprocess.Popen(
        ["ssh", "-F", through.config, "node0", "echo; cat >/tmp/late"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as ssh:
        ssh.stdout.read(1)
        through.gateway.open(0)
        ssh.communicate(b"more")
    assert b"the time is up" in through.run("ssh", "node0", "touch /tmp/later", expect=255).stderr
    assert through.by_hand.ssh("cat /tmp/late; ls /tmp/later", expect=2) == ""
