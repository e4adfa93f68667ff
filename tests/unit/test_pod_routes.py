"""The service that sets the routes between a cluster's nodes, in a network namespace of its own."""

import shutil
import subprocess

from infrabench.core import paths

SERVICE = paths.PLAYBOOKS / "roles/kubernetes/files/pod-routes"
# The monitor starts to listen only when the test says so.
LATE_MONITOR = """#!/bin/bash
[[ $* != *monitor* ]] || until [[ -e listen ]]; do sleep 0.05; done
{ip} "$@" || {{ touch refused; exit 1; }}
"""
BOOT = """
await() { for _ in {1..400}; do "$@" && return; sleep 0.05; done; echo "never: $*"; exit 1; }
is_routed() { ip route | grep -q '^10.244.2.0/24 via 10.10.1.3 '; }
ip link add eth1 type veth peer name other
ip link set other up
PATH=$PWD:$PATH bash "$1" routes &
await test -e refused
ip address add 10.10.1.2/24 dev eth1
ip link set eth1 up
await is_routed
touch listen
await pgrep -x ip
ip link set eth1 down
is_routed && exit 1
ip link set eth1 up
await is_routed
"""


def test_routes_are_set_if_the_link_comes_up_before_the_monitor_listens(tmp_path):
    (tmp_path / "routes").write_text("# node2\n10.244.3.0/24 via 10.99.0.1\n10.244.2.0/24 via 10.10.1.3\n")
    (tmp_path / "ip").write_text(LATE_MONITOR.format(ip=shutil.which("ip")))
    (tmp_path / "ip").chmod(0o755)
    argv = ["unshare", "--net", "--pid", "--fork", "--mount-proc", "bash", "-c", BOOT, "boot", SERVICE]
    done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
