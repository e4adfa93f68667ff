"""`infrabench scenario converge` and `churn`: help for a scenario's author."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

import typer

from infrabench.cli import options
from infrabench.core.errors import HostError, InputError

if TYPE_CHECKING:
    from infrabench.scenario.model import LearnedChurn, Scenario


def converge(
    scenario: options.ScenarioName, lab: options.LabId = None, as_json: options.Json = False
) -> None:
    """Run the roles again on the lab that is up, and see whether it is healthy."""
    from infrabench.cli.progress import Progress
    from infrabench.cli.terminal import show
    from infrabench.results.events import EventLog
    from infrabench.trial import converge as convergence
    from infrabench.trial import failed_labs, kept_labs

    options.as_root("changing a lab")
    found = kept_labs.living_lab(scenario, lab)
    lab_id = found.id if len(kept_labs.labs_of(scenario)) > 1 else None
    again = {"ssh": "look at the lab", "converge": "try again, after your edit", "down": "remove the lab"}
    try:
        with Progress() as progress:
            done = convergence.run(found, EventLog(progress.listener(found.record.scenario)))
    except HostError as error:
        if found.state() != "up":
            raise
        commands = failed_labs.next_commands(scenario, lab_id, again)
        raise HostError(f"{error}\nLab {found.id} is still up. Next:\n{commands}") from None
    if as_json:
        options.print_json({"lab": found.id, "healthy": not done.failures, **asdict(done)})
    else:
        show(f"Tasks that changed something: {len(done.changed) or 'none'}")
        for task in done.changed:
            show(f"  {task}")
        if done.failures:
            show(f"Lab {found.id} is not healthy:", "bold red")
            for failure in done.failures:
                show(f"  {failure}")
            if done.faults:
                show(f"Faults still active: {', '.join(done.faults)}. See `infrabench fault heal --all`.")
            show("Next:", "bold")
        else:
            show(f"Lab {found.id} is healthy. It is not cached, and it cannot be graded. Next:", "bold green")
        anew = {"up": "build a clean lab, and break it", "certify": "prove the scenario"}
        purposes = (
            again if done.failures else anew if found.record.failed else {"down": again["down"], **anew}
        )
        show(failed_labs.next_commands(scenario, lab_id, purposes))
    raise typer.Exit(options.Exit.NOT_PASSED if done.failures else options.Exit.OK)


def churn(
    scenario: options.ScenarioName,
    backend: options.BackendName = "auto",
    image: options.Image = None,
    as_json: options.Json = False,
) -> None:
    """Print what the healthy lab changes by itself, ready to paste."""
    from infrabench.campaign.run import choose_backend
    from infrabench.cli.progress import Progress
    from infrabench.cli.terminal import say, show, warn
    from infrabench.lab import backend_selection, cache
    from infrabench.lab.backend_kind import BackendOptions
    from infrabench.results.events import EventLog
    from infrabench.trial import learned_churn, loader, snapshot

    found = loader.by_name(scenario)
    if found.layout.foreign_scripts:
        raise InputError(f"{found.name} is a task package, and has no workload to learn from")
    if backend_selection.uses_real_hosts(backend.lower()):
        raise InputError("--backend: churn is not learned on real hosts; use container or libvirt")
    options.as_root("making a lab")
    chosen = choose_backend(found, BackendOptions(backend, image=image), say, warn)
    with Progress() as progress, cache.in_use():
        events = EventLog(progress.listener(found.name))
        with events.phase("prepare"):
            source = snapshot.prepare(found, chosen, events.note, keep_failed=True)
            if not source.snapshot:
                raise InputError(f"--backend: {chosen.name} has no snapshots; use container or libvirt")
            learned = learned_churn.obtain(found, chosen, source, events.note, keep_failed=True)
    for problem in learned.problems:
        warn(f"The list may be incomplete, because {problem}")
    if as_json:
        options.print_json({"applied": found.learns_churn, **asdict(learned)})
    else:
        show("\n".join(as_yaml(learned, found)))


def as_yaml(learned: "LearnedChurn", scenario: "Scenario") -> Iterator[str]:
    """The proposals are comments, so that pasting the text excuses nothing more until the author chooses."""
    from infrabench.scenario.model import FACETS

    yield "# For scenario.yaml, or for a role's meta/state.yml."
    if scenario.learns_churn:
        yield "# The lines without a # are applied already, except on real hosts."
    else:
        yield "# Every role has a meta/state.yml, so none of this is applied until you paste it."
    yield "# A line with a # would also excuse an agent's change of that kind. To accept it, remove the #."
    yield "churn:"
    for facet in FACETS:
        patterns = learned.patterns.get(facet, ())
        proposed = [
            p for p in learned.proposed if p.facet == facet and p.pattern not in scenario.churn[facet]
        ]
        if patterns or proposed:
            yield f"  {facet}:"
            yield from (f"    - {json.dumps(pattern)}" for pattern in patterns)
            yield from (f"    # - {json.dumps(p.pattern)}  # {p.reason}" for p in proposed)
