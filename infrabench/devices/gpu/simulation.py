"""One node's simulated GPUs in the supervisor, and their SSH connection to the node's driver."""

from pathlib import Path

import paramiko

from infrabench.core import pace
from infrabench.core.files import write_json
from infrabench.core.wait import hold
from infrabench.devices.gpu.board import Board
from infrabench.devices.gpu.bus import LONGEST_REPORT, Bus
from infrabench.devices.gpu.fixture import Condition, record_path
from infrabench.devices.gpu.profile import profile
from infrabench.lab.backend import Cluster
from infrabench.lab.hardware import Counted
from infrabench.lab.node_channel import NodeChannel
from infrabench.lab.ssh import Shell
from infrabench.results.probes import ProbeLog

# The link gives socat a different name in `ps`, so that `pkill socat` misses it.
_CONNECT = (
    "sh -c 'cat /proc/sys/kernel/random/boot_id; ln -sf $(command -v socat) /run/gpu-bus-relay; "
    "exec /run/gpu-bus-relay - UNIX:/run/gpu/bus,retry=50,interval=0.1'"
)
_SILENCE_S = 6


class GpuSimulation:
    def __init__(self, node: str, folder: Path, cluster: Cluster, *, model: str, count: int) -> None:
        self._folder = folder
        self._machine = cluster.machines[node]
        self._shell = Shell(cluster.inventory, node)
        self._boot: object = None
        self._power_ons = 0
        self._was_cut = False
        board = Board(profile(model), node, count)
        self.bus = Bus(board, self._save)
        self._save(board)

    def connect(self) -> None:
        channel = NodeChannel(self._shell, retry_s=0.3, reachable=self._shell.listens)
        channel.keep_running(lambda: _CONNECT, self._serve)

    def lost_power(self) -> None:
        self._was_cut = True

    def _serve(self, channel: paramiko.Channel) -> None:
        channel.settimeout(_SILENCE_S * pace.slowness())
        reports = channel.makefile("rb")
        if boot_id := reports.readline(100):
            # Root can forge a boot id, so it is used only if the backend cannot count boots.
            self._handle_boot(self._machine.boots if isinstance(self._machine, Counted) else boot_id)
        while report := reports.readline(LONGEST_REPORT):
            channel.sendall(self.bus.answer(report))
            hold(0.02)  # a node must not keep the controller busy

    def _handle_boot(self, boot: object) -> None:
        if boot == self._boot:
            return
        commands = ProbeLog(self._folder).power_commands()
        ons = sum((c.node, c.command, c.before) == (self._shell.name, "on", "off") for c in commands)
        if self._boot is not None:
            with self.bus.held() as board:
                board.boot(after_power_cut=self._was_cut or ons > self._power_ons)
        self._boot, self._power_ons, self._was_cut = boot, ons, False

    def _save(self, board: Board) -> None:
        known = [Condition(gpu.serial, {f.cause: f.remedy for f in gpu.faults}) for gpu in board.gpus]
        write_json(record_path(self._folder, self._shell.name), [vars(gpu) for gpu in known])
