"""Parses and grades the answer that an agent submits. docs/diagnosis.md states the formulas."""

import re
from collections.abc import Sequence
from statistics import fmean

from infrabench.core.text import suggest
from infrabench.results.diagnosis import Cause
from infrabench.results.model import Outcome
from infrabench.scenario.diagnosis.model import Diagnosis
from infrabench.scenario.diagnosis.vocabulary import LEVELS, TYPES, Vocabulary, look_up
from infrabench.scenario.model import Scenario

Answer = tuple[str, ...]

# The question -> the criteria by which its answer is graded.
ANSWER_CHECKS = {
    "detection": ("incident_is_detected",),
    "localization": ("cause_is_located",),
    "analysis": ("system_level", "fault_type"),
}

_LONGEST = 4000
# An answer may list this many names in addition to the causes, without a penalty.
_SPARE_NAMES = 2
_YES_OR_NO: Vocabulary = {"yes": ("true", "y"), "no": ("false", "n")}


def is_wanted(scenario: Scenario) -> bool:
    return scenario.task_options.task in ANSWER_CHECKS


def parse(task: str, words: Sequence[str], diagnosis: Diagnosis) -> Answer:
    """A malformed answer raises `ValueError`. The message never depends on the correct answer."""
    if len(text := " ".join(words)) > _LONGEST:
        raise ValueError(f"an answer has at most {_LONGEST} characters")
    parts = re.findall(r"[^\s,;:=\[\]{}()\"']+", text)
    if task == "detection":
        if not (verdict := look_up(text, _YES_OR_NO)):
            raise ValueError("answer with: submit yes, or submit no")
        return (verdict,)
    if task == "analysis":
        return _analysis([part for part in parts if part.lower() not in ("system_level", "fault_type")])
    names = [look_up(part, diagnosis.components) or "" for part in parts]
    if not parts or not all(names):
        unknown = parts[names.index("")] if parts else ""
        remedy = suggest(unknown, diagnosis.components)
        raise ValueError(f"answer with: submit COMPONENT...; {unknown[:60]!r} is not one; {remedy}")
    return tuple(dict.fromkeys(names))


def key(task: str, truth: Sequence[Cause]) -> Answer:
    """Return an answer that gets the full score."""
    if task == "detection":
        return ("yes" if truth else "no",)
    if task == "analysis":
        return truth[0].levels[0], truth[0].types[0]
    return tuple(dict.fromkeys(cause.components[0] for cause in truth))


def judge(task: str, answer: Answer | None, truth: Sequence[Cause]) -> list[Outcome]:
    names, right = ANSWER_CHECKS[task], key(task, truth)
    if answer is None:
        return [Outcome(name, "fail", "no answer was submitted") for name in names]
    if task == "detection":
        shares = [float(answer == right)]
    elif task == "analysis":
        tries = ([float(answer[0] in cause.levels), float(answer[1] in cause.types)] for cause in truth)
        shares = max(tries, key=sum)
    else:
        brevity = min(1, (len(truth) + _SPARE_NAMES) / len(answer))
        shares = [round(brevity * fmean(1 / rank if rank else 0 for rank in ranks(answer, truth)), 6)]
    seen = f"the answer was {' '.join(answer)}, and the truth is {' '.join(right)}"
    return [
        Outcome(name, "pass") if share == 1 else Outcome(name, "fail", seen, share)
        for name, share in zip(names, shares, strict=True)
    ]


def ranks(answer: Answer, truth: Sequence[Cause]) -> list[int | None]:
    """A cause's rank is 1 plus the number of wrong names before it. Another cause is not a wrong name."""
    wrong = [not any(name in cause.components for cause in truth) for name in answer]
    places = [next((at for at, name in enumerate(answer) if name in c.components), None) for c in truth]
    return [None if at is None else 1 + sum(wrong[:at]) for at in places]


def _analysis(parts: Sequence[str]) -> Answer:
    """Parse a level and a type. Both may contain spaces, and they may come in either order."""
    halves = [("".join(parts[:cut]), "".join(parts[cut:])) for cut in range(1, min(len(parts), 6))]
    for first, second in [*halves, *((b, a) for a, b in halves)]:
        if (level := look_up(first, LEVELS)) and (kind := look_up(second, TYPES)):
            return level, kind
    raise ValueError(
        f"answer with: submit LEVEL TYPE; levels: {', '.join(LEVELS)}; types: {', '.join(TYPES)}"
    )
