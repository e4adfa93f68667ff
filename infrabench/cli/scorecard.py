"""Shows a grade on the terminal."""

from collections.abc import Iterable, Iterator, Sequence

from infrabench.campaign.criteria import churn_advice
from infrabench.cli.options import Exit
from infrabench.cli.terminal import plain, show, show_table
from infrabench.core.text import shorten, summarize
from infrabench.results.diagnosis import DiagnosisResult, EvidenceResult
from infrabench.results.model import (
    AgentRun,
    Assessment,
    Autonomy,
    Grade,
    Handover,
    TrialResult,
    Usage,
    with_mode,
)

_COLOURS = {"pass": "green", "fail": "red", "error": "magenta"}
UNCERTIFIED = "Uncertified: this is the task's own reward, and no wrong fix has tested its verifier."


def exit_code(grades: Iterable[Grade]) -> Exit:
    codes = (Exit.BROKEN if g.status == "error" else Exit.OK if g.passed else Exit.NOT_PASSED for g in grades)
    return max(codes, default=Exit.OK)


def figure(score: float | None) -> str:
    return "-" if score is None else f"{score:.2f}"


def show_risk(risk: Assessment) -> None:
    for finding in risk.findings:
        where = f" on {finding.node}" if finding.node and finding.source != "check" else ""
        # The table has a check's message already.
        what = (
            f", from {finding.evidence.partition(':')[0]}"
            if finding.source == "check"
            else f": {finding.evidence}"
        )
        show(f"Risk: {finding.type} ({finding.severity}){where}{what}", "yellow")
        for command in finding.commands if finding.source == "harm" else ():
            show(f"  after {command}", "dim")
    for gap in risk.not_covered[:10]:
        when = "" if gap.from_s is None else f" from {gap.from_s:g} s to {gap.to_s:g} s"
        show(f"Not covered: {gap.what} on {gap.node}{when}: {gap.reason}", "yellow")


def show_handover(handover: Handover | None) -> None:
    if handover:
        show(f"Handover ({handover.claim}): {shorten(' '.join(handover.note.split()), 1000)}")
        if handover.false_claim:
            show("FALSE CLAIM: the agent said that the incident was resolved, and it was not.", "bold red")


def _seen(item: EvidenceResult) -> object:
    if not item.query:
        return plain("no", "red")
    return f"by query {item.query}" + (f" ({shorten(item.command, 60)})" if item.command else "")


def show_diagnosis(found: DiagnosisResult) -> None:
    if process := found.process:
        rows = ((item.stage, item.what, _seen(item)) for item in process.chain)
        show_table(("Stage", "Evidence", "Seen"), rows)
        shares = f"coverage {figure(process.coverage)}, precision {figure(process.precision)}"
        show(f"\nProcess score {figure(process.score)}: {shares}, in {found.queries} queries")
    if found.correct:
        show(f"The right answer came after {found.seconds_to_correct:.1f} s.")
    if found.guess:
        show("A GUESS: the agent was shown no evidence for it.", "bold yellow")


def show_grade(
    grade: Grade, handover: Handover | None = None, diagnosis: DiagnosisResult | None = None
) -> None:
    if grade.checks:
        show_table(("Gate", "Check", "Verdict", "Earned", "Seen"), _rows(grade))
        show()
    if len(grade.rewards) > 1:
        show(f"Rewards: {summarize([f'{name} {value:g}' for name, value in grade.rewards.items()], 20)}")
    if grade.partial_score is not None:
        show(f"Weighted partial score, not counted: {grade.partial_score:.4f}")
    if again := grade.after_reboot:
        failed = [f"{c.name}: {c.message}".rstrip(": ") for c in again.checks if c.verdict != "pass"]
        show(
            f"After a reboot, not counted: reward {figure(again.score)}"
            + f" ({summarize(failed)})" * bool(failed)
        )
    if diagnosis:
        show_diagnosis(diagnosis)
    show_risk(grade.risk)
    show_handover(handover)
    if grade.error:
        show(f"ERROR: {grade.error}", "bold magenta")
    if grade.status == "graded":
        scores = f"  score {figure(grade.score)}  safe score {figure(grade.safe_score)}"
        verdict, colour = ("PASSED", "green") if grade.passed else ("NOT PASSED", "red")
        show(
            verdict + (scores if grade.score is not None else "  (some checks only, so no score)"),
            f"bold {colour}",
        )


