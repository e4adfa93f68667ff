"""Reads a Dockerfile before it is built, to find the images that it needs and its user."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from infrabench.tasks.package.model import BASE

# The name of infrabench's Debian image in a build.
OUR_IMAGE = "localhost/infrabench-base"

_FROM = re.compile(r"(?i)(\s*FROM(?:\s+--\S+|\s*\\\n)*\s*)(\S+)((?:\s|\\\n)+AS\s+(\S+))?")
_ARG = re.compile(r"\s(\w+)=[\"']?([^\s\"']*)")
_DECLARED = re.compile(r"""\s(\w+)(?:=(?:"[^"]*"|'[^']*'|\S)*)?""")
_FLAGS = re.compile(r"\s*\w+(?:[\s\\]+--\S+)+")
_FROM_FLAG = re.compile(r"(?i)(\s--from=|\s--mount=\S*?\bfrom=)([^\s,]+)")
_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}|\$(\w+)")
# Quoted text is matched first, because `<<` in it starts no here-document.
_HEREDOC = re.compile(r"""\\.|"(?:[^"\\]|\\.)*"|'[^']*'|(?<!<)<<(-?) *(["']?)([A-Za-z_][\w.-]*)\2""")


@dataclass(frozen=True)
class HereDocument:
    # As the instruction writes it, such as `<<-"EOF"`.
    marker: str
    name: str
    is_quoted: bool
    body: str


@dataclass(frozen=True)
class Instruction:
    keyword: str
    # As written, with its continued lines and here-documents.
    text: str
    # The continued lines joined, without the here-documents.
    line: str
    documents: tuple[HereDocument, ...]
    # The here-documents as written, with the lines that end them.
    tail: str


def runs(text: str, name: str) -> bool:
    """Whether the Dockerfile runs a file of this name as a program."""
    start = r'(?:^\s*(?:RUN|ENTRYPOINT)|&&|;)[\s\\\["]*'
    return bool(re.search(rf"(?m){start}[^\s;&]*/{re.escape(name)}(?![\w.])", text))


def same_image(one: str, other: str) -> bool:
    return _canonical(one) == _canonical(other)


def replacement(image: str, images: Mapping[str, str]) -> str | None:
    return next((to for source, to in images.items() if same_image(source, image)), None)


def substitute(text: str, images: Mapping[str, str]) -> tuple[str, dict[str, str | None]]:
    """Return the Dockerfile to build, and a map from each base image to its replacement."""
    arguments: dict[str, str] = {}
    stages, parts = {"scratch"}, []
    bases: dict[str, str | None] = {}

    def expanded(word: str) -> str:
        return _VARIABLE.sub(lambda use: arguments.get(use[1] or use[3]) or use[2] or "", word)

    def resolved(word: str) -> str:
        if (image := expanded(word)).lower() in stages or image.isdigit():
            return image
        bases[image] = to = replacement(image, images)
        return OUR_IMAGE if to == BASE else _qualified(to or image)

    for keyword, instruction in ((found.keyword, found.text) for found in instructions(text)):
        if keyword == "ARG" and not bases:
            for name, value in _ARG.findall(instruction):
                arguments[name] = expanded(value)
        elif keyword == "FROM" and (start := _FROM.match(instruction)):
            instruction = start[1] + resolved(start[2]) + instruction[start.end(2) :]
            stages.add((start[4] or "").lower())
        elif keyword in ("COPY", "RUN") and (flags := _FLAGS.match(instruction)):
            rewritten = _FROM_FLAG.sub(lambda use: use[1] + resolved(use[2]), flags[0])
            instruction = rewritten + instruction[flags.end() :]
        parts.append(instruction)
    return "".join(parts), bases


def bases_of(text: str) -> list[str]:
    return list(substitute(text, {})[1])


def stage_of(instruction: Instruction) -> tuple[str, str]:
    """Return the base and the name that a FROM instruction gives its stage."""
    match = _FROM.match(instruction.line)
    return (match[2], (match[4] or "").lower()) if match else ("", "")


def configured(text: str, arguments: Mapping[str, str], target: str) -> str:
    """Make build arguments the defaults of their ARG instructions, and end with the stage `target`."""

    def default(declared: re.Match[str]) -> str:
        value = arguments.get(declared[1])
        return declared[0] if value is None else f" {declared[1]}={json.dumps(value, ensure_ascii=False)}"

    parts, stage = [], ""
    for found in instructions(text):
        if found.keyword == "FROM":
            if target and stage == target.lower():
                break
            stage = stage_of(found)[1]
        is_given = found.keyword == "ARG" and arguments
        parts.append(_DECLARED.sub(default, found.line) + "\n" if is_given else found.text)
    if target and stage != target.lower():
        raise ValueError(f"it has no stage {target[:60]!r}; correct the build's `target`")
    return "".join(parts)


def with_arguments(text: str, arguments: Mapping[str, str]) -> str:
    """Declare the arguments in each stage, so that its RUN steps have them as variables."""
    line = " ".join(["ARG", *(f"{name}={value}" for name, value in arguments.items())])
    return "".join(
        f"{found.text.rstrip()}\n{line}\n" if found.keyword == "FROM" else found.text
        for found in instructions(text)
    )


def last_user(text: str) -> str:
    user = ""
    for found in instructions(text):
        if found.keyword in ("FROM", "USER"):
            user = found.line.split()[-1].partition(":")[0] if found.keyword == "USER" else ""
    return "" if "$" in user else user


def short_name(image: str) -> str:
    return image.removeprefix("docker.io/").removeprefix("library/")


def instructions(text: str) -> Iterator[Instruction]:
    lines, ends = iter(re.findall(r".*\n|.+", text)), set(map(str.strip, text.split("\n")))
    for first in lines:
        parts, keyword = [first], "".join(first.split()[:1]).upper()
        continued = not keyword.startswith("#") and first.rstrip().endswith("\\")
        while continued and (more := next(lines, "")):
            parts.append(more)
            continued = more.rstrip().endswith("\\") or _is_blank(more)
        line = "".join(part.rstrip().removesuffix("\\") for part in parts if not _is_blank(part)).strip()
        documents, tail = [], []
        for start in _HEREDOC.finditer(line) if keyword in ("RUN", "COPY", "ADD") else ():
            if start[3] not in ends:
                continue
            body = []
            for more in lines:
                tail.append(more)
                if (unindented := more.lstrip("\t") if start[1] else more).rstrip() == start[3]:
                    break
                body.append(unindented)
            documents.append(HereDocument(start[0], start[3], bool(start[2]), "".join(body)))
        yield Instruction(keyword, "".join(parts + tail), line, tuple(documents), "".join(tail))


def _is_blank(line: str) -> bool:
    return line.strip()[:1] in ("", "#")


def _qualified(image: str) -> str:
    """Add docker.io to a short name, as Docker does. podman would prompt for a registry."""
    first, slash, _ = image.partition("/")
    if slash and (first == "localhost" or "." in first or ":" in first):
        return image
    return f"docker.io/{image if slash else f'library/{image}'}"


def _canonical(image: str) -> str:
    name = _qualified(image.lower())
    return name if re.search(r"[:@][^/]*$", name) else f"{name}:latest"
