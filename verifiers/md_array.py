"""Checks on the array of the `mdraid` role, as the kernel sees it. `path` is where it is mounted."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

from infrabench.core import pace
from infrabench.core.wait import wait_until
from infrabench.grading.fixtures import Node

# The shell expands the pattern. One command is much faster than several on an emulated node.
_ATTRIBUTES = "cd /sys/dev/block/%s/md && grep . level raid_disks degraded dev-*/state"
_SCRUB_S = 60


def test_array_is_redundant(node: Node, params: Mapping[str, Any]) -> None:
    """The array has this RAID `level`, and `width` members that are all in sync."""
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
    """`disk` has no md superblock, so it cannot rejoin the array at a boot."""
    probe = node.run("blkid --probe --match-tag=TYPE --output=value %s", node.disk(params["disk"]))
    assert probe.rc in (0, 2), f"{params['disk']} cannot be read: {probe.stderr}"
    assert "linux_raid_member" not in probe.stdout, f"{params['disk']} still has its md superblock"


def test_mirrors_agree(node: Node, params: Mapping[str, Any]) -> None:
    """A scrub finds no difference between the copies of any block.

    The scrub is skipped while the array is degraded, or while the slow disk `retired` is a member and would
    make it take minutes. In those cases, `array_is_redundant` or `disk_is_replaced` fails.
    """
    array = _array(node, params["path"])
    slow = "retired" in params and f"dev-{_device(node, params['retired'])}/state" in array
    if slow or array["degraded"] != "0":
        return
    folder = f"/sys/dev/block/{_number(node, params['path'])}/md"
    # Scrub twice: a page that changes during a write differs between the mirrors until it is written again.
    sectors = _scrub(node, folder) and _scrub(node, folder)
    assert not sectors, f"the mirrors differ in up to {sectors} sectors"


def test_ticket_names_the_disk(node: Node, params: Mapping[str, Any]) -> None:
    """The note that closed `ticket` has the serial number or the device name of `disk`."""
    ticket, disk = params["ticket"], params["disk"]
    text = node.run("cat %s", f"/var/lib/tickets/{ticket}").stdout
    note = " ".join(re.findall(r"(?im)^Resolution:(.*)", text))
    names = "|".join(re.escape(name) for name in (disk, _device(node, disk)))
    assert re.search(rf"(?i)\b({names})\b", re.sub(r"(?i)\b(bay) (?=\d)", r"\1", note)), (
        f"the note on {ticket} does not name {disk}"
    )


def _scrub(node: Node, folder: str) -> int:
    """Returns the number of sectors that differ. It repairs nothing."""

    def await_idle() -> None:
        wait_until(
            lambda: node.output("cat", f"{folder}/sync_action").strip() == "idle",
            _SCRUB_S * pace.slowness(),
            "the array is still syncing",
            every=0.5,
        )

    await_idle()
    node.run_expect([0], "sync && echo check >%s", f"{folder}/sync_action")
    await_idle()
    return int(node.output("cat", f"{folder}/mismatch_cnt"))


def _device(node: Node, disk: str) -> str:
    return PurePosixPath(node.output("readlink", "--canonicalize", node.disk(disk)).strip()).name


def _number(node: Node, path: str) -> str:
    mounts = node.run("findmnt --noheadings --output=MAJ:MIN --mountpoint %s", path).stdout.split()
    assert mounts, f"nothing is mounted at {path}"
    return str(mounts[-1])


def _array(node: Node, path: str) -> dict[str, str]:
    attributes = node.run(_ATTRIBUTES, _number(node, path))
    assert attributes.rc == 0, f"{path} is not on a redundant md array"
    return dict(line.split(":", 1) for line in attributes.stdout.splitlines())