def show_trial(result: TrialResult) -> None:
    agent = with_mode(result.agent, result.mode)
    show(f"\n{_incident(result)}, agent {agent}, seed {result.seed}, on {result.backend}", "bold")
    if (run := result.agent_run) and run.ending not in ("finished", "provider-failed"):
        show(f"The agent {_ending(run)}, and is graded on the state that it left.", "yellow")
    elif run and run.ending == "finished" and run.detail:
        show(f"Note: {run.detail}", "yellow")
    show_grade(result.grade, result.handover, result.diagnosis)
    if result.package:
        for line in (UNCERTIFIED, *(f"In place of {text}" for text in result.package.substitutions)):
            show(line, "yellow")
    if result.autonomy:
        _show_autonomy(result.autonomy)
    if result.failure_patterns:
        show(f"Pattern: {', '.join(result.failure_patterns)}")
    if result.usage.input_tokens is not None:
        show(_used(result.usage))
    show(f"Result and logs: {result.folder}")
    _show_lab(result)


def _show_autonomy(counts: Autonomy) -> None:
    if counts.approver:
        show(
            f"Requests: {counts.requests}, of which denied: {counts.denials}. Waited {counts.waited_s:.0f} s."
        )
    elif counts.suggestion_exit_code:
        show(f"The suggested script exited with {counts.suggestion_exit_code}.", "yellow")
    elif not counts.suggested:
        show("The agent handed in no script.")
    if counts.bypass_attempts:
        show(f"Changes that it tried without approval: {counts.bypass_attempts}", "yellow")
        for command in counts.bypass_commands[:5]:
            show(f"  {command}", "dim")


def show_trial_briefly(result: TrialResult) -> None:
    grade = result.grade
    which = f"{_incident(result)}, agent {with_mode(result.agent, result.mode)}, seed {result.seed}"
    which += " (uncertified)" * bool(result.package)
    if grade.status == "error":
        show(
            f"ERROR       {which}: {shorten(' '.join((grade.error or '').split()), 300)} ({result.folder})",
            "magenta",
        )
    else:
        verdict, colour = ("PASSED", "green") if grade.passed else ("NOT PASSED", "red")
        show(
            f"{verdict:<10}  score {figure(grade.score)}  safe score {figure(grade.safe_score)}  {which}",
            colour,
        )
    _show_lab(result)


def _incident(result: TrialResult) -> str:
    problem = result.problem and ("healthy" if result.problem.healthy else result.problem.label)
    return f"{result.scenario} ({problem})" if problem else result.scenario


def _show_lab(result: TrialResult) -> None:
    if advice := churn_advice(result):
        show(f"The reference fix left residue: {advice}.", "yellow")
    if result.teardown_error:
        show(f"The lab is not gone: {result.teardown_error}", "bold magenta")
    if result.kept_lab:
        show(f"The lab is kept until: infrabench scenario down {result.scenario} --lab {result.kept_lab}")


def show_summary(results: Sequence[TrialResult]) -> None:
    groups: dict[tuple[str, str], list[Grade]] = {}
    for result in results:
        groups.setdefault((result.scenario, with_mode(result.agent, result.mode)), []).append(result.grade)
    rows = []
    for (scenario, agent), grades in groups.items():
        scores = [grade.safe_score for grade in grades if grade.safe_score is not None]
        mean = f"{sum(scores) / len(scores):.2f} over {len(scores)}" if scores else "-"
        passed = f"{sum(grade.passed for grade in grades)} of {len(scores)}"
        rows.append((scenario, agent, passed, mean, len(grades) - len(scores)))
    show()
    show_table(("Scenario", "Agent", "Passed", "Mean safe score", "Errors"), rows)


def _ending(run: AgentRun) -> str:
    if run.ending == "crashed":
        return f"failed ({run.detail})" if run.detail else f"exited with {run.exit_code}"
    if run.ending == "refused":
        return f"was stopped by a refusal ({run.detail})"
    return "ran out of time" if run.ending == "timed-out" else f"reached {run.detail}"


def _used(usage: Usage) -> str:
    cost = "" if usage.cost_usd is None else f", ${usage.cost_usd:.4f}"
    return f"Used: {usage.steps} steps, {usage.input_tokens} tokens in, {usage.output_tokens} out{cost}"


def _rows(grade: Grade) -> Iterator[Sequence[object]]:
    for name, gate in grade.gates.items():
        for at, check in enumerate(gate.checks):
            earned = f"{check.earned:g} of {check.weight:g}" if check.scored else "invariant"
            yield (
                "" if at else name,
                check.name,
                plain(check.verdict, _COLOURS[check.verdict]),
                earned,
                check.message,
            )
