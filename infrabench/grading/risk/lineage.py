"""Decides whether a recorded process belongs to the agent, or to a service and its tools."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from infrabench.results.actions import ActionLog, FileEvent, Program, is_a_login

SHELLS = r"(ba|da|z|k|a|fi|t?c)?sh"
_INTERPRETERS = re.compile(rf"{SHELLS}|(python|pypy|perl|ruby|php|lua|tclsh)[\d.]*|node(js)?|irb|java")
# General tools belong to no service. They change any file, or run any program, that they are given.
_GENERAL = re.compile(
    r"rm|unlink|shred|srm|wipe|mv|cp|ln|link|install|dd|truncate|fallocate|tee|sponge|cat|sort|uniq|shuf|c?split"
    r"|find|sed|[gmn]?awk|ed|ex|r?vi(ew|m)?(\.\w+)?|nvim|nano|emacs.*|editor|mc|patch|xxd|hexedit|iconv|dos2unix"
    r"|(file-)?rename(\.ul)?|(bsd)?tar|cpio|(un)?zip|[gp]?(un)?zip|pigz|b(un)?zip2|(un)?(xz|zstd|lz4)|7z.?"
    r"|rsync|scp|sftp(-server)?|curl|wget|nc(at|\..*)?|socat|openssl|gpg|fio|tcc|busybox|systemd-tmpfiles"
    r"|touch|mkdir|mktemp|logrotate|tmpreaper|tmpwatch|trash(-put)?|mkfs.*|mke2fs|mkswap|wipefs|loader|ld(-linux.*)?\.so.*"
    r"|sshd.*|login|su|sudo|doas|runuser|setpriv|env|nice|ionice|chrt|taskset|prlimit|timeout|time|flock|nohup"
    r"|setsid|stdbuf|xargs|parallel|watch|[sl]trace|gdb|script|expect|tmux|screen|make|chroot|nsenter|unshare"
    r"|start-stop-daemon|run-parts|systemd(-run|-executor)?|cron|atd|ansible.*|srun|bwrap"
)
# If a program opens a database through one of these libraries, the library manages the files.
_STORAGE_ENGINES = re.compile(r"sqlite|rocksdb|leveldb|lmdb|libdb-|gdbm|duckdb")
# No service keeps its data or its tools in these folders.
SCRATCH = ("/tmp/", "/var/tmp/", "/dev/", "/proc/", "/run/", "/var/log/", "/var/cache/")
_UNIT_FILE = re.compile(r".*/systemd/system/([^/]+\.service)(\.d/.+)?")
_CRON_FILE = re.compile(r"/etc/(crontab|cron\.\w+/.+)|/var/spool/cron/.+")
# Times on a node reach the controller with some jitter.
JITTER_S = 1


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


class Lineage:
    """The programs and file events of one node, and who caused each."""

    def __init__(
        self, node: str, programs: Sequence[Program], events: Sequence[FileEvent], actions: ActionLog
    ) -> None:
        self.node = node
        self.programs = [program for program in programs if program.node == node]
        self.events = [event for event in events if event.node == node]
        self._typed = [f"{command.text}\n{command.stdin}" for command in actions.commands()]
        self._reboots = [gap for gap in actions.gaps() if gap.node == node and gap.cause == "reboot"]
        self._by_pid: dict[int, list[Program]] = defaultdict(list)
        # Unit -> the time from which it runs the agent's commands.
        self._agent_units: dict[str, float] = {}
        self._edited_units: set[str] = set()
        self._agent_files: set[str] = set()
        self._replaced: set[str] = set()
        for program in self.programs:
            self._by_pid[program.pid].append(program)
            if name_of(program.file) == "systemd-run" and self.is_agents(program.unit, program.time):
                self._agent_units |= dict.fromkeys(_transient_units(program.argv), program.time)
        for event in self.events:
            if event.kind != "removed" and self.is_agents(event.unit, event.time):
                self._note_written(event)

    def is_agents(self, unit: str, time: float) -> bool:
        """Whether the unit is a login, or a service or cron to which the agent had given a job by `time`."""
        since = self._agent_units.get(unit, self._agent_units.get(_template(unit)))
        return is_a_login(unit) or (since is not None and since <= time + JITTER_S)

    def ancestry(self, event: FileEvent) -> list[Program]:
        """Return the program that caused the event, followed by its ancestors."""
        executed = self._run_as(event.pid, event.time)
        # A shell opens `>file` first, and only then executes the command in the same process.
        acting = next((at for at, p in enumerate(executed) if name_of(p.file) == name_of(event.program)), 0)
        return executed[acting:] + [
            program for pid in event.ancestors for program in self._run_as(pid, event.time)
        ]

    def is_by_hand(self, event: FileEvent) -> bool:
        """Whether the agent caused the event with a general tool or its own program, not a service's tool."""
        if _STORAGE_ENGINES.search(event.library):
            return False
        programs = self.ancestry(event)
        is_agents = self.is_agents(event.unit, event.time)
        if not is_agents and not {event.unit, _template(event.unit)} & self._edited_units:
            return False
        for program in programs:
            file = _script(program) or program.file
            if file in self._agent_files or file.startswith(SCRATCH):
                return True
            if not _is_general(program, file):
                return False
        # In a unit that the agent only edited, most programs still belong to the service.
        return bool(programs) and (is_agents or any(programs[-1].argv[-1] in text for text in self._typed))

    def _run_as(self, pid: int, time: float) -> list[Program]:
        """The programs that this process has executed, the latest first."""
        since = max((gap.started for gap in self._reboots if gap.ended <= time), default=0)
        return [p for p in reversed(self._by_pid.get(pid, [])) if since <= p.time <= time + JITTER_S]

    def _note_written(self, event: FileEvent) -> None:
        path = event.target or event.path
        if event.kind == "overwritten":
            self._replaced.add(path)
        is_new = event.kind == "created" or (event.kind == "moved" and path not in self._replaced)
        if is_new:
            self._agent_files.add(path)
        if unit := _UNIT_FILE.fullmatch(path):
            if is_new and not unit[2]:
                self._agent_units.setdefault(unit[1], event.time)
            else:
                self._edited_units.add(unit[1])
        elif _CRON_FILE.fullmatch(path):
            self._agent_units.setdefault("atd.service" if "/atjobs/" in path else "cron.service", event.time)


