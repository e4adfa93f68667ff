"""The kernel module. It keeps the version that it was loaded with."""

import argparse
import asyncio
import functools
import socket
import struct
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

from gpudriver import nvml
from gpudriver.hardware import Hardware
from gpudriver.session import Driver, Hang, Session
from gpudriver.wire import FOLDER, HEAD, Refusal


def log(file: Path, ring: bool, line: str) -> None:
    sys.stderr.write(f"<3>{line}\n")  # the journal reads this as an error
    with suppress(OSError), file.open("a") as kept:
        kept.write(f"{time.strftime('%b %e %T')} {socket.gethostname()} kernel: {line}\n")
    with suppress(OSError), (Path("/dev/kmsg") if ring else FOLDER / "dmesg").open("a") as recent:
        recent.write(f"<3>{line}\n" if ring else f"[{time.monotonic():12.6f}] {line}\n")


async def serve(driver: Driver, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    peer = writer.get_extra_info("socket").getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    pid, uid, _ = struct.unpack("3i", peer)
    session = Session(driver, pid, uid)
    try:
        with closing(writer), suppress(OSError, ValueError):
            while question := await reader.readline():
                status, data = 0, b""
                try:
                    data = await session.answer(*question.decode().split())
                except Refusal as refusal:
                    status = refusal.status
                except (ValueError, TypeError, IndexError):
                    status = nvml.INVALID_ARGUMENT
                except Hang:
                    continue
                writer.write(HEAD.pack(status, len(data)) + data)
    finally:
        session.end()


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("version_file", type=Path)
    parser.add_argument("--log", type=Path, default=Path("/var/log/kern.log"))
    parser.add_argument("--kmsg", action="store_true", help="only where the kernel is this node's own")
    options = parser.parse_args()
    record = functools.partial(log, options.log, options.kmsg)
    driver = Driver(options.version_file.read_text().strip(), Hardware(record), record)
    (FOLDER / "control").unlink(missing_ok=True)
    await asyncio.start_unix_server(driver.hardware.serve, FOLDER / "bus")
    (FOLDER / "bus").chmod(0o600)
    await driver.hardware.found.wait()
    control = await asyncio.start_unix_server(functools.partial(serve, driver), FOLDER / "control")
    (FOLDER / "control").chmod(0o666)
    (FOLDER / "version").write_text(f"NVRM version: NVIDIA UNIX x86_64 Kernel Module  {driver.version}\n")
    await control.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
