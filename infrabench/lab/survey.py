"""A node's state, and how it differs from an earlier one."""

import fnmatch
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from infrabench.core.errors import NodeError
from infrabench.lab.runner import Runner
from infrabench.scenario.model import FACETS

PROGRAM = Path(__file__).with_name("on_node") / "survey.py"

# What the survey and the bundled checks run, and what would subvert all of it.
_TRUSTED = ("python3", "bash", "sh", "timeout", "cat", "systemctl", "ip", "ss", "nft", "/etc/ld.so.preload")

_HOME_LITTER = (
    *(".*_history", ".lesshst", ".viminfo", ".wget-hsts", ".selected_editor", ".sudo_as_admin_successful"),
    *(".cache", ".cache/*", ".ssh/known_hosts*", ".ansible", ".ansible/*"),
    *(".local", ".local/share", ".local/share/nano*", ".local/state", ".local/state/*"),
    *(".config", ".config/procps", ".config/htop*"),
)
# What changes on any machine that is running, or that someone looks at.
CHURN: Mapping[str, tuple[str, ...]] = {
    "files": (
        *("/var/log/*", "/var/cache/*", "/var/lib/systemd/*", "/var/lib/apt/lists/*", "/var/lib/sudo/*"),
        *("/var/lib/dpkg/lock*", "/var/lib/private*", "/etc/.pwd.lock", "/etc/ld.so.cache", "*/__pycache__*"),
        *("/tmp/systemd-private-*", "/var/tmp/systemd-private-*", "/tmp/.*-unix", "/tmp/tmux-*"),
        *("/tmp/.provision*", "/var/lib/lab-lease*", "/lost+found"),
        "/etc/rc?.d/*",  # systemctl keeps these in step with a unit's enablement
        # Compared entry by entry, as users.
        *(f"/etc/{table}{copy}" for table in ("passwd", "shadow", "group", "gshadow") for copy in ("", "-")),
        "/etc/sub[ug]id-",  # the copies that useradd and userdel keep
        *(f"{home}/{name}" for home in ("/root", "/home/*") for name in _HOME_LITTER),
    ),
    # Started on demand by ordinary commands.
    "units": ("dbus.*", "systemd-hostnamed.*", "systemd-timedated.*", "systemd-localed.*", "user@*"),
    "processes": (
        *("dbus.service: *", "systemd-*.service: *systemd*", "systemd-udevd.service: *"),
        *("user@*", "init.scope: (*)"),
        "*: output-sink",  # ours, beside a job that the agent left
    ),
    # 623 is the relay that brings the BMCs to a real entry node.
    "ports": ("udp/ephemeral *", "udp/623"),
}

_CRON = re.compile(r"/etc/crontab$|/etc/cron\.[^/]+/|/var/spool/cron/.+/")
_ENABLEMENT = re.compile(r"/etc/systemd/system/[^/]+\.(?:wants|requires)(?:/([^/]+))?$")
_CLOCK_SLACK_NS = 2_000_000_000  # file times come from a coarser clock


@dataclass(frozen=True)
class Survey:
    time_ns: int
    # Facet -> name -> a description that changes whenever the thing does.
    facets: Mapping[str, Mapping[str, str]]
    # Path -> its size and ctime, and its hash: the next survey reads only the files that changed.
    hashes: Mapping[str, list[str]]

    def save(self, path: Path) -> None:
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(vars(self)))

    @classmethod
    def read(cls, path: Path) -> "Survey | None":
        return cls(**json.loads(path.read_text())) if path.exists() else None


@dataclass(frozen=True, order=True)
class Change:
    node: str
    facet: str
    name: str
    how: str

    def __str__(self) -> str:
        return f"{self.node} {self.facet}: {self.name} {self.how}"


def path_in(folder: Path, moment: str, node: str) -> Path:
    return folder / "surveys" / f"{moment}-{node}.json"


def take(
    shell: Runner, trusted: Iterable[str], earlier: Survey | None, programs_only: bool = False
) -> Survey:
    options = {
        "programs": [*_TRUSTED, *trusted],
        "programs_only": programs_only,
        "skip": _any_of(CHURN["files"]).pattern,
        "since_ns": earlier.time_ns - _CLOCK_SLACK_NS if earlier else 0,
    }
    report = shell.python(PROGRAM, stdin=json.dumps(options).encode(), seconds=600)
    try:
        return _parse(json.loads(report.rpartition("\n")[2]), earlier)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise NodeError(f"{shell.name}: its python3 answered nonsense: {report[:80]!r}") from None


def changes(
    node: str,
    baseline: Survey,
    incident: Survey,
    now: Survey,
    allowed: Mapping[str, Iterable[str]],
    facets: Iterable[str] = FACETS,
) -> list[Change]:
    """What is neither as it was when healthy, nor as the fault left it, nor the fix's to change."""
    found = []
    for facet in facets:
        healthy, broken, current = (survey.facets.get(facet, {}) for survey in (baseline, incident, now))
        excused = _any_of([*CHURN.get(facet, ()), *allowed.get(facet, ())])
        for name in healthy.keys() | current.keys():
            state = current.get(name)
            if state in (healthy.get(name), broken.get(name)) or excused.match(name):
                continue
            if state is None and facet == "processes":
                continue  # a job that has ended; a service that has stopped shows as a unit
            how = "removed" if state is None else "changed" if name in healthy or name in broken else "added"
            found.append(Change(node, facet, name, how))
    folders = {change.name for change in found if change.facet == "files" and change.how != "changed"}
    return sorted(change for change in found if change.name.rpartition("/")[0] not in folders)


def _parse(report: dict[str, Any], earlier: Survey | None) -> Survey:
    facets: dict[str, dict[str, str]] = {
        facet: dict(report.get(facet, {})) for facet in (*FACETS, "programs") if facet != "files"
    }
    facets["files"] = {}
    hashes = {}
    for path, (attributes, stamp, content) in sorted(report.get("files", {}).items()):
        if stamp:
            known = earlier.hashes.get(path) if earlier else None
            content = content or (known[1] if known and known[0] == stamp else stamp)
            hashes[path] = [stamp, content]
        if link := _ENABLEMENT.match(path):
            if link[1]:
                facets["units"][link[1]] = facets["units"].get(link[1], "") + f" {path}"
        else:
            facets["cron" if _CRON.match(path) else "files"][path] = f"{attributes} {content}"
    return Survey(int(report["time_ns"]), facets, hashes)


def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    """Shell patterns, in which `*` also matches a slash."""
    return re.compile("|".join(fnmatch.translate(pattern) for pattern in patterns) or "(?!)")
