"""Runs on a node that has the administrator's key, and prints the state of the Ceph cluster as JSON.

It uses one librados connection, because each start of the `ceph` command takes seconds on an emulated node.
"""

import json
import sys
from typing import Any

import rados  # type: ignore[import-not-found]


def main(timeout_s: str) -> None:
    timeouts = ("client_mount_timeout", "rados_mon_op_timeout", "rados_osd_op_timeout")
    cluster = rados.Rados(conffile="/etc/ceph/ceph.conf", conf=dict.fromkeys(timeouts, timeout_s))
    cluster.connect()

    def ask(prefix: str, through: Any = cluster.mon_command, **arguments: object) -> Any:
        status, answer, error = through(json.dumps({"prefix": prefix, "format": "json", **arguments}), b"")
        if status:
            sys.exit(f"ceph {prefix}: {error or status}")
        return json.loads(answer)

    def is_active(osd: int) -> bool:
        status, answer, _ = cluster.osd_command(osd, json.dumps({"prefix": "status", "format": "json"}), b"")
        return bool(status == 0 and json.loads(answer)["state"] == "active")

    # Ask the OSDs first: one that has just restarted is up in the maps before it has set its CRUSH location.
    active = [osd["osd"] for osd in ask("osd dump")["osds"] if osd["up"] and is_active(osd["osd"])]
    groups = ask("pg dump", cluster.mgr_command, dumpcontents=["pgs"]).get("pg_stats", [])
    state = {
        "active_osds": active,
        "groups": [
            {key: group[key] for key in ("pgid", "state", "reported_epoch")}
            | {"map": ask("pg map", pgid=group["pgid"])}
            for group in groups
        ],
        "osd_map": ask("osd dump"),
        "osd_metadata": ask("osd metadata"),
        "rules": ask("osd crush rule dump"),
        "health": ask("health"),
        "quorum": ask("quorum_status"),
        "database": ask("config dump"),
    }
    sys.stdout.write("\n" + json.dumps(state))
    cluster.shutdown()


main(sys.argv[1])
