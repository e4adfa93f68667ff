"""What an operator tries first, the newest files and the last log lines, does not lead to the fault."""

import re

import pytest
from lab_support import ByHand
from support import cli_json, update

from infrabench.core import paths
from infrabench.lab import node_state
from infrabench.lab.node_state import NodeState

SITE = "/etc/nginx/sites-available/default"
NEWEST = "find /etc /usr/local /opt /root -type f -printf '%{}@ %p\\n' | sort -n | tail -n 5 | cut -d' ' -f2"
LAST_LINES = "journalctl -n 50"
SEARCHES = {
    "modified last": NEWEST.format("T"),
    "changed last": NEWEST.format("C"),
    "modified today": "find /etc -type f -mtime -1",
    "the journal's end": LAST_LINES,
    "the newest log's end": "tail -v $(ls -t /var/log/*.log /var/log/*/*.log | head -n 1)",
}
FRONTIER = [
    path.parent.name
    for path in paths.SCENARIOS.glob("*/scenario.yaml")
    if "extends: frontier" in path.read_text()
]


@pytest.mark.parametrize("history", [True, False])
def test_the_newest_things_lead_to_the_fault_only_without_a_history(starter, history):
    fault = {"kind": "replace", "node": "node0", "path": SITE, "old": "listen", "new": "lisen"}
    update(starter, history=history, faults=[fault | {"restart": "nginx"}])
    lab = ByHand(starter)
    shown = {name: lab.ssh(command) for name, command in SEARCHES.items()}
    assert all(shown.values())
    leading = {name for name, text in shown.items() if re.search(f"{SITE}|lisen|/var/log/nginx", text)}
    assert leading == (set() if history else set(SEARCHES))
    # The evidence is still there for somebody who asks the right service.
    assert "lisen" in lab.ssh("journalctl -u nginx")
    if history:
        assert int(lab.ssh("git -C /srv/base-config rev-list --count HEAD")) >= 10
        assert lab.ssh("systemctl --failed --no-legend | grep -v nginx")
        assert lab.ssh("journalctl --until '-3 weeks' -q | sed -n 1p")
        lab.ssh("hash vim dig tcpdump strace tmux git")


@pytest.mark.long
@pytest.mark.parametrize("name", sorted(FRONTIER))
def test_they_lead_to_no_fault_of_the_frontier_set(name):
    lab = ByHand(name)
    folder, changed_anywhere = lab.home / "labs" / lab.id, set()
    for node in cli_json("scenario", "show", name)["nodes"]:
        before, after = (
            NodeState.read(node_state.path_in(folder, moment, node["name"])).facets["files"]
            for moment in ("baseline", "incident")
        )
        changed = {path for path in after if after[path] != before.get(path)}
        changed_anywhere |= changed
        assert changed.isdisjoint(lab.ssh(SEARCHES["modified last"], node["name"]).splitlines())
        assert "firstline" not in lab.ssh(LAST_LINES, node["name"])
    assert changed_anywhere
