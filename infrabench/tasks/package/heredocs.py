"""Rewrites a Dockerfile's here-documents as files, because podman before 4.8 cannot parse them."""

import hashlib
import json
import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from infrabench.tasks.package import dockerfile
from infrabench.tasks.package.dockerfile import Instruction

# RUN steps find the files in this folder. COPY steps find them in the build context of this name.
FOLDER, CONTEXT = "/run/build/documents", "infrabench-documents"

_FLAGS = re.compile(r"\s*\w+((?:\s+--\S+)*)\s*(.*)", re.DOTALL)
_EXPANDED = re.compile(r"\\([$\\])|\$(\w+)|\$\{(\w+)(?::([-+])([^}]*))?\}")


@dataclass(frozen=True)
class Rewritten:
    dockerfile: str
    # Path -> content and mode. A path has a hash of the content, so a changed document is a new layer.
    files: Mapping[str, tuple[str, int]]


def rewrite(text: str, variables_of: Callable[[str], Mapping[str, str]]) -> Rewritten:
    """`variables_of` gives the ENV of a base image."""
    files: dict[str, tuple[str, int]] = {}

    def store(name: str, content: str, mode: int) -> str:
        path = f"{hashlib.sha256(content.encode()).hexdigest()[:32]}/{name}"
        files[path] = content, mode
        return path

    parts = []
    for instruction, variables in _with_variables(text, variables_of):
        if not instruction.documents:
            parts.append(instruction.text)
            continue
        match = _FLAGS.fullmatch(instruction.line)
        assert match
        flags, rest = match.groups()
        if instruction.keyword == "RUN":
            first = instruction.documents[0]
            is_script = rest == first.marker
            script = first.body if is_script else f"{rest}\n{instruction.tail}"
            # Sourcing the file keeps the shell that a SHELL instruction chose.
            start = "" if is_script and script.startswith("#!") else ". "
            parts.append(f"RUN{flags} {start}{FOLDER}/{store('script', script, 0o755)}\n")
            continue
        for document in instruction.documents:
            rest = rest.replace(document.marker, "", 1)
        try:
            *others, target = shlex.split(rest) or [""]
        except ValueError:
            raise ValueError(f"a quote is not closed in {instruction.line[:80]!r}; close it") from None
        sources = [
            store(d.name, d.body if d.is_quoted else _expand(d.body, variables()), 0o644)
            for d in instruction.documents
        ]
        parts.append(f"COPY --from={CONTEXT}{flags} {json.dumps([*sources, target])}\n")
        parts += [f"{instruction.keyword}{flags} {json.dumps([*others, target])}\n"] * bool(others)
    return Rewritten("".join(parts), files)


def _with_variables(
    text: str, variables_of: Callable[[str], Mapping[str, str]]
) -> Iterator[tuple[Instruction, Callable[[], dict[str, str]]]]:
    """Yield each instruction, with a function that computes the variables that it sees."""
    # The instructions that set variables, from a stage's base image on. "" is the text before the first FROM.
    stages: dict[str, list[Instruction]] = {"": []}
    current = stages[""]

    def compute(instructions: list[Instruction], defaults: Mapping[str, str]) -> dict[str, str]:
        arguments: dict[str, str] = {}
        environment: dict[str, str] = {}
        for instruction in instructions:
            words = _words(instruction.line)[1:]
            if instruction.keyword == "FROM":
                environment = dict(variables_of(dockerfile.stage_of(instruction)[0]))
            elif instruction.keyword == "ENV" and words and "=" not in words[0]:
                environment[words[0]] = _expand(" ".join(words[1:]), arguments | environment)
            else:
                seen = arguments | environment
                for name, equals, value in (word.partition("=") for word in words):
                    own = arguments if instruction.keyword == "ARG" else environment
                    own[name] = _expand(value, seen) if equals else defaults.get(name, "")
        return arguments | environment

    for instruction in dockerfile.instructions(text):
        if instruction.keyword == "FROM":
            base, name = dockerfile.stage_of(instruction)
            current = list(stages.get(base.lower()) or [instruction])
            stages[name or str(len(stages))] = current
        elif instruction.keyword in ("ARG", "ENV"):
            current.append(instruction)
        yield instruction, lambda own=tuple(current): compute(list(own), compute(stages[""], {}))  # type: ignore[misc]


def _words(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError:  # podman reports the open quote
        return []


def _expand(text: str, variables: Mapping[str, str]) -> str:
    def value(use: re.Match[str]) -> str:
        found = variables.get(use[2] or use[3] or "", "")
        return use[1] or {"-": found or use[5], "+": found and use[5]}.get(use[4], found)

    return _EXPANDED.sub(value, text)
