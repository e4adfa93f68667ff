"""A document's `components`, `truth` and `evidence`."""

import re
from collections.abc import Sequence
from typing import Any

from infrabench.core.host_names import spellings
from infrabench.core.text import suggest
from infrabench.results.diagnosis import Cause
from infrabench.scenario.diagnosis.model import EvidenceItem
from infrabench.scenario.diagnosis.vocabulary import LEVELS, TYPES, Vocabulary, look_up
from infrabench.scenario.document import Document, Place
from infrabench.scenario.model import Node


def parse_components(document: Document, nodes: Sequence[Node]) -> dict[str, tuple[str, ...]]:
    names = [node.name for node in nodes]
    components = {name: tuple(spellings(name, names)[1:]) for name in names}
    declared: dict[str, tuple[str, ...]] = {}
    for at, entry in enumerate(document.data.get("diagnosis", {}).get("components", ())):
        name, *aliases = _listed(entry)
        if look_up(name, dict.fromkeys(names, ()) | declared):
            raise document.error(("diagnosis", "components", at), f"{name!r} is a duplicate; list it once")
        declared[name] = (*aliases, *(f"{word}.service" for word in (name, *aliases)))
    return declared | components


def parse_truth(document: Document, components: Vocabulary) -> tuple[Cause, ...]:
    def words(place: Place, written: Any, vocabulary: Vocabulary) -> tuple[str, ...]:
        for word in _listed(written):
            if not look_up(word, vocabulary):
                raise document.error(place, f"{word[:60]!r} is not known; {suggest(word, vocabulary)}")
        return tuple(dict.fromkeys(look_up(word, vocabulary) or "" for word in _listed(written)))

    return tuple(
        Cause(
            *(
                words(("truth", at, key), spec[key], vocabulary)
                for key, vocabulary in (("component", components), ("level", LEVELS), ("type", TYPES))
            )
        )
        for at, spec in enumerate(document.data.get("truth", ()))
    )


def parse_chain(document: Document, has_telemetry: bool) -> tuple[EvidenceItem, ...]:
    chain = tuple(EvidenceItem(**spec) for spec in document.data.get("evidence", ()))
    if chain and not has_telemetry:
        raise document.error(("evidence",), "nothing collects it; add the role telemetry to the stack")
    for at, item in enumerate(chain):
        place: Place = ("evidence", at)
        try:
            re.compile(item.text or "")
        except (re.error, RecursionError, OverflowError) as error:
            raise document.error((*place, "text"), f"not a regular expression: {error}; correct it") from None
        bounds = [bound for bound in (item.above, item.below) if bound is not None]
        if any(isinstance(bound, str) for bound in bounds):
            raise document.error(place, "above and below are numbers; correct the variant")
        if item.signal == "metrics" and not (re.fullmatch(r"[\w:]+", item.name or "") and bounds):
            raise document.error(place, "a metric needs its whole name, and above or below; add them")
        if item.signal in ("logs", "alerts") and bounds:
            raise document.error(place, f"{item.signal} have no value; remove above and below")
        if item.signal in ("logs", "traces") and not re.fullmatch(r"[^*?[]+", item.service or ""):
            raise document.error(place, f"name the one service whose {item.signal} show it")
        if not (item.name or item.text or bounds):
            raise document.error(place, "this matches every record; add a name or a text")
    return chain


def _listed(written: Any) -> list[str]:
    return [str(word) for word in (written if isinstance(written, list) else [written])]
