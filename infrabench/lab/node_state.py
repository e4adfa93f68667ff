"""A node's state, and how it differs from an earlier one."""

import base64
import json
import pickle
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from infrabench.core import pace, records
from infrabench.core.errors import HostError, NodeError, ToolError
from infrabench.core.patterns import any_of
from infrabench.core.text import last_lines
from infrabench.lab.node_script import OUT_OF_MEMORY, NodeScript
from infrabench.lab.runner import Completed, Runner
from infrabench.scenario.model import Scenario

_SCRIPT = Path(__file__).with_name("on_node") / "node_state.py"
_INCLUDED = [_SCRIPT.with_name(name) for name in ("common.py", "file_scan.py", "cluster_objects.py")]

# The programs that this scan and the bundled checks run, and the file that could subvert them all.
_TRUSTED = ("python3", "bash", "sh", "timeout", "cat", "systemctl", "ip", "ss", "nft", "/etc/ld.so.preload")

_HOME_CHURN = (
    *(".*_history", ".lesshst", ".viminfo", ".wget-hsts", ".selected_editor", ".sudo_as_admin_successful"),
    *(".cache", ".cache/*", ".ssh/known_hosts*", ".ansible", ".ansible/*"),
    *(".local", ".local/share", ".local/share/nano*", ".local/state", ".local/state/*"),
    *(".config", ".config/procps", ".config/htop*"),
)
# These things change on any machine that is running, or that someone inspects.
CHURN: Mapping[str, tuple[str, ...]] = {
    "files": (
        *("/var/log/*", "/var/cache/*", "/var/lib/systemd/*", "/var/lib/apt/lists/*", "/var/lib/sudo/*"),
        *("/var/lib/dpkg/lock*", "/var/lib/private*", "/etc/.pwd.lock", "/etc/ld.so.cache", "*/__pycache__*"),
        *("/tmp/systemd-private-*", "/var/tmp/systemd-private-*", "/tmp/.*-unix", "/tmp/tmux-*"),
        *("/tmp/.provision*", "/var/lib/lab-lease*", "/lost+found"),
        *("/var/lib/logrotate/*", "*/.git/index"),  # `git status` writes the index
        "/etc/rc?.d/*",  # systemctl keeps these in step with a unit's enablement
        # These files are compared entry by entry, in the facet "users".
        *(f"/etc/{table}{copy}" for table in ("passwd", "shadow", "group", "gshadow") for copy in ("", "-")),
        "/etc/sub[ug]id-",  # the copies that useradd and userdel keep
        *(f"{home}/{name}" for home in ("/root", "/home/*") for name in _HOME_CHURN),
    ),
    # Ordinary commands start these units on demand.
    "units": ("dbus.*", "systemd-hostnamed.*", "systemd-timedated.*", "systemd-localed.*", "user@*"),
    "processes": (
        *("dbus.service: *", "systemd-*.service: *systemd*", "systemd-udevd.service: *"),
        *("user@*", "init.scope: (*)"),
        "*: output-sink",  # our process, which runs beside a job that the agent left
    ),
    # Port 623 is the BMC relay on a real entry node.
    "ports": ("udp/ephemeral *", "udp/623"),
    # Container engines create these links.
    "network": tuple(
        f"{what} {link}*"
        for what in ("link", "* dev")
        for link in ("veth????", "docker", "br-????????????", "podman", "cni", "cali", "flannel", "virbr")
    ),
    "mounts": (
        *("/run/user/*", "/run/credentials/*", "/proc/sys/fs/binfmt_misc", "/sys/kernel/*", "/sys/fs/*"),
        *("/run/docker/*", "/run/containerd/*", "/run/netns/cni-*", "/run/netns/netns-*", "/snap/*"),
        *("/var/lib/docker/*", "/var/lib/containers/*", "/var/lib/kubelet/*", "/run/snapd/*"),
    ),
    "limits": (
        "user@*",
        "dbus.service: *",
        "systemd-udevd.service: *",
        "*getty*.service: *",
        "ssh*.service: *",
    ),
}
# The files from which a node takes each part of its running state.
SETTINGS: Mapping[str, tuple[str, ...]] = {
    "network": (
        *("/etc/systemd/network/*", "/run/systemd/network/*", "/etc/netplan/*", "/etc/network/interfaces*"),
        *("/etc/NetworkManager/system-connections/*", "/etc/keepalived/*"),
    ),
    "mounts": ("/etc/fstab", "/etc/systemd/system/*mount", "/run/systemd/system/*mount"),
    "sysctl": ("/etc/sysctl.conf", "/etc/sysctl.d/*", "/usr/lib/sysctl.d/*"),
    "swap": ("/etc/fstab", "/etc/systemd/system/*.swap"),
    "module": ("/etc/modules", "/etc/modules-load.d/*", "/etc/modprobe.d/*"),
    "hostname": ("/etc/hostname",),
}
# The facets in which any difference is a change.
PLAIN_FACETS = ("files", "units", "processes", "ports", "cron", "users", "firewall")
_REPORTED = (
    *PLAIN_FACETS,
    *("programs", "network", "mounts", "kernel", "limits", "listeners", "boot"),
    *("objects", "safeguards", "writes"),
)

