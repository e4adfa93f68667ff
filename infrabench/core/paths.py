"""The locations of bundled files, state and caches."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries these folders inside the package; a checkout has them beside it.
_BUNDLED = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parent

PLAYBOOKS = _BUNDLED / "playbooks"
SCENARIOS = _BUNDLED / "scenarios"
BASES = SCENARIOS / "bases"
VERIFIERS = _BUNDLED / "verifiers"

# Holds sockets and mount points. Unlike the home, it is always short, and a node's mapped root can enter it.
RUNTIME = Path("/run/infrabench")


def home() -> Path:
    return Path(os.environ.get("INFRABENCH_HOME") or "/var/lib/infrabench").expanduser().resolve()
