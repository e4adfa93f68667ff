"""Checks on a file system in an RBD image, as the node's kernel sees it."""

import re
from collections.abc import Mapping
from typing import Any

from infrabench.grading.fixtures import Clients, Node

_GIB = 1 << 30


def test_image_is_mounted(node: Node, params: Mapping[str, Any]) -> None:
    """`image` of `pool` has `size_gib`, is filled by a `file_system`, and is mounted at `path`."""
    path, wanted = params["path"], f"{params['pool']}/{params['image']}"
    usage = node.output("df", "--block-size=1", "--output=source,fstype,size,target", f"{path}/.")
    source, file_system, size, target = usage.splitlines()[-1].split()
    assert target == path, f"nothing is mounted at {path}"
    assert file_system == params["file_system"], f"{path} is {file_system}"
    parents = node.output("lsblk", "--inverse", "--list", "--noheadings", "--output=KNAME", source)
    device = re.search(r"(?m)^rbd(\d+)\b", parents)
    assert device, f"{path} is on {source}, which is no RBD device"
    facts = (f"/sys/bus/rbd/devices/{device[1]}/{name}" for name in ("pool", "name", "size"))
    pool, image, image_size = node.output("cat", *facts).split()
    assert f"{pool}/{image}" == wanted, f"{path} is on {pool}/{image}, not on {wanted}"
    assert int(image_size) == params["size_gib"] * _GIB, f"{wanted} has {int(image_size) / _GIB:g} GiB"
    assert int(size) >= 0.95 * int(image_size), f"the file system has only {int(size) / _GIB:.1f} GiB"


def test_writes_are_files_in(node: Node, clients: Clients, params: Mapping[str, Any]) -> None:
    """Each write that clients saw acknowledged is a file in the file system at `path`."""
    written = clients.acknowledged()
    assert written, "clients have stored nothing"
    files = node.output("find", f"{params['path']}/", "-xdev", "-type", "f", "-printf", r"%f\n").split()
    missing = written.keys() - set(files)
    assert not missing, f"{len(missing)} of {len(written)} acknowledged writes are not in {params['path']}"
