"""Checks on backups of files, for any stack."""

from collections.abc import Mapping
from typing import Any

from infrabench.core.text import summarize
from infrabench.grading.fixtures import Node


def test_archive_holds_the_files(node: Node, params: Mapping[str, Any]) -> None:
    """The tar file `archive` has the content of each file below `path` that was written before it."""
    archive, path = params["archive"], params["path"]
    unpacked = node.run("tar --extract --to-command=sha256sum --file=%s", archive)
    assert unpacked.rc == 0, f"{archive} cannot be unpacked: {unpacked.stderr}"
    saved = {line[:64] for line in unpacked.stdout.splitlines()}
    # The files are compared with the archive's ctime, because nobody can set that back.
    older = ("-type", "f", "!", "-newermc", archive)
    listing = node.output("find", path, *older, "-exec", "sha256sum", "--zero", "{}", "+")
    files = {line[66:]: line[:64] for line in listing.split("\0") if line}
    missing = sorted(name for name, digest in files.items() if digest not in saved)
    assert not missing, f"{archive} cannot restore {len(missing)} of {len(files)} files: {summarize(missing)}"
