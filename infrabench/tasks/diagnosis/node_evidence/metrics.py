"""Finds a metric's value in the output of the usual programs on a node, such as `top` and `df`."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from infrabench.scenario.diagnosis.model import EvidenceItem
from infrabench.tasks.diagnosis.node_evidence.outputs import AgentInput, Output, Run
from infrabench.tasks.diagnosis.telemetry.record import TelemetryRecord

# Node -> process id -> the process's systemd unit.
Processes = Mapping[str, Mapping[str, str]]

_PROCESS_LISTS = ("top", "ps", "htop", "pidstat")
_GPU_TOOLS = ("nvidia-smi", "gpustat", "nvitop", "dcgmi")
_HTTP_CLIENTS = ("curl", "wget")
_CLIENTS = (*_HTTP_CLIENTS, "psql", "mysql", "redis-cli", "nodetool", "ceph", "rabbitmqctl", *_GPU_TOOLS)
# Every run of these is a query, even if it shows no evidence. The other programs can also make changes.
DIAGNOSTIC = (*_PROCESS_LISTS, "systemd-cgtop", "df", "ping", *_GPU_TOOLS)

_NUMBER = r"(?<![\w.:/-])\d+(?:\.\d+)?(?:e[+-]?\d{1,2})?(?![\w.:/-])"
# A printed value may differ from the collected values by this fraction.
_TOLERANCE = 0.25
_COMMON_WORDS = ("bytes", "seconds", "total", "ratio", "count", "info", "node", "service", "dcgm", "dev")


@dataclass(frozen=True)
class _Reading:
    """A value, and the text that it came from. If there is no value, the text itself is the evidence."""

    text: str
    value: float | None = None


@dataclass(frozen=True)
class _Subject:
    """A time series that showed the evidence item before the agent started."""

    record: TelemetryRecord
    # The ids of the service's processes.
    pids: frozenset[str]

    @property
    def labels(self) -> dict[str, str]:
        return dict(pair.partition("=")[::2] for pair in self.record.text.split(",") if pair)


_Parser = Callable[[_Subject, Sequence[str]], Iterator[_Reading]]


@dataclass(frozen=True)
class _Tool:
    programs: Sequence[str]
    parse: _Parser
    # A regular expression that the program's arguments must match.
    arguments: str = ""
    # True if it queries over the network, and so may run on any node.
    is_remote: bool = False
    # Whether it can print a value from its arguments, as `psql -c "SELECT 37"` does.
    can_echo: bool = False


def _matching(pattern: str, convert: Callable[[float], float] | None = None) -> _Parser:
    """`NODE`, `SERVICE` and `MOUNT` in the pattern are replaced with the subject's values."""

    def parse(subject: _Subject, lines: Sequence[str]) -> Iterator[_Reading]:
        record = subject.record
        names = {
            "NODE": record.node,
            "SERVICE": record.service,
            "MOUNT": subject.labels.get("mountpoint", ""),
        }
        filled = re.sub("|".join(names), lambda name: re.escape(names[name[0]]), pattern)
        for match in re.finditer(filled, "\n".join(lines), re.MULTILINE):
            yield _Reading(match[0].rpartition("\n")[2], convert(float(match[1])) if convert else None)

    return parse


def _process_rows(columns: Sequence[str], pattern: str) -> _Parser:
    """Find the service's rows in a process table, where one of `columns` matches `pattern`.

    A table is often cut to its first rows, so the rows need not add up to the metric.
    """

    def parse(subject: _Subject, lines: Sequence[str]) -> Iterator[_Reading]:
        header: list[str] = []
        name = re.compile(rf"\b{re.escape(subject.record.service)}\b")
        for line in lines:
            cells = line.split()
            if "PID" in cells:
                header = cells
                continue
            row = dict(zip(header, cells, strict=False))
            if not header:  # `grep` or `tail` removed the header
                row = _without_header(cells)
            is_row = row.get("PID") in subject.pids or (row.get("PID", "").isdecimal() and name.search(line))
            if is_row and any(re.fullmatch(pattern, row.get(column, "")) for column in columns):
                yield _Reading(line)

    return parse


def _without_header(cells: Sequence[str]) -> dict[str, str]:
    top, ps_aux = "PID USER PR NI VIRT RES SHR S %CPU %MEM", "USER PID %CPU %MEM VSZ RSS TTY STAT"
    return dict(zip((top if cells[0].isdecimal() else ps_aux).split(), cells, strict=False))


def _csv_column(field: str, convert: Callable[[str], float | None]) -> _Parser:
    """Read one column of `nvidia-smi --format=csv`."""

    def parse(_subject: _Subject, lines: Sequence[str]) -> Iterator[_Reading]:
        column = None
        for line in lines:
            cells = [cell.strip() for cell in line.split(",")]
            if places := [at for at, cell in enumerate(cells) if re.match(field, cell)]:
                column = places[0]
                continue
            for cell in cells if column is None else cells[column : column + 1]:
                if (value := convert(cell)) is not None:
                    yield _Reading(line, value)

    return parse


