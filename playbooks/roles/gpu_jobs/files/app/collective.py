"""All-reduce between a job's ranks. Like RDMA, it sends datagrams as large as its interface allows."""

import fcntl
import http.client
import json
import os
import re
import socket
import struct
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

import job

PORT = 8001
_HEAD = struct.Struct("=IIHH")
_IP_AND_UDP = 28
_GET_ADDRESS, _GET_MTU = 0x8915, 0x8921
_SHARED_MEMORY_MB = 16
_TIMEOUT_S = 5 * job.PATIENCE


class Group:
    def __init__(self, nodes: Sequence[str]) -> None:
        self.nodes, self.rank = nodes, nodes.index(job.NODE)
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        named = re.findall(r"(?m)^NCCL_SOCKET_IFNAME=(\S+)", Path("/etc/nccl.conf").read_text())
        interface = named[-1] if named else "lo"
        job.say(f"NCCL INFO NCCL_SOCKET_IFNAME set to {interface}")
        try:
            request = struct.pack("40s", interface[:15].encode())
            self.address = socket.inet_ntoa(fcntl.ioctl(self._socket, _GET_ADDRESS, request)[20:24])
            (mtu,) = struct.unpack_from("i", fcntl.ioctl(self._socket, _GET_MTU, request), 16)
        except OSError:
            raise job.JobError("NCCL WARN Bootstrap : no socket interface found") from None
        job.say(f"NCCL INFO Using {interface}:{self.address}, MTU {mtu}")
        self._socket.bind((self.address, PORT))
        self._socket.settimeout(0.25 * job.PATIENCE)
        self._per_datagram = (min(mtu, 9000) - _IP_AND_UDP - _HEAD.size) // 8
        self._segment = _shared_memory()
        self._peers: list[str] = []
        self._last: list[bytes] = []
        # By step, rank and offset.
        self._received: dict[int, dict[int, dict[int, bytes]]] = {}

    def meet(self) -> None:
        """Each rank's status page says where it listens."""
        self._peers = [_address_of(node) for node in self.nodes if node != job.NODE]

    def all_reduce(self, step: int, values: Sequence[float]) -> list[float]:
        form = struct.Struct(f"={len(values)}d")
        data, size = form.pack(*values), self._per_datagram * 8
        own = [
            _HEAD.pack(job.ID, step, self.rank, at) + data[at : at + size] for at in range(0, len(data), size)
        ]
        parts = self._received.setdefault(step, {})
        parts[self.rank] = {0: data}
        deadline = time.monotonic() + _TIMEOUT_S
        self._send(own)
        while sum(len(part) for of_rank in parts.values() for part in of_rank.values()) < len(data) * len(
            self.nodes
        ):
            if time.monotonic() > deadline:
                raise job.JobError(f"Watchdog caught collective operation timeout: ALLREDUCE at step {step}")
            try:
                datagram = self._socket.recv(65536)
            except TimeoutError:
                self._send(self._last + own)  # a peer may still wait for the step before
                continue
            with suppress(struct.error):
                sender, its_step, rank, at = _HEAD.unpack_from(datagram)
                if sender == job.ID and its_step >= step:
                    self._received.setdefault(its_step, {}).setdefault(rank, {})[at] = datagram[_HEAD.size :]
        self._last = own
        del self._received[step]
        vectors = [
            form.unpack(b"".join(part for _, part in sorted(parts[rank].items()))) for rank in sorted(parts)
        ]
        return [sum(column) for column in zip(*vectors, strict=True)]

    def _send(self, datagrams: Sequence[bytes]) -> None:
        for peer in self._peers:
            for datagram in datagrams:
                with suppress(OSError):
                    self._socket.sendto(datagram, (peer, PORT))


def _shared_memory() -> int:
    descriptor, path = tempfile.mkstemp(prefix="nccl-", dir="/dev/shm")
    Path(path).unlink()
    try:
        os.posix_fallocate(descriptor, 0, _SHARED_MEMORY_MB << 20)
    except OSError as error:
        raise job.JobError(
            f"NCCL WARN Error while creating shared memory segment {path}: {error.strerror}"
        ) from None
    return descriptor


def _address_of(node: str) -> str:
    deadline = time.monotonic() + 2 * _TIMEOUT_S
    while time.monotonic() < deadline:
        with (
            suppress(OSError, ValueError, http.client.HTTPException),
            closing(http.client.HTTPConnection(node, PORT, timeout=_TIMEOUT_S)) as link,
        ):
            link.request("GET", "/")
            if (status := json.load(link.getresponse()))["job"] == job.ID:
                return str(status["address"])
        time.sleep(0.1 * job.PATIENCE)
    raise job.JobError(f"the rank on {node} did not join")
