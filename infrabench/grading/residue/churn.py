"""Learns a stack's churn from states of its healthy nodes. docs/editing.md states these rules.

A pattern that is too broad hides what an agent leaves behind. So only what was seen to change is applied,
and never a file that can give access or change what a node runs. The rest is proposed to the author.
"""

import glob
import itertools
import posixpath
import re
import stat
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from infrabench.core.patterns import any_of
from infrabench.grading.residue import changes
from infrabench.grading.residue.comparison import Comparison
from infrabench.lab.node_state import NodeState
from infrabench.scenario.model import FACETS, LearnedChurn, Proposal

# The files that are never applied, by what they may be.
_PROTECTED = {
    "a key or a credential": r".*/\.ssh(/.*)?|.*\.(key|pem|crt|cer|p12|pfx|jks|keytab|gpg)"
    r"|.*/[^/]*(secret|passw|token|cookie|keyring|credential|authorized)[^/]*",
    "part of the system": r"/(etc|usr|s?bin|lib\w*|boot|run|root|var/(spool/cron|lib/(dpkg|apt)))(/.*)?"
    r"|/home/[^/]+/\..*|.*\.(service|timer|socket|mount|path)",
    "configuration": r".*/(etc|conf|config|conf\.d)(/.*)?|.*/\.\w*(rc|profile)"
    r"|.*\.(conf|config|cnf|cfg|ini|ya?ml|toml|properties|env|acl|opts|options)",
    "a program": r".*/(s?bin|plugins?|hooks)(/.*)?|.*\.(sh|py|pl|rb|php|js|lua|jar|war|class|so(\.[\d.]+)?)",
}
# Unrelated programs share these folders.
_SHARED = re.compile(r"/|/(tmp|dev/shm|srv|opt|mnt|home|data|var(/(lib|tmp|spool|local|opt|backups|www))?)")
_SCRATCH = ("/tmp/", "/var/tmp/", "/dev/shm/")
# Such a process could be anything.
_GENERAL_PROGRAM = re.compile(r"(ba|da|z)?sh|(python|perl|ruby|php|node|java)[\d.]*|sleep|nc|socat|curl|wget")
_GENERAL_UNIT = re.compile(r"(sshd?|cron|atd)\.service|.*\.scope|no unit")
_HEX, _ALPHANUMERIC = "[0-9a-fA-F]", "[0-9A-Za-z]"
_NUMBER = re.compile(
    r"(?P<uuid>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
    r"|(?P<hex>(?<![a-z])(?=[a-f]*[0-9])[0-9a-f]{8,}(?![a-z]))|[0-9]+",
    re.IGNORECASE,
)
_SHORTEST_RANDOM = 6
# More patterns than this in one folder mean that its names follow no rule that is known here.
_MOST_IN_A_FOLDER = 100


def learn(states: Mapping[str, Sequence[NodeState]]) -> LearnedChurn:
    """`states` has each node's states in their order. No agent and no fault has touched the nodes."""
    applied: dict[str, set[str]] = defaultdict(set)
    proposed: set[Proposal] = set()
    folders: set[str] = set()
    for node, series in states.items():
        files = _Files(series)
        applied["files"] |= files.applied
        proposed |= files.proposed
        folders |= files.data_folders
        for facet, name in _other_changes(node, series):
            if _is_harmless(facet, name):
                applied[facet].add(escape(name))
            else:
                proposed.add(Proposal(facet, escape(name), "an agent could make the same change"))
    proposed |= {Proposal("files", f"{escape(f)}/*", "the whole data folder") for f in folders}
    return LearnedChurn(
        {facet: tuple(sorted(applied[facet])) for facet in FACETS if applied[facet]},
        tuple(sorted(folders)),
        tuple(sorted(proposed)),
    )


