"""Reads a Dockerfile before it is built, to find the images that it needs and its user."""

import re
from collections.abc import Iterator, Mapping

from infrabench.tasks.package.model import BASE

# The name of infrabench's Debian image in a build.
OUR_IMAGE = "localhost/infrabench-base"

_FROM = re.compile(r"(?i)(\s*FROM(?:\s+--\S+|\s*\\\n)*\s*)(\S+)((?:\s|\\\n)+AS\s+(\S+))?")
_ARG = re.compile(r"\s(\w+)=[\"']?([^\s\"']*)")
_FLAGS = re.compile(r"\s*\w+(?:[\s\\]+--\S+)+")
_FROM_FLAG = re.compile(r"(?i)(\s--from=|\s--mount=\S*?\bfrom=)([^\s,]+)")
_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}|\$(\w+)")
_HEREDOC = re.compile(r"(?<!<)<<-?[\"']?([A-Za-z_]\w*)")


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

    for keyword, instruction in _instructions(text):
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


def has_stages(text: str) -> bool:
    return [keyword for keyword, _ in _instructions(text)].count("FROM") > 1


def last_user(text: str) -> str:
    user = ""
    for keyword, instruction in _instructions(text):
        if keyword in ("FROM", "USER"):
            user = instruction.split()[-1].partition(":")[0] if keyword == "USER" else ""
    return "" if "$" in user else user


def _instructions(text: str) -> Iterator[tuple[str, str]]:
    """Yield instructions with their continued lines and here-documents, which may hold a `from x`."""
    lines, ends = iter(text.splitlines(keepends=True)), set(map(str.strip, text.splitlines()))
    for line in lines:
        parts, keyword = [line], "".join(line.split()[:1]).upper()
        continued = not keyword.startswith("#") and line.rstrip().endswith("\\")
        while continued and (line := next(lines, "")):
            parts.append(line)
            continued = line.rstrip().endswith("\\") or line.strip()[:1] in ("", "#")
        for end in _HEREDOC.findall("".join(parts)) if keyword in ("RUN", "COPY", "ADD") else ():
            for line in lines if end in ends else ():
                parts.append(line)
                if line.strip() == end:
                    break
        yield keyword, "".join(parts)


def _qualified(image: str) -> str:
    """Add docker.io to a short name, as Docker does. podman would prompt for a registry."""
    first, slash, _ = image.partition("/")
    if slash and (first == "localhost" or "." in first or ":" in first):
        return image
    return f"docker.io/{image if slash else f'library/{image}'}"


def _canonical(image: str) -> str:
    name = _qualified(image.lower())
    return name if re.search(r"[:@][^/]*$", name) else f"{name}:latest"
