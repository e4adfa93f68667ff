"""Faults of one file: `file`, `replace`, `corrupt` and `permissions`."""

import re
from collections.abc import Iterator
from typing import Annotated

from pydantic import Field, WithJsonSchema

from infrabench.faults import overlap
from infrabench.faults.fault import Target
from infrabench.faults.node_fault import BundledScript, FileFault, Restart
from infrabench.scenario.keys import AbsolutePath, Text, matching
from infrabench.scenario.model import Node

_OCTAL = "^[0-7]{1,4}$"
_NAME = "[A-Za-z0-9_][A-Za-z0-9_.-]*"
_Path = Annotated[AbsolutePath, Field(description="An absolute path on the node.")]
_Mode = Annotated[str | int | float, WithJsonSchema({"type": ["string", "integer"], "pattern": _OCTAL})]
_Owner = Annotated[str, matching(f"^{_NAME}(:{_NAME})?$")]


class File(FileFault):
    """Writes a file."""

    path: _Path
    content: str = Field(description="The file's whole text.", repr=False)
    restart: Restart = None

    def edit(self, content: bytes | None, target: Target) -> bytes:
        return self.content.encode()


class Replace(FileFault):
    """Replaces text in a file."""

    path: _Path
    old: Text = Field(description="Text that is in the file.")
    new: str = Field(description="Text to put in its place.")
    restart: Restart = None

    def edit(self, content: bytes | None, target: Target) -> bytes:
        if content is None or self.old.encode() not in content:
            raise ValueError(f"does not hold {self.old!r}")
        return content.replace(self.old.encode(), self.new.encode())


class Corrupt(BundledScript):
    """Inverts bytes of a file, and keeps its size and its time."""

    path: AbsolutePath = Field(description="An absolute path. For a pattern, the largest file that matches.")
    offset: int | None = Field(
        None, ge=0, le=2**50, description="The first byte. Default: around the middle."
    )
    bytes: int = Field(16, ge=1, le=65536, description="How many.")
    restart: Restart = None
    script_name = "corrupt"
    restores = True

    def changes(self, target: Target) -> set[str]:
        return overlap.file(target, self.path, is_pattern=True)


class Permissions(BundledScript):
    """Changes the mode or the owner of a file or folder."""

    path: _Path
    mode: _Mode | None = Field(None, description="An octal mode, such as 0640. Default: 000, if no owner.")
    owner: _Owner | None = Field(None, description="USER or USER:GROUP")
    restart: Restart = None
    script_name = "permissions"
    restores = True

    def problems(self, node: Node) -> Iterator[tuple[str, str]]:
        if self.mode is not None and not re.fullmatch(_OCTAL, str(self.mode)):
            yield "mode", "not an octal mode; write one such as 0640"

    def changes(self, target: Target) -> set[str]:
        return overlap.file(target, self.path)
