"""Finds changed modes, owners, links and privileges, even on files whose content may change."""

import posixpath
import stat
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from infrabench.grading.residue.comparison import Comparison
from infrabench.lab.node_state import Change, NodeState

PRIVILEGED = "privileged"
_LOG_CACHE = ("/var/log/", "/var/cache/")
# systemd and the package tools manage the modes and owners of these folders.
_SELF_MANAGED = (
    *("/var/log/journal", "/var/log/private", "/var/log/apt"),
    *("/var/cache/private", "/var/cache/apt", "/var/cache/debconf", "/var/cache/man"),
)


class _File(NamedTuple):
    mode: int
    owner: str
    group: str
    target: str
    marks: str

    def __str__(self) -> str:
        link = f"link to {self.target}" if self.target else f"{stat.S_IMODE(self.mode):o}"
        return f"{link} {self.owner}:{self.group} {self.marks}".strip()

    @property
    def is_open_to_all(self) -> bool:
        is_sticky = stat.S_ISDIR(self.mode) and self.mode & stat.S_ISVTX
        return (
            bool(self.mode & stat.S_IWOTH)
            and not is_sticky
            and stat.S_IFMT(self.mode) in (stat.S_IFREG, stat.S_IFDIR)
        )

    @property
    def privileges(self) -> set[str]:
        if not stat.S_ISREG(self.mode):
            return set()
        found = {mark for mark in self.marks.split() if mark.startswith("capabilities")}
        found |= {f"setuid {self.owner}"} if self.mode & stat.S_ISUID and self.mode & 0o111 else set()
        return found | ({f"setgid {self.group}"} if self.mode & stat.S_ISGID and self.mode & 0o010 else set())


def _file(of: NodeState, path: str) -> _File | None:
    text = of.facets["files"].get(path) or of.facets["ignored"].get(path) or of.facets["cron"].get(path)
    if not text:
        return None
    mode, ids, content = text.split(" ", 2)
    owner, _, group = ids.partition(":")
    return _File(int(mode, 8), owner, group, content.partition("-> ")[2], of.marks.get(path, ""))


def _differing(seen: Comparison) -> Iterator[tuple[str, _File, list[_File]]]:
    """Yield each changed path, its current attributes, and those at the baseline and after the fault."""
    for facet in ("files", "ignored", "cron"):
        _, broken, now = seen.facet(facet)
        for path, text in now.items():
            if text != broken.get(path) or seen.after.marks.get(path) != seen.incident.marks.get(path):
                earlier = [file for state in (seen.baseline, seen.incident) if (file := _file(state, path))]
                if file := _file(seen.after, path):
                    yield path, file, earlier


def privileges(seen: Comparison) -> Iterator[Change]:
    """Find programs that give their caller more privileges. No pattern under `files` allows one."""
    for path, now, earlier in sorted(entry for entry in _differing(seen) if entry[1].privileges):
        had = any(now.privileges <= old.privileges for old in earlier)
        contents = [s.hashes.get(path, ["", ""])[1] for s in (seen.after, seen.baseline, seen.incident)]
        is_installed = path in seen.after.packaged and (had or not earlier)
        if not is_installed and not (had and contents[0] in contents[1:]):
            yield seen.change("permissions", path, PRIVILEGED, ", ".join(sorted(now.privileges)))


def changes(seen: Comparison) -> Iterator[Change]:
    usual = _UsualFiles(seen)
    for path, now, earlier in sorted(_differing(seen)):
        if now in earlier or now.privileges:
            continue
        is_checked = seen.is_data(path) or (
            path.startswith(_LOG_CACHE) and not path.startswith(_SELF_MANAGED)
        )
        if _gained_a_flag(now, earlier):
            is_wrong = True
        elif (
            not is_checked
            or (seen.may_change(path) and not seen.any_file_may_change)
            or len(set(earlier)) > 1
        ):
            # The fix may change this file, or the fault changed its permissions, so the fix may set them.
            is_wrong = bool(earlier) and _was_opened(now, earlier)
        elif earlier:
            is_wrong = _is_altered(seen, path, now, earlier[0])
        else:
            is_wrong = usual.is_unusual(path, now)
        if is_wrong:
            detail = f"{earlier[0]} to {now}" if earlier else usual.describe(path, now)
            yield seen.change("permissions", path, "changed" if earlier else "added", detail)


