"""Reads the reward from the files that a task package's verifier writes, and turns it into a grade."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from infrabench.core.text import shorten, summarize
from infrabench.grading import scoring
from infrabench.results.model import GATES, Assessment, CheckResult, GateResult, Grade, Outcome, Verdict
from infrabench.scenario.model import Criterion
from infrabench.tasks.package.model import REWARD, REWARD_AFTER_REBOOT

FILES = ("reward.json", "reward.txt")

_MOST_CHECKS = 500
_BOOLEANS = dict.fromkeys(("true", "1", "pass", "passed"), True)
_BOOLEANS |= dict.fromkeys(("false", "0", "fail", "failed"), False)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
# Matches a fraction such as `.5`, which bc prints. Quoted text is matched first, so it is not changed.
_BARE_FRACTION = re.compile(r'("(?>(?:[^"\\]|\\.)*)"?)|(?<!\d)(?=\.\d)', re.DOTALL)


@dataclass(frozen=True)
class Reported:
    """What a verifier has written."""

    rewards: Mapping[str, float]
    checks: Sequence[CheckResult]

    def score(self, wanted: str | None) -> float:
        """The reward that is the score. Raises `ValueError` with the reason if there is none."""
        name = choose(self.rewards, wanted)
        if not 0 <= (value := self.rewards[name]) <= 1:
            raise ValueError(f"the verifier's {name[:60]!r} is {value:g}, which is no number from 0 to 1")
        return abs(float(value))

    def kept_checks(self) -> list[CheckResult]:
        """If there are too many checks to keep, prefer the failures."""
        kept = {id(check) for check in sorted(self.checks, key=lambda c: c.verdict == "pass")[:_MOST_CHECKS]}
        return [check for check in self.checks if id(check) in kept]


def choose(names: Collection[str], wanted: str | None) -> str:
    """`wanted` is the user's `--reward`. A lone reward is the score, whatever its name."""
    if len(names) == 1:
        return next(iter(names))
    if (name := wanted or REWARD) in names:
        return name
    problem = f"none is {wanted[:60]!r}" if wanted else "none is known to be the score"
    raise ValueError(
        f"the verifier's rewards are {summarize(list(names), 10)}, and {problem}; name one with --reward"
    )


def parse(files: Mapping[str, bytes]) -> Reported:
    """Invalid files raise `ValueError` with the reason."""
    if not (name := next((name for name in FILES if name in files), None)):
        raise ValueError(f"the verifier wrote neither {' nor '.join(FILES)}")
    if not (text := files[name].decode("utf-8-sig", "replace").strip()):
        raise ValueError(f"{name} is empty")
    data: Any = {REWARD: float(text) if _NUMBER.fullmatch(text) else text}
    if name == "reward.json":
        try:
            data = json.loads(_BARE_FRACTION.sub(lambda match: match[1] or "0", text), strict=False)
        except (ValueError, RecursionError):
            raise ValueError(f"{name} is not JSON: {shorten(text, 80)!r}") from None
        if not isinstance(data, dict):
            raise ValueError(f'{name} has no "reward"')
    for key, value in data.items():
        # Beside its `reward`, an InfraBench task writes other things. Without one, all must be rewards.
        if not _is_reward(value) and (key == REWARD or (REWARD not in data and key != "checks")):
            raise ValueError(f"{name} gives {shorten(repr(value), 80)}, which is no number from 0 to 1")
    rewards = {shorten(_valid(key), 200): value for key, value in data.items() if _is_reward(value)}
    if not 0 < len(rewards) <= _MOST_CHECKS:
        raise ValueError(f"{name} has {f'over {_MOST_CHECKS} rewards' if rewards else 'no reward'}")
    checks = list(_reported_checks(data.get("checks"))) or list(_tests(files.get("ctrf.json", b"")))
    return Reported(rewards, checks)


def grade(
    checks: Sequence[Criterion],
    outcomes: Iterable[Outcome],
    failure: str | None = None,
    risk: Assessment | None = None,
) -> Grade:
    """Replaces `scoring.grade` for a package. The reward after a reboot does not change the score."""
    seen = {outcome.name: outcome for outcome in outcomes}
    by_name = {c.name: _gate(seen.get(c.name, Outcome(c.name, "error", "it never ran"))) for c in checks}
    first, again = by_name.get(REWARD, GateResult(None, ())), by_name.get(REWARD_AFTER_REBOOT)
    gates = dict.fromkeys(GATES, GateResult(None, ())) | {"immediate": first}
    risk = risk or Assessment()
    errors = [check.message for check in first.checks if check.verdict == "error"]
    error = failure or next(iter(errors), None) or (None if checks else "no check ran")
    is_forfeit = any(finding.severity == "critical" for finding in risk.findings)
    judged = first.checks or (again.checks if again else ())
    whole = scoring.conclude(gates, judged, 0.0 if is_forfeit else first.score, error, risk)
    verdict = seen.get(REWARD, Outcome(REWARD, "error"))
    partial_score = (
        None if whole.score is None else verdict.partial_score and (not is_forfeit) * verdict.partial_score
    )
    return replace(whole, after_reboot=again, rewards=verdict.rewards, partial_score=partial_score)


def _gate(outcome: Outcome) -> GateResult:
    """Add a row for the reward itself, unless the verifier's checks already explain it."""
    parts = tuple(CheckResult(**part) for part in outcome.parts)
    whole = CheckResult(REWARD, outcome.verdict, True, 1, outcome.reward or 0, outcome.message)
    scored = [part.verdict == "pass" for part in parts if part.scored]
    explained = scored and (outcome.verdict == "pass" or not all(scored))
    return GateResult(outcome.reward, parts if explained else (*parts, whole))


def _reported_checks(checks: object) -> Iterator[CheckResult]:
    if isinstance(checks, dict):
        checks = [
            {**value, "name": name} if isinstance(value, dict) else {"name": name, "passed": value}
            for name, value in checks.items()
        ]
    for at, check in enumerate(checks if isinstance(checks, list) else ()):
        if (
            not isinstance(check, dict)
            or (passed := _boolean(check.get("passed", check.get("status")))) is None
        ):
            continue  # the reward is still valid without this check
        message = next((check[key] for key in ("message", "detail", "details") if check.get(key)), "")
        yield _check(
            check.get("name", f"check {at + 1}"), passed, _boolean(check.get("scored")) is not False, message
        )


def _tests(ctrf: bytes) -> Iterator[CheckResult]:
    """Read pytest's CTRF report. It only adds detail, so a damaged report is not an error."""
    with suppress(ValueError, TypeError, KeyError, AttributeError, RecursionError):
        for test in json.loads(ctrf)["results"]["tests"]:
            if test["status"] in ("passed", "failed"):
                yield _check(test["name"], test["status"] == "passed", True, test.get("message", ""))


def _is_reward(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e300


def _boolean(value: object) -> bool | None:
    return _BOOLEANS.get(str(value).lower())


def _check(name: object, passed: bool, scored: bool, message: object) -> CheckResult:
    verdict: Verdict = "pass" if passed else "fail"
    text = shorten(_valid(message), 500)
    return CheckResult(shorten(_valid(name), 200), verdict, scored, int(scored), int(scored and passed), text)


def _valid(value: object) -> str:
    """Replace lone surrogates, which JSON can contain but UTF-8 cannot encode."""
    return str(value).encode(errors="replace").decode()
