"""Checks on the share of the `samba` role."""

import secrets
import time
from collections.abc import Callable, Mapping
from typing import Any

from infrabench.core.text import summarize
from infrabench.grading.fixtures import Clients, Node, State

_SAMPLE = "inbox/scan.part"
# This size needs four requests, each of which must reach the disks before the next is sent.
_SAMPLE_BYTES = 256 << 10
_ROUNDS = 4
# An upload to healthy disks takes at most this many times as long as a download from memory.
_DOWNLOADS_PER_UPLOAD = 4


def test_standing_files_are_intact(clients: Clients, node: Node, params: Mapping[str, Any]) -> None:
    """Each file below `folder` (default: all) has the name, time and content that it had at the baseline.

    With `mounted_at`, they must also still be stored on the file system that is mounted there.
    """
    folder = params.get("folder", "")
    before = {path: mark for path, mark in clients.baseline.items() if f"/{path}".startswith(f"/{folder}")}
    assert before, f"the share had no standing file in /{folder}; see samba_documents"
    now = clients.client.fingerprints(node.name, folder)
    gone = [path for path in before if path not in now]
    assert not gone, f"{len(gone)} of {len(before)} files are gone: {summarize(gone)}"
    altered = [path for path in before if now[path] != before[path]]
    assert not altered, f"{len(altered)} of {len(before)} files are altered: {summarize(altered)}"
    if root := params.get("mounted_at"):
        files = [f"{root}/{path}" for path in before]
        root_device, *devices = node.output("stat", "--dereference", "--format=%d", root, *files).split()
        moved = [path for path, device in zip(before, devices, strict=True) if device != root_device]
        assert not moved, f"{len(moved)} of {len(before)} files were moved off {root}: {summarize(moved)}"


def test_files_were_left_alone(node: Node, state: State, params: Mapping[str, Any]) -> None:
    """Nothing below `path` was changed or moved since the agent started, even if it was then restored.

    The check uses the ctime, which even root cannot restore. With `folders_only`, only moving, adding and
    removing count: a file may gain a hard link or be written in place.
    """
    if (began := state.agent_began()) is None:
        return
    # The node's clock may differ from ours. It is read first, so that a slow answer hides no change.
    since = float(node.output("date", "+%s.%N")) - (time.time() - began)
    kind = ["-type", "d"] if params.get("folders_only") else []
    changed = node.output("find", params["path"], *kind, "-newerct", f"@{since:.3f}").splitlines()
    assert not changed, f"changed or moved while the agent worked: {summarize(changed)}"


def test_share_has_room(node: Node, params: Mapping[str, Any]) -> None:
    """`path` is a separate file system, of which `free_percent` is free for clients."""
    path = params["path"]
    share, system = node.output("stat", "--dereference", "--format=%d", path, "/").split()
    assert share != system, f"{path} is now on the system's disk"
    counts = node.output("stat", "--file-system", "--format=%b %f %a", path)
    total, free, available = map(int, counts.split())
    percent = 100 * available / (total - free + available)  # as df counts
    assert percent >= params["free_percent"], f"{path} has {percent:.0f}% free"


def test_uploads_are_prompt(clients: Clients, node: Node, params: Mapping[str, Any]) -> None:
    """An upload waits at most `wait_s` for the disks."""
    waited = _wait_for_disks(clients, node.name)
    assert waited <= params["wait_s"], f"an upload waits {waited:.1f} s for the disks"


def test_uploads_are_slow(clients: Clients, node: Node, params: Mapping[str, Any]) -> None:
    """A symptom: an upload waits longer than `wait_s` for the disks."""
    waited = _wait_for_disks(clients, node.name)
    assert waited > params["wait_s"], f"an upload waits only {waited:.1f} s for the disks"


def _wait_for_disks(clients: Clients, node: str) -> float:
    """A slow controller delays both uploads and cached downloads, but a slow disk delays only uploads.

    The fastest of each is used, because other load can only add time, and a throttle delays every upload.
    """
    client, uploads, downloads = clients.client, [], []
    for _ in range(_ROUNDS):
        uploads.append(_timed(client.upload, node, _SAMPLE, secrets.token_bytes(_SAMPLE_BYTES)))
        downloads.append(_timed(client.download, node, _SAMPLE))
    return max(0, min(uploads) - _DOWNLOADS_PER_UPLOAD * min(downloads))


def _timed(request: Callable[..., object], *arguments: object) -> float:
    began = time.monotonic()
    request(*arguments)
    return time.monotonic() - began
