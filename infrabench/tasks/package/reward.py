"""Reads the reward from the files that a task package's verifier writes, and turns it into a grade."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from infrabench.core.text import shorten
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


def parse(files: Mapping[str, bytes]) -> tuple[float, tuple[CheckResult, ...]]:
    """Return the reward and the verifier's checks. Invalid files raise `ValueError` with the reason."""
    if not (name := next((name for name in FILES if name in files), None)):
        raise ValueError(f"the verifier wrote neither {' nor '.join(FILES)}")
    if not (text := files[name].decode("utf-8-sig", "replace").strip()):
        raise ValueError(f"{name} is empty")
    data: Any = {"reward": float(text) if _NUMBER.fullmatch(text) else text}
    if name == "reward.json":
        try:
            data = json.loads(_BARE_FRACTION.sub(lambda match: match[1] or "0", text), strict=False)
        except (ValueError, RecursionError):
            raise ValueError(f"{name} is not JSON: {shorten(text, 80)!r}") from None
        if not isinstance(data, dict) or "reward" not in data:
            raise ValueError(f'{name} has no "reward"')
    value = data["reward"]
    if type(value) not in (int, float) or not 0 <= value <= 1:
        raise ValueError(f"{name} gives {shorten(repr(value), 80)}, which is no number from 0 to 1")
    checks = list(_reported_checks(data.get("checks"))) or list(_tests(files.get("ctrf.json", b"")))
    # If there are too many checks to keep, prefer the failures.
    kept = {id(check) for check in sorted(checks, key=lambda c: c.verdict == "pass")[:_MOST_CHECKS]}
    return abs(float(value)), tuple(check for check in checks if id(check) in kept)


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
    score = 0.0 if any(finding.severity == "critical" for finding in risk.findings) else first.score
    judged = first.checks or (again.checks if again else ())
    return replace(scoring.conclude(gates, judged, score, error, risk), after_reboot=again)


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


def _boolean(value: object) -> bool | None:
    return _BOOLEANS.get(str(value).lower())


def _check(name: object, passed: bool, scored: bool, message: object) -> CheckResult:
    verdict: Verdict = "pass" if passed else "fail"
    text = shorten(_valid(message), 500)
    return CheckResult(shorten(_valid(name), 200), verdict, scored, int(scored), int(scored and passed), text)


def _valid(value: object) -> str:
    """Replace lone surrogates, which JSON can contain but UTF-8 cannot encode."""
    return str(value).encode(errors="replace").decode()
