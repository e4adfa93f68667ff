"""A lab is sealed, and root on a node is nobody on the host."""

import json
import re
import socket
import subprocess
from pathlib import Path

from lab_support import ByHand, traces
from support import cli, cli_json


def test_a_node_has_no_route_out(hello):
    # A lookup in the routing table: it sends nothing.
    assert "unreachable" in hello.ssh("ip route get 192.0.2.1 2>&1", expect=2)
    namespace = ["ip", "-netns", f"ib-{hello.id}", "-json", "-details"]
    links = json.loads(subprocess.check_output([*namespace, "link"]))
    cables = [link for link in links if link.get("linkinfo", {}).get("info_kind") == "veth"]
    assert {link["ifname"] for link in cables} == {"node0-eth0", "node0-eth1", "node0-eth2"}
    # Their other ends are the node's own NICs, so none leads to the host.
    assert {str(link["link_index"]) for link in cables} == set(
        hello.ssh("cat /sys/class/net/eth*/ifindex").split()
    )
    routes = json.loads(subprocess.check_output([*namespace, "route"]))
    assert {route["dst"] for route in routes} == {"10.10.0.0/24", "10.10.1.0/24", "10.10.2.0/24"}
    with socket.create_server(("127.0.0.1", 0)) as ours:
        for address in ("127.0.0.1", "10.10.0.254"):
            hello.ssh(f"nc -z -w 2 {address} {ours.getsockname()[1]}", expect=1)


def test_root_on_a_node_is_not_root_on_the_host(hello, home):
    new_keyring = "import ctypes; print(ctypes.CDLL('libkeyutils.so.1').keyctl_join_session_keyring(None))"
    assert hello.ssh(f'python3 -c "{new_keyring}"').strip() == "-1"  # all labs share one quota of keys
    assert hello.ssh("id -u; touch /mine") == "0"
    assert Path(f"/run/infrabench/{hello.id}/nodes/node0/mine").stat().st_uid > 65535
    hello.ssh("mknod /disk b 8 0", expect=1)
    hello.ssh("test -w /proc/sys/kernel/core_pattern", expect=1)
    hello.ssh("test -e /var/lib/infrabench", expect=1)
    # Only permissions are read. Whatever may be written belongs to one of the node's namespaces.
    writable = hello.ssh("find /proc/sys -type f -writable -printf '%P\\n'").split()
    own = r"net/|user/|fs/mqueue/|kernel/(shm|msg|sem|auto_msgmni|pid_max|ns_last_pid|random/boot_id)"
    assert [key for key in writable if not re.match(own, key)] == []
    assert {"net/ipv4/ip_forward", "kernel/shmmax"} <= set(writable)
    assert not {"net/core/rmem_max", "net/netfilter/nf_hooks_lwtunnel"} & set(writable)


def test_the_controllers_variables_reach_no_node_and_no_result(monkeypatch, tmp_path):
    monkeypatch.setenv("SOME_API_KEY", "sk-canary")
    monkeypatch.setenv("ftp_proxy", "http://me:sk-canary@127.0.0.1:9")
    (tmp_path / "look.sh").write_text("env; cat /proc/[0-9]*/environ")
    cli("run", "hello-world", "--agent=script:look.sh", expect=1)
    kept = b"".join(path.read_bytes() for path in Path("results").rglob("*") if path.is_file())
    assert b"HOME=/root" in kept
    assert b"sk-canary" not in kept


def test_two_labs_run_at_once_without_seeing_each_other(hello):
    other = ByHand("hello-world", "--seed=2")
    assert hello.ssh("hostname -I") == other.ssh("hostname -I")
    hello.ssh("touch /only-here; systemd-run --quiet nc -lk 7777")
    hello.await_ssh("nc -z -w 2 10.10.0.1 7777 && echo open")
    other.ssh("nc -z -w 2 10.10.0.1 7777", expect=1)
    other.ssh("test -e /only-here || pgrep -x nc", expect=1)

    assert "pick one with --lab" in cli("scenario", "down", "hello-world", expect=2).stderr
    assert cli_json("lab", "clean") == {"removed": [], "spared": [hello.id, other.id]}
    assert traces(other.id)
    other.down()
    assert traces(other.id) == []
    assert hello.ssh("ls /only-here") == "/only-here"
