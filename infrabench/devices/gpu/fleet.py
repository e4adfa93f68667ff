"""A lab's simulated GPUs, each node's on a line that the controller opens over SSH."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import paramiko

from infrabench.core import pace, records
from infrabench.core.files import write_json
from infrabench.core.wait import hold
from infrabench.devices.gpu.board import Board
from infrabench.devices.gpu.bus import LONGEST_REPORT, Bus
from infrabench.devices.gpu.profile import profile
from infrabench.lab.backend import Cluster
from infrabench.lab.hardware import Counted
from infrabench.lab.node_channel import NodeChannel
from infrabench.lab.ssh import Shell
from infrabench.results.probes import ProbeLog
from infrabench.scenario.model import Gpus, Node

# The link gives socat a name of its own in `ps`, so that `pkill socat` misses it.
_CONNECT = (
    "sh -c 'cat /proc/sys/kernel/random/boot_id; ln -sf $(command -v socat) /run/gpu-bus-relay; "
    "exec /run/gpu-bus-relay - UNIX:/run/gpu/bus,retry=50,interval=0.1'"
)
_SILENCE_S = 6


@dataclass(frozen=True)
class Condition:
    """One GPU, as the controller knows it."""

    serial: str
    # The cause of each fault that it has, and the mildest remedy.
    faults: Mapping[str, str]


def conditions(folder: Path, node: str) -> list[Condition]:
    """From the lab's folder. Empty for a node without simulated GPUs."""
    path = _record(folder, node)
    return records.read(list[Condition], path) if path.exists() else []


class Fleet:
    def __init__(self, folder: Path, nodes: Sequence[Node], cluster: Cluster) -> None:
        self._lines = {node.name: _Line(folder, node.name, node.gpus, cluster) for node in nodes if node.gpus}

    def __getitem__(self, node: str) -> Bus:
        return self._lines[node].bus

    def connect(self) -> None:
        for line in self._lines.values():
            line.connect()

    def lost_power(self, node: str) -> None:
        """For a cut that no simulated BMC has recorded."""
        if node in self._lines:
            self._lines[node].was_cut = True


class _Line:
    def __init__(self, folder: Path, node: str, gpus: Gpus, cluster: Cluster) -> None:
        self._folder = folder
        self._machine = cluster.machines[node]
        self._shell = Shell(cluster.inventory, node)
        self._boot: object = None
        self._power_ons = 0
        self.was_cut = False
        board = Board(profile(gpus.model), node, gpus.count)
        self.bus = Bus(board, self._save)
        self._save(board)

    def connect(self) -> None:
        channel = NodeChannel(self._shell, retry_s=0.3, reachable=self._shell.listens)
        channel.keep_running(lambda: _CONNECT, self._converse)

    def _converse(self, channel: paramiko.Channel) -> None:
        channel.settimeout(_SILENCE_S * pace.slowness())
        reports = channel.makefile("rb")
        if boot_id := reports.readline(100):
            # Root can forge a boot id, so it counts only where the backend does not see boots itself.
            self._notice(self._machine.boots if isinstance(self._machine, Counted) else boot_id)
        while report := reports.readline(LONGEST_REPORT):
            channel.sendall(self.bus.answer(report))
            hold(0.02)  # a node must not keep the controller busy

    def _notice(self, boot: object) -> None:
        if boot == self._boot:
            return
        commands = ProbeLog(self._folder).power_commands()
        ons = sum((own.node, own.command, own.before) == (self._shell.name, "on", "off") for own in commands)
        if self._boot is not None:
            with self.bus.held() as board:
                board.boot(after_power_cut=self.was_cut or ons > self._power_ons)
        self._boot, self._power_ons, self.was_cut = boot, ons, False

    def _save(self, board: Board) -> None:
        known = [Condition(gpu.serial, {own.cause: own.remedy for own in gpu.faults}) for gpu in board.gpus]
        write_json(_record(self._folder, self._shell.name), [vars(own) for own in known])


def _record(folder: Path, node: str) -> Path:
    return folder / f"gpus-{node}.json"
