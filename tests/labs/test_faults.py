"""Each fault has its effect, lasts as long as it promises, and heals without a trace."""

import pytest
from lab_support import ByHand
from support import cli_json, failed, in_ci, update

from infrabench.core.files import read_lines
from infrabench.lab.lab import Lab
from infrabench.results.events import EventLog
from infrabench.trial.client import SupervisorClient
from infrabench.trial.requests import HealFaults

SITE = "/etc/nginx/sites-available/default"
SCRIPT = """case $1 in
  inject) chmod "$MODE" /srv/documents ;;
  is-active) [ "$(stat -c %a /srv/documents)" = "$MODE" ] ;;
  heal) chmod 755 /srv/documents ;;
esac
"""
CLUSTER_CLIENT = """from infrabench.workload.client import Service
import socket

class Client(Service):
    def probe(self, node):
        socket.create_connection((self.addresses[node]["cluster"], 80), timeout=0.5).close()
"""
NGINX = {"kind": "service-down", "unit": "nginx.service"}
RESTART = {"restart": "nginx"}

FAULTS = {
    "stopped": (NGINX | {"cause": "stopped"}, False),
    "disabled": (NGINX | {"cause": "disabled"}, True),
    "masked": (NGINX | {"cause": "masked"}, True),
    "new file": ({"kind": "file", "path": "/etc/nginx/conf.d/a b.conf", "content": "$(oops"} | RESTART, True),
    "replace": ({"kind": "replace", "path": SITE, "old": "listen 80", "new": "listen 81"} | RESTART, True),
    "script": ({"kind": "script", "script": "fault.sh", "env": {"MODE": 555}}, True),
    "admin": ({"kind": "link-down", "cause": "admin"}, False),
    **{
        c: ({"kind": "link-down", "cause": c}, True)
        for c in ("networkd-policy", "shadowing-config", "boot-unit")
    },
}
FILES = "find /etc /usr/local -path /etc/ssh -prune -o -type f -exec md5sum {} + -o -printf '%p %l\\n' | sort"


@pytest.fixture(scope="module")
def healthy():
    """Filled by the first test: every healed lab must end up with the same files."""
    return {}


@pytest.mark.parametrize("case", in_ci(FAULTS, "stopped", "script"))
def test_fault(starter, home, healthy, case):
    fault, lasts = FAULTS[case]
    (starter / "fault.sh").write_text(SCRIPT)
    update(starter, faults=[fault | {"node": "node0"}], limits={"settle_s": 2 if lasts else 30})
    if fault["kind"] == "link-down":
        (starter / "client.py").write_text(CLUSTER_CLIENT)
        update(starter, workload={"client": "client.py", "rate": 10})
    lab = ByHand(starter)
    (entry,) = [
        line for line in read_lines(home / "labs" / lab.id / "journal.jsonl") if line["kind"] == "fault"
    ]
    assert entry["undo"]
    assert failed(lab.verify("--gate=durability", expect=int(lasts))) == (
        {"survives_reboot"} if lasts else set()
    )

    SupervisorClient(Lab(home / "labs" / lab.id), EventLog(print)).ask(HealFaults())
    update(starter, limits={"settle_s": 30})
    assert lab.verify("--check=serves_clients", "--gate=durability")["passed"]
    files = lab.ssh(FILES).splitlines()
    assert files == healthy.setdefault("files", files)


def test_a_fault_that_never_reaches_clients_is_our_error(starter, tmp_path):
    update(starter, faults=[{"kind": "service-down", "node": "node0", "unit": "cron.service"}])
    (result,) = cli_json("run", starter, "--agent=oracle", expect=3)
    assert (result["status"], result["score"], result["agent_run"]) == ("error", None, None)
    assert "the fault does not show" in result["error"]
    assert (tmp_path / "results" / result["trial_id"] / "logs/node0.log").stat().st_size


def test_a_lab_that_is_not_healthy_never_meets_its_fault(starter):
    check = {
        "name": "it",
        "gate": "immediate",
        "test": "system.py::test_unit_is_running",
        "with": {"unit": "x"},
    }
    update(starter, checks=[check], controls={})
    (result,) = cli_json("run", starter, "--agent=oracle", expect=3)
    assert "not healthy before the fault: it: x on node0 is inactive" in result["error"]
    assert "inject" not in result["timings"]
    assert [lab["id"] for lab in cli_json("lab", "list")] == [result["kept_lab"]]
