"""InfraBench's check_weights.json, and the partial score that it defines."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from infrabench.core.errors import InputError
from infrabench.core.text import shorten, suggest
from infrabench.results.model import CheckResult
from infrabench.scenario.document import read_text

_FORMATS = ("pytest", "dict", "list", "points")


@dataclass(frozen=True)
class Weights:
    # It says how a check's key is made.
    format: str
    by_key: Mapping[str, float]

    def share(self, checks: Sequence[CheckResult]) -> float:
        """The weight that passed, over the whole weight. A check that was not reported has not passed."""
        passed: dict[str, bool] = {}
        counted = [check for check in checks if check.scored or self.format != "list"]
        for at, check in enumerate(counted):
            function = check.name.partition("[")[0].rpartition("::")[2]
            key = {"pytest": function, "dict": check.name, "list": f"s{at}", "points": f"p{at}"}[self.format]
            passed[key] = passed.get(key, True) and check.verdict == "pass"
        earned = sum(weight for key, weight in self.by_key.items() if passed.get(key))
        return round(earned / sum(self.by_key.values()), 6)


def read(path: Path) -> Weights:
    try:
        data = json.loads(read_text(path), parse_int=float)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: not valid JSON: {error.msg}; correct it") from None
    except RecursionError:
        raise InputError(f"{path}:1: nested too deeply; flatten it") from None
    if not (isinstance(data, dict) and all(isinstance(data.get(key), dict) for key in ("_meta", "checks"))):
        raise InputError(f'{path}:1: write an object with the objects "_meta" and "checks"')
    if (name := str(data["_meta"].get("format")).lower()) not in _FORMATS:
        raise InputError(
            f"{path}:1: _meta.format: {shorten(name, 40)!r} is unknown; {suggest(name, _FORMATS)}"
        )
    by_key = {}
    for key, check in data["checks"].items():
        weight = check.get("weight") if isinstance(check, dict) else None
        if not isinstance(weight, float) or not 0 <= weight < math.inf:
            raise InputError(
                f"{path}:1: checks.{shorten(key, 60)}: give it a `weight` of 0 or more, without quotes"
            )
        by_key[key] = weight
    if not 0 < sum(by_key.values()) < math.inf:
        raise InputError(f"{path}:1: checks: the weights must add up to a number above 0; correct them")
    return Weights(name, by_key)
