"""Running many trials."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Protocol

from infrabench.core import interrupt
from infrabench.core.errors import InputError, Interrupted
from infrabench.core.wait import wait_until
from infrabench.results.events import Listener
from infrabench.results.model import TrialResult
from infrabench.scenario.folder import RESULTS
from infrabench.trial.trial import ABORTED, Plan, run_trial


class Audience(Protocol):
    """Called from each trial's own thread."""

    def listener(self, label: str) -> Listener: ...

    def finished(self, result: TrialResult, folder: Path) -> None: ...


def run_all(plans: Sequence[Plan], out: Path, jobs: int, audience: Audience) -> list[TrialResult]:
    """The results, in the order of the plans. An interrupt tears every lab down before it is raised."""
    for folder in {plan.scenario.folder for plan in plans}:
        if out.resolve().is_relative_to(folder) and not out.resolve().is_relative_to(folder / RESULTS):
            raise InputError(
                f"--out: results in {out} would change the scenario's digest; use {folder / RESULTS}"
            )
    try:
        out.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"--out: {out}: {error.strerror}; name a folder that can be written") from None

    def run(plan: Plan) -> TrialResult:
        interrupt.check()
        try:
            result = run_trial(plan, out, audience.listener(plan.label))
        except Exception:  # not even a result could be written, so the others stop too
            interrupt.request()
            raise
        audience.finished(result, out / result.trial_id)
        if result.grade.error == ABORTED:  # the next trial would let the same agent in again
            interrupt.request()
        return result

    with ThreadPoolExecutor(max_workers=jobs) as pool:
        futures = [pool.submit(run, plan) for plan in plans]
        # Polled, because a signal that lands on another thread would not wake a blocked main thread.
        with interrupt.shielded():
            wait_until(lambda: all(future.done() for future in futures), float("inf"), "still running")
    for future in futures:
        if (failure := future.exception()) and not isinstance(failure, Interrupted):
            raise failure
    return [future.result() for future in futures]
