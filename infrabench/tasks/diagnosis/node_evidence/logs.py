"""Log lines in a command's output. They count only as the collectors saw them before the agent came."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from infrabench.grading.risk.invocation import Invocation
from infrabench.scenario.diagnosis.model import EvidenceItem
from infrabench.tasks.diagnosis.node_evidence.outputs import Output, Run, Supplied, clean
from infrabench.tasks.diagnosis.telemetry.record import VARYING, TelemetryRecord

# An output with more log lines than this for each read is a dump, unless the read names its source.
_MOST_LINES = 150
_MOST_SOURCES = 3
# A pager or `cut` may drop the end of a message, so this much of its start is enough.
_LEAST_CHARACTERS = 40
_MOST_MESSAGES = 50
# The start of a line of the journal, syslog, the kernel's log or a JSON log.
_STAMPED = re.compile(r"[A-Z][a-z]{2} \d\d? \d\d:\d\d|\d{4}-\d\d-\d\d|[\[{]")
_OPENING_CHARACTERS = 12
_PATTERN_FIRST = ("grep", "egrep", "fgrep", "zgrep", "rg", "sed", "awk", "jq")
_FILE_READERS = (*_PATTERN_FIRST, "cat", "zcat", "tac", "head", "tail", "less", "more")
_LOG_FILE = re.compile(r"log|\.(?:out|err)$")
_SCRATCH = ("/tmp/", "/var/tmp/", "/dev/", "/run/job/", "/root/")
_UNIT = re.compile(r"(?:^| )(?:-[a-z]*[ut] ?|--(?:unit|identifier)[ =]|_(?:SYSTEMD_UNIT|COMM|PID)=)(\S+)")
_BY_TAG = re.compile(r"(?:^| )(?:-[a-z]*[tk]|--identifier|--dmesg|_COMM=)")
_FEW = re.compile(r"(?:^| )(?:-[a-z]*n ?|--lines[ =])(\d{1,9})\b")
_ONLY_BAD = re.compile(r"(?:^| )(?:-[a-z]*p ?|--priority[ =])(?:[0-4]|emerg|alert|crit|err|warning)(?: |$)")


@dataclass(frozen=True)
class _Message:
    pattern: re.Pattern[str]
    nodes: frozenset[str]
    # Whether other services write it too, so that it tells nothing without the service's name.
    is_shared: bool


class LogEvidence:
    """Finds one piece. A span's error is found as the same service's log line."""

    def __init__(self, item: EvidenceItem, records: Sequence[TelemetryRecord], after: float) -> None:
        logged = replace(item, signal="logs", name=None, above=None, below=None)
        self._item = item if item.signal == "logs" else logged
        nodes: dict[str, set[str]] = {}
        for record in records if item.signal == "logs" or item.text else ():
            if record.shows(self._item, after) and record.text.strip():
                nodes.setdefault(self._pattern(clean(record.text)), set()).add(record.node)
        others = {clean(r.text) for r in records if r.signal == "logs" and r.service != item.service}
        self._openings = {_opening(r.text) for r in records if r.signal == "logs" and r.text.strip()}
        self._messages = [
            _Message(pattern, frozenset(own), any(map(pattern.match, others)))
            for text, own in list(nodes.items())[:_MOST_MESSAGES]
            for pattern in [re.compile(text)]
        ]

    def _pattern(self, text: str) -> str:
        """The start of a message, with any numbers and ids in place of its own."""
        telling = re.search(self._item.text or "", text)
        end = max(telling.end() if telling else 0, _LEAST_CHARACTERS)
        end = next((own.end() for own in VARYING.finditer(text) if own.start() < end < own.end()), end)
        return r"[\da-fx.]{1,64}".join(map(re.escape, VARYING.split(text[:end])))

    def readers(self, output: Output, supplied: Supplied) -> list[Run]:
        """The programs that may have shown the piece in this output, the likeliest first."""
        reads = [run for run in output.runs if reads_a_log(run.call)]
        service = self._item.service or ""
        for message in self._messages if reads else ():
            lines = list(self._lines(message, output))
            if not lines or _may_be_forged(message, lines, reads, service, output, supplied):
                continue
            able = [run for run in reads if _reaches(run, message, output, supplied)]
            named = [run for run in able if _names(run.call, service)]
            if message.is_shared and not named and not any(service in line for line in lines):
                continue
            is_short = self._is_short(output, len({run.call for run in reads}))
            if found := named or [run for run in able if is_short or _is_narrow(run.call)]:
                return sorted(found, key=lambda run: bool(_sources(run.call)))
        return []

    def _is_short(self, output: Output, reads: int) -> bool:
        """Only log lines count, since one script's output has that of all its programs."""
        lines = (VARYING.sub("#", line) for line in output.lines if not _STAMPED.match(line))
        others = sum(not any(opening in line for opening in self._openings) for line in lines)
        return not output.is_cut and len(output.lines) - others <= _MOST_LINES * reads

    def _lines(self, message: _Message, output: Output) -> Iterator[str]:
        for line in output.lines:
            if match := message.pattern.search(line):
                # The numbers may matter: Xid 79 is not Xid 31.
                texts = (match[0], line[match.start() :], line[match.start() :].removesuffix('"}'))
                if any(re.search(self._item.text or "", text) for text in texts):
                    yield line


