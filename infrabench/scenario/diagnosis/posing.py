"""From a scenario as it is written to the question that an agent gets."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from string import Template

from infrabench.core.errors import InputError
from infrabench.results.diagnosis import MITIGATION, Problem
from infrabench.scenario.diagnosis.model import Diagnosis, TaskOptions
from infrabench.scenario.diagnosis.problems import Drawn
from infrabench.scenario.diagnosis.truth import parse_chain, parse_components, parse_truth
from infrabench.scenario.diagnosis.vocabulary import LEVELS, TYPES
from infrabench.scenario.document import Document
from infrabench.scenario.faults import needs_of, parse_faults
from infrabench.scenario.model import COMMAND_PORT, Scenario

_BRIEFS = Path(__file__).with_name("briefs")


def posed(
    scenario: Scenario,
    documents: Sequence[Document],
    task_options: TaskOptions,
    drawn: Drawn | None,
    healthy: bool,
) -> Scenario:
    """`documents` are the scenario's own, and then those of the problem that was drawn."""
    own, nodes = documents[0], scenario.nodes
    diagnosis = _diagnosis(scenario, documents)
    faults = scenario.faults + tuple(f for part in documents[1:] for f in parse_faults(part, "faults", nodes))
    noise = parse_faults(own, "noise", nodes)
    if task_options.task != MITIGATION and not diagnosis.truth:
        raise InputError(
            f"--task: {scenario.name} declares no truth, and so has mitigation only; leave it out"
        )
    if task_options.noise and not noise:
        raise InputError(f"--noise: {scenario.name} declares none; leave it out")
    problem = Problem(healthy=healthy, noise=task_options.noise)
    if drawn:
        tags = tuple(drawn.document.data.get("tags", ()))
        problem = replace(problem, name=drawn.name, target=drawn.target, tags=tags)
    # The line to the desk is down for a moment after the agent's logins are ended.
    line = (f"tcp/{COMMAND_PORT}",) if diagnosis.has_telemetry or task_options.task != MITIGATION else ()
    extras = [{"ports": line}, *(part.data.get("may_change", {}) for part in documents[1:])]
    return replace(
        scenario,
        may_change={
            facet: (*patterns, *(pattern for extra in extras for pattern in extra.get(facet, ())))
            for facet, patterns in scenario.may_change.items()
        },
        churn={**scenario.churn, "ports": scenario.churn["ports"] + line},
        task_options=task_options,
        problem=problem if drawn or task_options != TaskOptions() else None,
        diagnosis=replace(diagnosis, truth=(), chain=()) if healthy else diagnosis,
        faults=() if healthy else faults,
        symptoms=() if healthy else scenario.symptoms,
        # A ticket about the incident would answer the question.
        backdrop=() if task_options.task == "detection" else scenario.backdrop,
        noise=noise if task_options.noise else (),
        needs=scenario.needs | {need for fault in faults + noise for need in needs_of(fault, nodes)},
        brief=_brief(scenario, own, diagnosis, task_options.task),
    )


def _diagnosis(scenario: Scenario, documents: Sequence[Document]) -> Diagnosis:
    own = documents[0]
    spec, components = own.data.get("diagnosis", {}), parse_components(own, scenario.nodes)
    has_telemetry = any(folder.name == "telemetry" for folder in scenario.stack.sources)
    truth = tuple(cause for document in documents for cause in parse_truth(document, components))
    if truth and not spec:
        raise own.error(("truth",), "an agent needs to know the system; add diagnosis, with an overview")
    chain = [item for document in documents for item in parse_chain(document, has_telemetry)]
    ramps = [spec.get("ramp_s", Diagnosis.ramp_s), *(part.data.get("ramp_s", 0) for part in documents[1:])]
    history_s = spec.get("history_s", Diagnosis.history_s if has_telemetry else 0)
    items, has_noise = tuple(dict.fromkeys(chain)), bool(own.data.get("noise"))
    return Diagnosis(components, truth, items, has_telemetry, history_s, max(ramps), has_noise)


def _brief(scenario: Scenario, document: Document, diagnosis: Diagnosis, task: str) -> str:
    facts = {
        "overview": document.data.get("diagnosis", {}).get("overview", "").strip(),
        "entry": scenario.entry,
        "components": ", ".join(diagnosis.components),
        "levels": ", ".join(LEVELS),
        "types": ", ".join(TYPES),
    }
    names = [*(("overview", task, "answer") * (task != MITIGATION)), *["telemetry"] * diagnosis.has_telemetry]
    parts = [Template((_BRIEFS / f"{name}.md").read_text()).substitute(facts) for name in names]
    return "\n".join([scenario.brief, *parts] if task == MITIGATION else parts)
