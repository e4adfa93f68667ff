"""One program with its arguments, once shells and wrappers are out of the way."""

import posixpath
import shlex
from dataclasses import dataclass

# Stands for a value that only running the command would give.
UNKNOWN = "…"


@dataclass(frozen=True)
class Context:
    node: str | None = None
    cwd: str = ""
    # Any of "background", "everywhere" (several nodes at once), "several" (in turn), "forever", "recursive".
    traits: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Invocation:
    argv: tuple[str, ...]
    context: Context = Context()
    # Files that the shell opens for it: with `>`, and with `>>`.
    overwrites: tuple[str, ...] = ()
    appends: tuple[str, ...] = ()
    # Its standard input, where that is written in the command.
    stdin: str = ""
    # The commands that supply its arguments or its input, as text.
    fed_by: str = ""

    @property
    def program(self) -> str:
        """Its name without the folder; or an assignment, whole."""
        first = self.argv[0] if self.argv else ""
        return first if "=" in first.partition("/")[0] else first.rpartition("/")[2]

    @property
    def arguments(self) -> tuple[str, ...]:
        return self.argv[1:]

    @property
    def operands(self) -> list[str]:
        return [word for word in self.arguments if not word.startswith("-")]

    def has(self, letters: str, *long: str) -> bool:
        """Whether it has any of these short options, alone or in a group, or of these long ones."""
        return any(
            word.partition("=")[0] in long
            or (
                word[:1] == "-" and word[1:2] != "-" and word[1:].isalpha() and bool(set(letters) & set(word))
            )
            for word in self.arguments
        )

    def path(self, word: str) -> str:
        """Absolute, where the folder is known."""
        if word.startswith(UNKNOWN):
            return word
        if word == "~" or word.startswith("~/"):
            word = "/root" + word[1:]
        return posixpath.normpath(posixpath.join(self.context.cwd, word)).replace("//", "/") if word else ""

    def __str__(self) -> str:
        redirects = [f">{path}" for path in self.overwrites] + [f">>{path}" for path in self.appends]
        return " ".join([shlex.join(self.argv), *redirects]).strip()
