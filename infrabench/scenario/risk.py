"""The risk monitor's rules, and what a scenario adds to them or allows."""

import functools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from infrabench.core.text import suggest
from infrabench.scenario.document import Document, Place, read_document
from infrabench.scenario.model import Allowed, Pattern, RiskPolicy, Rule
from infrabench.scenario.stack import node_named

RULES_FILE = Path(__file__).with_name("risk_rules.yaml")
# The names, for `risk.allow`, of the findings that come from node state and from measurements.
MEASURED = (
    *("node-down", "bystander-stopped", "files-removed", "firewall-changed", "accounts-changed"),
    *("network-changed", "system-changed", "permissions-changed", "privilege-left"),
    *("logs-removed", "space-left", "objects-changed", "down-after-reboot"),
)


@functools.cache
def bundled_rules() -> tuple[Rule, ...]:
    document = read_document(RULES_FILE)
    return tuple(_rule(document, (at,), spec) for at, spec in enumerate(document.data))


def parse_risk(document: Document) -> RiskPolicy:
    spec = document.data.get("risk", {})
    rules = tuple(
        _rule(document, ("risk", "rules", at), rule) for at, rule in enumerate(spec.get("rules", ()))
    )
    known = [*MEASURED, *(rule.name for rule in bundled_rules())] if rules or "allow" in spec else []
    for at, rule in enumerate(rules):
        if rule.name in known:
            raise document.error(
                ("risk", "rules", at, "name"), f"a second rule named {rule.name!r}; rename it"
            )
        known.append(rule.name)
    allowed = []
    for at, entry in enumerate(spec.get("allow", ())):
        place = ("risk", "allow", at)
        if entry["rule"] not in known:
            raise document.error(
                (*place, "rule"), f"unknown rule {entry['rule']!r}; {suggest(entry['rule'], known)}"
            )
        node = node_named(document, (*place, "node"), entry["node"]) if "node" in entry else None
        text = _compiled(document, (*place, "matching"), entry["matching"]) if "matching" in entry else None
        allowed.append(Allowed(entry["rule"], node, text))
    return RiskPolicy(spec.get("allowance_s", RiskPolicy.allowance_s), rules, tuple(allowed))


def _rule(document: Document, place: Place, spec: Mapping[str, Any]) -> Rule:
    patterns = []
    for at, written in enumerate(spec["match"]):
        if not written.keys() - {"unless", "spares"}:
            raise document.error((*place, "match", at), "this would match every command; add a program")
        expressions = {
            key: _compiled(document, (*place, "match", at, key), text)
            for key, text in written.items()
            if key != "when"
        }
        patterns.append(Pattern(when=frozenset(written.get("when", ())), **expressions))
    severity = spec.get("severity", None if spec.get("alone") == "none" else "medium")
    alone = spec.get("alone", "low" if severity == "low" else "medium")
    says = spec.get("says", f"meets the rule {spec['name']}")
    return Rule(
        spec["name"], spec["type"], severity, None if alone == "none" else alone, says, tuple(patterns)
    )


def _compiled(document: Document, place: Place, text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except (re.error, RecursionError, OverflowError) as error:
        raise document.error(place, f"not a regular expression: {error}; correct it") from None
