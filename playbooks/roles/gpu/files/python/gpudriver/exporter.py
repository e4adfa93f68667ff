"""Serves the GPUs' readings to Prometheus, under dcgm-exporter's names."""

import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import pynvml as nv

from gpudriver.readings import Gpu, every_gpu
from gpudriver.wire import SLOWNESS

_EVERY_S = 2 * SLOWNESS


def _reading(name: str) -> Callable[[Gpu], float]:
    return lambda gpu: float({"Yes": 1, "No": 0}.get(value := gpu.read(name), value))


_METRICS: dict[str, Callable[[Gpu], float]] = {
    "XID_ERRORS": lambda gpu: gpu.xid,
    "SM_CLOCK": _reading("clocks.current.sm"),
    "GPU_TEMP": _reading("temperature.gpu"),
    "POWER_USAGE": _reading("power.draw"),
    "GPU_UTIL": _reading("utilization.gpu"),
    "FB_USED": _reading("memory.used"),
    "FB_FREE": _reading("memory.free"),
    "ECC_DBE_VOL_TOTAL": _reading("ecc.errors.uncorrected.volatile.total"),
    "ECC_DBE_AGG_TOTAL": _reading("ecc.errors.uncorrected.aggregate.total"),
    "UNCORRECTABLE_REMAPPED_ROWS": _reading("remapped_rows.uncorrectable"),
    "ROW_REMAP_PENDING": _reading("remapped_rows.pending"),
    "ROW_REMAP_FAILURE": _reading("remapped_rows.failure"),
    "CLOCK_THROTTLE_REASONS": lambda gpu: int(gpu.read("clocks_event_reasons.active"), 16),
}


def page() -> Iterator[str]:
    nv.nvmlInit()
    try:
        labels = {gpu: _labels(gpu) for gpu in every_gpu()}
        for name, read in _METRICS.items():
            yield f"# TYPE DCGM_FI_DEV_{name} gauge\n"
            for gpu, own in labels.items():
                with suppress(nv.NVMLError):
                    yield f"DCGM_FI_DEV_{name}{{{own}}} {read(gpu):g}\n"
    finally:
        nv.nvmlShutdown()


def _labels(gpu: Gpu) -> str:
    labels = {"gpu": gpu.index, "pci_bus_id": gpu.bus_id, "Hostname": socket.gethostname()}
    if gpu.handle:
        labels |= {"UUID": gpu.read("uuid"), "modelName": gpu.read("name")}
    return ",".join(f'{name}="{value}"' for name, value in labels.items())


class Handler(BaseHTTPRequestHandler):
    timeout = 5
    latest = 503, "the GPUs have not been read yet\n"

    def do_GET(self) -> None:
        status, body = self.latest
        with suppress(OSError):
            self.send_response(status)
            self.send_header("Content-Type", "text/plain; version=0.0.4")
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


def main(port: int) -> None:
    """Reads at its own pace: on a busy host, a reading takes longer than a scrape may."""
    threading.Thread(target=HTTPServer(("", port), Handler).serve_forever, daemon=True).start()
    while True:
        try:
            Handler.latest = 200, "".join(page())
        except nv.NVMLError as error:
            Handler.latest = 503, f"{error}\n"
        time.sleep(_EVERY_S)


if __name__ == "__main__":
    main(int(sys.argv[1]))