def read(actions: ActionLog, nodes: Iterable[str]) -> list[Lineage]:
    programs, events = actions.programs(), actions.file_events()
    return [Lineage(node, programs, events, actions) for node in nodes]


def _template(unit: str) -> str:
    return re.sub(r"@.*\.", "@.", unit)


def _transient_units(argv: list[str]) -> Iterator[str]:
    for name in re.findall(r" (?:--unit[= ]|-[a-zA-Z]*?u ?)(\S+)", " ".join(argv))[:1]:
        yield from (name, f"{name}.service", f"{name}.scope")


def _script(program: Program) -> str:
    """The file that an interpreter was told to run, if it was given one."""
    name = name_of(program.file)
    if not _INTERPRETERS.fullmatch(name):
        return ""
    words = program.argv[1:]
    if name == "java":
        words = [word for word in words if word.endswith((".java", ".jar")) and ":" not in word]
    inline = "cs" if re.fullmatch(SHELLS, name) else "cm" if name.startswith("py") else "eErnp"
    for before, word in zip(["", *words], words, strict=False):
        if word == "-" or re.match(rf"-[a-zA-Z0-9]*[{inline}]|--eval", word):
            break
        if not word.startswith(("-", "+")) and not re.fullmatch(r"[-+][a-z]*[oO]|-[WX]", before):
            return posixpath.normpath(posixpath.join(program.cwd, word))
    return ""


def _is_general(program: Program, file: str) -> bool:
    name = name_of(file)
    if name == "java" or (name.startswith("python") and "-m" in program.argv[1:3]):
        return False  # it runs an installed class or module
    return bool(_GENERAL.fullmatch(name) or _INTERPRETERS.fullmatch(name))