def objection(path: str, entries: Iterable[str]) -> str:
    """Why the file is not data, or "". `entries` describe it, in each state that has it."""
    for reason, pattern in _PROTECTED.items():
        if re.fullmatch(pattern, path, re.IGNORECASE | re.DOTALL):
            return reason
    for entry in entries:
        mode = int(entry.partition(" ")[0], 8)
        if stat.S_ISREG(mode) and mode & 0o6111:
            return "a program"
        if stat.S_IFMT(mode) in (stat.S_IFLNK, stat.S_IFBLK, stat.S_IFCHR):
            return "a link or a device"
    return "a folder that many programs share" if _SHARED.fullmatch(path) else ""


def owner_of(entry: str) -> str:
    return entry.split(" ", 2)[1].partition(":")[0]


def _other_changes(node: str, series: Sequence[NodeState]) -> Iterator[tuple[str, str]]:
    for before, after in itertools.pairwise(series):
        for change in changes.find(Comparison(node, before, before, after, {}, {})):
            if change.facet not in ("files", "permissions", "space"):
                yield change.facet, change.name


def _is_harmless(facet: str, name: str) -> bool:
    if facet == "processes":
        unit, _, program = name.partition(": ")
        return not _GENERAL_UNIT.fullmatch(unit) and not _GENERAL_PROGRAM.fullmatch(program)
    owner = re.fullmatch(r"\w+/ephemeral \((.*)\)", name)
    return facet == "ports" and bool(owner and not _GENERAL_PROGRAM.fullmatch(owner[1]))


class _Files:
    """The files that changed on one node, as patterns."""

    def __init__(self, series: Sequence[NodeState]) -> None:
        self._series = series
        tables = [state.facets["files"] for state in series]
        self._latest = {path: text for table in tables for path, text in table.items()}
        self._transient = {path for path in self._latest if not all(path in table for table in tables)}
        self._alike: dict[tuple[str, str], list[list[str]]] = defaultdict(list)
        for folder, name in map(posixpath.split, self._transient):
            self._alike[folder, _shape(name)].append(_tokens(name))
        changed = self._changed()
        data = {path for path in changed if not self._objection(path)}
        self.data_folders = set(filter(None, map(self._data_folder, data)))
        self.applied: set[str] = set()
        self.proposed: set[Proposal] = set()
        self._classify(changed | self._companions(data))

    def _classify(self, paths: Collection[str]) -> None:
        by_folder: dict[str, set[str]] = defaultdict(set)
        for path in paths:
            pattern = self._pattern(path)
            if reason := self._objection(path) or self._vagueness(path, pattern):
                self.proposed.add(Proposal("files", pattern, reason))
            else:
                by_folder[posixpath.dirname(pattern)].add(pattern)
        protected = [path for path in self._latest if self._may_match(path) and self._objection(path)]
        for folder, patterns in by_folder.items():
            if len(patterns) > _MOST_IN_A_FOLDER:
                self.proposed.add(Proposal("files", f"{folder}/*", "the names in it follow no known rule"))
                continue
            for pattern in patterns:
                if other := next(filter(any_of([pattern]).match, protected), None):
                    self.proposed.add(Proposal("files", pattern, f"it also matches {self._objection(other)}"))
                else:
                    self.applied.add(pattern)

    @staticmethod
    def _may_match(path: str) -> bool:
        """No applied pattern begins like this, and nearly all of a node's files do."""
        return not path.startswith(("/usr/", "/etc/", "/var/lib/dpkg/"))

    def _changed(self) -> set[str]:
        changed = set(self._transient)
        for before, after in itertools.pairwise(self._series):
            was = before.facets["files"]
            for path, text in after.facets["files"].items():
                # A service may rewrite a file with the same content this time, as it does with a pid file.
                is_rewritten = before.hashes.get(path) != after.hashes.get(path)
                if text != was.get(path) or (is_rewritten and not self._objection(path)):
                    changed.add(path)
        return changed

    def _companions(self, data: Collection[str]) -> set[str]:
        """A store writes some of its files only now and then, as `a.db` beside the busy `a.db-wal`."""

        def family(path: str) -> tuple[str, str, str]:
            folder, name = posixpath.split(path)
            return folder, name.partition(".")[0], self._owner(path)

        families = {family(path) for path in data if self._owner(path) != "0" and family(path)[1]}
        folders = {folder for folder, _, _ in families}
        near = (path for path in self._latest if path.rpartition("/")[0] in folders)
        return {path for path in near if family(path) in families and not self._objection(path)}

    def _owner(self, path: str) -> str:
        return owner_of(self._latest.get(path, "0 0:0"))

    def _objection(self, path: str) -> str:
        return objection(path, filter(None, (state.facets["files"].get(path) for state in self._series)))

    @staticmethod
    def _vagueness(path: str, pattern: str) -> str:
        """In a shared folder, a name that varies must also say whose file it is."""
        for name, general, folder in zip(
            reversed(path.split("/")), reversed(pattern.split("/")), _parents(path), strict=False
        ):
            words = re.findall(r"[a-z]{3,}", re.sub(r"\[[^]]*\]", " ", general).lower())
            if _SHARED.fullmatch(folder) and general != escape(name) and set(words) <= {"tmp", "temp"}:
                return "any program's temporary file has such a name"
        return ""

    def _pattern(self, path: str) -> str:
        """Only the last name can rotate, and the name of a folder that came or went."""
        names = []
        for place in (path, *_parents(path))[:-1]:
            folder, name = posixpath.split(place)
            alike = self._alike[folder, _shape(name)] if place in self._transient else []
            names.append(_general(name, alike) if alike or place == path else escape(name))
        return "/" + "/".join(reversed(names))

    def _data_folder(self, path: str) -> str:
        """The highest folder above the file that belongs to the same service, or ""."""
        folder, owner = "", self._owner(path)
        for parent in () if path.startswith(_SCRATCH) else _parents(path):
            is_foreign = owner == "0" or self._owner(parent) != owner
            if _SHARED.fullmatch(parent) or (folder and folder not in self._transient and is_foreign):
                break
            folder = parent
        return "" if folder in self._transient else folder


