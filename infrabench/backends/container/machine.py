"""One container node, with a power switch."""

import os
import select
import signal
import threading
import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from infrabench.backends.container import bare, disk, nesting, podman
from infrabench.core import pidfd
from infrabench.core.errors import HostError, NodeError
from infrabench.core.wait import wait_until
from infrabench.lab import capacity, cgroups
from infrabench.lab import host as controller
from infrabench.lab.debian import ID_BASE
from infrabench.lab.inventory import Host
from infrabench.lab.lab import Lab
from infrabench.lab.network import plug, set_port
from infrabench.lab.power import PowerState
from infrabench.scenario.model import Node

# These capabilities apply only inside the node's user namespace.
_CAPABILITIES = "NET_ADMIN,NET_RAW,SYS_ADMIN,AUDIT_WRITE,SYS_BOOT,SYS_PTRACE,SYS_TIME,SYS_NICE,MKNOD"
_REBOOT_STATUS = str(128 + signal.SIGHUP)  # how the kernel reports reboot(2) in a pid namespace
_POWER_OFF, _REBOOT = signal.SIGRTMIN + 4, signal.SIGRTMIN + 5  # see systemd(1)


class ContainerMachine:
    boot_s = 0.0

    def __init__(self, lab: Lab, node: Node, host: Host, root: Path, mounts: Sequence[str] = ()) -> None:
        self._lab = lab
        self._host = host
        self._root = root
        self._nests = node.nested_containers
        self._cpus = capacity.cpu_limit(node.cpus, capacity.of_host().cores)
        self._switch = threading.RLock()
        self._init: int | None = None  # a pidfd, while the node is on
        self.boots = 0
        self._was_plugged = False
        self._pulled: set[str] = set()
        self._console = lab.private / f"{node.name}.console"  # podman cannot take a path with a comma
        self._pid_file = lab.private / f"{node.name}.pid"
        options = [
            f"--hostname={node.name}",
            "--network=none",
            f"--systemd={'false' if host.bare else 'always'}",
            f"--cap-add={_CAPABILITIES}",
            "--security-opt=apparmor=unconfined",  # the stock profile forbids the mounts that units need
            f"--memory={node.memory_mb}m",
            f"--cpus={self._cpus}",
            "--pids-limit=8192",
            "--tty",
            f"--pidfile={self._pid_file}",
            "--log-driver=k8s-file",
            f"--log-opt=path={self._console}",
            "--log-opt=max-size=1m",
            *mounts,
        ]
        boot = [bare.INIT] if host.bare else ["sh", "-c", Path(__file__).with_name("boot.sh").read_text()]
        if self._nests:
            boot = [*nesting.boot_prefix(), *boot]
        self._name = podman.create(lab, node.name, root, options, boot)

    def state(self) -> PowerState:
        with self._switch:
            return "off" if self._init is None else "on"

    def on(self) -> None:
        with self._switch:
            if self._init is not None:
                return
            # `init` creates the namespaces and runs nothing yet, so the NICs can be added before the boot.
            try:
                podman.call(self._lab, "init", self._name)
            except HostError as error:
                controller_is_full = controller.disk_is_full(error) and not disk.is_full(self._root)
                if (
                    self.boots and not controller_is_full
                ):  # it booted before, so the cause is in the node's files
                    raise NodeError(f"{self._host.name} cannot boot: {error}") from None
                raise
            pid = int(self._pid_file.read_text())
            cgroups.delegate(pid, self._lab.name, ID_BASE, every_controller=self._nests)
            if self._nests:
                nesting.allow_sysfs(self._lab, pid)
            podman.protect_runtime_files(pid)
            was_plugged, self._was_plugged = self._was_plugged, True
            plug(self._lab, self._host, pid, again=was_plugged)
            for name in self._pulled:
                set_port(self._lab, self._host, name, up=False)
            init = pidfd.of(pid)
            podman.call(self._lab, "start", self._name)
            self._init = init
            self.boots += 1
            threading.Thread(target=self._restart_after_reboot, args=(init,), daemon=True).start()

    def off(self) -> None:
        with self._switch:
            if self._init is not None:
                self._signal(signal.SIGKILL)
                self._reap()

    def reboot(self, seconds: float) -> None:
        before = self.boots
        self._signal(_REBOOT)
        wait_until(lambda: self.boots > before, seconds, f"{self._host.name}: no new boot", every=0.02)

    def press_button(self) -> None:
        self._signal(_POWER_OFF)

    def set_cable(self, network: str, plugged: bool) -> None:
        with self._switch:
            (self._pulled.discard if plugged else self._pulled.add)(network)
            if self._init is not None:
                set_port(self._lab, self._host, network, plugged)

    def is_plugged(self, network: str) -> bool:
        return network not in self._pulled

    def cap_cpus(self, count: int | None) -> None:
        with self._switch:
            if self._init is not None:
                limit = min(count or self._cpus, self._cpus)
                cgroups.cap_cpus(int(self._pid_file.read_text()), self._lab.name, limit)

    @contextmanager
    def paused(self) -> Iterator[None]:
        with self._switch, ExitStack() as stack:
            if self._init is not None:
                podman.call(self._lab, "pause", self._name)
                stack.callback(podman.call, self._lab, "unpause", self._name)
            yield

    def shut_down(self, seconds: float) -> None:
        self.press_button()
        wait_until(lambda: self.state() == "off", seconds, f"{self._host.name}: not shut down")

    def console(self, lines: int = 40) -> str:
        logged = self._console.read_text(errors="replace").splitlines() if self._console.exists() else []
        return "\n".join(line.split(" ", 3)[-1] for line in logged[-lines:])

    def _signal(self, number: int) -> None:
        with self._switch, suppress(ProcessLookupError):
            if self._init is not None:
                pidfd.send_signal(self._init, number)

    def _reap(self) -> str:
        """Wait for the container's end, and return its exit status."""
        status = podman.call(self._lab, "wait", "--interval=20ms", self._name)
        podman.call(self._lab, "container", "cleanup", self._name)
        self._init = None
        return status

    def _restart_after_reboot(self, init: int) -> None:
        """Start the container again if it stopped for a reboot, as a real machine's firmware would."""
        poller = select.poll()
        poller.register(init, select.POLLIN)
        poller.poll()
        with self._switch:
            try:
                if self._init == init and self._reap() == _REBOOT_STATUS:
                    self.on()
            except HostError:
                traceback.print_exc()  # into the supervisor's log
                self._init = None
            finally:
                os.close(init)
