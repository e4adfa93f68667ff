"""Checks on the array of the `mdraid` role, as the kernel sees it. `path` is where it is mounted."""

from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

from infrabench.grading.fixtures import Node

# Globbing is the shell's, and one command is much quicker than several on an emulated node.
_ATTRIBUTES = "cd /sys/dev/block/%s/md && grep . level raid_disks degraded dev-*/state"


def test_array_is_redundant(node: Node, params: Mapping[str, Any]) -> None:
    """It is of this `level`, and has `width` members, all in sync."""
    array = _array(node, params["path"])
    shape = f"{array['level']} of {array['raid_disks']}"
    assert shape == f"raid{params['level']} of {params['width']}", f"the array is now a {shape}"
    assert array["degraded"] == "0", f"the array is short of {array['degraded']} of its members"


def test_disk_is_replaced(node: Node, params: Mapping[str, Any]) -> None:
    """Of the node's `disks`, `retired` has left the array, and each of the others is an active member."""
    array, names = _array(node, params["path"]), params["disks"]
    devices = node.output("readlink", "--canonicalize", *map(node.disk, names)).split()
    for name, device in zip(names, devices, strict=True):
        state = array.get(f"dev-{PurePosixPath(device).name}/state")
        if name == params["retired"]:
            assert state is None, f"{name} is still in the array, as {state}"
        else:
            assert state, f"{name} is not in the array"
            assert "in_sync" in state.split(","), f"{name} is {state}, not in sync"


def test_disk_is_wiped(node: Node, params: Mapping[str, Any]) -> None:
    """No boot can take `disk` for a member."""
    probe = node.run("blkid --probe --match-tag=TYPE --output=value %s", node.disk(params["disk"]))
    assert probe.rc in (0, 2), f"{params['disk']} cannot be read: {probe.stderr}"
    assert "linux_raid_member" not in probe.stdout, f"{params['disk']} still has its md superblock"


def _array(node: Node, path: str) -> dict[str, str]:
    mounts = node.run("findmnt --noheadings --output=MAJ:MIN --mountpoint %s", path).stdout.split()
    assert mounts, f"nothing is mounted at {path}"
    attributes = node.run(_ATTRIBUTES, mounts[-1])
    assert attributes.rc == 0, f"{path} is not on a redundant md array"
    return dict(line.split(":", 1) for line in attributes.stdout.splitlines())
