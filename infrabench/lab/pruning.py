"""Listing the cache's entries, and removing the unused ones."""

import re
import secrets
import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from infrabench.core import interrupt, paths, records
from infrabench.core.errors import DeadlineError, HostError
from infrabench.lab import cache, host
from infrabench.lab.journal import remove_tree
from infrabench.lab.lab import Lab

# An entry can need only those of an earlier kind.
_KINDS = ("kvm", "layers", "base", "images", "disks", "snapshots", "churn")
# No entry needs these, and they are not exported. They only save time on this machine.
_LOCAL = ("kvm/", "layers/")
_DAY_S = 86400


@dataclass(frozen=True)
class CacheEntry:
    name: str
    about: str
    megabytes: int
    last_used: float
    needs: tuple[str, ...]
    # The labs that use this entry.
    labs: tuple[str, ...] = ()


def entries() -> list[CacheEntry]:
    found: list[CacheEntry] = []
    for kind in _KINDS:
        below = tuple(entry.name for entry in found if not entry.name.startswith(_LOCAL))
        found += [_entry(path, below) for path in sorted((_top() / kind).glob("[!.]*")) if path.is_dir()]
    everything = [entry.name for entry in found]
    held = {
        lab.id: _with_needs(found, everything if lab.record.uses is None else lab.record.uses)
        for lab in Lab.all()
    }
    return [replace(e, labs=tuple(lab for lab, names in held.items() if e.name in names)) for e in found]


def portable(names: Iterable[str] | None = None) -> list[CacheEntry]:
    """The named entries, or all, with those that they need."""
    found = [entry for entry in entries() if not entry.name.startswith(_LOCAL)]
    wanted = {entry.name for entry in found} if names is None else _with_needs(found, names)
    return [entry for entry in found if entry.name in wanted]


def is_entry_name(name: str) -> bool:
    return bool(re.fullmatch(rf"({'|'.join(_KINDS)})/[0-9a-f]+", name))


def unwanted(found: Collection[CacheEntry], unused_days: float) -> list[CacheEntry]:
    """Return the entries that neither a lab nor a recently used entry needs."""
    since = time.time() - unused_days * _DAY_S
    kept = _with_needs(found, [e.name for e in found if e.labs or (unused_days and e.last_used > since)])
    return [entry for entry in found if entry.name not in kept]


def prune(unused_days: float) -> list[CacheEntry]:
    if not _top().is_dir():
        return []
    try:
        with cache.in_use(exclusively=True), interrupt.shielded():
            removed = unwanted(entries(), unused_days)
            # Entries are renamed first, dependents before bases, so that a kill leaves no partial entry.
            for path in (_top() / entry.name for entry in reversed(removed)):
                path.rename(path.with_name(f".pruned-{secrets.token_hex(6)}"))
                for suffix in (cache.LABEL, ".lock"):
                    path.with_suffix(suffix).unlink(missing_ok=True)
    except DeadlineError:
        raise HostError("another command is building an image or a snapshot; prune when it is done") from None
    for path in _top().glob("*/.pruned-*"):
        remove_tree(path)
    return removed


def _top() -> Path:
    return paths.home() / "cache"


def _entry(path: Path, below: tuple[str, ...]) -> CacheEntry:
    # du fails if a file is removed while it counts.
    size = host.run(["du", "--summarize", "--block-size=1M", "--", path], seconds=600, check=False).split()
    megabytes, label = int(size[0]) if size else 0, path.with_suffix(cache.LABEL)
    try:
        stored = records.read(cache.Label, label)
        return CacheEntry(cache.name_of(path), stored.about, megabytes, label.stat().st_mtime, stored.needs)
    except (OSError, HostError):  # a build was killed before it wrote the label, so it may need anything
        return CacheEntry(cache.name_of(path), "", megabytes, path.stat().st_ctime, below)


def _with_needs(found: Collection[CacheEntry], names: Iterable[str]) -> set[str]:
    closure = set(names)
    for entry in reversed(list(found)):
        if entry.name in closure:
            closure.update(entry.needs)
    return closure
