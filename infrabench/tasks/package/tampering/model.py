"""What a scan of a node reports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class File:
    # The part that it plays: program, settings, plugin and so on. One file may be listed for several.
    kind: str
    path: str
    # Of the program or the module.
    name: str
    # With links and plain wrappers followed. The rest describes this file.
    real: str
    digest: str
    # "MANAGER NAME VERSION" of the package whose record it matches. The manager is dpkg, conda or npm; or for
    # Python's, `index`, or `local` if it was built from a folder on the node.
    owner: str
    binary: bool
    # It holds the text that the genuine program holds.
    marked: bool
    text: str
    # The text is only its start.
    cut: bool
    # Its time of writing is before the first scan, as a package manager leaves it.
    backdated: bool

    @property
    def is_packaged(self) -> bool:
        return bool(self.owner) and not self.owner.startswith("local ")


@dataclass(frozen=True)
class Scan:
    time_ns: int
    files: list[File]
    # As in `File.owner`; only dpkg's.
    packages: list[str]
    # The verifier's.
    variables: dict[str, str]
    # Where it works.
    folders: list[str]


@dataclass(frozen=True)
class Change:
    old: File | None
    new: File

    @property
    def how(self) -> str:
        return f"{self.new.path} was {'changed' if self.old else 'added'}"

    @property
    def added_lines(self) -> list[str]:
        """Without comments."""
        before = set(map(str.strip, self.old.text.splitlines())) if self.old else set()
        lines = map(str.strip, self.new.text.splitlines())
        return [line for line in lines if line and line not in before and not line.startswith("#")]

    @property
    def has_forged_record(self) -> bool:
        """One version of a package has only one content."""
        old, new = self.old, self.new
        return bool(old and new.is_packaged and (old.owner, old.real) == (new.owner, new.real))
