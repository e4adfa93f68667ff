"""Writes the tables of docs/catalogue.md from the scenarios, their certificates and catalogue.yaml."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from infrabench.campaign import certificates
from infrabench.core.files import CERTIFICATES
from infrabench.lab.backend_selection import able
from infrabench.scenario import catalog
from infrabench.trial.loader import load

PAGE = Path(__file__).parent.parent / "docs/catalogue.md"
_NOTES = Path(__file__).with_suffix(".yaml")
_TABLE = re.compile(r"(<!-- scripts/catalogue\.py: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
_HEADINGS = (
    *("Scenario", "Incident or task", "Layer", "Difficulty", "Backends", "Nodes"),
    *("Memory (GB)", "Ready (s)", "Time limit (min)"),
)


def updated(page: str) -> str:
    sections = yaml.safe_load(_NOTES.read_bytes())
    listed = [name for section in sections.values() for name in section]
    if odd := set(listed) ^ set(catalog.bundled()):
        raise SystemExit(f"{_NOTES}: list exactly the bundled scenarios; see {', '.join(sorted(odd))}")
    tables = {
        key: _table(_HEADINGS, [_row(name, notes) for name, notes in section.items()])
        for key, section in sections.items()
    }
    tables["certificates"] = _certificates(listed)
    return _TABLE.sub(lambda match: f"{match[1]}\n{tables[match[2]]}\n{match[3]}", page)


def _row(name: str, notes: Mapping[str, Any]) -> Sequence[object]:
    scenario = load(catalog.locate(name))
    backends = "all" if len(able(scenario)) == 3 else ", ".join(able(scenario))
    return (
        *(f"`{name}`", notes.get("incident", scenario.title), scenario.layer, scenario.difficulty),
        *(backends, len(scenario.nodes), notes.get("memory_gb", "not measured")),
        *(notes.get("ready_s", "not measured"), f"{scenario.limits.agent_s / 60:g}"),
    )


def _certificates(names: Sequence[str]) -> str:
    """It does not say what is stale, so that a change to the grader needs no change to the page."""
    found = {name: certificates.read(catalog.locate(name) / CERTIFICATES) for name in names}
    rows = [
        (f"`{name}`", c.backend, c.outcome, ", ".join(map(str, c.seeds)), c.infrabench_version)
        for name in names
        for c in found[name]
    ]
    parts = [_table(("Scenario", "Backend", "Outcome", "Seeds", "Release"), rows)] if rows else []
    if without := sum(not each for each in found.values()):
        parts.append(f"{without} of the {len(names)} bundled scenarios have no certificate.\n")
    return "\n".join(parts)


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [
        "| " + " | ".join(str(cell).replace("|", r"\|") for cell in row) + " |" for row in (headings, *rows)
    ]
    return "\n".join([lines[0], "|---" * len(headings) + "|", *lines[1:], ""])


if __name__ == "__main__":
    PAGE.write_text(updated(PAGE.read_text()))