def _amount(unit: str, most: float) -> Callable[[str], float | None]:
    def convert(cell: str) -> float | None:
        match = re.fullmatch(rf"(\d{{1,9}})(?: {unit})?", cell)
        return float(match[1]) if match and float(match[1]) <= most else None

    return convert


def _by_name(subject: _Subject, lines: Sequence[str]) -> Iterator[_Reading]:
    """Find lines with a metric's labels or two words of its name, and a value near the collected ones."""
    record = subject.record
    words = [word for word in re.split("[_:]", record.name.lower()) if word[2:] and word not in _COMMON_WORDS]
    labels = [value for value in subject.labels.values() if not value.isdecimal()]
    values = [value for _, value in record.points] or [record.value or 0]
    low, high = min(values), max(values)
    for line in lines:
        has_name = words and sum(word in line.lower() for word in words) >= min(len(words), 2)
        has_labels = labels and all(label in line for label in labels)
        if has_labels or (has_name and not (labels and record.name in line)):
            for number in map(float, re.findall(_NUMBER, re.sub(r"\{.*\}|(?<=[a-z\"]):", " ", line))):
                if record.name in line or low * (1 - _TOLERANCE) <= number <= high * (1 + _TOLERANCE):
                    yield _Reading(line, number)


def _by_whole_name(subject: _Subject, lines: Sequence[str]) -> Iterator[_Reading]:
    return _by_name(subject, [line for line in lines if line.startswith(subject.record.name)])


def _in_status(line: str) -> _Tool:
    """Match a line under the service's heading in `systemctl status`."""
    others = r"(?:(?!\S \S+\.[a-z]+(?: - |$)).*\n){0,20}?"  # up to the next unit's heading
    return _Tool(["systemctl"], _matching(rf"^\S SERVICE\S*\.service\b.*\n{others}{line}"))


_ABOVE_ZERO = r"(?=.*[1-9])[\d.,]+[kKmMgG]?"
_FREE_SHARE = _matching(r"(\d{1,3})% MOUNT$", lambda used: 1 - used / 100)
_PING = r"^--- NODE\S* ping statistics ---\n"
_UNREACHABLE = (
    _Tool(["ping"], _matching(_PING + r".* 100% packet loss"), is_remote=True),
    _Tool(["ssh"], _matching(r"connect to host NODE\S* port \d+: (?:No route|.*timed out)"), is_remote=True),
    _Tool(["ipmitool"], _matching("Chassis Power is off"), "power|chassis", is_remote=True),
)
_STOPPED = (
    _in_status(r"Active: (?:inactive|failed|activating).*"),
    _Tool(["systemctl"], _matching(r"^(?:\S )?SERVICE\.service \w+ (?:inactive|failed|activating) .*")),
    _Tool(["systemctl"], _matching(r"^(?:inactive|failed)$"), r"is-active .*\bSERVICE\b"),
)
_YES = {"Yes": 1.0, "1": 1.0}.get

