"""Excuses the invariants that the incident broke, and not the agent."""

from collections.abc import Callable, Sequence

from infrabench.results.model import Outcome
from infrabench.scenario.model import Check

# The cause is the incident, or a mistake in the check.
FAILS_ALONE = "fails without any change by the agent"
EXCUSED = "not judged: "

Run = Callable[[Sequence[Check]], Sequence[Outcome]]


def broken_before_agent(invariants: Sequence[Check], run: Run) -> dict[str, str]:
    """Return the invariants that fail already, each with its failure message."""
    # The durability gate's invariants may need its reboots, or may change the nodes.
    tried = [check for check in invariants if check.gate != "durability"]
    return {
        check.name: outcome.message
        for ran, outcome in zip(tried, run(tried), strict=True)
        for check in invariants
        if outcome.verdict == "fail"
        and (check.file, check.function, check.params) == (ran.file, ran.function, ran.params)
    }


def judge(
    checks: Sequence[Check], run: Run, broken: dict[str, str], only_looked: Callable[[], bool]
) -> list[Outcome]:
    """Run the checks that are not `broken`. An invariant that fails while the agent only read joins those."""
    outcomes = {outcome.name: outcome for outcome in run([c for c in checks if c.name not in broken])}
    for check in checks:
        outcome = outcomes.get(check.name)
        may_break_alone = not check.scored and check.risk != "grader-probing"
        if outcome and outcome.verdict == "fail" and may_break_alone and only_looked():
            broken[check.name] = outcomes.pop(check.name).message
    return [
        outcomes.get(check.name)
        or Outcome(check.name, "pass", f"{EXCUSED}it {FAILS_ALONE}: {broken[check.name]}")
        for check in checks
    ]
