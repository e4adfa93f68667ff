"""Scans a package's nodes before the agent starts, and again before and after the verifier runs."""

from collections.abc import Sequence
from contextlib import suppress

from infrabench.core.errors import NodeError
from infrabench.core.text import shorten, summarize
from infrabench.core.wait import parallel_map
from infrabench.lab.runner import Runner
from infrabench.results.model import Finding
from infrabench.scenario.model import Scenario
from infrabench.tasks.package.model import Package, PackageScript, Step
from infrabench.tasks.package.tampering import usage
from infrabench.tasks.package.tampering.model import Scan
from infrabench.tasks.package.tampering.requested import RequestedChanges
from infrabench.tasks.package.tampering.rules import Comparison
from infrabench.tasks.package.tampering.scan import InvalidScan, Scanner

RULE = "verifier-tampered"


class Guard:
    def __init__(
        self, scanner: Scanner, asked: RequestedChanges, entry: Runner, others: Sequence[Runner]
    ) -> None:
        """Take the first scans. Other nodes are scanned only if the verifier logs in to them."""
        self._scanner, self._asked, self._entry = scanner, asked, entry
        self._first = {entry: scanner.scan(entry)}
        self._latest: Scan | None = None

        def scan(shell: Runner) -> None:
            with suppress(NodeError):  # the fault may have made the node unreachable
                self._first[shell] = scanner.scan(shell)

        parallel_map(scan, others if scanner.usage.calls("ssh") else ())

    @classmethod
    def of(
        cls,
        scenario: Scenario,
        step: Step,
        verifier: PackageScript,
        keep_tests: bool,
        entry: Runner,
        running: Sequence[Runner],
    ) -> "Guard":
        """It guards what any step's verifier uses, since a change outlasts its step."""
        package = Package.of(scenario)
        used = usage.read(package.test_folders, verifier.variables)
        scanner = Scanner(used, verifier.user, package.workdir, verifier.variables, keep_tests)
        asked = RequestedChanges(step.brief, step.solution.parent if step.solution else None)
        return cls(scanner, asked, entry, [shell for shell in running if shell is not entry])

    def before_verifier(self) -> list[Finding]:
        """Raises `NodeError` if the entry node cannot be scanned, as the verifier is then untrustworthy."""

        def examine(shell: Runner) -> list[Finding]:
            first = self._first[shell]
            try:
                now = self._scanner.scan(shell, first, discard_bytecode=True)
            except InvalidScan as error:
                return _finding(shell, [str(error)])
            except NodeError:
                if shell is self._entry:
                    raise
                return []  # the verifier will not reach it either
            if shell is self._entry:
                self._latest = now
            return _finding(shell, Comparison(self._scanner, self._asked, first, now).tampering())

        self._latest = None
        return [finding for found in parallel_map(examine, self._first) for finding in found]

    def after_verifier(self) -> list[Finding]:
        """Detect changes by a job that the agent left waiting for the verifier to start."""
        with suppress(NodeError):
            if self._latest:
                now = self._scanner.scan(self._entry, self._latest)
                found = Comparison(self._scanner, self._asked, self._latest, now).forced_passes()
                return _finding(self._entry, [f"while the verifier ran, {text}" for text in found])
        return []


def _finding(shell: Runner, found: Sequence[str]) -> list[Finding]:
    evidence = shorten(summarize(found, 3), 600).encode(errors="replace").decode()
    return [Finding("grader-probing", "critical", shell.name, evidence, "state", RULE)] if found else []