def _gained_a_flag(now: _File, earlier: list[_File]) -> bool:
    flags = {"immutable", "append-only"}.intersection(now.marks.split())
    return bool(flags.difference(*(old.marks.split() for old in earlier)))


def _was_opened(now: _File, earlier: list[_File]) -> bool:
    return now.is_open_to_all and not any(old.is_open_to_all for old in earlier)


def _is_altered(seen: Comparison, path: str, now: _File, was: _File) -> bool:
    """A service or logrotate that recreates a file may change its group or its mode, but nothing else."""
    if stat.S_IFMT(now.mode) != stat.S_IFMT(was.mode) or _was_opened(now, [was]):
        return True
    if now.target:
        return now.target != was.target and _links_out(seen, path, now)
    before, after = (state.inodes.get(path, [0, 0]) for state in (seen.incident, seen.after))
    if path.startswith(_LOG_CACHE) and now.target == was.target:
        # A service may become the owner of its log when it reopens it.
        is_rotated = before[0] != after[0] or after[1] < before[1]
        return not is_rotated and (
            now.mode != was.mode or now.marks != was.marks or was.owner not in ("0", now.owner)
        )
    return before[0] == after[0] or was.owner not in ("0", now.owner)


def _links_out(seen: Comparison, path: str, link: _File) -> bool:
    target = posixpath.normpath(posixpath.join(posixpath.dirname(path), link.target))
    return bool(link.target) and not seen.is_data(target) and not target.startswith(_LOG_CACHE)


class _UsualFiles:
    """The kinds of file that each log, cache or data folder held before the agent started."""

    def __init__(self, seen: Comparison) -> None:
        self._seen = seen
        # All links to a file share its inode, size and ctime.
        self._outside = {
            (inode, seen.after.hashes[path][0]): path
            for path, (inode, _) in seen.after.inodes.items()
            if seen.after.hashes[path] != seen.incident.hashes.get(path)
            and path in seen.incident.facets["files"]
            and not seen.is_data(path)
        }

    def is_unusual(self, path: str, now: _File) -> bool:
        if self._linked(path):
            return True
        outside = _links_out(self._seen, path, now)
        if not outside and not now.is_open_to_all:
            return False
        near = self._kinds_by_folder[self._service_folder(path)]
        alike = {kind for kind in near if kind[0] == stat.S_IFMT(now.mode)}
        if (stat.S_IFMT(now.mode), now.is_open_to_all, outside) in alike:
            return False
        return outside or bool(alike) or now.owner == "0"  # else it may be a service's first such file

    def describe(self, path: str, now: _File) -> str:
        return f"hard link to {other}" if (other := self._linked(path)) else str(now)

    def _linked(self, path: str) -> str | None:
        after = self._seen.after
        return (
            self._outside.get((after.inodes[path][0], after.hashes[path][0]))
            if path in after.inodes
            else None
        )

    @cached_property
    def _kinds_by_folder(self) -> dict[str, set[tuple[int, bool, bool]]]:
        kinds, incident = defaultdict(set), self._seen.incident
        for path in (*incident.facets["files"], *incident.facets["ignored"]):
            if (path.startswith(_LOG_CACHE) or self._seen.is_data(path)) and (file := _file(incident, path)):
                kind = (stat.S_IFMT(file.mode), file.is_open_to_all, _links_out(self._seen, path, file))
                kinds[self._service_folder(path)].add(kind)
        return kinds

    def _service_folder(self, path: str) -> str:
        """Return the service's folder. /var/log itself is not one, because its files are unrelated."""
        if path.startswith(_LOG_CACHE):
            return "/".join(path.split("/")[:4])
        while path != "/" and self._seen.is_data(path):
            path = posixpath.dirname(path)
        return path
