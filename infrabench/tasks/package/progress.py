"""The steps of a multi-step task that have been graded, and the one outcome that they add up to."""

from collections.abc import Sequence
from dataclasses import asdict
from statistics import fmean

from infrabench.core.text import summarize
from infrabench.results.model import CheckResult, Outcome
from infrabench.tasks.package.model import Step

NOT_BEGUN = "it could not begin"


def falls_short(step: Step, outcome: Outcome) -> bool:
    """Whether the task ends with this step, because of its `min_reward`."""
    rewards = {**outcome.rewards, "": outcome.reward or 0}
    return any(name not in rewards or rewards[name] < least for name, least in step.min_rewards.items())


def combine(name: str, steps: Sequence[Step], outcomes: Sequence[Outcome], last_counts: bool) -> Outcome:
    """`outcomes` are those of the first steps.

    As in Harbor, a task that `min_reward` has ended is judged by its steps so far. Any other step that was
    not reached counts as 0, or an agent could gain by stopping early.
    """
    for step, outcome in zip(steps, outcomes, strict=False):
        if outcome.verdict == "error":
            return Outcome(name, "error", f"step {step.name}: {outcome.message}", rewards=outcome.rewards)
    unreached = [Outcome(name, "fail", "it was not reached", 0)] * (len(steps) - len(outcomes))
    every = [*outcomes, *unreached]
    last = outcomes[-1]
    has_fallen_short = falls_short(steps[len(outcomes) - 1], last) and not last.message.startswith(NOT_BEGUN)
    counted = range(len(outcomes) if has_fallen_short else len(steps))
    counted = counted[-1:] if last_counts else counted
    reward = round(fmean(every[at].reward or 0 for at in counted), 6)
    names = dict.fromkeys(key for at in counted for key in every[at].rewards)
    rewards = {key: round(fmean(every[at].rewards.get(key, 0) for at in counted), 6) for key in names}
    rows = [_row(step, every[at], at in counted) for at, step in enumerate(steps)]
    rows = rows[counted[0] :]  # a step that fails before the one that counts must not cost the pass
    message = "" if reward == 1 else f"the steps gave {reward:g}"
    return Outcome(
        name, "pass" if reward == 1 else "fail", message, reward, tuple(map(asdict, rows)), rewards
    )


def _row(step: Step, outcome: Outcome, is_counted: bool) -> CheckResult:
    failed = [part["name"] for part in outcome.parts if part["verdict"] != "pass"]
    message = f"{outcome.message or 'failed'}: {summarize(failed, 5)}" if failed else outcome.message
    verdict = "fail" if failed else outcome.verdict
    return CheckResult(
        step.name, verdict, is_counted, int(is_counted), is_counted * (outcome.reward or 0), message
    )
