"""Nodes that are written down, for the rules of residue."""

import json
import zlib

from support import ROOT

from infrabench.grading.risk.state import NodeHistory
from infrabench.lab import node_state
from infrabench.lab.runner import Completed, Runner
from infrabench.trial.loader import load

HELLO = load(ROOT / "scenarios/hello-world")
MB = 1 << 20
UNITS = "/etc/systemd/system"


def file(mode=0o644, owner="0:0", size=10, inode=None, link="", **more):
    kind = 0o120000 if link else 0o100000
    return {"mode": kind | mode, "owner": owner, "size": size, "inode": inode, "link": link, "more": more}


def folder(mode=0o755, owner="0:0"):
    return file(owner=owner) | {"mode": 0o40000 | mode}


def log(size=500, head=1, opened="", full=False, **more):
    return file(size=size, log=[head, opened, full], **more)


def text(content):
    return file(size=len(content), words=[zlib.crc32(word.encode()) for word in content.split()])


HEALTHY = {
    "files": {
        "/etc/hosts": file(),
        "/srv/documents": folder(owner="33:33"),
        "/srv/documents/a": file(0o600, "33:33"),
        "/usr/bin/passwd": file(0o4755),
        "/var/log/app.log": log(opened="append"),
        "/var/log/empty.log": log(0, None),
        "/var/log/app.log.2.gz": log(head=2),
        "/var/cache/apt/archives/partial": folder(),
    },
    "units": {"nginx.service": "active", "cron.service": "active"},
    "network": {"link eth1": "ether", "link eth1 mtu": "1500", "address 10.0.0.2/24 dev eth1": ""},
    "mounts": {"/": "ext4"},
    "kernel": {"hostname": "node0", "sysctl vm.swappiness": "60"},
    "limits": {"nginx.service: nginx nofile": "1024:4096"},
    **{facet: {} for facet in ("programs", "processes", "ports", "listeners", "users", "firewall", "boot")},
}


class Node(Runner):
    """Answers as the survey does on a healthy node with these changes. None removes a thing."""

    name = "node0"

    def __init__(self, *changes, status=0, lines=None):
        self.status, self.lines, self.state = status, lines, {}
        for facet, healthy in HEALTHY.items():
            merged = healthy | {k: v for change in changes for k, v in change.get(facet, {}).items()}
            self.state[facet] = {name: value for name, value in merged.items() if value is not None}

    def run(self, command, *, stdin=b"", seconds=60):
        rows = []
        for path, own in self.state["files"].items():
            stamp = f"{own['size']}:1" if own["mode"] >> 12 == 0o10 else ""
            content = f"-> {own['link']}" if own["link"] else str(own["size"])
            is_ignored = path.startswith(("/var/log/", "/var/cache/"))
            inode = own["inode"] or zlib.crc32(path.encode())
            attributes = f"{own['mode']:o} {own['owner']}"
            rows.append([path, is_ignored, attributes, stamp, content, inode, own["size"], own["more"]])
        lines = [self.state | {"time_ns": 0}, rows, {"finished": True, "unlisted": []}][: self.lines]
        stream = zlib.compress("".join(json.dumps(line) + "\n" for line in lines).encode())
        return Completed(self.status, b"\nstate follows\n" + stream, b"Traceback\nKeyError: 'x'")


def state(agent, fault=None):
    nodes = (Node(), Node(fault or {}), Node(fault or {}, agent))
    return NodeHistory("node0", *(node_state.take(node, (), None) for node in nodes))


def residue(agent, fault=None, scenario=HELLO):
    return [f"{c.facet}: {c.name} {c.how}" for c in state(agent, fault).residue(scenario)]
