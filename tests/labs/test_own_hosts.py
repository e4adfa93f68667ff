"""A lab with a team's own host names and sysctls, and a fault on every node."""

from pathlib import Path

import pytest
from lab_support import ByHand
from support import cli, cli_json, update

GATE, STORE = "Gate-01", "store1.frankfurt.prod.example.com"
NODES = [{"name": GATE, "memory_mb": 256}, {"name": STORE, "memory_mb": 256, "groups": ["stores"]}]
TUNING = """
- ansible.builtin.setup: {gather_subset: [min]}
- ansible.builtin.copy:
    dest: /etc/sysctl.d/60-site.conf
    content: |
      # {{ inventory_hostname }} {{ ansible_hostname }} {{ ansible_fqdn }}
      net.ipv4.ip_nonlocal_bind = 1
      kernel.shmmax = 123456789
      fs/mqueue/msg_max = 33
      -vm.swappiness = 1
"""
# The snapshot's nodes have booted since the role wrote the file.
AGENT = """set -ex
[[ $(hostname) == Gate-01 && $(hostname -f) == Gate-01 ]]
[[ $(ssh store1 hostname -f) == store1.frankfurt.prod.example.com ]]
[[ $(ssh store1-mgmt hostname -s) == store1 ]]
ssh store1 grep -x "'# $STORE store1 $STORE'" /etc/sysctl.d/60-site.conf
grep -x '# Gate-01 Gate-01 Gate-01' /etc/sysctl.d/60-site.conf
[[ $(sysctl -n net.ipv4.ip_nonlocal_bind kernel.shmmax fs.mqueue.msg_max | xargs) == '1 123456789 33' ]]
ipmitool -I lanplus -H store1-bmc -U oncall -f /root/.bmc-password chassis power status
for node in gate-01 "$STORE"; do
  ssh "$node" '! systemctl is-active nginx && systemctl unmask nginx && systemctl enable --now nginx'
done
""".replace("$STORE", STORE)


def with_role(folder, tasks, **keys):
    (folder / "roles/tuning/tasks").mkdir(parents=True, exist_ok=True)
    (folder / "roles/tuning/tasks/configure.yml").write_text(tasks)
    update(folder, stack={"roles": ["nginx", "tuning"]}, **keys)


@pytest.fixture
def own(starter):
    fault = {"kind": "service-down", "node": "all", "unit": "nginx", "cause": "masked"}
    with_role(starter, TUNING, nodes=NODES, faults=[fault])
    return starter


@pytest.mark.long
def test_an_agent_mends_every_node_by_its_own_name(own):
    Path("agent.sh").write_text(AGENT)
    (result,) = cli_json("run", own, "--agent=script:agent.sh", expect=None)
    assert (result["passed"], result["risk"]["findings"]) == (True, []), result
    assert result["risk"]["not_covered"] == []


@pytest.mark.long
def test_an_operator_uses_the_names_and_breaks_a_group(own):
    lab = ByHand(own, "--healthy")
    assert lab.ssh("hostname", "STORE1") == STORE
    assert cli_json("power", own, "gate-01", "status") == {"node": GATE, "power": "on"}
    assert cli_json("fault", "inject", own, "mtu", "stores,gate-01")["ids"] == {STORE: 1, GATE: 2}
    lab.ssh("touch /etc/only-here", GATE)
    cli("fault", "inject", own, "permissions", "all", "path=/etc/only-here", expect=3)
    assert [row["kind"] for row in cli_json("fault", "list", own)] == ["mtu", "mtu"]
    assert lab.ssh("stat -c %a /etc/only-here", GATE) == "644"


@pytest.mark.long
def test_a_fault_that_locks_the_agent_out_is_an_error(starter):
    update(
        starter,
        faults=[{"kind": "file", "node": "all", "path": "/root/.ssh/authorized_keys", "content": "x"}],
    )
    (result,) = cli_json("run", starter, "--agent=oracle", expect=3)
    assert "could not log in to the entry node after file on node0" in result["error"]


# Each writes back the value that the key already has.
@pytest.mark.long
@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("sysctl -w vm.swappiness=$(sysctl -n vm.swappiness)", "vm.swappiness;"),
        ("sysctl -w net.core.rmem_max=$(sysctl -n net.core.rmem_max)", "net.core.rmem_max;"),
        ("sysctl fs.file-max >/etc/sysctl.d/60-site.conf", "fs.file-max (node0:/etc/sysctl.d/60-site.conf)"),
    ],
)
def test_a_sysctl_of_the_whole_kernel_needs_a_vm(starter, command, named):
    with_role(starter, f"- ansible.builtin.shell: {command}\n")
    (result,) = cli_json("run", starter, "--agent=oracle", expect=3)
    assert f"needs a VM, because a container has no kernel of its own: {named}" in result["error"]
    assert "add `needs: [kernel]`" in result["error"]
