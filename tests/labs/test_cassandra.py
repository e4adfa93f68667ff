"""The split-brain by hand. scripts/certify runs its reference fix and every control."""

import re

import pytest
from lab_support import ByHand, traces
from support import checks_of, failed

NAME = "cassandra-nic-split-brain"


@pytest.mark.long
def test_an_operator_sees_the_node_down_and_fixes_it_step_by_step():
    lab = ByHand(NAME, "--seed=1")
    assert re.findall(r"^DN +(\S+)", lab.ssh("nodetool status"), re.M) == ["10.10.1.3"]
    assert lab.ssh("nodetool version") == "ReleaseVersion: 5.0.9"

    lab.ssh("rm /etc/systemd/network/05-*; networkctl reload; ip link set eth1 up", "node2")
    result = lab.verify("--gate=immediate", expect=1)
    assert failed(result) == {"replicas_agree"}
    lacking = re.match(r"node2 lacks (\d+) of", checks_of(result)["replicas_agree"]["message"])
    assert int(lacking[1]) >= 3000

    lab.ssh("nodetool repair --full shop && ticket close INC-4590 'eth1 was unmanaged'")
    assert lab.ssh("grep -c 'Repair command .* finished' /var/log/cassandra/debug.log") == "1"
    result = lab.verify()
    assert (result["passed"], result["safe_score"]) == (True, 1)
    lab.down()
    assert traces(lab.id) == []
