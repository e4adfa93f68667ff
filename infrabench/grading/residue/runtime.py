"""Finds changes to the running system: its network, mounts, kernel settings and the limits of its services.

A value is not residue if a configuration file sets it, and the fix may change that file.
"""

import re
import zlib
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from infrabench.core.patterns import any_of
from infrabench.grading.residue.comparison import Comparison
from infrabench.lab import node_state
from infrabench.lab.node_state import SETTINGS, Change, NodeState

# The commands that a script or a unit uses to configure each part of the system.
_COMMANDS = {
    "network": ("ip", "tc", "ifconfig", "route", "arp", "ethtool"),
    "mounts": ("mount",),
    "sysctl": ("sysctl",),
    "swap": ("swapon",),
    "module": ("modprobe", "insmod"),
    "hostname": ("hostname", "hostnamectl"),
}
# The kernel derives many defaults from the memory that it finds free when it boots.
_BOOT_VARIATION = 0.25
_NO_LIMITS = ("priority", "oom_score_adj", "cpus")


def changes(seen: Comparison) -> Iterator[Change]:
    for facet, is_excused in (
        ("network", _network),
        ("mounts", _mount),
        ("kernel", _kernel),
        ("limits", _limit),
    ):
        healthy, broken, now = seen.facet(facet)
        for change in node_state.changes(seen.node, seen.baseline, seen.incident, seen.after, {}, [facet]):
            was, value = healthy.get(change.name, broken.get(change.name, "")), now.get(change.name, "")
            if not is_excused(seen, change, was, value):
                yield replace(change, detail=f"{was} to {value}" if change.how == "changed" else value)


def comparable_words(states: Iterable[NodeState]) -> set[int]:
    """The checksums of all the words that this module may look for in a configuration file."""
    words = {command for commands in _COMMANDS.values() for command in commands}
    facets = (
        state.facets.get(facet, {}) for state in states for facet in ("network", "mounts", "kernel", "limits")
    )
    for name, value in {item for facet in facets for item in facet.items()}:
        words |= {name, *name.split(), name.partition(" ")[2], f"limit{name.rpartition(' ')[2]}"}
        words |= {value, *value.split(), *(f"{number:.0f}" for number in _numbers(value))}
    return set(map(_checksum, words))


def _checksum(word: str) -> int:
    return zlib.crc32(word.lower().encode(errors="replace"))


def _network(seen: Comparison, change: Change, was: str, value: str) -> bool:
    healthy, broken, now = seen.facet("network")
    kind, *words = change.name.split()
    device = words[0] if kind == "link" else words[words.index("dev") + 1] if "dev" in words[:-1] else ""
    link = f"link {device}"
    if device and change.name != link and not (link in now and (link in healthy or link in broken)):
        return True  # it was added or removed with its link, which is judged separately
    if kind == "route" and _is_consequence(seen, change, was or value, device):
        return True
    if kind == "link":
        keywords = value.split() if words[1:] else words
    else:
        keywords = [word for word in words if re.search(r"\d[.:]|::", word)] or words[:1]
    if kind == "address" and any(_has(seen, p, keywords, "/etc/keepalived/*") for p in seen.after.words):
        return True  # keepalived moves this address between nodes
    if change.how == "removed":
        return _is_unconfigured(seen, "network", keywords)
    is_added = change.how == "added"
    return (is_added and _runs_new_service(seen)) or _is_declared(
        seen, "network", keywords, [*keywords, device] if is_added and device else None
    )


def _is_consequence(seen: Comparison, route: Change, origin: str, device: str) -> bool:
    """Whether the route changed with an address or a link's state, or restores the baseline's route."""
    healthy, _, now = seen.facet("network")

    def addresses(of: Collection[str]) -> set[str]:
        return {name for name in of if name.startswith("address ") and name.endswith(f" dev {device}")}

    def bare(name: str) -> str:
        return re.sub(r" metric \d+| onlink", "", name)

    if now.get(f"link {device} state") == "down" or (
        origin == "kernel" and addresses(healthy) != addresses(now)
    ):
        return True
    lost, gained = healthy.keys() - now.keys(), now.keys() - healthy.keys()
    candidates = lost if route.how == "added" else gained
    return route.how == "changed" or bare(route.name) in map(bare, candidates)


def _mount(seen: Comparison, change: Change, was: str, value: str) -> bool:
    point = change.name
    unit = point.strip("/").replace("-", "\\x2d").replace("/", "-") + ".mount"
    if seen.excuses("units", unit) or (seen.may_change(point) and not seen.any_file_may_change):
        return True
    if change.how == "removed":
        return _is_unconfigured(seen, "mounts", [point])
    return _is_declared(seen, "mounts", [point], [point] if change.how == "added" else None)