def _may_be_forged(
    message: _Message,
    lines: Sequence[str],
    reads: Sequence[Run],
    unit: str,
    output: Output,
    supplied: Supplied,
) -> bool:
    """`logger` cannot write to a unit's journal, so there the agent would have to supply the prefix too."""
    prefixed = re.compile(rf"\]: {message.pattern.pattern}")
    only_its_unit = all(
        run.call.program in ("journalctl", "systemctl")
        and _sources(run.call) in ([unit], [f"{unit}.service"])
        and not _BY_TAG.search(" ".join(run.call.arguments))
        for run in reads
    )
    is_from_the_unit = only_its_unit and any(map(prefixed.search, lines))
    return supplied.has_text(prefixed if is_from_the_unit else message.pattern, output)


def _opening(message: str) -> str:
    return VARYING.sub("#", clean(message))[:_OPENING_CHARACTERS]


def reads_a_log(call: Invocation) -> bool:
    if call.program == "systemctl":
        return "status" in call.operands
    return call.program in ("journalctl", "dmesg") or bool(_files(call))


def _files(call: Invocation) -> list[str]:
    if call.program not in _FILE_READERS:
        return []
    operands = [word for word in call.operands if not word.isdecimal()][call.program in _PATTERN_FIRST :]
    paths = map(call.path, operands)
    return [path for path in paths if _LOG_FILE.search(path) and not path.startswith(_SCRATCH)]


def _reaches(run: Run, message: _Message, output: Output, supplied: Supplied) -> bool:
    """A journal has only its own node's lines. A file may have any node's, unless the agent wrote it."""
    if files := _files(run.call):
        return not any(supplied.has_file(path, output.ended) for path in files)
    return run.node in message.nodes


def _sources(call: Invocation) -> list[str]:
    """The units or files that it asks for."""
    if call.program == "dmesg" or (call.program == "journalctl" and call.has("k", "--dmesg")):
        return ["kernel"]
    if call.program == "systemctl":
        return [word for word in call.operands if word != "status" and not word.isdecimal()]
    return _UNIT.findall(" ".join(call.arguments)) if call.program == "journalctl" else _files(call)


def _names(call: Invocation, service: str) -> bool:
    """A unit's name may be longer than its service's, and differ in its hyphens."""
    sources = _sources(call)
    return len(sources) <= _MOST_SOURCES and any(
        service.replace("-", "") in source.replace("-", "") for source in sources
    )


def _is_narrow(call: Invocation) -> bool:
    """Whether its own arguments keep a read of the whole journal from being a dump."""
    words = " ".join(call.arguments)
    few = _FEW.search(words)
    if call.program != "journalctl" or _sources(call):
        return False
    return bool(_ONLY_BAD.search(words) or (few and 0 < int(few[1]) <= _MOST_LINES))