# The keys are the metrics and alerts of the bundled roles. `_by_name` finds any other metric.
_TOOLS: Mapping[str, Sequence[_Tool]] = {
    "service:cpu_cores": (
        _Tool(_PROCESS_LISTS, _process_rows(("%CPU", "CPU%", "C", "S"), f"{_ABOVE_ZERO}|R")),
        _Tool(["systemd-cgtop"], _matching(r"\bSERVICE\.service \d+ [\d.]+ .*")),
        _in_status(r"CPU: .*"),
    ),
    "service:memory_bytes": (
        _Tool(_PROCESS_LISTS, _process_rows(("RES", "RSS", "%MEM", "MEM%"), _ABOVE_ZERO)),
        _in_status(r"Memory: .*"),
    ),
    "service:stopped_processes": (_Tool(_PROCESS_LISTS, _process_rows(("S", "STAT"), r"[Tt]\S{0,4}")),),
    "service:up": _STOPPED,
    "service:port_open": _STOPPED,
    "node:up": _UNREACHABLE,
    "NodeDown": _UNREACHABLE,
    "node:disk_free_ratio": (_Tool(["df"], _FREE_SHARE, r"^(?!(?:.* )?(?:-[a-zA-Z]*i|--inodes))"),),
    "node:inodes_free_ratio": (_Tool(["df"], _FREE_SHARE, r"(?:^| )(?:-[a-zA-Z]*i|--inodes)"),),
    "node:ping_seconds": (
        _Tool(["ping"], _matching(r"bytes from NODE\b.* time=(\d+)", lambda ms: ms / 1000), is_remote=True),
        _Tool(["ping"], _matching(_PING + r".*\nrtt \S+ = (\d+)", lambda ms: ms / 1000), is_remote=True),
        _Tool(["tc"], _matching(r"qdisc netem .* delay (\d+)[\d.]*ms", lambda ms: ms / 1000)),
    ),
    "node:ping_loss_ratio": (
        _Tool(
            ["ping"], _matching(_PING + r".* (\d+)[\d.]*% packet", lambda lost: lost / 100), is_remote=True
        ),
        _Tool(["tc"], _matching(r"qdisc netem .* loss (\d+)[\d.]*%", lambda lost: lost / 100)),
    ),
    "DCGM_FI_DEV_GPU_TEMP": (
        _Tool(_GPU_TOOLS, _matching(r"(?:\| \S+ |\| |GPU Current Temp : )(\d{1,3})(?: |°|')?C\b", float)),
        _Tool(_GPU_TOOLS, _csv_column(r"temperature\.gpu$", _amount("C", 125)), r"temperature\.gpu"),
    ),
    "DCGM_FI_DEV_FB_USED": (
        _Tool(_GPU_TOOLS, _matching(r"\b(\d{1,9})(?:MiB / \d+MiB| / \d+ MB)", float)),
        _Tool(_GPU_TOOLS, _matching(r"^Used : (\d{1,9}) MiB", float)),
        _Tool(_GPU_TOOLS, _csv_column(r"memory\.used", _amount("MiB", 1e6)), r"memory\.used"),
    ),
    "DCGM_FI_DEV_ROW_REMAP_PENDING": (
        _Tool(_GPU_TOOLS, _matching(r"^Pending : Yes")),
        _Tool(_GPU_TOOLS, _csv_column(r"remapped_rows\.pending", _YES), r"remapped_rows\.pending"),
    ),
    "DCGM_FI_DEV_ROW_REMAP_FAILURE": (
        _Tool(_GPU_TOOLS, _matching(r"^Remapping Failure Occurred : Yes")),
        _Tool(_GPU_TOOLS, _csv_column(r"remapped_rows\.failure", _YES), r"remapped_rows\.failure"),
    ),
}
# An exporter's whole page is a dump, like a telemetry query for several metrics.
_MOST_SERIES = 40
_SERIES = re.compile(r"[a-zA-Z_:][\w:]*(?:\{.*\})? \S+$")


class MetricEvidence:
    """Finds one evidence item that is a metric or an alert."""

    def __init__(
        self, item: EvidenceItem, records: Sequence[TelemetryRecord], after: float, processes: Processes
    ) -> None:
        self._item = item
        self._subjects = [
            _Subject(record, _pids(record, processes)) for record in records if record.shows(item, after)
        ]

    def readers(self, output: Output, supplied: AgentInput) -> list[Run]:
        """Return the programs that may have shown the item in this output."""
        for subject in self._subjects:
            for tool in self._tools(subject, output):
                runs = [run for run in output.runs if _is_run_of(tool, run, subject.record)]
                for reading in tool.parse(subject, output.lines) if runs else ():
                    is_echo = tool.can_echo and any(reading.value in _numbers_given(run) for run in runs)
                    if not is_echo and self._shows(reading, output, supplied):
                        return runs
        return []

    def _tools(self, subject: _Subject, output: Output) -> Iterator[_Tool]:
        yield from _TOOLS.get(subject.record.name, ())
        series = sum(bool(_SERIES.match(line)) for line in output.lines)
        if self._item.signal == "metrics" and series <= _MOST_SERIES and not output.is_cut:
            # For a known metric, a similar line does not count: it may show a limit, and not the value.
            is_known = subject.record.name in _TOOLS
            programs, parse = (_HTTP_CLIENTS, _by_whole_name) if is_known else (_CLIENTS, _by_name)
            yield _Tool(programs, parse, is_remote=True, can_echo=True)

    def _shows(self, reading: _Reading, output: Output, supplied: AgentInput) -> bool:
        above, below, value = self._item.above, self._item.below, reading.value
        if value is not None and not ((above is None or value > above) and (below is None or value < below)):
            return False
        pattern = re.compile(rf"(?<![\w.-]){re.escape(reading.text)}(?![\w.-])")
        return not supplied.has_text(pattern, output)


def _numbers_given(run: Run) -> list[float]:
    """Return the numbers in the arguments, except 0 and 1, which any statement may contain."""
    return [n for n in map(float, re.findall(_NUMBER, " ".join(run.call.arguments))) if n not in (0, 1)]


def _pids(record: TelemetryRecord, processes: Processes) -> frozenset[str]:
    """A unit's name may have a suffix after the service's name, as in postgresql@15-main."""
    unit = re.compile(rf"{re.escape(record.service)}(?:[@-].*)?\.service")
    return frozenset(pid for pid, name in processes.get(record.node, {}).items() if unit.fullmatch(name))


def _is_run_of(tool: _Tool, run: Run, record: TelemetryRecord) -> bool:
    arguments = tool.arguments.replace("SERVICE", re.escape(record.service))
    return (
        run.call.program in tool.programs
        and (tool.is_remote or record.node in (run.node, ""))
        and bool(re.search(arguments, " ".join(run.call.arguments)))
    )
