"""Runs checks in a new process, so that they inherit no state from other gates and cannot hang the lab."""

import os
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from infrabench.core.ipc import Channel
from infrabench.grading.evidence import Evidence
from infrabench.grading.stalls import Deadline
from infrabench.lab.forks import ForkServer, Place
from infrabench.results.model import Outcome
from infrabench.scenario.model import Check

MODULES = ("infrabench.grading.plugin", "_pytest.helpconfig", "_pytest.skipping", "_pytest.warnings")
# These plugins are disabled, because each one slows down the start or the end of every gate.
_UNUSED_PLUGINS = (
    *("cacheprovider", "faulthandler", "debugging", "unittest", "legacypath", "pastebin", "junitxml"),
    *("doctest", "setuponly", "setupplan", "stepwise", "unraisableexception", "threadexception"),
)
_BEST_TO_WORST = ("pass", "fail", "error")

_Gate = tuple[Sequence[Check], Evidence, float]
_servers: list[ForkServer] = []


def fork_server() -> None:
    """Let the gates start from a copy of this process as it is now. It must have no other thread yet."""
    _servers.append(ForkServer.fork())


def warm_up(modules: Sequence[str]) -> None:
    """Import pytest once, while the nodes boot. Each gate then starts from a fork of that process."""
    _server().preload([*MODULES, *modules])


def _server() -> ForkServer:
    if not _servers or _servers[0].has_ended:
        _servers[:] = [ForkServer.spawn(os.environ)]
        _servers[0].preload(MODULES)
    return _servers[0]


def run_checks(checks: Sequence[Check], evidence: Evidence, settle_s: float) -> list[Outcome]:
    """Return one outcome for each check. A check that never reported is an error, not a pass."""
    if not checks:
        return []
    process, channel = _server().start(_run_pytest, env=os.environ, output=2, place=Place(cwd=Path.cwd()))
    limits = evidence.scenario.limits
    waits = [settle_s, *(limits.settle_s for check in checks if check.guards_data)]
    tries = 2 * len(checks) + 1
    deadline = time.monotonic() + sum(map(Deadline.longest, waits)) + tries * limits.check_s + 60
    reported: list[Outcome] = []
    try:
        with channel, suppress(TimeoutError, ConnectionError):
            channel.send((checks, evidence, settle_s))
            while True:
                reported.append(channel.receive(deadline - time.monotonic()))
    finally:
        process.kill()
    return [
        max(
            (outcome for outcome in reported if outcome.name == check.name),
            key=lambda outcome: _BEST_TO_WORST.index(outcome.verdict),
            default=Outcome(check.name, "error", "pytest never reported on it; see checks.log"),
        )
        for check in checks
    ]


def _run_pytest(channel: Channel[Outcome, _Gate]) -> None:
    import pytest

    from infrabench.grading.plugin import GatePlugin

    checks, evidence, settle_s = channel.receive()
    for name in [name for name in os.environ if name.startswith("PYTEST_")]:
        del os.environ[name]
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    sys.dont_write_bytecode = True
    files = sorted({os.path.abspath(check.file) for check in checks})
    options = ["-c", os.devnull, "--rootdir=/", "--noconftest", "--import-mode=importlib", "-q", "-s"]
    options += ["--tb=line", "--continue-on-collection-errors", *(f"-pno:{name}" for name in _UNUSED_PLUGINS)]
    with (evidence.folder / "checks.log").open("a", encoding="utf-8", errors="replace") as log:
        sys.stdout = sys.stderr = log
        pytest.main([*options, *files], plugins=[GatePlugin(checks, evidence, settle_s, channel.send)])
    os._exit(0)  # a client's threads must not delay the end of the gate
