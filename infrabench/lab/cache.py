"""Images and snapshots, built once and found by a hash of their inputs."""

from collections.abc import Callable
from pathlib import Path

from infrabench.core import paths
from infrabench.core.files import try_lock
from infrabench.core.wait import wait_until
from infrabench.lab.lab import Lab, Record, owned
from infrabench.results.events import Note

_LONGEST_BUILD_S = 4 * 3600


def obtain(kind: str, key: str, record: Record, build: Callable[[Lab, Path], None], note: Note) -> Path:
    """The folder for `key`, which `build` fills if it is not there yet.

    It is built inside a lab of its own and renamed into place once whole. A killed build therefore leaves
    only an orphaned lab, never a half-built entry.
    """
    entry = paths.home() / "cache" / kind / key[:24]
    if entry.is_dir():
        return entry
    (paths.home() / "cache").mkdir(parents=True, exist_ok=True, mode=0o700)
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
    return entry