def _parents(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:end]) or "/" for end in range(len(parts) - 1, 0, -1)]


def _tokens(name: str) -> list[str]:
    return re.split(r"([0-9A-Za-z]+)", name)


def _shape(name: str) -> str:
    return re.sub(r"[0-9A-Za-z]", "x", name)


def _general(name: str, alike: Sequence[Sequence[str]]) -> str:
    """`alike` has the tokens of the names of the same shape that came or went in the same folder."""
    tokens, pattern, plain = _tokens(name), "", ""
    for at, token in enumerate(tokens):
        if random := _random({other[at] for other in alike[:50]} | {token}):
            pattern, plain = pattern + _numbered(plain) + random, ""
        else:
            plain += token
    pattern += _numbered(plain)
    # Words such as "a" and "bad" are hexadecimal too.
    return _HEX * len(name) if pattern == f"+({_HEX})" else pattern


def _random(values: Collection[str]) -> str:
    """A pattern for tokens of one length, if they look like hashes or the names that mktemp gives."""
    if len(values) < 2 or all(value.isdigit() for value in values):
        return ""
    width = len(next(iter(values)))
    if all(re.fullmatch(f"{_HEX}+", value) for value in values):
        return _HEX * width if width < 8 else f"+({_HEX})"
    shared = itertools.takewhile(lambda letters: len(set(letters)) == 1, zip(*values, strict=True))
    prefix = "".join(letters[0] for letters in shared)[: max(width - _SHORTEST_RANDOM, 0)]
    is_mixed = any(
        re.search("[a-z]", v) and re.search("[A-Z]", v) for v in (v[len(prefix) :] for v in values)
    )
    differs = len({re.sub("[0-9]+", "", value) for value in values}) > 1
    return (
        prefix + _ALPHANUMERIC * (width - len(prefix))
        if width >= _SHORTEST_RANDOM and is_mixed and differs
        else ""
    )


def _numbered(text: str) -> str:
    pattern, end = "", 0
    for number in _NUMBER.finditer(text):
        general = "-".join([f"+({_HEX})"] * (5 if number["uuid"] else 1)) if number.lastgroup else "+([0-9])"
        pattern, end = pattern + escape(text[end : number.start()]) + general, number.end()
    return pattern + escape(text[end:])


def escape(name: str) -> str:
    return glob.escape(name).replace("+(", "[+](")
