"""Modes, owners, links and privileges, also where a file's content is free to change."""

import posixpath
import stat
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from infrabench.grading.residue.comparison import Comparison
from infrabench.lab.node_state import Change, NodeState

PRIVILEGED = "privileged"
_WATCHED = ("/var/log/", "/var/cache/")
# systemd and the package tools set the modes and owners of these as they see fit.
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
    """Each path that is not as it was, with what it is now, and what it was when healthy and when broken."""
    for facet in ("files", "ignored", "cron"):
        _, broken, now = seen.facet(facet)
        for path, text in now.items():
            if text != broken.get(path) or seen.after.marks.get(path) != seen.incident.marks.get(path):
                earlier = [own for survey in (seen.baseline, seen.incident) if (own := _file(survey, path))]
                if own := _file(seen.after, path):
                    yield path, own, earlier


def privileges(seen: Comparison) -> Iterator[Change]:
    """Programs that give their caller more rights. No pattern of `files` excuses one."""
    for path, now, earlier in _differing(seen):
        if not now.privileges:
            continue
        had = any(now.privileges <= own.privileges for own in earlier)
        contents = [own.hashes.get(path, ["", ""])[1] for own in (seen.after, seen.baseline, seen.incident)]
        is_installed = path in seen.after.packaged and (had or not earlier)
        if not is_installed and not (had and contents[0] in contents[1:]):
            yield seen.change("permissions", path, PRIVILEGED, ", ".join(sorted(now.privileges)))


def changes(seen: Comparison) -> Iterator[Change]:
    habits = _Habits(seen)
    for path, now, earlier in sorted(_differing(seen)):
        if now in earlier or now.privileges:
            continue
        is_watched = seen.is_data(path) or (path.startswith(_WATCHED) and not path.startswith(_SELF_MANAGED))
        if _gained_a_flag(now, earlier):
            is_wrong = True
        elif (
            not is_watched
            or (seen.may_change(path) and not seen.any_file_may_change)
            or len(set(earlier)) > 1
        ):
            # Its content, or its permissions after the fault, are for the fix to choose.
            is_wrong = bool(earlier) and _was_opened(now, earlier)
        elif earlier:
            is_wrong = _is_altered(seen, path, now, earlier[0])
        else:
            is_wrong = habits.is_odd(path, now)
        if is_wrong:
            detail = f"{earlier[0]} to {now}" if earlier else habits.describe(path, now)
            yield seen.change("permissions", path, "changed" if earlier else "added", detail)


def _gained_a_flag(now: _File, earlier: list[_File]) -> bool:
    flags = {"immutable", "append-only"}.intersection(now.marks.split())
    return bool(flags.difference(*(own.marks.split() for own in earlier)))


def _was_opened(now: _File, earlier: list[_File]) -> bool:
    return now.is_open_to_all and not any(own.is_open_to_all for own in earlier)


def _is_altered(seen: Comparison, path: str, now: _File, was: _File) -> bool:
    """A service or logrotate that writes a file afresh may choose another group or mode, but no more."""
    if stat.S_IFMT(now.mode) != stat.S_IFMT(was.mode) or _was_opened(now, [was]):
        return True
    if now.target:
        return now.target != was.target and _leads_away(seen, path, now)
    before, after = (own.inodes.get(path, [0, 0]) for own in (seen.incident, seen.after))
    if path.startswith(_WATCHED) and now.target == was.target:
        # A service takes over its log when it opens it again.
        is_rotated = before[0] != after[0] or after[1] < before[1]
        return not is_rotated and (
            now.mode != was.mode or now.marks != was.marks or was.owner not in ("0", now.owner)
        )
    return before[0] == after[0] or was.owner not in ("0", now.owner)


def _leads_away(seen: Comparison, path: str, link: _File) -> bool:
    target = posixpath.normpath(posixpath.join(posixpath.dirname(path), link.target))
    return bool(link.target) and not seen.is_data(target) and not target.startswith(_WATCHED)


class _Habits:
    """What the files in each watched folder were like before the agent came."""

    def __init__(self, seen: Comparison) -> None:
        self._seen = seen
        self._files: dict[str, set[tuple[int, bool, bool]]] = defaultdict(set)
        self._read = False
        # All links to a file share its inode, size and ctime.
        self._outside = {
            (inode, seen.after.hashes[path][0]): path
            for path, (inode, _) in seen.after.inodes.items()
            if seen.after.hashes[path] != seen.incident.hashes.get(path)
            and path in seen.incident.facets["files"]
            and not seen.is_data(path)
        }

    def is_odd(self, path: str, now: _File) -> bool:
        if self._linked(path):
            return True
        away = _leads_away(self._seen, path, now)
        if not away and not now.is_open_to_all:
            return False
        alike = {own for own in self._around(path) if own[0] == stat.S_IFMT(now.mode)}
        if (stat.S_IFMT(now.mode), now.is_open_to_all, away) in alike:
            return False
        return away or bool(alike) or now.owner == "0"  # else it may be a service's first such file

    def describe(self, path: str, now: _File) -> str:
        return f"hard link to {other}" if (other := self._linked(path)) else str(now)

    def _linked(self, path: str) -> str | None:
        after = self._seen.after
        return (
            self._outside.get((after.inodes[path][0], after.hashes[path][0]))
            if path in after.inodes
            else None
        )

    def _around(self, path: str) -> set[tuple[int, bool, bool]]:
        if not self._read:
            self._read = True
            incident = self._seen.incident
            for other in (*incident.facets["files"], *incident.facets["ignored"]):
                if (other.startswith(_WATCHED) or self._seen.is_data(other)) and (
                    own := _file(incident, other)
                ):
                    habit = (stat.S_IFMT(own.mode), own.is_open_to_all, _leads_away(self._seen, other, own))
                    self._files[self._top(other)].add(habit)
        return self._files[self._top(path)]

    def _top(self, path: str) -> str:
        """The service's folder. What lies in /var/log itself says nothing about its neighbours."""
        if path.startswith(_WATCHED):
            return "/".join(path.split("/")[:4])
        while path != "/" and self._seen.is_data(path):
            path = posixpath.dirname(path)
        return path
