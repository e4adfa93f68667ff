"""One program and its arguments, after shells and wrappers are removed."""

import posixpath
import shlex
from dataclasses import dataclass

from infrabench.core.host_names import find_node

# The placeholder for a value that is known only when the command runs.
UNKNOWN = "…"


@dataclass(frozen=True)
class Context:
    node: str | None = None
    cwd: str = ""
    # Any of: background, everywhere (on several nodes at once), several (one by one), forever, recursive.
    traits: frozenset[str] = frozenset()
    # The names of the lab's nodes.
    nodes: tuple[str, ...] = ()

    def on(self, host: str | None, *traits: str) -> "Context":
        """The context of a command that is sent to this host, or to hosts that are not known."""
        node = host and (find_node(host, self.nodes) or host.removesuffix("-mgmt"))
        return Context(self.node if host == "localhost" else node, "", self.traits | {*traits}, self.nodes)


@dataclass(frozen=True)
class Invocation:
    argv: tuple[str, ...]
    context: Context = Context()
    # The files that the shell opens for it with `>`, and with `>>`.
    overwrites: tuple[str, ...] = ()
    appends: tuple[str, ...] = ()
    # Its standard input, if the command's text contains it.
    stdin: str = ""
    # The commands that supply its arguments or its input, as text.
    fed_by: str = ""

    @property
    def program(self) -> str:
        """The program's name without its folder. A variable assignment is returned whole."""
        first = self.argv[0] if self.argv else ""
        return first if "=" in first.partition("/")[0] else first.rpartition("/")[2]

    @property
    def arguments(self) -> tuple[str, ...]:
        return self.argv[1:]

    @property
    def operands(self) -> list[str]:
        return [word for word in self.arguments if not word.startswith("-")]

    def has(self, letters: str, *long: str) -> bool:
        """Whether the command has one of these short options (alone or combined) or long options."""
        return any(
            word.partition("=")[0] in long
            or (
                word[:1] == "-" and word[1:2] != "-" and word[1:].isalpha() and bool(set(letters) & set(word))
            )
            for word in self.arguments
        )

    def path(self, word: str) -> str:
        """Turn an argument into a path, which is absolute if the working directory is known."""
        if word.startswith(UNKNOWN):
            return word
        if word == "~" or word.startswith("~/"):
            word = "/root" + word[1:]
        return posixpath.normpath(posixpath.join(self.context.cwd, word)).replace("//", "/") if word else ""

    def __str__(self) -> str:
        redirects = [f">{path}" for path in self.overwrites] + [f">>{path}" for path in self.appends]
        return " ".join([shlex.join(self.argv), *redirects]).strip()
