"""The driver's end of the bus. The GPUs' state is at the other end, which is not on this node."""

import asyncio
import json
from collections.abc import Callable
from contextlib import closing, suppress

from gpudriver.device import Device
from gpudriver.wire import SLOWNESS

_EVERY_S = 0.4 * SLOWNESS


class Hardware:
    def __init__(self, log: Callable[[str], None]) -> None:
        self.devices: list[Device] = []
        self.found = asyncio.Event()
        self._log = log
        self._line: asyncio.StreamWriter | None = None
        self._lines_seen = 0
        self._resets: dict[int, asyncio.Future[str]] = {}

    async def reset(self, index: int) -> str:
        """Returns "done", "lost" or "in-use"."""
        order = self._resets.setdefault(index, asyncio.get_running_loop().create_future())
        try:
            return await asyncio.wait_for(asyncio.shield(order), 20 * SLOWNESS)
        finally:
            self._resets.pop(index, None)

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._line = writer  # an older one may be dead without having been closed
        with closing(writer), suppress(OSError, ValueError):
            while self._line is writer:
                orders = {index: order for index, order in self._resets.items() if not order.done()}
                users = {device.index: [own.pid for own in device.contexts] for device in self.devices}
                report = {"users": users, "resets": list(orders), "lines_seen": self._lines_seen}
                writer.write(json.dumps(report).encode() + b"\n")
                view = json.loads(await reader.readline())
                if not self.devices:
                    self.devices = [Device(at, view["model"], shown) for at, shown in enumerate(view["gpus"])]
                    self.found.set()
                for device, shown in zip(self.devices, view["gpus"], strict=True):
                    device.update(shown)
                for self._lines_seen, line in view["log"]:
                    self._log(line)
                for index, order in orders.items():
                    if not order.done():
                        order.set_result(view["resets"][str(index)])
                await asyncio.sleep(_EVERY_S)
