"""Reading inventories. No host is contacted."""

import codecs

import pytest
from support import ROOT

from infrabench.backends.metal import ansible_inventory
from infrabench.backends.metal.variables import Source
from infrabench.core.errors import InputError

YAML = """infrabench_nodes:
  hosts:
    a:
      bmc_address: 192.0.2.1
      bmc_username: admin
      bmc_password: hunter2
      cluster_nic: eno2
      infrabench_disposable: Yes
"""
INI = "[infrabench_nodes]\na bmc_address=192.0.2.1 bmc_username=admin bmc_password=hunter2 cluster_nic=eno2\n"


def read(path):
    return ansible_inventory.read(Source.of(path, None))


@pytest.mark.parametrize(
    ("name", "hosts", "protocol", "disks"),
    [
        ("three-node-rack.yml", ["rack1-a", "rack1-b", "rack1-c"], "ipmi", 0),
        ("ceph-rack/hosts.yml", ["ceph-admin", "ceph-1", "ceph-2", "ceph-3"], "redfish", 6),
        ("gpu-nodes.ini", ["login1", "store1", "gpu1", "gpu2"], "redfish", 0),
    ],
)
def test_each_example_reads_and_consents_to_nothing(name, hosts, protocol, disks, monkeypatch):
    monkeypatch.setenv("BMC_PASSWORD", "{{ stays text }}")
    servers = read(ROOT / "inventories" / name)
    assert list(servers) == hosts
    assert {(s.power.bmc.protocol, s.power.bmc.password) for s in servers.values()} == {
        (protocol, "{{ stays text }}")
    }
    assert sum(len(server.spare_disks) for server in servers.values()) == disks
    assert not any(server.disposable or server.accepts_unsealed for server in servers.values())


@pytest.mark.parametrize(("name", "text"), [("Hosts.YML", YAML), ("hosts.ini", INI), ("hosts", INI)])
def test_a_file_saved_on_windows_reads_the_same(name, text, tmp_path):
    (tmp_path / name).write_bytes(codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode())
    server = read(tmp_path / name)["a"]
    assert (server.cluster_nic, server.power.bmc.password) == ("eno2", "hunter2")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("hunter2", '"hunter2', "cannot read it: line 9: YAML parsing failed"),
        ("hunter2", "[hunter2]", "a: bmc_password: not text; put it in quotes"),
        ("infrabench_nodes", "nodes", "no host is in the group infrabench_nodes"),
        ("cluster_nic", "cluster_nick", "a: cluster_nic: unset"),
        ("Yes", "perhaps", "a: infrabench_disposable: write true or false"),
        ("eno2", "eno2\n      spare_disks: [sdb]", "a: spare_disks: write a list of absolute paths"),
        ("eno2", "eno2\n      bmc_protocol: snmp", "a: bmc_protocol: write ipmi or redfish"),
        ("eno2", "eno2\n      bmc_jump_host: gate", "'gate' is not in the inventory"),
    ],
)
def test_a_mistake_is_named_and_the_password_is_not(old, new, words, tmp_path):
    (tmp_path / "hosts.yml").write_text(YAML.replace(old, new))
    with pytest.raises(InputError) as caught:
        read(tmp_path / "hosts.yml")
    assert str(caught.value).startswith(f"{tmp_path}/hosts.yml: ")
    assert words in str(caught.value)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("mistake", ['hunter2 "', "hunter2 hunter2"])
def test_a_mistake_in_ini_gets_its_line(mistake, tmp_path):
    (tmp_path / "hosts.ini").write_text(INI.replace("hunter2", mistake))
    with pytest.raises(InputError, match="Ansible cannot read it: line 2: ") as caught:
        read(tmp_path / "hosts.ini")
    assert "hunter2" not in str(caught.value)
