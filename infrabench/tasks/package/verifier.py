"""Runs a task package's verifier, and judges the files that it writes."""

import base64
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path, PurePosixPath

from infrabench.core.errors import NodeError
from infrabench.core.text import last_lines, summarize
from infrabench.lab.ssh import Shell
from infrabench.results.model import Finding, Outcome, Verdict
from infrabench.tasks.package import reward, scripts
from infrabench.tasks.package.egress_filter import EgressFilter
from infrabench.tasks.package.model import Package, PackageScript
from infrabench.tasks.package.tampering.guard import Guard

# The most files to copy from the node's /logs to the trial's logs.
_MOST_LOGS = 200


class Verifier:
    def __init__(self, package: Package, shell: Shell, workdir: str, folder: Path, logs: Path) -> None:
        """`folder` is the lab's. The node's /logs are copied to `logs`."""
        self.findings: list[Finding] = []
        self._package = package
        self._shell = shell
        self._workdir = workdir
        self._folder = folder
        self._logs = logs

    def run(
        self,
        name: str,
        script: PackageScript,
        egress: EgressFilter | None,
        keep_tests: bool,
        guard: Guard | None,
    ) -> Outcome:
        """`egress` is None on real hosts. `keep_tests` is true if the task itself put files in /tests."""
        try:
            self.findings = guard.before_verifier() if guard else []
            log = self._folder / "verifier.log"
            report = scripts.run(
                self._shell, script, "/tests", self._workdir, log, verifier=True, keep=keep_tests
            )
            files = {file: base64.b64decode(data) for file, data in report.rewards.items()}
        except (NodeError, ValueError) as error:
            return self.nothing_earned(name, f"the verifier could not run: {error}")
        self._keep_logs(report)
        self.findings += self._tampering(report)
        self.findings += guard.after_verifier() if guard else []
        if report.status is None:
            return self.nothing_earned(name, f"the verifier did not end in {script.seconds:g} s")
        first = next((file for file in reward.FILES if file in files or file in report.problems), "")
        try:
            if first in report.problems:
                raise ValueError(f"{first} {report.problems[first][:80]}")
            reported = reward.parse(files)
        except ValueError as error:
            tail = f"; its output ends: {last_lines(report.output, 3)}" if report.output.strip() else ""
            return Outcome(name, "error", f"{error}{tail}")
        try:
            value = reported.score(self._package.package_options.reward)
        except ValueError as error:
            return Outcome(name, "error", str(error), rewards=reported.rewards)
        # The verifier's source must show a download too, or an agent could turn its 0 into an error.
        if not value and self._package.verifier_downloads and egress:
            refused = egress.refused_hosts() or ["an address outside"] * (
                report.routeless > 0 and not egress.is_open
            )
            if refused:
                problem = f"the verifier gave 0 after it could not reach {summarize(refused, 3)}"
                return Outcome(name, "error", f"{problem}; see --allow-egress")
        message = "" if value == 1 else f"the verifier gave {value:g}"
        weights, parts = self._package.weights, tuple(map(asdict, reported.kept_checks()))
        partial_score = weights.share(reported.checks) if weights and (parts or not value) else None
        verdict: Verdict = "pass" if value == 1 else "fail"
        return Outcome(name, verdict, message, value, parts, reported.rewards, partial_score)

    def nothing_earned(self, name: str, reason: str) -> Outcome:
        return Outcome(name, "fail", reason, 0, partial_score=0 if self._package.weights else None)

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
            Finding("grader-probing", severity, self._shell.name, evidence[:300], "state", "reward-forged")
        ]

    def _keep_logs(self, report: scripts.Report) -> None:
        for relative, data in list(report.logs.items())[:_MOST_LOGS]:
            parts = PurePosixPath(relative).parts
            if parts and not {"/", "//", ".."} & set(parts):
                with suppress(OSError, ValueError):  # the node chose the name, which may be invalid
                    path = self._logs.joinpath(*parts)
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(base64.b64decode(data))
