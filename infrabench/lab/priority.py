"""Running a whole lab as one unit of CPU scheduling. At the lowest priority, it gets only idle time."""

from contextlib import suppress
from pathlib import Path

from infrabench.lab import cgroups
from infrabench.lab.lab import Lab

JOIN = 'echo $$ >"$0/cgroup.procs" && exec "$@"'
# Each control file, with its lowest and its usual value. cpu.idle needs Linux 5.15, and yields at once.
_CONTROLS = (("cpu.idle", "1", "0"), ("cpu.weight", "1", "100"), ("cpu.shares", "2", "1024"))


def is_supported() -> bool:
    top = cgroups.cpu_root()
    if cgroups.is_unified():
        return "cpu" in (top / "cgroup.subtree_control").read_text().split()
    return (top / "cpu.shares").exists() and cgroups.accounting_root().is_dir()


def enclose(lab: Lab) -> list[str]:
    """Call it before nodes start. Returns the prefix that puts the supervisor and QEMU in the cgroup."""
    lab.journal.record("cgroup", lab.name)
    prefix = []
    for top in dict.fromkeys((cgroups.cpu_root().resolve(), cgroups.accounting_root().resolve())):
        folder = top / lab.name / "supervisor"
        folder.mkdir(parents=True, exist_ok=True)
        prefix += ["sh", "-c", JOIN, str(folder)]
    return prefix


def lower(lab: Lab) -> None:
    """Call it after `enclose`."""
    control, lowest, _ = _control(lab)
    control.write_text(lowest)


def restore(lab: Lab) -> None:
    with suppress(OSError):  # it has just been torn down
        control, _, usual = _control(lab)
        control.write_text(usual)


def _control(lab: Lab) -> tuple[Path, str, str]:
    for name, lowest, usual in _CONTROLS:
        if (path := cgroups.cpu_root() / lab.name / name).exists():
            return path, lowest, usual
    raise FileNotFoundError(f"the cgroup {lab.name} has no CPU weight; run with --no-prefetch")
