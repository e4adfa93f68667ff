"""The two things that must be known of a Dockerfile before it is built: its bases, and its user."""

import re
from collections.abc import Iterator, Mapping

from infrabench.scenario.package.model import BASE

# What a build calls our own Debian.
OUR_IMAGE = "localhost/infrabench-base"

_FROM = re.compile(r"(?i)(\s*FROM(?:\s+--\S+|\s*\\\n)*\s*)(\S+)((?:\s|\\\n)+AS\s+(\S+))?")
_ARG = re.compile(r"(?i)\s*ARG\s+(\w+)=[\"']?([^\s\"']*)")
_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}|\$(\w+)")
_HEREDOC = re.compile(r"(?<!<)<<-?[\"']?([A-Za-z_]\w*)")


def same_image(one: str, other: str) -> bool:
    return _canonical(one) == _canonical(other)


def replacement(image: str, images: Mapping[str, str]) -> str | None:
    return next((to for source, to in images.items() if same_image(source, image)), None)


def substitute(text: str, images: Mapping[str, str]) -> tuple[str, dict[str, str | None]]:
    """The Dockerfile to build, and each of its bases with what replaces it."""
    arguments: dict[str, str] = {}
    stages, parts = {"scratch"}, []
    bases: dict[str, str | None] = {}
    for keyword, instruction in _instructions(text):
        if keyword == "ARG" and not bases and (argument := _ARG.match(instruction)):
            arguments[argument[1]] = argument[2]
        elif keyword == "FROM" and (start := _FROM.match(instruction)):
            image = _VARIABLE.sub(lambda use: arguments.get(use[1] or use[3]) or use[2] or "", start[2])
            if image.lower() not in stages:
                bases[image] = to = replacement(image, images)
                image = OUR_IMAGE if to == BASE else _qualified(to or image)
            instruction = start[1] + image + instruction[start.end(2) :]
            stages.add((start[4] or "").lower())
        parts.append(instruction)
    return "".join(parts), bases


def bases_of(text: str) -> list[str]:
    return list(substitute(text, {})[1])


def last_user(text: str) -> str:
    user = ""
    for keyword, instruction in _instructions(text):
        if keyword in ("FROM", "USER"):
            user = instruction.split()[-1].partition(":")[0] if keyword == "USER" else ""
    return "" if "$" in user else user


def _instructions(text: str) -> Iterator[tuple[str, str]]:
    """Each with its continued lines and here-documents, in which `from x import y` is no instruction."""
    lines = iter(text.splitlines(keepends=True))
    for line in lines:
        parts, keyword = [line], "".join(line.split()[:1]).upper()
        continued = not keyword.startswith("#") and line.rstrip().endswith("\\")
        while continued and (line := next(lines, "")):
            parts.append(line)
            continued = line.rstrip().endswith("\\") or line.strip()[:1] in ("", "#")
        for end in _HEREDOC.findall("".join(parts)) if keyword in ("RUN", "COPY", "ADD") else ():
            for line in lines:
                parts.append(line)
                if line.strip() == end:
                    break
        yield keyword, "".join(parts)


def _qualified(image: str) -> str:
    """Docker takes a short name to be on its own registry. podman would ask."""
    first, slash, _ = image.partition("/")
    if slash and (first == "localhost" or "." in first or ":" in first):
        return image
    return f"docker.io/{image if slash else f'library/{image}'}"


def _canonical(image: str) -> str:
    name = _qualified(image.lower())
    return name if re.search(r"[:@][^/]*$", name) else f"{name}:latest"
