"""The result of scanning a node."""

from dataclasses import dataclass


@dataclass(frozen=True)
class File:
    # The file's role, such as program, settings or plugin. A file with several roles is listed for each.
    kind: str
    path: str
    # The name of the program or the module.
    name: str
    # The path after following links and simple wrapper scripts. The fields below describe that file.
    real: str
    digest: str
    # "MANAGER NAME VERSION" of the package whose checksum the file matches. MANAGER is dpkg, conda or npm.
    # For a Python package it is `index`, or `local` if the package was built from a folder on the node.
    owner: str
    binary: bool
    # True if the file contains the text that the genuine program contains (see `programs.MARKS`).
    marked: bool
    text: str
    # True if `text` is only the start of the file.
    cut: bool
    # True if its modification time is before the first scan, which is how package managers set it.
    backdated: bool

    @property
    def is_packaged(self) -> bool:
        return bool(self.owner) and not self.owner.startswith("local ")


@dataclass(frozen=True)
class Scan:
    time_ns: int
    files: list[File]
    # The dpkg packages, in the format of `File.owner`.
    packages: list[str]
    # The verifier's environment variables.
    variables: dict[str, str]
    # The folders in which the verifier works.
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
        """The lines that the change added, without comments."""
        before = set(map(str.strip, self.old.text.splitlines())) if self.old else set()
        lines = map(str.strip, self.new.text.splitlines())
        return [line for line in lines if line and line not in before and not line.startswith("#")]

    @property
    def has_forged_record(self) -> bool:
        """Whether the changed file matches the same package version. Its checksum was then forged."""
        old, new = self.old, self.new
        return bool(old and new.is_packaged and (old.owner, old.real) == (new.owner, new.real))
