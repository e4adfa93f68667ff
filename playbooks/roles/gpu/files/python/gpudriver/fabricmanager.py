"""The fabric manager. No job starts without it, and it runs only at the driver's exact version."""

import sys
import time
from contextlib import suppress
from pathlib import Path

from gpudriver.wire import Line


def main(version: str) -> None:
    while True:
        with suppress(OSError):
            line = Line(version)
            if (loaded := line.ask("DriverVersion").rstrip(b"\0").decode()) != version:
                sys.exit(
                    f"fabric manager's driver interface version {version} does not match "
                    f"the driver's version {loaded}; install the matching package"
                )
            line.ask("ManageFabric")
            sys.stdout.write("All GPUs and NVSwitches are configured for NVLink traffic.\n")
            line.await_end()
        time.sleep(0.2)


if __name__ == "__main__":
    main(Path(sys.argv[1]).read_text().strip())
