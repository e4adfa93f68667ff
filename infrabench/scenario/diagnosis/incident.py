"""Adds the selected problem, the noise and the ground truth to a scenario."""

from collections.abc import Sequence
from dataclasses import replace

from infrabench.core.errors import InputError
from infrabench.results.diagnosis import Problem
from infrabench.scenario.diagnosis.model import Diagnosis
from infrabench.scenario.diagnosis.problems import Drawn
from infrabench.scenario.diagnosis.truth import parse_chain, parse_components, parse_truth
from infrabench.scenario.document import Document
from infrabench.scenario.faults import needs_of, parse_faults
from infrabench.scenario.model import Scenario
from infrabench.scenario.options import PLAIN, TaskOptions


def with_problem(
    scenario: Scenario, documents: Sequence[Document], options: TaskOptions, drawn: Drawn | None
) -> Scenario:
    """`documents` holds scenario.yaml, followed by the files of the selected problem."""
    (main, *parts), nodes = documents, scenario.nodes
    diagnosis = _diagnosis(scenario, documents)
    faults = scenario.faults + tuple(fault for part in parts for fault in parse_faults(part, "faults", nodes))
    noise = parse_faults(main, "noise", nodes)
    if options.noise and not noise:
        raise InputError(f"--noise: {scenario.name} declares none; leave it out")
    problem = Problem(noise=options.noise)
    if drawn:
        tags = tuple(drawn.document.data.get("tags", ()))
        problem = replace(problem, name=drawn.name, target=drawn.target, tags=tags)
    chosen_noise = noise if options.noise else ()
    # A ticket about the incident would answer the question of a detection.
    backdrop = () if options.task == "detection" else scenario.backdrop
    extras = [part.data.get("may_change", {}) for part in parts]
    return replace(
        scenario,
        may_change={
            facet: (*patterns, *(pattern for extra in extras for pattern in extra.get(facet, ())))
            for facet, patterns in scenario.may_change.items()
        },
        task_options=options,
        problem=problem if drawn or options != PLAIN else None,
        diagnosis=diagnosis,
        faults=tuple(fault for fault in faults if not fault.schedule),
        backdrop=tuple(fault for fault in backdrop if not fault.schedule),
        noise=tuple(fault for fault in chosen_noise if not fault.schedule),
        scheduled=tuple(fault for fault in (*faults, *backdrop, *chosen_noise) if fault.schedule),
        scheduled_noise=tuple(fault for fault in chosen_noise if fault.schedule),
        needs=scenario.needs | {need for fault in faults + noise for need in needs_of(fault, nodes)},
    )


def _diagnosis(scenario: Scenario, documents: Sequence[Document]) -> Diagnosis:
    main, *parts = documents
    spec, components = main.data.get("diagnosis", {}), parse_components(main, scenario.nodes)
    has_telemetry = any(folder.name == "telemetry" for folder in scenario.stack.sources)
    truth = tuple(cause for document in documents for cause in parse_truth(document, components))
    if truth and not spec:
        raise main.error(("truth",), "an agent needs to know the system; add diagnosis, with an overview")
    chain = [item for document in documents for item in parse_chain(document, has_telemetry)]
    return Diagnosis(
        components=components,
        truth=truth,
        chain=tuple(dict.fromkeys(chain)),
        has_telemetry=has_telemetry,
        history_s=spec.get("history_s", Diagnosis.history_s if has_telemetry else 0),
        ramp_s=max([spec.get("ramp_s", Diagnosis.ramp_s), *(part.data.get("ramp_s", 0) for part in parts)]),
        has_noise=bool(main.data.get("noise")),
        overview=spec.get("overview", "").strip(),
    )
