"""What a container node needs to run containers of its own. Only a node that asks for it gets this."""

from contextlib import suppress
from pathlib import Path

from infrabench.lab.lab import Lab
from infrabench.scenario.model import Node, Volume

# overlayfs cannot keep its layers on the node's root, which is an overlay too. The kubelet cannot measure it.
_VOLUMES = (Volume("/var/lib/containerd", 4096, 65536), Volume("/var/lib/kubelet", 1024, 16384))
_INOTIFY = Path("/proc/sys/fs/inotify/max_user_instances")
_INOTIFY_INSTANCES = 1024


def volumes_for(node: Node) -> list[Volume]:
    """The volumes that the node needs beside its own."""
    declared = [Path(volume.path) for volume in node.volumes]
    return [
        volume
        for volume in (_VOLUMES if node.nested_containers else ())
        if not any(map(Path(volume.path).is_relative_to, declared))
    ]


def boot_prefix() -> list[str]:
    """It comes before the node's usual first command."""
    return ["unshare", "--cgroup", "sh", "-c", Path(__file__).with_name("nesting.sh").read_text(), "sh"]


def allow_sysfs(lab: Lab, pid: int) -> None:
    """Let a privileged container mount the node's sysfs for writing. Call it before the node starts.

    The first mount has made the file system of this network namespace read-only, and only the real root can
    change that. The files still belong to the real root, except those of the node's own NICs.
    """
    remount = "mount -t sysfs sysfs /sys/kernel && mount -o remount,rw /sys/kernel"
    lab.run(["nsenter", f"--net=/proc/{pid}/ns/net", "unshare", "--mount", "sh", "-c", remount])


def raise_inotify_limit() -> None:
    """All labs share one user's instances. A cluster takes about 60, and the usual limit is 128."""
    with suppress(OSError):  # the controller may itself be a container
        if int(_INOTIFY.read_text()) < _INOTIFY_INSTANCES:
            _INOTIFY.write_text(str(_INOTIFY_INSTANCES))
