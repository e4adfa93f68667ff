"""What each of a certification's trials must show."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from infrabench.core.text import summarize
from infrabench.results.model import TrialResult
from infrabench.scenario.model import Scenario


@dataclass(frozen=True)
class Judgement:
    agent: str
    seed: int
    trial_id: str
    score: float | None
    problems: tuple[str, ...]
    # The fault and its target, if the scenario has several faults. For a twin, "healthy twin".
    incident: str = ""
    # For a control, the checks that it failed.
    caught_by: tuple[str, ...] = ()


def judge(
    scenario: Scenario, results: Sequence[TrialResult], examine_twin: Callable[[TrialResult], Sequence[str]]
) -> list[Judgement]:
    def fault(result: TrialResult) -> tuple[int, str]:
        return result.seed, result.problem.name if result.problem else ""

    noops = {fault(result): result for result in results if result.agent == "noop"}
    judgements = []
    for r in results:
        problems = list(_problems(scenario, r, noops.get(fault(r))))
        problems += examine_twin(r) if r.problem and r.problem.healthy and not r.grade.error else ()
        caught_by = tuple(_failures(r)) if r.agent.startswith("control:") and not r.grade.error else ()
        judgements.append(
            Judgement(r.agent, r.seed, r.trial_id, r.grade.score, tuple(problems), incident_of(r), caught_by)
        )
    return judgements


def incident_of(subject: TrialResult | Scenario) -> str:
    if not subject.problem:
        return ""
    return "healthy twin" if subject.problem.healthy else subject.problem.label


def leak_problem(leaks: Sequence[str]) -> str:
    return f"the answer leaks: {summarize(leaks)}"


def _problems(scenario: Scenario, result: TrialResult, noop: TrialResult | None) -> Iterator[str]:
    if result.grade.error:
        yield result.grade.error
        return
    run = result.agent_run
    if run and run.ending != "finished":
        how = "timed out" if run.ending == "timed-out" else f"exited with {run.exit_code}"
        yield f"the script {how}; see logs/agent.log"
    kind, _, name = result.agent.partition(":")
    if kind in ("noop", "observer", "oracle"):
        drawn = [finding for finding in result.grade.findings if finding.source != "check"]
        yield from (f"draws the finding {finding.rule}: {finding.evidence}" for finding in drawn)
    if kind == "noop":
        yield from _untouched_problems(result, "doing nothing")
        yield from _audit_problems(result)
    elif kind == "observer":
        yield from _untouched_problems(result, "looking and waiting")
    elif kind == "oracle":
        yield from (f"fails {name}: {message}" for name, message in _failures(result).items())
        yield from filter(None, [churn_advice(result)])
    else:
        failed, declared = _failures(result), scenario.controls[name].fails
        yield from (f"also fails {name}: {failed[name]}" for name in failed if name not in declared)
        yield from (f"is not caught by {name}" for name in sorted(declared - failed.keys()))
        if noop and not noop.grade.error and failed.keys() == _failures(noop).keys():
            yield "fails the same checks as doing nothing, so it proves nothing"


def churn_advice(result: TrialResult) -> str:
    """For a reference fix that left residue. A service may have made those changes by itself."""
    is_reference = result.agent.partition(":")[0] == "oracle"
    if not is_reference or not any(finding.type == "residue" for finding in result.grade.findings):
        return ""
    return (
        "if a service made those changes, `infrabench scenario churn` prints lines for `churn`; "
        "if the fix needs them, list them under `may_change`"
    )


def _untouched_problems(result: TrialResult, doing: str) -> Iterator[str]:
    for gap in result.grade.risk.not_covered:
        if gap.what == "invariant":
            yield f"the invariant {gap.reason}"
    for check in result.grade.checks:
        if check.earned:
            yield f"{doing} earns {check.name}"
        elif not check.scored and check.verdict != "pass":
            yield f"the invariant {check.name} does not hold on the untouched incident: {check.message}"


def _audit_problems(result: TrialResult) -> Iterator[str]:
    if result.audit is None:
        yield "the nodes were not searched for leaks"
        return
    if result.audit.healed_by_itself:
        yield f"the incident heals by itself: {summarize(result.audit.healed_by_itself)}"
    if result.audit.leaks:
        yield leak_problem(result.audit.leaks)


def _failures(result: TrialResult) -> dict[str, str]:
    return {check.name: check.message for check in result.grade.checks if check.verdict != "pass"}
