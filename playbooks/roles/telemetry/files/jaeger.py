"""Installs Jaeger from conda-forge in the folder that is named. $CONDA_CHANNEL_ALIAS names a mirror."""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def main(folder: Path) -> None:
    mirror = os.environ.get("CONDA_CHANNEL_ALIAS")
    channel = f"{mirror.rstrip('/')}/conda-forge" if mirror else "conda-forge"
    gateway = rattler.Gateway(cache_dir=folder / "index")
    packages = await rattler.solve([channel], ["jaeger-all-in-one ==1.31.0"], gateway=gateway)
    await rattler.install(packages, folder / "prefix", cache_dir=folder / "cache", show_progress=False)


asyncio.run(main(Path(sys.argv[1])))
os._exit(0)  # its threads can crash the interpreter's shutdown