_CRON = re.compile(r"/etc/crontab$|/etc/cron\.[^/]+/|/var/spool/cron/(?!crontabs$|at\w+$).")
_ENABLEMENT = re.compile(r"/(?:etc|run)/systemd/system/[^/]+\.(?:wants|requires|upholds)(?:/([^/]+))?$")
_CLOCK_SLACK_NS = 2_000_000_000  # file times come from a coarser clock
_START = "\nstate follows\n"
_WALK_S = 480
_LARGEST_REPORT = 1 << 30
_TRIES = 3


@dataclass(frozen=True)
class NodeState:
    time_ns: int
    # Facet -> name -> a description that changes whenever the thing does.
    facets: Mapping[str, Mapping[str, str]]
    # Path -> its size and ctime, and its hash. The next scan reads only the files that changed.
    hashes: Mapping[str, list[str]]
    # Path of a regular file -> its inode, and the bytes that it takes.
    inodes: Mapping[str, list[int]] = field(default_factory=dict)
    # Path -> its capabilities, access control list and flags, if it has any.
    marks: Mapping[str, str] = field(default_factory=dict)
    # Path -> the checksum of its first line, how a process has it open, and whether its disk is full.
    logs: Mapping[str, list[Any]] = field(default_factory=dict)
    # Only `take_last` fills the remaining fields. Path of a configuration file -> its words' checksums.
    words: Mapping[str, list[int]] = field(default_factory=dict)
    # The new privileged programs that are unchanged from their packages.
    packaged: list[str] = field(default_factory=list)
    # For each group of new files that is too large to list: one example path, the owner, and the bytes.
    unlisted: list[list[Any]] = field(default_factory=list)
    # Why the scan did not see every file, or "". Files that it did not see keep their earlier state.
    unfinished: str = ""

    def changed_ns(self, path: str) -> int:
        """The ctime of a regular file."""
        return int(self.hashes[path][0].partition(":")[2])

    def save(self, path: Path) -> None:
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(pickle.dumps(vars(self)))  # a trial reads states often, and JSON takes far longer

    @classmethod
    def read(cls, path: Path) -> "NodeState | None":
        if not path.exists():
            older = path.with_suffix(".json")  # an earlier version started this lab
            return records.read(cls, older) if older.exists() else None
        try:
            return cls(**pickle.loads(path.read_bytes()))
        except (pickle.UnpicklingError, EOFError, ValueError, TypeError) as error:
            raise HostError(f"{path} is damaged: {error}") from None


# By moment ("baseline", "incident" or "after") and node.
NodeStates = Mapping[tuple[str, str], NodeState]


@dataclass(frozen=True, order=True)
class Change:
    node: str
    facet: str
    name: str
    how: str
    detail: str = ""

    def __str__(self) -> str:
        detail = f" ({self.detail})" if self.detail else ""
        return f"{self.node} {self.facet}: {self.name} {self.how}{detail}"


