"""The values that a seed picks, and their `${name}` references."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from infrabench.core.text import suggest
from infrabench.scenario import secret_references
from infrabench.scenario.document import MAX_CHARACTERS, Document, Place

# The healthy snapshot is shared by all seeds, so only what happens after it may use a variant.
_SEEDED_KEYS = (
    "workload",
    "faults",
    "backdrop",
    "symptoms",
    "checks",
    "may_change",
    "site_automation",
    "safe_to_reboot",
    "risk",
    "spoilers",
    "truth",
    "evidence",
    "noise",
    "combines",
    "hints",
    "debrief",
)
# An item of these lists may have the key `if`.
_CONDITIONAL_KEYS = ("faults", "backdrop", "noise", "hints", "debrief")
_REFERENCE = re.compile(r"\$(\$?)\{(\w+)\}")
_MAX_VALUE = 4096


def pick(document: Document, seed: int) -> dict[str, Any]:
    """Each value is a hash of the seed and the variant's name: adding a variant changes no other."""
    return {name: options[number(seed, name) % len(options)] for name, options in _options(document).items()}


def number(seed: int, name: str) -> int:
    return int.from_bytes(hashlib.sha256(f"{seed}:{name}".encode()).digest()[:8])


def samples(document: Document) -> Iterator[dict[str, Any]]:
    """Yield a few variants that together cover every choice, and both ends of every range."""
    options = {
        name: (values[0], values[-1]) if isinstance(values, range) else values
        for name, values in _options(document).items()
    }
    for index in range(max(map(len, options.values()), default=0)):
        yield {name: values[index % len(values)] for name, values in options.items()}


def apply(document: Document, variant: Mapping[str, Any]) -> Document:
    budget = MAX_CHARACTERS

    def fill(value: Any, place: Place) -> Any:
        nonlocal budget
        if isinstance(value, dict):
            return {key: fill(item, (*place, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [fill(item, (*place, at)) for at, item in enumerate(value)]
        if not isinstance(value, str):
            return value
        if problem := secret_references.problem_with(value, str(place[0])):
            raise document.error(place, problem)
        for escaped, name in _REFERENCE.findall(value):
            if place[0] not in _SEEDED_KEYS:
                if name in variant and not escaped:
                    raise document.error(place, f"all seeds share {place[0]}; use ${{{name}}} in a fault")
            elif not escaped and name not in variant:
                remedy = f"{suggest(name, variant)} For the literal text, write $${{{name}}}"
                raise document.error(place, f"unknown variant ${{{name}}}; {remedy}")
            elif not escaped and (budget := budget - len(str(variant[name]))) < 0:
                raise document.error(place, "over 4 MB once variants are filled in; use fewer")
        if place[0] not in _SEEDED_KEYS:
            return value
        whole = _REFERENCE.fullmatch(value)
        return variant[whole[2]] if whole and not whole[1] else fill_text(value, variant)

    return _without_unmet(replace(document, data=fill(document.data, ())), variant)


def _without_unmet(document: Document, variant: Mapping[str, Any]) -> Document:
    """Drop the items whose `if` this variant does not meet. The others keep their lines, for messages."""
    data, lines = dict(document.data), dict(document.lines)
    for key in _CONDITIONAL_KEYS:
        items = data.get(key, ())
        kept = [at for at, item in enumerate(items) if _is_met(document, (key, at, "if"), item, variant)]
        if len(kept) < len(items):
            data[key] = [items[at] for at in kept]
            inside = {at: lines.pop(at) for at in list(lines) if at[:1] == (key,) and at[1:]}
            lines |= {(key, kept.index(at[1]), *at[2:]): n for at, n in inside.items() if at[1] in kept}
    return replace(document, data=data, lines=lines)


def _is_met(document: Document, place: Place, item: object, variant: Mapping[str, Any]) -> bool:
    results, options = [], _options(document)
    for name, written in (item.get("if", {}) if isinstance(item, dict) else {}).items():
        if name not in variant:
            raise document.error((*place, name), f"unknown variant; {suggest(name, variant)}")
        values = written if isinstance(written, list) else [written]
        for value in values if isinstance(choices := options.get(name), tuple) else ():
            if choices and value not in choices:
                remedy = suggest(str(value), map(str, choices))
                raise document.error((*place, name), f"{name} is never {value!r}; {remedy}")
        results.append(variant[name] in values)
    return all(results)


def in_faults(document: Document) -> set[str]:
    """Return the variants that the faults use. The document's references must not be filled in yet."""
    written = str([document.data.get(key) for key in ("faults", "combines")])
    conditions = {name for fault in document.data.get("faults", ()) for name in fault.get("if", ())}
    return conditions | {name for escaped, name in _REFERENCE.findall(written) if not escaped}


def fill_text(text: str, variant: Mapping[str, Any]) -> str:
    """Replace references to variants. Any other `${name}` stays, as in a shell example."""

    def value(match: re.Match[str]) -> str:
        return match[0][1:] if match[1] else str(variant.get(match[2], match[0]))

    return _REFERENCE.sub(value, text)


def _options(document: Document) -> dict[str, range | tuple[Any, ...]]:
    options: dict[str, range | tuple[Any, ...]] = {}
    for name, spec in document.data.get("variants", {}).items():
        if "choice" in spec:
            if any(len(str(choice)) > _MAX_VALUE for choice in spec["choice"]):
                raise document.error(("variants", name), f"keep each choice under {_MAX_VALUE} characters")
            if any(_REFERENCE.fullmatch(str(choice)) for choice in spec["choice"]):
                raise document.error(
                    ("variants", name), "a choice cannot be another variant; write its value"
                )
            options[name] = tuple(spec["choice"])
            continue
        low, high = map(int, spec["range"])
        if not 0 <= high - low < 2**62:
            raise document.error(
                ("variants", name, "range"), "write the lowest value first, then the highest"
            )
        options[name] = range(low, high + 1)
    return options
