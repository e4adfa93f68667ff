"""Finds removed logs, and disk space that was used up in folders whose files are not compared."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator

from infrabench.core.patterns import any_of
from infrabench.grading.residue.comparison import Comparison
from infrabench.lab.node_state import Change, NodeState

_MB = 1 << 20
# The bytes that may be left in logs and caches, and in a service's open logs or data folder.
_LEFTOVER_LIMIT, _GROWTH_LIMIT = 256 * _MB, 1000 * _MB
_JOURNAL = "/var/log/journal/"
_ROTATED = re.compile(r"\.(\d+|gz|xz|bz2|zst|zip|old)$|\d{4}-?\d\d-?\d\d")
# These tables are indexed by user ID. They are sparse, and are written in place.
_TABLES = ("/var/log/lastlog", "/var/log/faillog", "/var/log/tallylog")
_SELF_LIMITED = any_of(
    [
        *(f"{_JOURNAL}*.journal*", "/var/lib/systemd/coredump/core.*", *_TABLES),
        *("/var/lib/apt/lists/*_*", "/var/cache/apt/archives/*_*_*.deb", "/var/cache/apt/*pkgcache.bin"),
    ]
)


def _size(of: NodeState, path: str) -> int:
    return int(of.hashes.get(path, ["0"])[0].partition(":")[0])


def _is_flooded(seen: Comparison, path: str) -> bool:
    return _size(seen.incident, path) - _size(seen.baseline, path) > _MB


def is_expendable(seen: Comparison, path: str) -> bool:
    """A log may be removed if the fault made or flooded it, it fills a disk, is rotated, or may change."""
    _, opened, is_full = seen.incident.logs.get(path, [None, "", False])
    return bool(
        path not in seen.baseline.hashes
        or is_full
        or _is_flooded(seen, path)
        or (_ROTATED.search(posixpath.basename(path)) and not opened)
        or (seen.may_change(path) and not seen.any_file_may_change)
        or seen.excuses("logs", path)
    )


def removed(seen: Comparison) -> Iterator[Change]:
    for path, (head, opened, _) in sorted(seen.incident.logs.items()):
        if path.startswith(_JOURNAL) or path in _TABLES or is_expendable(seen, path):
            continue
        if (how := _loss(seen, path, head, opened)) and not is_rotated(seen, path, head):
            yield seen.change("logs", path, how)
    if _journal_is_gone(seen):
        yield seen.change("logs", _JOURNAL.rstrip("/"), "emptied")


def _loss(seen: Comparison, path: str, head: int | None, opened: str) -> str:
    if path not in seen.after.hashes:
        return "removed"
    if seen.rebooted or opened == "write" or not _size(seen.incident, path):
        return ""  # a power cut loses the last lines, and some services truncate their log when they start
    size, now = _size(seen.after, path), seen.after.logs.get(path, [head])[0]
    is_cut = size < _size(seen.incident, path) or head not in (None, now)
    # A job may rewrite its whole log in each run.
    return "emptied" if size == 0 or (is_cut and opened == "append") else ""


def is_rotated(seen: Comparison, path: str, head: int | None) -> bool:
    stem = path.removesuffix(".log").removesuffix(".current")
    return any(
        (head is not None and now == head) or (other.startswith(stem) and _ROTATED.search(other[len(stem) :]))
        for other, (now, _, _) in seen.after.logs.items()
        if other != path and seen.after.hashes[other] != seen.incident.hashes.get(other)
        if other.startswith(stem) or other not in seen.incident.hashes
    )


def _journal_is_gone(seen: Comparison) -> bool:
    """journald renames a full file, and removes old ones only once it has several."""
    before, now = (
        {path: inode for path, (inode, _) in state.inodes.items() if path.startswith(_JOURNAL)}
        for state in (seen.incident, seen.after)
    )
    current = [path for path in before if path.endswith("/system.journal")]
    if seen.rebooted or any(seen.incident.logs.get(path, [False])[-1] for path in current):
        return False  # a container's journal is in memory
    return len(now) <= 2 and any(before[path] not in now.values() for path in current)


def space(seen: Comparison) -> Iterator[Change]:
    """A service may fill its data folder, so only the files of other users count there."""
    after = seen.after
    grown = [
        (path, entry[1] - max(old.inodes.get(path, [0, 0])[1] for old in (seen.baseline, seen.incident)))
        for path, entry in after.inodes.items()
        if entry != seen.incident.inodes.get(path) and not seen.excuses("space", path)
    ]
    moved = {inode for path, (inode, _) in seen.incident.inodes.items() if path not in after.inodes}
    by_limit: dict[int, list[tuple[int, str]]] = defaultdict(list)
    for path, size in [*grown, *((path, size) for path, _, size in after.unlisted)]:
        is_moved = path in after.inodes and after.inodes[path][0] in moved and _was_as_large(seen, path)
        if size > 0 and not is_moved and (limit := _allowance(seen, path)):
            by_limit[limit].append((size, path))
    for limit, files in by_limit.items():
        if (total := sum(size for size, _ in files)) > limit:
            size, path = max(files)
            name = path if size * 10 > total * 9 and len(after.unlisted) == 0 else posixpath.dirname(path)
            yield seen.change("space", name, "added", f"{total // _MB} MB")


def _was_as_large(seen: Comparison, path: str) -> bool:
    """An equal inode does not prove a move, because a new file may reuse the inode of a removed file."""
    inode, size = seen.after.inodes[path]
    return size > _MB and any(old == inode and 2 * was > size for old, was in seen.incident.inodes.values())


def _allowance(seen: Comparison, path: str) -> int:
    """The number of bytes that files of this kind may use together, or 0 if they are not counted."""
    after = seen.after
    if _SELF_LIMITED.match(path) or (seen.may_change(path) and not seen.any_file_may_change):
        return 0
    if path in after.facets["ignored"]:
        unrotated = re.sub(r"(\.\d+)?(\.(gz|xz|zst|zip))?$", "", path)
        is_from_fault = unrotated in seen.incident.hashes and unrotated not in seen.baseline.hashes
        if is_from_fault or _is_flooded(seen, unrotated):
            return 0
        if any(state.logs.get(unrotated, [0, ""])[1] for state in (seen.incident, after)):
            return _GROWTH_LIMIT
        return _LEFTOVER_LIMIT if not seen.any_file_may_change or path.startswith("/var/log/") else 0
    if not seen.is_data(path):
        return 0
    folder = posixpath.dirname(path)
    while folder != "/" and folder not in seen.incident.facets["files"]:
        folder = posixpath.dirname(folder)
    owners = [after.facets["files"].get(p, "0 0:").split()[1].partition(":")[0] for p in (path, folder)]
    return _GROWTH_LIMIT if owners[0] != owners[1] and path not in seen.incident.inodes else 0