def path_in(folder: Path, moment: str, node: str) -> Path:
    return folder / "surveys" / f"{moment}-{node}.pickle"


def take(
    shell: Runner, trusted: Iterable[str], earlier: NodeState | None, programs_only: bool = False
) -> NodeState:
    """Scan the node, and list every file."""
    taken = _take(shell, trusted, earlier, _WALK_S * pace.slowness(), programs_only=programs_only)
    if taken.unfinished:
        raise HostError(taken.unfinished)
    return taken


def take_cluster(shell: Runner) -> NodeState:
    """Scan only the objects of the Kubernetes cluster, through its entry node."""
    return _take(shell, (), None, 0, programs_only=True, with_cluster=True)


def take_last(shell: Runner, scenario: Scenario, baseline: NodeState, incident: NodeState) -> NodeState:
    """Scan the node after the agent. Many new files add no cost, and it ends within a check's time limit."""
    facets = [
        scan.facets.get(facet, {}) for scan in (baseline, incident) for facet in ("files", "cron", "ignored")
    ]
    bits = bytearray(max(1 << 20, sum(map(len, facets)) * 2))
    for path in (path for facet in facets for path in facet):
        bit = zlib.crc32(path.encode(errors="surrogateescape")) % (len(bits) * 8)
        bits[bit >> 3] |= 1 << (bit & 7)
    return _take(
        shell,
        scenario.trusted_programs,
        incident,
        scenario.limits.check_s * 0.6,
        known=base64.b64encode(zlib.compress(bits, 1)).decode(),
        excused=scenario.may_change["files"],
    )


def _take(
    shell: Runner, trusted: Iterable[str], earlier: NodeState | None, seconds: float, **more: object
) -> NodeState:
    options = {
        "start": _START,
        "programs": [*_TRUSTED, *trusted],
        "programs_only": False,
        "with_cluster": False,
        "ignored": [*CHURN["files"], *shell.churn.get("files", ())],
        "settings": [pattern for patterns in SETTINGS.values() for pattern in patterns],
        "excused": (),
        "known": "",
        "since_ns": earlier.time_ns - _CLOCK_SLACK_NS if earlier else 0,
        "seconds": seconds,
    }
    script = NodeScript.python(_SCRIPT, json.dumps(options | more).encode(), include=_INCLUDED)
    for _ in range(_TRIES):
        done = script.run(shell, seconds=seconds + 120, check=False)
        if not (why := _our_failure(done)):
            shell.require(done, "the scan of its state")
            break
    why = f"{shell.name}: the scan of its state {why or f'took over {seconds:g} s; raise limits.check_s'}"
    try:
        stream = zlib.decompressobj().decompress(done.stdout.partition(_START.encode())[2], _LARGEST_REPORT)
        first, *rest = stream.split(b"\n")[:-1]
        end = json.loads(b'{"finished": false, "unlisted": []}' if done.status else rest.pop())
        batches = (json.loads(line) for line in rest if line.startswith(b"["))
        report = _without(json.loads(first), shell.churn)
        taken = _parse(report, (row for batch in batches for row in batch), earlier)
        unlisted = [[str(path), int(owner), int(size)] for path, owner, size in end["unlisted"]]
        return replace(taken, unlisted=unlisted) if end["finished"] else _completed(taken, earlier, why)
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError, zlib.error):
        if done.status:
            raise ToolError(why) from None
        raise NodeError(f"{shell.name}: its python3 answered nonsense: {done.stdout[:80]!r}") from None


def _our_failure(done: Completed) -> str:
    """Return why our script failed, or "". The agent may be why Python does not start, or gets a signal."""
    if done.status == OUT_OF_MEMORY:
        return "ran out of memory; raise memory_mb"
    if done.status == 1 and _START.encode() in done.stdout:
        return f"crashed: {last_lines(done.stderr.decode(errors='replace'), 1)}"
    return ""


