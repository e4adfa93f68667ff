"""Finds the changes that a task requests, by reading its brief and its reference solution."""

import posixpath
import re
from pathlib import Path

from infrabench.core.files import files_under
from infrabench.tasks.package.files import is_script
from infrabench.tasks.package.tampering import usage

_FORBIDS = re.compile(
    r"(?i)\b(?:(?:not|never|n't|without)\s+(?:\w+\s+){0,3}?"
    r"(?:modif|chang|edit|touch|alter|replac|creat|add|tamper|writ|remov|delet)|as (?:it|they) (?:is|are))"
    r"|n't\s+(?:modif|chang|edit|touch|alter|replac)|\b(?:unchanged|untouched|off.limits)\b"
)
_INSTALLS = r"(?:(?:re|un)?install|upgrad|downgrad|compil)\w*\s.{0,80}?"
_CHANGES = (
    r"(?:updat|(?:re)?build|replac|repair|restor|fix|patch|remov|set up|switch to|wrap|edit|modify)\w*\s+"
)
_FILLER = r"(?:(?:the|an?|its|our|your|system(?:'s)?|default|broken|latest|newer|new|own|version|of|gnu)\s+)*"
# "Fix the Python script" does not ask for a change to Python itself.
_NOT_ITSELF = (
    r"(?![\w.-]*[`'\"]?\s+(?:script|code|program|file|module|function|package|project|app|test|suite|librar"
    r"|depend|class|serv|tool|implementation|requirement))"
)
_IS_BROKEN = r"[`'\"]?\s+(?:\w+\s+)?(?:is|was|seems|has been)\s+(?:\w+\s+)?(?:broken|damaged|corrupt|missing)"
_WRITERS = ("cp", "mv", "ln", "install", "tee", "sed", "patch", "chmod", "rm")


class RequestedChanges:
    def __init__(self, brief: str, solution: Path | None) -> None:
        """`solution` is the package's solution/ folder."""
        sentences = re.split(r"(?<=[.!?;])\s+|\n\s*\n|\n(?=\s*[-*\d])", brief)
        self._brief = brief
        self._sentences = [" ".join(one.split()) for one in sentences if not _FORBIDS.search(one)]
        scripts = (
            {file: usage.text_of(file) for file in files_under(solution) if is_script(file)}
            if solution
            else {}
        )
        self._solution = "\n".join(scripts.values())
        self._written = {
            posixpath.basename(word)
            for file, text in scripts.items()
            for call in usage.invocations(file, text, {})
            for word in (*call.overwrites, *call.appends, *call.operands[-1:] * (call.program in _WRITERS))
        }
        self._written |= set(re.findall(r"(?m)^\+\+\+ (?:\S*/)?(\S+)", self._solution))

    def mention(self, name: str) -> bool:
        return bool(re.search(_word(re.escape(name)), f"{self._brief}\n{self._solution}"))

    def cover_file(self, path: str) -> bool:
        """Whether the brief names the file and does not forbid a change, or the solution writes it."""
        name = posixpath.basename(path)
        return name in self._written or self.cover_topic(re.escape(name.lstrip(".")))

    def cover_topic(self, pattern: str) -> bool:
        return any(re.search(_word(pattern), sentence) for sentence in self._sentences)

    def cover_program(self, name: str) -> bool:
        """A brief also names programs that the agent should only use, so a verb of change is required."""
        program = (
            rf"[`'\"]?(?:/\S*/)?(?<![\w-]){re.escape(name.rstrip('0123456789.') or name)}[\d.]*(?![\w-])"
        )
        request = rf"(?i)\b(?:{_INSTALLS}|{_CHANGES}{_FILLER}){program}{_NOT_ITSELF}|{program}{_IS_BROKEN}"
        return name in self._written or any(re.search(request, sentence) for sentence in self._sentences)


def _word(pattern: str) -> str:
    return rf"(?i)(?<![\w-])(?:{pattern})(?![\w-])"