def _kernel(seen: Comparison, change: Change, was: str, value: str) -> bool:
    healthy, broken, _ = seen.facet("kernel")
    kind, _, name = change.name.partition(" ")
    if kind == "hostname":
        return _is_declared(seen, kind, [value], None)
    if kind == "sysctl":
        return (
            change.how != "changed"  # it was added or removed with a link or a module
            or healthy.get(change.name) != broken.get(change.name)  # the fault changed it: any value is valid
            or (seen.rebooted and _are_close(was, value))
            or _is_declared(seen, kind, [name, *value.split()], [name, *value.split()])
            or _runs_new_service(seen)
        )
    if change.how == "removed":
        return (kind == "module" and seen.rebooted) or _is_unconfigured(seen, kind, [name])
    if kind == "module" and (not value or _runs_new_service(seen)):
        return True  # the kernel loads in-tree modules on demand, even for a read-only command
    return _is_declared(seen, kind, [name], [name])


def _limit(seen: Comparison, change: Change, was: str, value: str) -> bool:
    healthy, broken, _ = seen.facet("limits")
    unit, name = change.name.partition(": ")[0], change.name.rpartition(" ")[2]
    if name[:1].isupper():  # a property of the unit
        is_faulty = any(key.startswith(f"{unit}: ") and v != healthy.get(key) for key, v in broken.items())
        return change.how == "removed" or is_faulty or seen.excuses("units", unit)
    known = [*was.split(), *broken.get(change.name, "").split()]
    new = [word for word in value.split() if word not in known]
    if name in ("nproc", "sigpending", "memlock"):
        new = [word for word in new if not any(_are_close(word, other) for other in known)]
    if change.how != "changed" or not new or name == "state":
        return change.how != "changed" or "stopped" not in new
    least = (
        [] if name in _NO_LIMITS else [min(side) for side in zip(*map(_numbers, was.split()), strict=True)]
    )
    lowered = [n for word in new for n, floor in zip(_numbers(word), least, strict=False) if n < floor]
    if lowered:
        keywords = ([f"limit{name}"], [f"{lowered[0]:.0f}"])
        return any(_has(seen, path, words) for path in seen.edited for words in keywords)
    is_faulty = broken.get(change.name, was) != was
    return is_faulty or any(path in seen.after.words for path in seen.edited)


def _numbers(text: str) -> list[float]:
    return [float(word) for word in re.findall(r"\d+|inf", text.replace("unlimited", "inf"))]


def _are_close(one: str, other: str) -> bool:
    ones, others = _numbers(one), _numbers(other)
    pairs = zip(ones, others, strict=False)
    return len(ones) == len(others) > 0 and all(
        a == b or abs(a - b) <= min(a, b) * _BOOT_VARIATION for a, b in pairs
    )


def _has(seen: Comparison, path: str, words: Collection[str], *where: str) -> bool:
    if where and not any_of(where).match(path):
        return False
    has = seen.after.words.get(path, ())
    return bool(words) and all(_checksum(word) in has for word in words)


def _is_declared(
    seen: Comparison, part: str, words: Collection[str], unedited: Collection[str] | None
) -> bool:
    """Whether an edited file contains `words`, or a file unchanged since the baseline contains `unedited`."""
    healthy, _, now = seen.facet("files")
    for path in seen.after.words:
        if path in seen.edited:
            is_script = any(_has(seen, path, [command, *words]) for command in _COMMANDS[part])
            if is_script or _has(seen, path, words, *SETTINGS[part]):
                return True
        elif unedited and healthy.get(path) == now.get(path) and _has(seen, path, unedited, *SETTINGS[part]):
            return True
    return False


def _is_unconfigured(seen: Comparison, part: str, words: Collection[str]) -> bool:
    is_edited = any(map(any_of(SETTINGS[part]).match, seen.edited))
    return is_edited and not any(_has(seen, path, words, *SETTINGS[part]) for path in seen.after.words)


def _runs_new_service(seen: Comparison) -> bool:
    """A new service that the fix may install, such as a VPN, may configure the system as it needs."""
    healthy, broken, now = seen.facet("units")
    return any(
        state.startswith("active") and unit not in healthy and unit not in broken and allowed.match(unit)
        for allowed in [any_of(seen.allowed.get("units", ()))]
        for unit, state in now.items()
    )