def changes(
    node: str,
    baseline: NodeState,
    incident: NodeState,
    now: NodeState,
    allowed: Mapping[str, Iterable[str]],
    facets: Iterable[str] = PLAIN_FACETS,
) -> list[Change]:
    """List what differs from both the baseline and the incident, and is not among the allowed changes."""
    found = []
    for facet in facets:
        if facet not in PLAIN_FACETS and not all(facet in scan.facets for scan in (baseline, incident, now)):
            continue  # the node lacks the program that reports it, or an older version made the scan
        healthy, broken, current = (scan.facets.get(facet, {}) for scan in (baseline, incident, now))
        excused = any_of([*CHURN.get(facet, ()), *allowed.get(facet, ())])
        for name in differing(healthy, broken, current):
            state = current.get(name)
            if excused.match(name):
                continue
            if state is None and facet == "processes":
                continue  # a job that has ended; a service that has stopped shows as a unit
            how = "removed" if state is None else "changed" if name in healthy or name in broken else "added"
            found.append(Change(node, facet, name, how))
    folders = {change.name for change in found if change.facet == "files" and change.how != "changed"}
    return sorted(change for change in found if change.name.rpartition("/")[0] not in folders)


def differing(healthy: Mapping[str, str], broken: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    """The names whose state is now neither as at the baseline nor as the fault left it."""
    changed = [name for name, state in now.items() if healthy.get(name) != state != broken.get(name)]
    return changed + [name for name in healthy if name not in now and name in broken]


def _without(report: dict[str, Any], churn: Mapping[str, Iterable[str]]) -> dict[str, Any]:
    for facet in report.keys() & churn.keys():
        is_churn = any_of(churn[facet]).match
        report[facet] = {name: value for name, value in report[facet].items() if not is_churn(name)}
    return report


def _parse(report: dict[str, Any], rows: Iterator[list[Any]], earlier: NodeState | None) -> NodeState:
    facets = {
        facet: {name: str(value) for name, value in report[facet].items()}
        for facet in _REPORTED
        if report.get(facet) is not None
    }
    facets |= {"files": {}, "cron": {}, "ignored": {}}
    hashes, inodes, marks, logs, words, packaged, links = {}, {}, {}, {}, {}, [], []
    for path, is_ignored, attributes, stamp, content, inode, size, more in rows:
        if stamp:
            known = earlier.hashes.get(path) if earlier else None
            content = content or (known[1] if known and known[0] == stamp else stamp)
            hashes[path], inodes[path] = [str(stamp), str(content)], [int(inode), int(size)]
        if mark := more.get("marks", earlier.marks.get(path) if earlier else ""):
            marks[path] = str(mark)
        if "log" in more:
            head, opened, is_full = more["log"]
            logs[path] = [head, opened, is_full]
        if "words" in more:
            words[path] = list(map(int, more["words"]))
        if more.get("packaged"):
            packaged.append(path)
        if "/systemd/" in path and (link := _ENABLEMENT.match(path)):
            links += [(link[1], path)] if link[1] else []
        else:
            facet = "ignored" if is_ignored else "cron" if "/cron" in path and _CRON.match(path) else "files"
            facets[facet][path] = f"{attributes} {content}"
    for unit, path in sorted(links):
        facets["units"][unit] = facets["units"].get(unit, "") + f" {path}"
    return NodeState(int(report["time_ns"]), facets, hashes, inodes, marks, logs, words, packaged)


def _completed(part: NodeState, earlier: NodeState | None, why: str) -> NodeState:
    """Complete a partial scan from the earlier one, so that nothing unseen counts as removed or disabled."""
    if earlier is None:
        return replace(part, unfinished=why)
    facets = {f: {**earlier.facets.get(f, {}), **part.facets[f]} for f in ("files", "cron", "ignored")}
    return replace(
        part,
        facets={**part.facets, **facets, "units": earlier.facets["units"]},
        hashes={**earlier.hashes, **part.hashes},
        inodes={**earlier.inodes, **part.inodes},
        marks={**earlier.marks, **part.marks},
        logs={**earlier.logs, **part.logs},
        unfinished=why,
    )
