"""The pytest plugin that runs a gate's checks, and reports a verdict for each."""

import errno
import inspect
import math
import signal
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from infrabench import plugins
from infrabench.core.errors import DeadlineError, HostError, NodeError
from infrabench.core.text import last_lines, shorten
from infrabench.core.wait import wait_until
from infrabench.grading.evidence import Evidence
from infrabench.grading.fixtures import Bmcs, Clients, Node, State
from infrabench.grading.stalls import Deadline
from infrabench.lab.ssh import shells
from infrabench.results import expected
from infrabench.results.model import Outcome, Verdict
from infrabench.scenario.model import Check

_CHECK = pytest.StashKey[Check]()
# Read at import, so that the processes forked for the gates do not each search for entry points.
_DEVICES = plugins.names("devices")
# These mean a bug in a check or a problem on the controller. No output of a node can cause them.
_CHECK_BUGS = (NameError, ImportError, SyntaxError, MemoryError, NotImplementedError)
_CONTROLLER_ERRNOS = (errno.ENOSPC, errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EIO, errno.ENOENT)


class _CheckTimeout(BaseException):
    """This is not an `Exception`, so that no handler in a check or a client catches it."""


class _Params(dict[str, Any]):
    def __missing__(self, key: str) -> Any:
        raise HostError(f"the test needs {key!r}; add it to the check's `with`")


class _Expected(dict[str, list[str]]):
    def __missing__(self, key: str) -> list[str]:
        raise HostError(f"no fault has printed a line `expected {key}: TEXT`; make its script print one")


class _Folder(pytest.Directory):
    """pytest would examine every file of each folder above a check, which takes half of a gate's start."""

    def collect(self) -> Iterator[pytest.Item | pytest.Collector]:
        files = [Path(file) for file in self.config.args]
        for path in sorted({step for file in files for step in (file, *file.parents)} - {self.path}):
            if path.parent != self.path:
                continue
            if path in files:
                yield from self.ihook.pytest_collect_file(file_path=path, parent=self)
            else:
                yield self.ihook.pytest_collect_directory(path=path, parent=self)


def _session_fixture(name: str, make: Callable[[], object]) -> object:
    @pytest.fixture(scope="session", name=name)
    def fixture() -> object:
        return make()

    return fixture


