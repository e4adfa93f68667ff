"""Images and snapshots, built once and found by a hash of their inputs."""

import fcntl
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from infrabench.core import paths
from infrabench.core.files import try_lock, write_json
from infrabench.core.wait import wait_until
from infrabench.lab.lab import Lab, LabRecord, owned
from infrabench.results.events import Note

LABEL = ".json"
_LONGEST_BUILD_S = 4 * 3600


@dataclass(frozen=True)
class Label:
    """Stored beside a cache entry: its description, and the entries that it is built on."""

    about: str
    needs: tuple[str, ...]


def obtain(
    kind: str,
    key: str,
    record: LabRecord,
    build: Callable[[Lab, Path], None],
    note: Note,
    about: str,
    needs: Sequence[Path] = (),
) -> Path:
    """Return the folder for `key`. If it is missing, `build` fills it. It depends on the entries in `needs`.

    It is built in a separate lab, and renamed into place when complete. A killed build therefore leaves
    only an orphaned lab, never a half-built entry.
    """
    entry = paths.home() / "cache" / kind / key[:24]
    with in_use():
        if not entry.is_dir():
            _build(entry, record, build, note)
        try:
            os.utime(entry.with_suffix(LABEL))  # when it was last used
        except FileNotFoundError:
            write_json(entry.with_suffix(LABEL), asdict(Label(about, tuple(map(name_of, needs)))))
    return entry


def name_of(entry: Path) -> str:
    return f"{entry.parent.name}/{entry.name}"


@contextmanager
def in_use(exclusively: bool = False) -> Iterator[None]:
    """Lock the cache. Pruning takes this lock exclusively, so it spares entries that no lab names yet."""
    (paths.home() / "cache").mkdir(parents=True, exist_ok=True, mode=0o700)
    descriptor = os.open(paths.home() / "cache", os.O_RDONLY)

    def locked() -> bool:
        fcntl.flock(descriptor, fcntl.LOCK_NB | (fcntl.LOCK_EX if exclusively else fcntl.LOCK_SH))
        return True

    try:
        failure = "another command still builds" if exclusively else "the cache is still being pruned"
        wait_until(locked, 10 if exclusively else 600, failure, tolerate=(BlockingIOError,))
        yield
    finally:
        os.close(descriptor)


def _build(entry: Path, record: LabRecord, build: Callable[[Lab, Path], None], note: Note) -> None:
    entry.parent.mkdir(exist_ok=True)
    with entry.with_suffix(".lock").open("ab") as lock:
        if not try_lock(lock):
            note(f"waiting for another command to build the same {record.purpose}")
            wait_until(lambda: try_lock(lock), _LONGEST_BUILD_S, f"{entry} is still being built", every=0.2)
        if not entry.is_dir():
            with owned(record) as lab:
                product = lab.folder / "product"
                product.mkdir()
                build(lab, product)
                lab.run(["sync", "--file-system", product], seconds=900)
                product.rename(entry)
