"""Finds downloads and logins to outside hosts in a package's scripts. The search is a heuristic."""

import ipaddress
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from infrabench.core.text import shorten, with_unix_lines
from infrabench.tasks.package.files import is_script, uploaded

_MOST_READ = 1 << 20
_LONGEST_LINE = 1000
_INSTALL = re.compile(
    r"\b(?:apt(?:-get)?|pip3?|npm|gem|dnf|yum|conda|cargo|apk|uv)\b[^|;&]{0,80}?\b(?:install|update|add|sync)\b"
    r"|\b(?:uvx|npx|uv run|uv tool|go install|go get)\s"
)
_NAME = r"([a-z0-9][a-z0-9-]*(?:\.[a-z0-9-]+)+)"
_URL = re.compile(rf"(?:\b(?:https?|git|ftp)://|/dev/tcp/){_NAME}", re.IGNORECASE)
_FETCHES = re.compile(r"\b(?:curl|wget|git|urlopen|urlretrieve|requests\.\w+|httpx\.\w+)\b|/dev/tcp/")
_PRINTED = re.compile(r"""\b(?:echo|printf)\s+(?:"[^"$`]*"|'[^']*')""")
# This uses an atomic group, because possessive quantifiers have a bug in Python 3.11.2.
_SSH_OPTIONS = r"(?>(?: +(?:-[bcDEeFIiJLlmOopRSWw] *\S+|-\w+|\$\w*(?i:opt)\w*|\"?\$\{\w*(?i:opt)\S*))*)"
_LOGINS = (
    re.compile(rf"\bssh{_SSH_OPTIONS} +[\"']?(?:\w+@)?{_NAME}[\"']?(?: |$)"),
    re.compile(rf"\b(?:scp|rsync)\b[^|;&]*? [\"']?(?:\w+@)?{_NAME}:"),
    re.compile(rf"\bipmitool\b[^|;&]*? -H ?[\"']?{_NAME}"),
    re.compile(r"[=@\s\"'(]((?:[a-z0-9-]+\.)+(?:cloudlab\.us|emulab\.net))\b"),
)


@dataclass(frozen=True)
class Hazard:
    place: str
    what: str


@dataclass(frozen=True)
class HazardFinder:
    # The host names and the networks that belong to the lab.
    names: Collection[str]
    networks: Collection[str]

    def download(self, folder: Path) -> Hazard | None:
        lines = [(place, _PRINTED.sub("", line)) for place, line in _lines(folder)]
        fetches = any(_FETCHES.search(line) for _, line in lines)  # the URL may be in a variable
        for place, line in lines:
            if command := _INSTALL.search(line):
                return Hazard(place, shorten(command[0].strip(), 60))
            if fetches and (host := next(filter(self._is_foreign, _URL.findall(line)), None)):
                return Hazard(place, host)
        return None

    def logins(self, folders: Iterable[Path]) -> list[Hazard]:
        found = {
            host.lower(): Hazard(place, host.lower())
            for place, line in reversed([pair for folder in folders for pair in _lines(folder)])
            for pattern in _LOGINS
            for host in pattern.findall(line)
            if self._is_foreign(host)
        }
        return list(reversed(found.values()))

    def _is_foreign(self, host: str) -> bool:
        with suppress(ValueError):
            address = ipaddress.ip_address(host)
            ours = any(address in ipaddress.ip_network(network) for network in self.networks)
            return not (ours or address.is_loopback or address.is_unspecified)
        return host.lower() not in self.names and host.rpartition(".")[2].isalpha()


def _lines(folder: Path) -> Iterator[tuple[str, str]]:
    for file in filter(is_script, uploaded(folder)):
        with file.open("rb") as content:
            text = with_unix_lines(content.read(_MOST_READ).decode("utf-8-sig", "replace"))
        number = 1
        for line in re.split(r"(?<!\\)\n", text):
            if not line.lstrip().startswith("#"):
                yield f"{file}:{number}", line.replace("\\\n", " ")[:_LONGEST_LINE]
            number += 1 + line.count("\n")
