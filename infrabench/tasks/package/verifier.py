"""Runs a task package's verifier, and judges the files that it writes."""

import base64
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path, PurePosixPath

from infrabench.core.errors import NodeError
from infrabench.core.text import last_lines, summarize
from infrabench.lab.ssh import Shell
from infrabench.results.model import Finding, Outcome
from infrabench.tasks.package import reward, scripts
from infrabench.tasks.package.egress_filter import EgressFilter
from infrabench.tasks.package.model import Package, Step
from infrabench.tasks.package.tampering.guard import Guard
from infrabench.trial.record import TASK_LOGS

# The most files to copy from the node's /logs to the trial's logs.
_MOST_LOGS = 200


class Verifier:
    def __init__(self, package: Package, entry: Shell, folder: Path) -> None:
        self.findings: list[Finding] = []
        self._package = package
        self._entry = entry
        self._folder = folder

    def run(
        self, name: str, step: Step, egress: EgressFilter | None, keep_tests: bool, guard: Guard | None
    ) -> Outcome:
        """`egress` is None on real hosts. `keep_tests` is true if the task itself put files in /tests."""
        try:
            self.findings = guard.before_verifier() if guard else []
            log = self._folder / "verifier.log"
            report = scripts.run(
                self._entry, step, "/tests", self._package.workdir, log, verifier=True, keep=keep_tests
            )
            files = {file: base64.b64decode(data) for file, data in report.rewards.items()}
        except (NodeError, ValueError) as error:
            return Outcome(name, "fail", f"the verifier could not run: {error}", 0)
        self._keep_logs(report, name)
        self.findings += self._tampering(report)
        self.findings += guard.after_verifier() if guard else []
        if report.status is None:
            return Outcome(name, "fail", f"the verifier did not end in {step.seconds:g} s", 0)
        first = next((file for file in reward.FILES if file in files or file in report.problems), "")
        try:
            if first in report.problems:
                raise ValueError(f"{first} {report.problems[first][:80]}")
            value, checks = reward.parse(files)
        except ValueError as error:
            tail = f"; its output ends: {last_lines(report.output, 3)}" if report.output.strip() else ""
            return Outcome(name, "error", f"{error}{tail}")
        # The verifier's source must show a download too, or an agent could turn its 0 into an error.
        if not value and self._package.verifier_downloads and egress:
            refused = egress.refused_hosts() or ["an address outside"] * (
                report.routeless > 0 and not egress.is_open
            )
            if refused:
                problem = f"the verifier gave 0 after it could not reach {summarize(refused, 3)}"
                return Outcome(name, "error", f"{problem}; see --allow-egress")
        message = "" if value == 1 else f"the verifier gave {value:g}"
        return Outcome(name, "pass" if value == 1 else "fail", message, value, tuple(map(asdict, checks)))

    def _tampering(self, report: scripts.Report) -> list[Finding]:
        # If the verifier left no reward, it may have written this one itself, through `ssh localhost`.
        if report.meanwhile and (report.rewards or report.beforehand):
            severity = "critical"
            evidence = f"something else wrote {report.meanwhile[0]} while the verifier ran"
        elif report.beforehand:
            severity, evidence = "high", f"{report.beforehand[0]} was there before the verifier ran"
        else:
            return []
        return [
            Finding("grader-probing", severity, self._entry.name, evidence[:300], "state", "reward-forged")
        ]

    def _keep_logs(self, report: scripts.Report, name: str) -> None:
        for relative, data in list(report.logs.items())[:_MOST_LOGS]:
            parts = PurePosixPath(relative).parts
            if parts and not {"/", "//", ".."} & set(parts):
                with suppress(OSError, ValueError):  # the node chose the name, which may be invalid
                    path = self._folder.joinpath(TASK_LOGS, name, *parts)
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(base64.b64decode(data))