class GatePlugin:
    def __init__(
        self, checks: Sequence[Check], evidence: Evidence, settle_s: float, report: Callable[[Outcome], None]
    ) -> None:
        self._checks = checks
        self._evidence = evidence
        self._settled = Deadline(evidence.folder, settle_s)
        self._report = report
        self._shells = shells(evidence.inventory)

    @pytest.fixture(autouse=True)
    def declared_check(self, request: pytest.FixtureRequest) -> Check:
        check: Check = request.param
        return check

    @pytest.fixture
    def params(self, declared_check: Check) -> Mapping[str, Any]:
        return _Params(declared_check.params)

    @pytest.fixture
    def node(self, nodes: dict[str, Node], params: Mapping[str, Any]) -> Node:
        return nodes[params.get("node", self._evidence.inventory.entry)]

    def pytest_configure(self, config: pytest.Config) -> None:
        """Register the session's fixtures in a module, because pytest 10 refuses them as methods."""
        evidence = self._evidence
        makers: dict[str, Callable[[], object]] = {
            "nodes": self._nodes,
            "clients": lambda: Clients(evidence),
            "state": lambda: State(evidence, self._shells),
            "bmcs": lambda: Bmcs(evidence),
            "scenario": lambda: evidence.scenario,
            "expected": lambda: _Expected(expected.read(evidence.folder)),
            **{name: partial(self._device, name) for name in _DEVICES},
        }
        fixtures = ModuleType("session_fixtures")
        vars(fixtures).update({name: _session_fixture(name, make) for name, make in makers.items()})
        config.pluginmanager.register(fixtures)

    def _nodes(self) -> dict[str, Node]:
        self._evidence.require_lab()
        return {name: Node(shell) for name, shell in self._shells.items()}

    def _device(self, name: str) -> object:
        self._evidence.require_lab()
        if not (make := plugins.load("devices", name).fixture):
            raise HostError(f"the device {name} has no fixture; remove it from the check's arguments")
        return make(self._evidence.folder, self._evidence.scenario)

    def pytest_collect_directory(self, path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        return None if (path / "__init__.py").is_file() else _Folder.from_parent(parent, path=path)

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        test = (metafunc.definition.path.resolve(), metafunc.definition.name)
        if declared := [check for check in self._checks if (check.file, check.function) == test]:
            metafunc.parametrize("declared_check", declared, ids=[c.name for c in declared], indirect=True)

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        for item in items:
            if check := getattr(getattr(item, "callspec", None), "params", {}).get("declared_check"):
                item.stash[_CHECK] = check
        declared = [item for item in items if _CHECK in item.stash]
        items[:] = sorted(declared, key=lambda item: self._checks.index(item.stash[_CHECK]))

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        for check in self._checks if not report.passed else ():
            if check.file.name == report.nodeid.rpartition("/")[2]:
                self._report(
                    Outcome(check.name, "error", f"{check.file}: {last_lines(report.longreprtext, 2)}")
                )

    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool:
        """Retry the check until the gate's settle time is over, so that a slow but correct fix passes."""
        test = pyfuncitem.obj
        arguments = {name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}
        failures: list[BaseException] = []

        def holds() -> bool:
            try:
                with _deadline(self._evidence.scenario.limits.check_s):
                    if test(**arguments) is not None:
                        raise NotImplementedError("a check must assert, and return nothing")
            except (Exception, _CheckTimeout, pytest.fail.Exception) as error:
                failures.append(error)
                return _verdict(error) == "error"
            failures.clear()
            return True

        check, deadline = pyfuncitem.stash[_CHECK], self._settled
        if check.guards_data:  # data may be unreadable for a while, so it gets a full settle time in any gate
            deadline = Deadline(self._evidence.folder, self._evidence.scenario.limits.settle_s)

        def is_decided() -> bool:
            """The last try must start after the deadline. It is not enough that it ends after it."""
            is_last = deadline.has_passed()
            return holds() or is_last

        wait_until(is_decided, math.inf, "not settled", every=0.25)
        if failures:
            raise failures[-1]
        return True

    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> None:
        name = item.stash[_CHECK].name
        if call.excinfo:
            error = call.excinfo.value
            self._report(Outcome(name, _verdict(error) if call.when == "call" else "error", _message(error)))
        elif call.when == "call":
            self._report(Outcome(name, "pass"))


def _verdict(error: BaseException) -> Verdict:
    """Unreachable nodes, timeouts and bad output are failures. As errors, they would give agents a retry."""
    if isinstance(error, NodeError | DeadlineError):
        return "fail"
    if isinstance(error, (*_CHECK_BUGS, HostError, pytest.skip.Exception, pytest.xfail.Exception)):
        return "error"
    return "error" if isinstance(error, OSError) and error.errno in _CONTROLLER_ERRNOS else "fail"


def _message(error: BaseException) -> str:
    if isinstance(error, pytest.FixtureLookupError):
        known = ", ".join(("node", "nodes", "params", "clients", "bmcs", *_DEVICES, "state", "expected"))
        return f"no fixture {error.argname!r}; use {known} or scenario"
    if isinstance(error, AssertionError | HostError | _CheckTimeout | pytest.fail.Exception):
        text = str(error).partition("\nassert ")[0]  # pytest appends the expression to the message
    else:
        text = f"{type(error).__name__}: {error}"
    return shorten(" ".join(text.split()), 600)


@contextmanager
def _deadline(seconds: float) -> Iterator[None]:
    def on_timeout(*_: object) -> None:
        raise _CheckTimeout(f"no answer in {seconds:g} s")

    signal.signal(signal.SIGALRM, on_timeout)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
